package org.jamedge.core;

import static org.junit.Assert.assertArrayEquals;

import java.io.IOException;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/** A link that records the sent frames, and can simulate an outage. */
public final class FakeLink implements Link {
    private final BlockingQueue<byte[]> sentFrames = new LinkedBlockingQueue<>();
    volatile boolean isDown;

    /** Asserts that the next sent frames equal {@code frames}. */
    public void assertNextFrames(byte[]... frames) throws InterruptedException {
        for (byte[] frame : frames) {
            assertArrayEquals(frame, sentFrames.poll(30, TimeUnit.SECONDS));
        }
    }

    @Override
    public void open(ReplyReader replies) throws IOException {
        throwIfDown();
    }

    @Override
    public void send(byte[] frame) throws IOException {
        throwIfDown();
        sentFrames.add(frame);
    }

    @Override
    public void close() {}

    private void throwIfDown() throws IOException {
        if (isDown) {
            throw new IOException("down");
        }
    }
}
