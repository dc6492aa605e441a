package org.jamedge.app;

import android.content.Context;
import android.content.SharedPreferences;
import java.util.UUID;

/** The user's settings, in the app's private storage. */
final class Settings {
    static final String BRIDGE = "bridge", TOKEN = "token", ENROLMENT = "enrolment", NAME = "name";
    private static final String CONSENT_DESTINATION = "agreed_to";

    private final SharedPreferences preferences;

    Settings(Context context) {
        preferences = context.getSharedPreferences("settings", Context.MODE_PRIVATE);
    }

    String get(String key) {
        return preferences.getString(key, "");
    }

    void set(String key, String value) {
        preferences.edit().putString(key, value.trim()).apply();
    }

    /** Generated on first use, so that two phones of one model never share a baseline. */
    String getOrCreateName() {
        if (get(NAME).isEmpty()) {
            set(NAME, "phone-" + UUID.randomUUID().toString().substring(0, 8));
        }
        return get(NAME);
    }

    /** Consent applies to one bridge and one hub, and expires when either changes. */
    boolean isSharing() {
        return get(CONSENT_DESTINATION).equals(getDestination());
    }

    void setSharing(boolean hasConsent) {
        set(CONSENT_DESTINATION, hasConsent ? getDestination() : "");
    }

    private String getDestination() {
        return "[" + get(BRIDGE) + "][" + get(ENROLMENT) + "]";
    }
}
