"""Saved baselines as 9cb1f6f wrote them. Verdict numbers are in `test_exact_values`."""

import json
from itertools import count

import pytest

import jamedge
from jamedge.device.baseline import BaselineFile
from tests.released import inputs, support
from tests.released.support import STATE_FIELDS, select_fields


def load_and_save(baseline):
    return json.loads(jamedge.Monitor(baseline=json.dumps(baseline).encode()).save_baseline())


@pytest.mark.parametrize("filename", ["clear.json", "alarm.json"])
def test_load_then_save_keeps_every_value(filename):
    baseline = support.load_json(f"baseline/{filename}")
    assert load_and_save(baseline) == baseline


def test_load_then_save_keeps_distinct_values_under_their_keys():
    """Many stored values are 0, which would hide a key that is dropped or swapped."""
    baseline, counter = support.load_json("baseline/alarm.json"), count(1)
    for record in (*baseline["bands"].values(), *baseline["gains"].values()):
        for key, value in record.items():
            if type(value) in (int, float):
                record[key] = next(counter) if isinstance(value, int) else next(counter) / 128
    assert load_and_save(baseline) == baseline


@pytest.mark.parametrize("name", support.BASELINE_CASES)
def test_restored_baseline_gives_released_states(name):
    expected = support.load_json(f"verdicts/{name}.json")
    actual = support.run_baseline_case(name)
    assert select_fields(actual, STATE_FIELDS) == select_fields(expected, STATE_FIELDS)


def test_stored_baseline_of_another_receiver_is_discarded():
    baseline = (support.FIXTURES / "baseline/alarm.json").read_bytes()
    epochs = inputs.generate_epochs(range(200, 203))
    verdicts = support.run_monitor(epochs, baseline=baseline, receiver="other")
    assert [verdict["state"] for verdict in verdicts] == ["starting"] * 3


def test_recorded_baseline_file_keeps_every_value(released_directory, tmp_path):
    stored = (released_directory / "baseline.json").read_bytes()
    (tmp_path / "old").write_bytes(stored)
    BaselineFile(tmp_path / "new").save(BaselineFile(tmp_path / "old").open_monitor())
    assert json.loads((tmp_path / "new").read_bytes()) == json.loads(stored)


def test_recorded_baseline_makes_its_receiver_clear_from_first_second(released_directory, data):
    recording = (data / "clean/semu-static/testobsdata.ubx").read_bytes()[-50_000:]
    monitor = jamedge.Monitor(baseline=(released_directory / "baseline.json").read_bytes())
    assert {verdict.state for verdict in monitor.feed(recording)} == {"clear"}
    assert jamedge.Monitor().feed(recording)[0].state == "starting"
