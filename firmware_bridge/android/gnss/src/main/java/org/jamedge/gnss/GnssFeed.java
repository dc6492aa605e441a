package org.jamedge.gnss;

import android.location.GnssAutomaticGainControl;
import android.location.GnssClock;
import android.location.GnssMeasurement;
import android.location.GnssMeasurementRequest;
import android.location.GnssMeasurementsEvent;
import android.location.Location;
import android.location.LocationListener;
import android.location.LocationManager;
import android.os.Build;
import android.os.Bundle;
import android.os.Handler;
import android.os.SystemClock;
import org.jamedge.core.Client;
import org.jamedge.core.Measurements;
import org.jamedge.core.Position;

/** Sends the phone's GNSS measurements and positions to a {@link Client}. */
@SuppressWarnings("deprecation") // older phones have only the deprecated methods
public final class GnssFeed {
    private static final long EPOCH_INTERVAL_MS = 1000, NETWORK_INTERVAL_MS = 10_000;

    private final LocationManager manager;
    private final Handler handler;
    private final Client client;
    private final Measurements measurements = new Measurements();
    private final LocationListener gnssListener = new PositionListener();
    private final LocationListener networkListener = new PositionListener();
    private final GnssMeasurementsEvent.Callback eventCallback =
            new GnssMeasurementsEvent.Callback() {
                @Override
                public void onGnssMeasurementsReceived(GnssMeasurementsEvent event) {
                    sendEvent(event);
                }
            };
    private final Runnable heartbeatTask = new Runnable() {
        @Override
        public void run() {
            client.heartbeat(SystemClock.elapsedRealtime());
            handler.postDelayed(this, EPOCH_INTERVAL_MS);
        }
    };

    /** All work runs on the handler's thread, which may be the main thread. */
    public GnssFeed(LocationManager manager, Handler handler, Client client) {
        this.manager = manager;
        this.handler = handler;
        this.client = client;
    }

    /** Requires ACCESS_FINE_LOCATION, and throws SecurityException without it. */
    public void start() {
        if (Build.VERSION.SDK_INT >= 31) { // duty cycling resembles loss of lock
            GnssMeasurementRequest request =
                    new GnssMeasurementRequest.Builder().setFullTracking(true).build();
            manager.registerGnssMeasurementsCallback(request, handler::post, eventCallback);
        } else {
            manager.registerGnssMeasurementsCallback(eventCallback, handler);
        }
        // Many phones measure only while an app requests fixes.
        requestUpdates(LocationManager.GPS_PROVIDER, EPOCH_INTERVAL_MS, gnssListener);
        requestUpdates(LocationManager.NETWORK_PROVIDER, NETWORK_INTERVAL_MS, networkListener);
        handler.postDelayed(heartbeatTask, EPOCH_INTERVAL_MS);
    }

    public void stop() {
        handler.removeCallbacks(heartbeatTask);
        manager.unregisterGnssMeasurementsCallback(eventCallback);
        manager.removeUpdates(gnssListener);
        manager.removeUpdates(networkListener);
    }

    private void requestUpdates(String provider, long intervalMs, LocationListener listener) {
        if (manager.getAllProviders().contains(provider)) {
            manager.requestLocationUpdates(provider, intervalMs, 0, listener, handler.getLooper());
        }
    }

    private void sendEvent(GnssMeasurementsEvent event) {
        GnssClock clock = event.getClock();
        measurements.begin(System.currentTimeMillis(), clock.getTimeNanos(),
                clock.hasFullBiasNanos() ? clock.getFullBiasNanos() : 0,
                clock.getHardwareClockDiscontinuityCount());
        int apiLevel = Build.VERSION.SDK_INT;
        for (GnssMeasurement measurement : event.getMeasurements()) {
            measurements.addSignal(measurement.getConstellationType(), measurement.getSvid(),
                    measurement.hasCarrierFrequencyHz()
                            ? measurement.getCarrierFrequencyHz() : Double.NaN,
                    apiLevel >= 29 && measurement.hasCodeType() ? measurement.getCodeType() : "",
                    measurement.getCn0DbHz(), measurement.getAccumulatedDeltaRangeState(),
                    measurement.hasAutomaticGainControlLevelDb()
                            ? measurement.getAutomaticGainControlLevelDb() : Double.NaN);
        }
        if (apiLevel >= 33) { // also reported with no tracked signal, as under total jamming
            for (GnssAutomaticGainControl agc : event.getGnssAutomaticGainControls()) {
                measurements.addAgc(
                        agc.getConstellationType(), agc.getCarrierFrequencyHz(), agc.getLevelDb());
            }
        }
        client.send(measurements.end());
    }

    private final class PositionListener implements LocationListener {
        @Override
        public void onLocationChanged(Location location) {
            if (location.isFromMockProvider()) {
                return;
            }
            Position position = new Position(location.getLatitude(), location.getLongitude(),
                    location.hasAccuracy() ? location.getAccuracy() : Double.NaN,
                    location.hasSpeed() ? location.getSpeed() : Double.NaN);
            if (this == gnssListener) {
                measurements.setFix(System.currentTimeMillis(), position);
            } else {
                client.sendPlace(position);
            }
        }

        // Before API 30 these three have no default implementation, and omitting one crashes.
        @Override
        public void onStatusChanged(String provider, int status, Bundle extras) {}

        @Override
        public void onProviderEnabled(String provider) {}

        @Override
        public void onProviderDisabled(String provider) {}
    }
}
