package org.jamedge.core;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;

import org.junit.Test;

public class ClientTest {
    private static final byte[] PRIVATE_HELLO = Frames.hello(false, "me", "model", "token");
    private static final byte[] SHARING_HELLO = Frames.hello(true, "me", "model", "token");

    private final FakeLink link = new FakeLink();
    private final RecordingListener listener = new RecordingListener();
    private final Client client = new Client(link, "me", "model", "token", listener);

    @Test
    public void sharesOnlyBetweenConsentAndWithdrawal() throws InterruptedException {
        link.assertNextFrames(PRIVATE_HELLO, sendEpoch(1));
        client.setSharing(true);
        link.assertNextFrames(SHARING_HELLO, sendEpoch(2));
        client.setSharing(false);
        link.assertNextFrames(PRIVATE_HELLO);
    }

    @Test(timeout = 60_000)
    public void consentDoesNotApplyToEarlierQueuedFrames() throws InterruptedException {
        link.isDown = true;
        byte[] before = sendEpoch(1);
        assertEquals("error|no link to jamedge: down", listener.lines.take());
        client.setSharing(true);
        byte[] after = sendEpoch(2);
        link.isDown = false;
        link.assertNextFrames(PRIVATE_HELLO, before, SHARING_HELLO, after);
    }

    @Test(timeout = 60_000)
    public void withdrawalAppliesToQueuedFrames() throws InterruptedException {
        link.isDown = true;
        client.setSharing(true);
        byte[] queued = sendEpoch(1);
        listener.lines.take();
        client.setSharing(false);
        link.isDown = false;
        link.assertNextFrames(PRIVATE_HELLO, queued);
    }

    @Test(timeout = 60_000)
    public void reconnectResendsHelloAndKeepsNewestFrames() throws InterruptedException {
        link.assertNextFrames(PRIVATE_HELLO, sendEpoch(0));
        link.isDown = true;
        byte[] inFlight = sendEpoch(1);
        listener.lines.take();
        for (int second = 2; second < Client.MAX_QUEUED + 5; second++) {
            sendEpoch(second);
        }
        link.isDown = false;
        link.assertNextFrames(PRIVATE_HELLO, inFlight, Frames.epoch(new Epoch().clock(5)));
    }

    @Test
    public void heartbeatSendsTickOnlyWithoutEpochs() throws InterruptedException {
        client.heartbeat(1000);
        byte[] epoch = sendEpoch(1);
        client.heartbeat(2000);
        client.heartbeat(3010);
        client.close();
        link.assertNextFrames(PRIVATE_HELLO, epoch, Frames.tick(1010), Frames.bye());
    }

    @Test(timeout = 60_000)
    public void awaitClosedReturnsFalseIfHostIsUnreachable() throws InterruptedException {
        link.isDown = true;
        client.close();
        assertFalse(client.awaitClosed(0));
    }

    @Test
    public void invalidAddressThrowsWithTheAddressInTheMessage() {
        for (String address : new String[] {" pi.local ", "10.0.0.2:99", "TLS://pi:1", "[::1]:5"}) {
            SocketLink.parse(address);
        }
        for (String address : new String[] {"", "a b", "http://pi", "pi:70000", "pi:port"}) {
            assertEquals("'" + address + "' is not HOST:PORT or tls://HOST:PORT", assertThrows(
                    IllegalArgumentException.class, () -> SocketLink.parse(address)).getMessage());
        }
    }

    private byte[] sendEpoch(int micros) {
        Epoch epoch = new Epoch().clock(micros);
        client.send(epoch);
        return Frames.epoch(epoch);
    }
}
