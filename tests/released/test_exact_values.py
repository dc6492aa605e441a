"""The numbers that the detector of 9cb1f6f computed.

Unlike the other modules here, these tests depend on the detector's internals. A deliberate change
to those internals may replace them; the stored files must still open and give the same states.
"""

import json

import pytest

from jamedge.bridge.embed import Embedded
from tests.released import support, wire
from tests.released.support import FIXTURES


def assert_same_numbers(actual, expected):
    # Each tolerance is one rounding step.
    for name, tolerance in [("p_jam", 1.1e-4), ("drop_db", 0.11)]:
        expected_values = pytest.approx([verdict[name] for verdict in expected], abs=tolerance)
        assert [verdict[name] for verdict in actual] == expected_values


@pytest.mark.parametrize("name", support.BASELINE_CASES)
def test_restored_baseline_gives_released_numbers(name):
    assert_same_numbers(support.run_baseline_case(name), support.load_json(f"verdicts/{name}.json"))


@pytest.mark.parametrize("backend", ["onnx", "numpy"])
def test_stored_model_gives_released_numbers(backend):
    actual = support.run_model(FIXTURES / "model", backend)
    assert_same_numbers(actual, support.load_json("verdicts/model.json"))


def test_same_epochs_save_the_stored_baseline():
    def parse_baseline(data):
        return json.loads(data, parse_float=lambda text: round(float(text), 6))

    expected = parse_baseline((FIXTURES / "baseline/alarm.json").read_bytes())
    assert parse_baseline(support.save_baseline_after(55)) == expected


def test_stored_client_frames_give_released_numbers_and_reports(tmp_path):
    bridge = Embedded(str(tmp_path), (FIXTURES / "bridge/enrolment.toml").read_text())
    actual = bridge.feed((FIXTURES / "bridge/client.frames").read_bytes())
    bridge.close()
    expected = (FIXTURES / "bridge/host.frames").read_bytes()
    assert_same_numbers(wire.decode_verdicts(actual), wire.decode_verdicts(expected))
    # Bytes 4 to 8 of a packet are the random boot id, and the last 8 are the tag.
    actual_bodies, expected_bodies = (
        [packet[:4] + packet[9:-8] for packet in wire.select_payloads(frames, wire.PACKET)]
        for frames in (actual, expected)
    )
    assert actual_bodies == expected_bodies
