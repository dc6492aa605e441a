package org.jamedge.core;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Replays GnssLogger logs as the calls that a phone makes.
 *
 * <pre>
 * Replay ADDRESS LOG     sends LOG to `jamedge bridge` and prints the replies
 * Replay - LOG...        writes the frames of each LOG to LOG.frames
 * </pre>
 */
public final class Replay {
    private final Map<String, List<String>> columns = new HashMap<>();
    private String[] row;

    public static void main(String[] args) throws IOException, InterruptedException {
        if (args[0].equals("-")) {
            for (String logPath : Arrays.copyOfRange(args, 1, args.length)) {
                Frames.FieldBuffer frames = new Frames.FieldBuffer();
                new Replay().readEpochs(logPath).forEach(epoch -> frames.put(Frames.epoch(epoch)));
                Files.write(Paths.get(logPath + ".frames"), frames.toByteArray());
            }
            return;
        }
        RecordingListener listener = new RecordingListener();
        String token = System.getenv().getOrDefault("JAMEDGE_BRIDGE_TOKEN", "");
        Client client = new Client(SocketLink.parse(args[0]), "replay", "log", token, listener);
        new Replay().readEpochs(args[1]).forEach(client::send);
        client.close();
        boolean isComplete = client.awaitClosed(60_000);
        listener.lines.forEach(System.out::println);
        System.exit(isComplete ? 0 : 1);
    }

    private List<Epoch> readEpochs(String logPath) throws IOException {
        List<Epoch> epochs = new ArrayList<>();
        Measurements measurements = new Measurements();
        String currentTimeNanos = null;
        for (String line : Files.readAllLines(Paths.get(logPath), StandardCharsets.ISO_8859_1)) {
            row = line.replace(" ", "").split(",", -1);
            if (row[0].startsWith("#")) {
                columns.put(row[0].substring(1), Arrays.asList(row));
            } else if (row[0].equals("Raw") || row[0].equals("Agc")) {
                if (!getText("TimeNanos").equals(currentTimeNanos)) {
                    if (currentTimeNanos != null) {
                        epochs.add(measurements.end());
                    }
                    currentTimeNanos = getText("TimeNanos");
                    measurements.begin(getLong("utcTimeMillis"), getLong("TimeNanos"),
                            getLong("FullBiasNanos"),
                            (int) getLong("HardwareClockDiscontinuityCount"));
                }
                addRow(measurements);
            }
        }
        epochs.add(measurements.end());
        return epochs;
    }

    private void addRow(Measurements measurements) {
        int constellation = (int) getLong("ConstellationType");
        if (row[0].equals("Agc")) {
            measurements.addAgc(
                    constellation, getDouble("CarrierFrequencyHz"), getDouble("AgcDb"));
        } else {
            measurements.addSignal(constellation, (int) getLong("Svid"),
                    getDouble("CarrierFrequencyHz"), getText("CodeType"), getDouble("Cn0DbHz"),
                    (int) getLong("AccumulatedDeltaRangeState"), getDouble("AgcDb"));
        }
    }

    private String getText(String name) {
        int index = columns.get(row[0]).indexOf(name);
        return index < 0 || index >= row.length ? "" : row[index];
    }

    private long getLong(String name) {
        return getText(name).isEmpty() ? 0 : Long.parseLong(getText(name));
    }

    private double getDouble(String name) {
        return getText(name).isEmpty() ? Double.NaN : Double.parseDouble(getText(name));
    }
}
