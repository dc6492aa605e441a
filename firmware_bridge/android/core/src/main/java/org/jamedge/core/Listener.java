package org.jamedge.core;

/** Receives the host's replies. Methods are called in order, on a background thread. */
public interface Listener {
    void onVerdict(Verdict verdict);

    /** A report packet, sent only while sharing. It is signed if the host has the device's key. */
    default void onPacket(byte[] packet) {}

    /** The host has accepted the hello. */
    default void onWelcome() {}

    /** The host reported an error, or the link is down. A {@link Client} keeps retrying. */
    default void onError(String cause) {}

    /** The final verdict has been delivered. */
    default void onClosed() {}
}
