package org.jamedge.app;

import android.Manifest;
import android.app.Activity;
import android.app.AlertDialog;
import android.content.Intent;
import android.content.pm.PackageManager;
import android.os.Build;
import android.os.Bundle;
import android.os.Handler;
import android.os.Looper;
import android.text.InputType;
import android.widget.Button;
import android.widget.EditText;
import android.widget.LinearLayout;
import android.widget.ScrollView;
import android.widget.TextView;
import java.util.HashMap;
import java.util.Map;
import org.jamedge.core.SocketLink;

/** Shows the current state and the settings, and requests permissions and consent. */
public final class MainActivity extends Activity {
    private static final long REFRESH_INTERVAL_MS = 500;
    private static final String CONSENT_TEXT =
            "Reports go to the hub that you set up. Each holds the"
            + " time, the interference level and this phone's name at the hub. Around jamming they"
            + " give your precise position, and otherwise only a 1 km square. You can stop at any"
            + " time.";

    private final Handler handler = new Handler(Looper.getMainLooper());
    private final Runnable refreshTask = this::refreshViews;
    private final Map<String, EditText> fields = new HashMap<>();
    private Settings settings;
    private LinearLayout column;
    private TextView statusView;
    private Button startStopButton, shareButton;
    private String stoppedText = "STOPPED";

    @Override
    protected void onCreate(Bundle savedState) {
        super.onCreate(savedState);
        settings = new Settings(this);
        settings.getOrCreateName();
        column = new LinearLayout(this);
        column.setOrientation(LinearLayout.VERTICAL);
        column.setPadding(48, 48, 48, 48);
        statusView = new TextView(this);
        statusView.setTextSize(24);
        column.addView(statusView);
        startStopButton = addButton(this::toggleService);
        shareButton = addButton(this::toggleSharing);
        addField(Settings.ENROLMENT, "Hub: paste what 'jamedge hub enrol' printed",
                InputType.TYPE_TEXT_FLAG_MULTI_LINE | InputType.TYPE_TEXT_FLAG_NO_SUGGESTIONS);
        addField(Settings.BRIDGE, "Bridge HOST:PORT (empty: detect on this phone)",
                InputType.TYPE_TEXT_VARIATION_URI);
        addField(Settings.TOKEN, "Bridge token", InputType.TYPE_TEXT_VARIATION_PASSWORD);
        addField(Settings.NAME, "This phone's name at the bridge", 0);
        ScrollView scrollView = new ScrollView(this);
        scrollView.setFitsSystemWindows(true);
        scrollView.addView(column);
        setContentView(scrollView);
    }

    @Override
    protected void onResume() {
        super.onResume();
        refreshViews();
    }

    @Override
    protected void onPause() {
        super.onPause();
        handler.removeCallbacks(refreshTask);
        saveSettings();
    }

    @Override
    public void onRequestPermissionsResult(int request, String[] permissions, int[] results) {
        if (checkSelfPermission(Manifest.permission.ACCESS_FINE_LOCATION)
                == PackageManager.PERMISSION_GRANTED) {
            stoppedText = "STOPPED";
            startForegroundService(createServiceIntent());
        } else {
            stoppedText = "STOPPED\nAndroid gives GNSS measurements only with precise location.";
        }
    }

    private void toggleService() {
        if (SensorService.runningInstance != null) {
            stopService(createServiceIntent());
            return;
        }
        saveSettings();
        try {
            if (!settings.get(Settings.BRIDGE).isEmpty()) {
                SocketLink.parse(settings.get(Settings.BRIDGE));
            }
        } catch (IllegalArgumentException e) {
            stoppedText = "STOPPED\n" + e.getMessage();
            return;
        }
        String fine = Manifest.permission.ACCESS_FINE_LOCATION;
        String coarse = Manifest.permission.ACCESS_COARSE_LOCATION;
        requestPermissions(Build.VERSION.SDK_INT >= 33
                ? new String[] {fine, coarse, Manifest.permission.POST_NOTIFICATIONS}
                : new String[] {fine, coarse}, 0);
    }

    private void toggleSharing() {
        saveSettings();
        if (settings.isSharing()) {
            setSharing(false);
            return;
        }
        new AlertDialog.Builder(this)
                .setTitle("Share jamming reports?")
                .setMessage(CONSENT_TEXT)
                .setPositiveButton("Share", (dialog, which) -> setSharing(true))
                .setNegativeButton("Not now", null)
                .show();
    }

    private void setSharing(boolean hasConsent) {
        settings.setSharing(hasConsent);
        if (SensorService.runningInstance != null) {
            startService(createServiceIntent());
        }
    }

    private void refreshViews() {
        SensorService service = SensorService.runningInstance;
        statusView.setText(service == null ? stoppedText : service.getStatusText());
        startStopButton.setText(service == null ? "Start" : "Stop");
        shareButton.setText(settings.isSharing() ? "Stop sharing reports" : "Share reports...");
        fields.values().forEach(field -> field.setEnabled(service == null));
        handler.postDelayed(refreshTask, REFRESH_INTERVAL_MS);
    }

    private void saveSettings() {
        fields.forEach((key, field) -> settings.set(key, field.getText().toString()));
    }

    private Intent createServiceIntent() {
        return new Intent(this, SensorService.class);
    }

    private Button addButton(Runnable action) {
        Button button = new Button(this);
        button.setOnClickListener(view -> action.run());
        column.addView(button);
        return button;
    }

    private void addField(String key, String hint, int variation) {
        EditText field = new EditText(this);
        field.setInputType(InputType.TYPE_CLASS_TEXT | variation);
        field.setHint(hint);
        field.setText(settings.get(key));
        fields.put(key, field);
        column.addView(field);
    }
}
