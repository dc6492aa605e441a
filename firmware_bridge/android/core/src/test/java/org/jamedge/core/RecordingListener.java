package org.jamedge.core;

import java.util.Arrays;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/** Records each reply from the host as one line of text. */
public final class RecordingListener implements Listener {
    final BlockingQueue<String> lines = new LinkedBlockingQueue<>();

    @Override
    public void onVerdict(Verdict verdict) {
        lines.add(String.join("|", "verdict", "" + verdict.time, "" + verdict.elapsedS,
                verdict.state.name(), verdict.event.name(), String.join(",", verdict.bands),
                "" + verdict.pJam, "" + verdict.dropDb, verdict.reason));
    }

    @Override
    public void onPacket(byte[] packet) {
        lines.add("packet|" + Arrays.toString(packet));
    }

    @Override
    public void onWelcome() {
        lines.add("welcome");
    }

    @Override
    public void onError(String cause) {
        lines.add("error|" + cause);
    }

    @Override
    public void onClosed() {
        lines.add("closed");
    }
}
