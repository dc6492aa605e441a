package org.jamedge.core;

import java.util.ArrayList;
import java.util.List;

/**
 * Converts the values of Android's GnssMeasurementsEvent into an {@link Epoch}, without depending
 * on Android. For each event, call begin, add its signals and gains, then call end. Not
 * thread-safe.
 */
public final class Measurements {
    // By GnssStatus.CONSTELLATION_*: the RINEX letter, and the carrier if the phone gives none.
    private static final String SYSTEMS = " GSRJCEI";
    private static final int[] DEFAULT_CARRIER_MHZ = {0, 1575, 1575, 1602, 1575, 1561, 1575, 1176};
    private static final int ADR_VALID = 1, ADR_RESET = 2, ADR_CYCLE_SLIP = 4;
    // GPS time in 2016 and in 2200. A time outside this range means that the receiver has no date.
    private static final long MIN_GPS_TIME_NS = 1_135_641_600_000_000_000L;
    private static final long MAX_GPS_TIME_NS = 6_942_153_600_000_000_000L;
    private static final long MAX_FIX_AGE_MS = 2_000;

    private final List<double[]> signalGains = new ArrayList<>(); // MHz and dB
    private Epoch epoch;
    private Integer lastDiscontinuityCount;
    private boolean isClockContinuous, hasEventGains;
    private Position fix;
    private long fixTimeMs;

    /** Sets the receiver's own fix, which is added to the next event if that is within 2 s. */
    public void setFix(long unixMs, Position position) {
        fix = position;
        fixTimeMs = unixMs;
    }

    /** Takes the phone's time and GnssClock's values. {@code fullBiasNanos} is 0 if absent. */
    public void begin(long unixMs, long timeNanos, long fullBiasNanos, int discontinuityCount) {
        epoch = new Epoch().clock(timeNanos / 1000);
        long gpsNs = timeNanos - fullBiasNanos; // beyond a double's exact integers
        if (fullBiasNanos != 0 && gpsNs > MIN_GPS_TIME_NS && gpsNs < MAX_GPS_TIME_NS) {
            epoch.gpsTime(gpsNs / 1000);
        } else if (unixMs > 0) {
            epoch.utcTime(unixMs * 1000);
        }
        if (fix != null && Math.abs(unixMs - fixTimeMs) <= MAX_FIX_AGE_MS) {
            epoch.fix(fix);
        }
        fix = null;
        // Duty cycling stops the clock between events, which invalidates the carrier phase.
        isClockContinuous =
                lastDiscontinuityCount == null || lastDiscontinuityCount == discontinuityCount;
        lastDiscontinuityCount = discontinuityCount;
        signalGains.clear();
    }

    /** A GnssMeasurement. Pass NaN for an unknown carrier or AGC, and "" for an unknown code. */
    public void addSignal(int constellation, int svid, double carrierHz, String codeType,
            double cn0DbHz, int adrState, double agcDb) {
        char system = isKnownConstellation(constellation) ? SYSTEMS.charAt(constellation) : ' ';
        int prn = toRinexNumber(system, svid), mhz = getCarrierMhz(constellation, carrierHz);
        int maxPrn = system == 'R' ? 106 : 99; // a channel plus 100, until the slot is known
        // Before API 33, only untracked signals carry a gain under total jamming.
        if (!Double.isNaN(agcDb) && (cn0DbHz > 0 || agcDb != 0)) {
            signalGains.add(new double[] {mhz, agcDb});
        }
        if (system == ' ' || prn < 1 || prn > maxPrn || mhz == 0 || !(cn0DbHz > 0)) {
            return;
        }
        boolean isLocked = (adrState & (ADR_VALID | ADR_RESET | ADR_CYCLE_SLIP)) == ADR_VALID;
        Epoch.Phase phase = isLocked ? Epoch.Phase.LOCKED : Epoch.Phase.LOST;
        char code = codeType.length() == 1 ? codeType.charAt(0) : 0;
        epoch.signal(system, prn, code, mhz, cn0DbHz,
                isClockContinuous ? phase : Epoch.Phase.UNKNOWN);
    }

    /** A GnssAutomaticGainControl, of API 33. */
    public void addAgc(int constellation, double carrierHz, double levelDb) {
        hasEventGains = true;
        epoch.agc(getCarrierMhz(constellation, carrierHz), levelDb, -1, Epoch.JamFlag.UNKNOWN);
    }

    public Epoch end() {
        if (!hasEventGains) { // the two AGC sources may differ in offset, so never mix them
            for (double[] gain : signalGains) {
                epoch.agc((int) gain[0], gain[1], -1, Epoch.JamFlag.UNKNOWN);
            }
        }
        return epoch;
    }

    private static boolean isKnownConstellation(int constellation) {
        return constellation > 0 && constellation < SYSTEMS.length();
    }

    /** Returns 0 for a frequency that no satellite uses. */
    private static int getCarrierMhz(int constellation, double carrierHz) {
        if (!(carrierHz > 0)) {
            return isKnownConstellation(constellation) ? DEFAULT_CARRIER_MHZ[constellation] : 0;
        }
        return carrierHz > 1.1e9 && carrierHz < 3e9 ? (int) Math.round(carrierHz / 1e6) : 0;
    }

    private static int toRinexNumber(char system, int svid) {
        int offset = system == 'S' ? 100 : system != 'J' ? 0 : svid > 192 ? 192 : 182;
        return svid > offset ? svid - offset : svid;
    }
}
