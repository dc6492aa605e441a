package org.jamedge.core;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;

import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jamedge.core.Epoch.JamFlag;
import org.jamedge.core.Epoch.Phase;
import org.junit.BeforeClass;
import org.junit.Test;

public class GoldenTest {
    private static final Map<String, byte[]> GOLDEN_FRAMES = new HashMap<>();
    private static final String VERDICT_LINE =
            "verdict|2023-11-14T22:13:20Z|49371|JAMMED|START|L1,L5|0.9876|19.5|L1 down 19 dB";

    private final RecordingListener listener = new RecordingListener();
    private final ReplyReader reader = new ReplyReader(listener);

    @BeforeClass
    public static void loadGoldenFrames() throws IOException {
        for (String line : Files.readAllLines(Paths.get(System.getProperty("golden")))) {
            if (!line.isEmpty() && !line.startsWith("#")) {
                byte[] signed = new BigInteger(line.split(" ")[1], 16).toByteArray();
                GOLDEN_FRAMES.put(
                        line.split(" ")[0], Arrays.copyOfRange(signed, 1, signed.length));
            }
        }
    }

    @Test
    public void clientMessagesEncodeToGoldenFrames() {
        assertArrayEquals(GOLDEN_FRAMES.get("hello"),
                Frames.hello(true, "buoy-7", "ZED-F9P", "\u00e5ben"));
        assertArrayEquals(GOLDEN_FRAMES.get("epoch"), Frames.epoch(new Epoch()
                .utcTime(1_700_000_000_250_000L).clock(12_500_000)
                .fix(new Position(60.1699, -24.9384, 2.5, 1.25))
                .signal('G', 5, 'C', 1575, 49.371, Phase.LOCKED)
                .agc(1575, -3.5, 4212, JamFlag.WARNING).agc(1176, Double.NaN, 351, JamFlag.UNKNOWN)
                .signal('R', 14, '\0', 1602, 38, Phase.LOST)
                .signal('E', 30, 'Q', 1176, 27.25, Phase.UNKNOWN)));
        assertArrayEquals(GOLDEN_FRAMES.get("epoch_agc_alone"), Frames.epoch(new Epoch()
                .gpsTime(1_384_035_218_000_000L).agc(1575, 21.125, -1, JamFlag.UNKNOWN)));
        assertArrayEquals(GOLDEN_FRAMES.get("epoch_no_sky"),
                Frames.epoch(new Epoch().clock(3_000_000).noSky()));
        assertArrayEquals(GOLDEN_FRAMES.get("place"),
                Frames.place(new Position(-33.8568, 151.2153, 40, Double.NaN)));
        assertArrayEquals(GOLDEN_FRAMES.get("tick"), Frames.tick(1500));
        assertArrayEquals(GOLDEN_FRAMES.get("bye"), Frames.bye());
    }

    @Test
    public void goldenRepliesDecodeByteByByte() {
        for (String name : "welcome verdict verdict_undated packet error closed newer".split(" ")) {
            for (byte value : GOLDEN_FRAMES.get(name)) {
                reader.feed(new byte[] {value}, 1);
            }
        }
        assertEquals(Arrays.asList("welcome", VERDICT_LINE,
                "verdict|null|0|STARTING|NONE||0.0|-1.5|",
                "packet|[-124, -64, -37, 0]", "error|the token is wrong", "closed",
                "error|the host uses bridge protocol version 2; this library supports version 1"),
                drainLines());
        assertEquals(0, reader.damaged());
    }

    @Test
    public void noiseDiscardsOnlyTheCorruptedFrame() {
        byte[] validFrame = GOLDEN_FRAMES.get("verdict");
        for (int bit = 0; bit < 8 * validFrame.length; bit++) {
            byte[] corruptFrame = validFrame.clone();
            corruptFrame[bit / 8] ^= (byte) (1 << bit % 8);
            reader.feed(corruptFrame, corruptFrame.length);
            reader.feed(validFrame, validFrame.length);
            assertEquals(Collections.singletonList(VERDICT_LINE), drainLines());
        }
        reader.feed(new byte[5000], 5000);
        reader.feed(validFrame, validFrame.length);
        assertEquals(Collections.singletonList(VERDICT_LINE), drainLines());
    }

    private List<String> drainLines() {
        List<String> lines = new ArrayList<>();
        listener.lines.drainTo(lines);
        return lines;
    }
}
