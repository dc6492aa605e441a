package org.jamedge.core;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** The state of one receiver in one second. */
public final class Verdict {
    /** An unknown state is never CLEAR. DEGRADED is signal loss with a cause other than jamming. */
    public enum State { STARTING, CLEAR, DEGRADED, JAMMED, NO_SIGNAL }

    /** Whether an alarm starts or ends with this second. */
    public enum Event { NONE, START, END }

    private static final String[] BANDS = {"L1", "G1", "B1", "L5", "E5b", "L2", "G2", "E6"};

    /** Null while the receiver has no date. */
    public final Instant time;
    public final long elapsedS;
    public final State state;
    public final Event event;
    /** The jammed bands. */
    public final List<String> bands;
    public final double pJam, dropDb;
    /** A human-readable explanation, never empty when the state is JAMMED. */
    public final String reason;

    Verdict(ByteBuffer payload) {
        long seconds = payload.getLong();
        time = seconds == 0 ? null : Instant.ofEpochSecond(seconds);
        elapsedS = Integer.toUnsignedLong(payload.getInt());
        state = State.values()[payload.get()];
        event = Event.values()[payload.get()];
        bands = decodeBands(payload.getShort());
        pJam = payload.getShort() / 1e4;
        dropDb = payload.getShort() / 1e2;
        reason = StandardCharsets.UTF_8.decode(payload).toString();
    }

    private static List<String> decodeBands(int mask) {
        List<String> names = new ArrayList<>();
        for (int bit = 0; bit < BANDS.length; bit++) {
            if ((mask >> bit & 1) != 0) {
                names.add(BANDS[bit]);
            }
        }
        return Collections.unmodifiableList(names);
    }
}
