package org.jamedge.core;

/** A position in WGS 84 degrees. Pass NaN for an unknown error or speed. */
public final class Position {
    private static final long UNKNOWN_SPEED = 0xFFFFFFFFL;

    public final double lat, lon, sigmaM, speedMps;

    public Position(double lat, double lon, double sigmaM, double speedMps) {
        if (!(Math.abs(lat) <= 90 && Math.abs(lon) <= 180)) {
            throw new IllegalArgumentException("position " + lat + ", " + lon + " is not on Earth");
        }
        this.lat = lat;
        this.lon = lon;
        this.sigmaM = sigmaM;
        this.speedMps = speedMps;
    }

    Frames.FieldBuffer writeTo(Frames.FieldBuffer out) {
        return out.put(Math.round(lat * 1e7), 4)
                .put(Math.round(lon * 1e7), 4)
                .put(sigmaM > 0 ? toThousandths(sigmaM) : 0, 4)
                .put(speedMps >= 0 ? toThousandths(speedMps) : UNKNOWN_SPEED, 4);
    }

    private static long toThousandths(double value) {
        return Math.min(Math.round(value * 1e3), UNKNOWN_SPEED - 1);
    }
}
