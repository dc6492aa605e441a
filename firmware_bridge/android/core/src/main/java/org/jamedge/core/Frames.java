package org.jamedge.core;

import java.io.ByteArrayOutputStream;
import java.nio.charset.StandardCharsets;
import java.util.zip.CRC32;

/** Encodes client frames, as specified in firmware_bridge/PROTOCOL.md. */
public final class Frames {
    static final int VERSION = 1;
    static final int END = 0xC0, ESC = 0xDB, ESC_END = 0xDC, ESC_ESC = 0xDD; // SLIP, RFC 1055
    private static final int HELLO = 1, EPOCH = 2, HOST_POSITION = 3, TICK = 4, BYE = 5;

    private Frames() {}

    /** {@code share} is whether the user consents to reports leaving the host. */
    public static byte[] hello(boolean share, String device, String receiver, String token) {
        FieldBuffer out = beginFrame(HELLO).put(share ? 1 : 0, 1);
        for (String text : new String[] {device, receiver, token}) {
            out.put(text.replace("\0", "").getBytes(StandardCharsets.UTF_8)).put(0, 1);
        }
        return endFrame(out);
    }

    public static byte[] epoch(Epoch epoch) {
        return endFrame(epoch.writeTo(beginFrame(EPOCH)));
    }

    public static byte[] place(Position position) {
        return endFrame(position.writeTo(beginFrame(HOST_POSITION)));
    }

    public static byte[] tick(long elapsedMs) {
        return endFrame(beginFrame(TICK).put(Math.min(elapsedMs, 0xFFFFFFFFL), 4));
    }

    public static byte[] bye() {
        return endFrame(beginFrame(BYE));
    }

    static long computeCrc(byte[] bytes, int length) {
        CRC32 crc = new CRC32();
        crc.update(bytes, 0, length);
        return crc.getValue();
    }

    private static FieldBuffer beginFrame(int type) {
        return new FieldBuffer().put('J', 1).put('B', 1).put(VERSION, 1).put(type, 1);
    }

    private static byte[] endFrame(FieldBuffer body) {
        body.put(computeCrc(body.toByteArray(), body.size()), 4);
        FieldBuffer out = new FieldBuffer().put(END, 1);
        for (byte signed : body.toByteArray()) {
            int value = signed & 0xFF;
            if (value == END || value == ESC) {
                out.put(ESC, 1).put(value == END ? ESC_END : ESC_ESC, 1);
            } else {
                out.write(value);
            }
        }
        return out.put(END, 1).toByteArray();
    }

    /** A growable buffer of little-endian fields. */
    static final class FieldBuffer extends ByteArrayOutputStream {
        FieldBuffer put(long value, int size) {
            for (int i = 0; i < size; i++) {
                write((int) (value >> 8 * i));
            }
            return this;
        }

        FieldBuffer put(byte[] bytes) {
            write(bytes, 0, bytes.length);
            return this;
        }
    }
}
