package org.jamedge.app;

import android.app.Service;
import android.content.Intent;
import android.location.LocationManager;
import android.os.Build;
import android.os.Handler;
import android.os.IBinder;
import android.os.Looper;
import android.os.PowerManager;
import android.os.SystemClock;
import org.jamedge.core.Client;
import org.jamedge.core.Link;
import org.jamedge.core.Listener;
import org.jamedge.core.SocketLink;
import org.jamedge.core.Verdict;
import org.jamedge.gnss.GnssFeed;
import org.jamedge.python.PythonLink;

/** Keeps the sensor running with the screen off. Starting it again applies a change of consent. */
public final class SensorService extends Service implements Listener {
    private static final long MAX_VERDICT_AGE_MS = 15_000;

    /** The running service, or null. Used on the main thread only. */
    static SensorService runningInstance;

    private Notifications notifications;
    private PowerManager.WakeLock wakeLock;
    private Client client;
    private GnssFeed feed;
    private volatile Verdict latestVerdict;
    private volatile long latestVerdictTimeMs;
    private volatile String lastError = "";

    @Override
    public void onCreate() {
        notifications = new Notifications(this);
        startForeground(Notifications.RUNNING_ID, notifications.buildRunningNotification());
        // Under total jamming no event wakes the phone, so ticks need a wake lock.
        wakeLock = getSystemService(PowerManager.class)
                .newWakeLock(PowerManager.PARTIAL_WAKE_LOCK, "jamedge:sensor");
        wakeLock.acquire();
        Settings settings = new Settings(this);
        String bridge = settings.get(Settings.BRIDGE);
        Link link = bridge.isEmpty()
                ? new PythonLink(this, settings.get(Settings.ENROLMENT)) : SocketLink.parse(bridge);
        client = new Client(link, settings.getOrCreateName(), Build.MODEL,
                settings.get(Settings.TOKEN), this);
        feed = new GnssFeed(getSystemService(LocationManager.class),
                new Handler(Looper.getMainLooper()), client);
        feed.start();
        runningInstance = this;
    }

    @Override
    public int onStartCommand(Intent intent, int flags, int startId) {
        client.setSharing(new Settings(this).isSharing());
        return START_NOT_STICKY; // Android forbids restarting a location service in the background
    }

    @Override
    public void onDestroy() {
        runningInstance = null;
        feed.stop();
        client.close();
        wakeLock.release();
    }

    @Override
    public IBinder onBind(Intent intent) {
        return null;
    }

    @Override
    public void onVerdict(Verdict verdict) {
        latestVerdictTimeMs = SystemClock.elapsedRealtime();
        latestVerdict = verdict;
        notifications.updateAlarm(verdict);
    }

    @Override
    public void onWelcome() {
        lastError = "";
    }

    @Override
    public void onError(String cause) {
        lastError = cause;
    }

    /** Returns the status text. It omits a stale verdict, since an unknown state is not "clear". */
    String getStatusText() {
        Verdict verdict = latestVerdict;
        boolean isRecent = verdict != null
                && SystemClock.elapsedRealtime() - latestVerdictTimeMs < MAX_VERDICT_AGE_MS;
        String state = isRecent ? verdict.state.name().replace('_', ' ') + "\n" + verdict.reason
                : "WAITING\nfor GNSS measurements. Is location on, and the sky in view?";
        return state + "\n" + lastError;
    }
}
