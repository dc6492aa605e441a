package org.jamedge.core;

/**
 * The observations of one receiver at one instant. An epoch with no signals means that none is
 * tracked. For a phone's own receiver, {@link Measurements} builds it.
 */
public final class Epoch {
    /** Whether the carrier phase is being tracked. */
    public enum Phase { UNKNOWN, LOST, LOCKED }

    /** The receiver's own jamming indicator. */
    public enum JamFlag { UNKNOWN, OK, WARNING, CRITICAL }

    private static final int TIME_UTC = 1, TIME_GPS = 2, CLOCK = 4, FIX = 8, NO_SIGNAL_DATA = 16;
    private static final int MAX_AGC_COUNT = 255, MAX_U24 = 0xFFFFFF;

    private final Frames.FieldBuffer agcRecords = new Frames.FieldBuffer();
    private final Frames.FieldBuffer signalRecords = new Frames.FieldBuffer();
    private int flags, agcCount;
    private long timeUs, clockUs;
    private Position fix = new Position(0, 0, 0, 0);

    /** Unix time. */
    public Epoch utcTime(long micros) {
        return setTime(TIME_UTC, micros);
    }

    /** GPS time since 1980-01-06. The host subtracts the leap seconds. */
    public Epoch gpsTime(long micros) {
        return setTime(TIME_GPS, micros);
    }

    /** Any monotonic count, which spaces the epochs while there is no date. */
    public Epoch clock(long micros) {
        flags |= CLOCK;
        clockUs = micros;
        return this;
    }

    /** The receiver's own valid fix. */
    public Epoch fix(Position position) {
        flags |= FIX;
        fix = position;
        return this;
    }

    /** Marks the epoch as having no signal data. This differs from zero tracked signals. */
    public Epoch noSky() {
        flags |= NO_SIGNAL_DATA;
        return this;
    }

    /** System, number and code are as in RINEX; the code is 0 where it is unknown. */
    public Epoch signal(char system, int prn, char code, int mhz, double cn0DbHz, Phase phase) {
        long cn0 = Math.max(0, Math.min(Math.round(cn0DbHz * 1e3), MAX_U24));
        signalRecords.put(system, 1).put(prn, 1).put(code, 1).put(mhz, 2).put(cn0, 3);
        signalRecords.put(phase.ordinal(), 1);
        return this;
    }

    /** Pass NaN for an unknown gain, and -1 for an unknown u-blox agcCnt. */
    public Epoch agc(int mhz, double gainDb, int count, JamFlag flag) {
        if (agcCount < MAX_AGC_COUNT) {
            agcCount++;
            boolean hasGain = Math.abs(gainDb) < Integer.MAX_VALUE / 1e3;
            agcRecords.put(mhz, 2).put((hasGain ? 1 : 0) | (count >= 0 ? 2 : 0), 1);
            agcRecords.put(flag.ordinal(), 1).put(hasGain ? Math.round(gainDb * 1e3) : 0, 4);
            agcRecords.put(Math.max(count, 0), 2);
        }
        return this;
    }

    Frames.FieldBuffer writeTo(Frames.FieldBuffer out) {
        fix.writeTo(out.put(flags, 1).put(timeUs, 8).put(clockUs, 8));
        return out.put(agcCount, 1).put(agcRecords.toByteArray()).put(signalRecords.toByteArray());
    }

    private Epoch setTime(int timeScaleFlag, long micros) {
        flags = flags & ~(TIME_UTC | TIME_GPS) | timeScaleFlag;
        timeUs = micros;
        return this;
    }
}
