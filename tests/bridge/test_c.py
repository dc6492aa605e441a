import random
import subprocess

import pytest

from jamedge.core.bands import CENTRE_MHZ
from jamedge.formats.bridge.encoder import encode_error
from jamedge.formats.bridge.framing import encode_frame
from jamedge.formats.bridge.protocol import PACKET, VERDICT
from jamedge.report import packet
from jamedge.sources.stations import group_stations
from tests.bridge.support import (
    CLIENT_MESSAGE_NAMES,
    FIRMWARE_DIRECTORY,
    GOLDEN_FRAMES,
    BridgeProcess,
    detect_states,
    simulate_epochs,
)
from tests.services import find_program

VERDICT_LINE = "verdict 1700000000 49371 3 1 9 9876 1950 [L1 down 19 dB]"


@pytest.fixture(scope="module")
def build_target(tmp_path_factory):
    build_directory = tmp_path_factory.mktemp("c")

    def run_make(name):
        command = [
            find_program("make"),
            "-sC",
            FIRMWARE_DIRECTORY / "c",
            f"BUILD={build_directory}",
        ]
        subprocess.run([*command, build_directory / name], check=True)
        return build_directory / name

    return run_make


def run_program(*command, stdin=b""):
    """Return the lines of standard output."""
    # The library uses no heap, and the leak checker fails where ptrace is forbidden.
    environment = {"ASAN_OPTIONS": "detect_leaks=0"}
    return subprocess.check_output(command, input=stdin, env=environment).decode().splitlines()


def format_board_input(epochs):
    """Return `epochs` in the text format that the example's desktop board reads."""
    fields = []
    for epoch in epochs:
        fields.append(f"\n{round(epoch.time * 1e6)}")
        for signal in epoch.signals:
            phase = (None, False, True).index(signal.phase_locked)
            fields.append(f"{signal.sv} {signal.code or '-'} {CENTRE_MHZ[signal.band]:.0f}")
            fields.append(f"{signal.cn0_dbhz * 1e3:.0f} {phase}")
    return " ".join(fields).lstrip().encode() + b"\n"


def test_writer_produces_the_golden_frames(build_target):
    expected = [f"{name} {GOLDEN_FRAMES[name].hex()}" for name in CLIENT_MESSAGE_NAMES]
    assert run_program(build_target("probe"), "write") == expected


def test_reader_decodes_the_golden_replies_and_ignores_echoed_client_frames(build_target):
    assert run_program(build_target("probe"), stdin=b"".join(GOLDEN_FRAMES.values())) == [
        "81 []",
        VERDICT_LINE,
        "verdict 0 0 0 0 0 0 -150 []",
        "83 [84c0db00]",
        f"84 [{b'the token is wrong'.hex()}]",
        "85 []",
        "newer",
        "damaged 0",
    ]


def test_noise_discards_only_the_corrupted_frames(build_target):
    """`probe` is built with the address and undefined-behaviour sanitizers."""
    frame, rng = GOLDEN_FRAMES["verdict"], random.Random(1)
    noises = [rng.randbytes(rng.randrange(600)) for _ in range(300)] + [bytes(70_000), b"\xdb"]
    for bit in range(8 * len(frame)):
        noises.append((int.from_bytes(frame) ^ 1 << bit).to_bytes(len(frame)))
    noises += [frame[:length] for length in range(len(frame) - 1)]
    noises += [encode_frame(VERDICT, bytes(size)) for size in (0, 19, 256)]
    noises.append(encode_frame(VERDICT, b"\x05" * 20))  # state 5 is undefined
    stream = b"".join(noise + frame for noise in noises)
    *lines, damaged_line = run_program(build_target("probe"), stdin=stream)
    assert lines == [VERDICT_LINE] * len(noises)
    assert int(damaged_line.split()[1]) > 8 * len(frame)


def test_longest_reply_fits_the_reader(build_target):
    probe = build_target("probe")
    assert run_program(probe, stdin=encode_error("é" * 200))[0] == f"84 [{'c3a9' * 127}]"
    assert run_program(probe, stdin=encode_frame(PACKET, b"\xc0" * 255))[0].count("c0") == 255


def test_library_and_example_loop_fit_a_cortex_m0_plus(build_target):
    """No function recurses, so the sum of all stack frames bounds the stack."""
    find_program("arm-none-eabi-gcc")
    object_path = build_target("m0.o")
    size_line = run_program(find_program("arm-none-eabi-size"), object_path)[1]
    text_bytes, data_bytes, bss_bytes = map(int, size_line.split()[:3])
    stack_bytes = sum(
        int(line.split()[1])
        for path in object_path.parent.glob("*.su")
        for line in path.read_text().splitlines()
    )
    assert 500 < text_bytes + data_bytes <= 2000
    assert 0 < stack_bytes <= 1000 - data_bytes - bss_bytes
    undefined_symbols = run_program(
        find_program("arm-none-eabi-nm"), "--undefined-only", "--format=just-symbols", object_path
    )
    assert undefined_symbols
    # No heap and no libc.
    assert [name for name in undefined_symbols if not name.startswith("board_")] == []


@pytest.mark.parametrize("name", ["ultrahack/static.obs", "jammertest/samsung-driveby.24o"])
def test_real_rinex_through_the_example_gives_the_states_of_detect(
    build_target, cli, data, tmp_path, name
):
    path = data / "jammed" / name
    (station,) = group_stations([str(path)])
    board_input = format_board_input(epoch for block in station.read_blocks() for epoch in block)
    with BridgeProcess(tmp_path) as bridge:
        lines = run_program(build_target("sensor"), str(bridge.port), "buoy", stdin=board_input)
    states = [line.split()[1] for line in lines if not line.startswith("packet")]
    assert len(states) > 500
    assert states == [state for _, state in detect_states(cli, path)]


def test_example_receives_packets_and_sends_ticks_without_epochs(build_target, tmp_path):
    epochs = simulate_epochs()
    board_input = format_board_input(epochs) + b"\n" * 9
    with BridgeProcess(tmp_path) as bridge:
        lines = run_program(build_target("sensor"), str(bridge.port), "buoy", stdin=board_input)
    packets = [bytes.fromhex(line.split()[1]) for line in lines if line.startswith("packet")]
    assert {packet.read_sender(payload) for payload in packets} == {"buoy"}
    assert {len(packet.decode(payload).reports) for payload in packets} == {1}
    assert len(epochs) + 5 < len(lines) - len(packets) <= len(epochs) + 9
