package org.jamedge.core;

import java.io.IOException;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/**
 * Sends epochs to jamedge and passes the verdicts to a {@link Listener}. Only {@link #awaitClosed}
 * blocks, so the main thread may call the other methods. While the link is down, the client queues
 * the newest {@value #MAX_QUEUED} frames and reconnects.
 */
public final class Client implements AutoCloseable {
    public static final int MAX_QUEUED = 3600;
    private static final long MIN_RETRY_DELAY_MS = 250, MAX_RETRY_DELAY_MS = 30_000;
    private static final long CLOSE_TIMEOUT_S = 30;
    private static final byte[] SHARING_CHANGE_MARKER = {}, BYE_FRAME = Frames.bye();

    /** A frame, and whether the user had consented to sharing when it was queued. */
    private static final class QueuedFrame {
        final byte[] frame;
        final boolean share;

        QueuedFrame(byte[] frame, boolean share) {
            this.frame = frame;
            this.share = share;
        }
    }

    private final Link link;
    private final String device, receiver, token;
    private final Listener listener;
    private final BlockingQueue<QueuedFrame> queue = new LinkedBlockingQueue<>(MAX_QUEUED);
    private final CountDownLatch closeRequested = new CountDownLatch(1);
    private final CountDownLatch closedReceived = new CountDownLatch(1);
    private final Thread senderThread = new Thread(this::runSender, "jamedge-sender");
    private volatile boolean isSharing, hasHostError;
    private volatile long retryDelayMs = MIN_RETRY_DELAY_MS;
    private Boolean sentShareFlag; // in the last hello; null while the link is down
    private boolean hasEpochSinceHeartbeat = true;
    private long lastHeartbeatMs;

    /**
     * @param device a name that no other client uses; the host keeps its baseline across reconnects
     * @param receiver the receiver's model; a change discards the baseline
     * @param token the host's token, or "" if it has none
     */
    public Client(Link link, String device, String receiver, String token, Listener listener) {
        this.link = link;
        this.device = device;
        this.receiver = receiver;
        this.token = token;
        this.listener = listener;
        senderThread.setDaemon(true);
        senderThread.start();
    }

    /** Sharing is off by default. Consent does not apply to earlier measurements. */
    public synchronized void setSharing(boolean agreed) {
        isSharing = agreed;
        enqueueFrame(SHARING_CHANGE_MARKER);
    }

    public synchronized void send(Epoch epoch) {
        hasEpochSinceHeartbeat = true;
        enqueueFrame(Frames.epoch(epoch));
    }

    /** Sends a position that is independent of the GNSS receiver, and so valid under jamming. */
    public synchronized void sendPlace(Position position) {
        enqueueFrame(Frames.place(position));
    }

    /** Call about once a second with a monotonic clock, to get verdicts while no epoch arrives. */
    public synchronized void heartbeat(long nowMs) {
        if (!hasEpochSinceHeartbeat) {
            enqueueFrame(Frames.tick(Math.max(0, nowMs - lastHeartbeatMs)));
        }
        hasEpochSinceHeartbeat = false;
        lastHeartbeatMs = nowMs;
    }

    /** Sends the queued frames if the host is reachable, then stops. */
    @Override
    public synchronized void close() {
        enqueueFrame(BYE_FRAME);
        closeRequested.countDown();
    }

    /** After {@link #close}: returns whether the final verdict arrived within the timeout. */
    public boolean awaitClosed(long timeoutMs) throws InterruptedException {
        senderThread.join(timeoutMs);
        return closedReceived.getCount() == 0;
    }

    private void enqueueFrame(byte[] frame) {
        while (closeRequested.getCount() > 0 && !queue.offer(new QueuedFrame(frame, isSharing))) {
            queue.poll();
        }
    }

    private void runSender() {
        try {
            for (QueuedFrame entry = queue.take(); sendWithRetry(entry); entry = queue.take()) {
                if (entry.frame == BYE_FRAME) {
                    closedReceived.await(CLOSE_TIMEOUT_S, TimeUnit.SECONDS);
                    break;
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            link.close();
        }
    }

    /** Retries until the frame is sent. Returns false if a send fails after {@link #close}. */
    private boolean sendWithRetry(QueuedFrame entry) throws InterruptedException {
        while (true) {
            try {
                sendOnce(entry);
                return true;
            } catch (IOException e) {
                link.close();
                sentShareFlag = null;
                if (!hasHostError) { // otherwise this error would replace the host's own
                    listener.onError("no link to jamedge: " + e.getMessage());
                }
                hasHostError = false;
                if (closeRequested.await(retryDelayMs, TimeUnit.MILLISECONDS)) {
                    return false;
                }
                retryDelayMs = Math.min(2 * retryDelayMs, MAX_RETRY_DELAY_MS);
            }
        }
    }

    private void sendOnce(QueuedFrame entry) throws IOException {
        if (sentShareFlag == null) {
            link.open(new ReplyReader(new ReplyHandler()));
        }
        Boolean share = entry.share && isSharing; // a withdrawal also applies to queued frames
        if (!share.equals(sentShareFlag)) {
            link.send(Frames.hello(share, device, receiver, token));
            sentShareFlag = share;
        }
        if (entry.frame != SHARING_CHANGE_MARKER) {
            link.send(entry.frame);
        }
    }

    private final class ReplyHandler implements Listener {
        @Override
        public void onVerdict(Verdict verdict) {
            hasHostError = false;
            listener.onVerdict(verdict);
        }

        @Override
        public void onPacket(byte[] packet) {
            listener.onPacket(packet);
        }

        @Override
        public void onWelcome() {
            retryDelayMs = MIN_RETRY_DELAY_MS;
            hasHostError = false;
            listener.onWelcome();
        }

        @Override
        public void onError(String cause) {
            hasHostError = true;
            listener.onError(cause);
        }

        @Override
        public void onClosed() {
            listener.onClosed();
            closedReceived.countDown();
        }
    }
}
