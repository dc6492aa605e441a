package org.jamedge.app;

import android.app.Notification;
import android.app.NotificationChannel;
import android.app.NotificationManager;
import android.app.PendingIntent;
import android.content.Context;
import android.content.Intent;
import org.jamedge.core.Verdict;

/** The two notifications: a low-importance one while the sensor runs, and the alarm. */
final class Notifications {
    static final int RUNNING_ID = 1;
    private static final int ALARM_ID = 2;
    private static final String RUNNING_CHANNEL = "running", ALARM_CHANNEL = "alarm";

    private final Context context;
    private final NotificationManager manager;
    private boolean isAlarmShown;

    Notifications(Context context) {
        this.context = context;
        manager = context.getSystemService(NotificationManager.class);
        manager.createNotificationChannel(new NotificationChannel(
                RUNNING_CHANNEL, "Sensor running", NotificationManager.IMPORTANCE_LOW));
        manager.createNotificationChannel(new NotificationChannel(
                ALARM_CHANNEL, "Jamming alarms", NotificationManager.IMPORTANCE_HIGH));
    }

    Notification buildRunningNotification() {
        return createBuilder(RUNNING_CHANNEL, "Watching for GNSS jamming").build();
    }

    /** Uses the state, not the events, so that a lost frame cannot suppress an alarm. */
    void updateAlarm(Verdict verdict) {
        boolean isJammed = verdict.state == Verdict.State.JAMMED;
        if (isJammed != isAlarmShown) {
            isAlarmShown = isJammed;
            Notification.Builder builder = isJammed
                    ? createBuilder(ALARM_CHANNEL, "GNSS jamming").setContentText(verdict.reason)
                    : createBuilder(RUNNING_CHANNEL, "The jamming alarm is over")
                            .setContentText("Now " + verdict.state.name().replace('_', ' '));
            manager.notify(ALARM_ID, builder.build());
        }
    }

    private Notification.Builder createBuilder(String channel, String title) {
        PendingIntent openActivityIntent = PendingIntent.getActivity(
                context, 0, new Intent(context, MainActivity.class), PendingIntent.FLAG_IMMUTABLE);
        return new Notification.Builder(context, channel)
                .setSmallIcon(channel.equals(ALARM_CHANNEL)
                        ? android.R.drawable.stat_sys_warning : android.R.drawable.ic_menu_compass)
                .setContentTitle(title)
                .setContentIntent(openActivityIntent);
    }
}
