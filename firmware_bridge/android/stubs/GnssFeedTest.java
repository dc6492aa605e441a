import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import android.location.*;
import android.os.Build;
import android.os.Handler;
import android.os.Looper;
import java.util.*;
import java.util.concurrent.Executor;
import org.jamedge.core.*;
import org.jamedge.core.Epoch.JamFlag;
import org.jamedge.core.Epoch.Phase;
import org.jamedge.gnss.GnssFeed;
import org.junit.Test;

/** Runs the Android layer on the stubs. A call that is not overridden here throws. */
public class GnssFeedTest {
    private static final long GPS_NS = 1_384_035_218_000_000_000L, UPTIME_NS = 5_000_000_000L;
    private static final byte[] HELLO = Frames.hello(false, "me", "", "");

    private final FakeLink link = new FakeLink();
    private final Map<String, LocationListener> listeners = new HashMap<>();
    private GnssMeasurementsEvent.Callback eventCallback;
    private Runnable scheduledTask;

    private final LocationManager manager = new LocationManager() {
        public List<String> getAllProviders() { return Arrays.asList("gps", "network"); }
        public void requestLocationUpdates(
                String name, long ms, float m, LocationListener l, Looper o) {
            listeners.put(name, l);
        }
        public void removeUpdates(LocationListener l) { listeners.values().remove(l); }
        public boolean registerGnssMeasurementsCallback(
                GnssMeasurementsEvent.Callback c, Handler h) {
            eventCallback = c;
            return true;
        }
        public boolean registerGnssMeasurementsCallback(
                GnssMeasurementRequest r, Executor e, GnssMeasurementsEvent.Callback c) {
            eventCallback = c;
            return true;
        }
        public void unregisterGnssMeasurementsCallback(GnssMeasurementsEvent.Callback c) {
            eventCallback = null;
        }
    };
    private final Handler handler = new Handler(null) {
        public Looper getLooper() { return null; }
        public boolean postDelayed(Runnable task, long ms) { scheduledTask = task; return true; }
        public void removeCallbacks(Runnable task) { scheduledTask = null; }
    };

    @Test
    public void api26ReadsAgcFromMeasurementsAndCallsNoNewerApi() throws InterruptedException {
        startFeed(26);
        assertEquals(null, System.getProperty("fullTracking"));
        eventCallback.onGnssMeasurementsReceived(new Event(new Measurement()));
        link.assertNextFrames(HELLO, Frames.epoch(createEpoch()
                .signal('J', 1, '\0', 1575, 41.5, Phase.LOCKED)
                .agc(1575, -2, -1, JamFlag.UNKNOWN)));
    }

    @Test
    public void api33RequestsFullTrackingAndSendsAgcWithoutSignals() throws InterruptedException {
        startFeed(33);
        assertEquals("true", System.getProperty("fullTracking"));
        eventCallback.onGnssMeasurementsReceived(new Event33(new Measurement() {
            public boolean hasCodeType() { return true; }
            public String getCodeType() { return "C"; }
        }));
        eventCallback.onGnssMeasurementsReceived(new Event33());
        link.assertNextFrames(HELLO,
                Frames.epoch(createEpoch().signal('J', 1, 'C', 1575, 41.5, Phase.LOCKED)
                        .agc(1176, 30.25, -1, JamFlag.UNKNOWN)),
                Frames.epoch(createEpoch().agc(1176, 30.25, -1, JamFlag.UNKNOWN)));
    }

    @Test
    public void networkPositionIsSentFixJoinsOneEpochAndMockIsIgnored()
            throws InterruptedException {
        startFeed(26);
        Position position = new Position(60, 25, 30, Double.NaN);
        listeners.get("network").onLocationChanged(createLocation(true));
        listeners.get("network").onLocationChanged(createLocation(false));
        listeners.get("gps").onLocationChanged(createLocation(false));
        eventCallback.onGnssMeasurementsReceived(new Event());
        eventCallback.onGnssMeasurementsReceived(new Event());
        link.assertNextFrames(HELLO, Frames.place(position),
                Frames.epoch(createEpoch().fix(position)), Frames.epoch(createEpoch()));
    }

    @Test
    public void ticksAreSentWithoutEventsUntilStop() throws InterruptedException {
        GnssFeed feed = startFeed(26);
        for (String nowMs : new String[] {"1000", "2000"}) {
            System.setProperty("elapsedRealtime", nowMs);
            scheduledTask.run();
        }
        link.assertNextFrames(HELLO, Frames.tick(1000));
        feed.stop();
        assertTrue(scheduledTask == null && eventCallback == null && listeners.isEmpty());
    }

    private GnssFeed startFeed(int apiLevel) {
        Build.VERSION.SDK_INT = apiLevel;
        LocationManager.GPS_PROVIDER = "gps";
        LocationManager.NETWORK_PROVIDER = "network";
        System.clearProperty("fullTracking");
        Client client = new Client(link, "me", "", "", new RecordingListener());
        GnssFeed feed = new GnssFeed(manager, handler, client);
        feed.start();
        return feed;
    }

    private static Epoch createEpoch() {
        return new Epoch().gpsTime(GPS_NS / 1000).clock(UPTIME_NS / 1000);
    }

    private static Location createLocation(boolean isMock) {
        return new Location() {
            public boolean isFromMockProvider() { return isMock; }
            public double getLatitude() { return 60; }
            public double getLongitude() { return 25; }
            public boolean hasAccuracy() { return true; }
            public float getAccuracy() { return 30; }
            public boolean hasSpeed() { return false; }
        };
    }

    private static class Measurement extends GnssMeasurement {
        public int getConstellationType() { return 4; }
        public int getSvid() { return 193; }
        public boolean hasCarrierFrequencyHz() { return false; }
        public double getCn0DbHz() { return 41.5; }
        public int getAccumulatedDeltaRangeState() { return 1; }
        public boolean hasAutomaticGainControlLevelDb() { return true; }
        public double getAutomaticGainControlLevelDb() { return -2; }
    }

    private static class Event extends GnssMeasurementsEvent {
        private final List<GnssMeasurement> measurements;

        Event(GnssMeasurement... measurements) { this.measurements = Arrays.asList(measurements); }
        public Collection<GnssMeasurement> getMeasurements() { return measurements; }
        public GnssClock getClock() {
            return new GnssClock() {
                public long getTimeNanos() { return UPTIME_NS; }
                public boolean hasFullBiasNanos() { return true; }
                public long getFullBiasNanos() { return UPTIME_NS - GPS_NS; }
                public int getHardwareClockDiscontinuityCount() { return 0; }
            };
        }
    }

    private static class Event33 extends Event {
        Event33(GnssMeasurement... measurements) { super(measurements); }
        public Collection<GnssAutomaticGainControl> getGnssAutomaticGainControls() {
            return Collections.singleton(new GnssAutomaticGainControl() {
                public int getConstellationType() { return 1; }
                public long getCarrierFrequencyHz() { return 1_176_450_000; }
                public double getLevelDb() { return 30.25; }
            });
        }
    }
}
