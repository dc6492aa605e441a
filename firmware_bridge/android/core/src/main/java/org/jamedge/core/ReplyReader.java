package org.jamedge.core;

import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.time.DateTimeException;
import java.util.Arrays;

/** Converts bytes from the host, split anywhere, into calls on a {@link Listener}. */
public final class ReplyReader {
    private static final int WELCOME = 0x81, VERDICT = 0x82, PACKET = 0x83, ERROR = 0x84;
    private static final int CLOSED = 0x85;
    private static final int HEADER_BYTES = 4, CRC_BYTES = 4, MAX_PAYLOAD_BYTES = 255;

    private final Listener listener;
    // One byte longer than the largest frame, so a full buffer marks an oversized frame.
    private final byte[] frame = new byte[HEADER_BYTES + MAX_PAYLOAD_BYTES + CRC_BYTES + 1];
    private int frameLength;
    private boolean isEscaped;
    private long corruptFrameCount;

    public ReplyReader(Listener listener) {
        this.listener = listener;
    }

    /** Returns the number of corrupt frames so far. */
    public long damaged() {
        return corruptFrameCount;
    }

    public void feed(byte[] bytes, int length) {
        for (int i = 0; i < length; i++) {
            int value = bytes[i] & 0xFF;
            if (value == Frames.END) {
                int size = frameLength;
                frameLength = 0;
                handleFrame(size);
            } else if (value != Frames.ESC && frameLength < frame.length) {
                int unescaped = value == Frames.ESC_END ? Frames.END
                        : value == Frames.ESC_ESC ? Frames.ESC : value;
                frame[frameLength++] = (byte) (isEscaped ? unescaped : value);
            }
            isEscaped = value == Frames.ESC;
        }
    }

    private void handleFrame(int size) {
        if (!isFrameValid(size)) {
            corruptFrameCount += size > 0 ? 1 : 0;
        } else if (frame[2] != Frames.VERSION) {
            listener.onError("the host uses bridge protocol version " + (frame[2] & 0xFF)
                    + "; this library supports version " + Frames.VERSION);
        } else {
            byte[] payload = Arrays.copyOfRange(frame, HEADER_BYTES, size - CRC_BYTES);
            dispatchMessage(frame[3] & 0xFF, payload);
        }
    }

    private boolean isFrameValid(int size) {
        if (size < HEADER_BYTES + CRC_BYTES || size >= frame.length) {
            return false;
        }
        int crcOffset = size - CRC_BYTES;
        int expectedCrc = (int) Frames.computeCrc(frame, crcOffset);
        return frame[0] == 'J' && frame[1] == 'B'
                && wrapLittleEndian(frame).getInt(crcOffset) == expectedCrc;
    }

    private void dispatchMessage(int type, byte[] payload) {
        if (type == VERDICT) {
            dispatchVerdict(payload);
        } else if (type == PACKET) {
            listener.onPacket(payload);
        } else if (type == WELCOME) {
            listener.onWelcome();
        } else if (type == ERROR) {
            listener.onError(new String(payload, StandardCharsets.UTF_8));
        } else if (type == CLOSED) {
            listener.onClosed();
        }
    }

    private void dispatchVerdict(byte[] payload) {
        Verdict verdict;
        try {
            verdict = new Verdict(wrapLittleEndian(payload));
        } catch (BufferUnderflowException | IndexOutOfBoundsException | DateTimeException e) {
            corruptFrameCount++;
            return;
        }
        listener.onVerdict(verdict);
    }

    private static ByteBuffer wrapLittleEndian(byte[] bytes) {
        return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    }
}
