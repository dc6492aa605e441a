import json
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest

from jamedge import BaselineError, Monitor
from jamedge.detector.agc import AgcBaseline
from jamedge.detector.baseline import Baseline
from jamedge.detector.baseline_schema import _AGC_SCHEMA, _BAND_SCHEMA
from jamedge.simulate import jammer
from jamedge.simulate.encode import encode_epochs
from tests.detector.scenes import (
    START,
    add_jammer,
    format_states,
    generate_burst_level,
    run_monitor,
    simulate_station,
)


def learn_baseline(epochs, **options):
    monitor = Monitor(**options)
    run_monitor(epochs, monitor)
    return monitor.save_baseline()


@pytest.fixture(scope="module")
def clean_and_jammed():
    """Five clean minutes, and a minute of 12 dB jamming two hours later."""
    epochs = add_jammer(simulate_station(7560), generate_burst_level(12, 3000, 4560, 0)).to_epochs(
        START
    )
    return epochs[:300], epochs[7500:]


def test_saved_baseline_detects_jamming_from_first_epoch(clean_and_jammed):
    clean, jammed = clean_and_jammed
    assert "J" not in format_states(run_monitor(jammed))
    assert (
        format_states(run_monitor(jammed, Monitor(baseline=learn_baseline(clean))))[5:] == "J" * 55
    )


def test_version_1_baseline_without_optional_keys_loads(clean_and_jammed):
    stored = Path(__file__).with_name("baseline-v1.json").read_bytes()
    assert (
        format_states(run_monitor(clean_and_jammed[1], Monitor(baseline=stored)))[10:] == "J" * 50
    )


def test_old_baseline_without_jamming_gives_clear():
    epochs = simulate_station(7560).to_epochs(START)
    assert set(
        format_states(run_monitor(epochs[7500:], Monitor(baseline=learn_baseline(epochs[:300]))))
    ) == {"."}


def test_baseline_survives_two_hour_gap(clean_and_jammed):
    clean, jammed = clean_and_jammed
    assert format_states(run_monitor(clean + jammed))[-55:] == "J" * 55


def test_different_receiver_name_discards_baseline(clean_and_jammed):
    clean, jammed = clean_and_jammed
    saved = learn_baseline(clean, receiver="ZED-F9P")
    assert "J" in format_states(run_monitor(jammed, Monitor(baseline=saved, receiver="ZED-F9P")))
    assert "J" not in format_states(
        run_monitor(jammed, Monitor(baseline=saved, receiver="NEO-M8N"))
    )


def test_new_signal_types_discard_baseline(clean_and_jammed):
    weaker = add_jammer(
        simulate_station(60, bands=("L1", "L5")), jammer.generate_step(60, 12), ("L1", "L5")
    )
    assert "J" not in format_states(
        run_monitor(weaker.to_epochs(), Monitor(baseline=learn_baseline(clean_and_jammed[0])))
    )


def test_different_format_discards_baseline(clean_and_jammed):
    before = Monitor()
    before.feed(b"".join(encode_epochs(clean_and_jammed[0], "ubx")))
    for format, is_restored in ("ubx", True), ("nmea", False):
        after = Monitor(baseline=before.save_baseline())
        assert (
            "J" in format_states(after.feed(b"".join(encode_epochs(clean_and_jammed[1], format))))
        ) == is_restored


def test_reset_baseline_ends_alarm_and_restarts(clean_and_jammed):
    clean, jammed = clean_and_jammed
    monitor = Monitor(baseline=learn_baseline(clean))
    assert monitor.push_block(jammed[:30])[-1].state == "jammed"
    monitor.reset_baseline()
    verdicts = monitor.push_block(jammed[30:])
    assert (verdicts[0].state, verdicts[0].event.kind) == ("starting", "end")
    assert verdicts[-1].state == "clear"


def test_monitor_without_input_saves_loaded_baseline(clean_and_jammed):
    saved = learn_baseline(clean_and_jammed[0])
    assert Monitor(baseline=saved).save_baseline() == saved


def test_corrupt_or_newer_baseline_raises_baseline_error(clean_and_jammed):
    saved = learn_baseline(clean_and_jammed[0])
    with pytest.raises(BaselineError, match="version is 2"):
        Monitor(baseline=json.dumps(json.loads(saved) | {"version": 2}).encode())
    for damaged in b"", saved[:200], b"[1]", saved.replace(b'"tracked": ', b'"tracked": NaN, "x":'):
        with pytest.raises(BaselineError, match="saved baseline cannot be read"):
            Monitor(baseline=damaged)


def test_a_sharp_jammer_stays_jammed_for_two_days_across_restarts():
    """At one epoch in 10 s, to be quick; `python -m benchmarks.detection` runs it at 1 Hz."""
    level = generate_burst_level(10, 1800, 48 * 3600, 1800)
    track = simulate_station(len(level), bands=("L1",))
    epochs = add_jammer(track.select_rows(np.arange(0, len(level), 10)), level[::10]).to_epochs()
    for number, epoch in enumerate(epochs):
        epoch.time = START + 10 * number
    saved, jammed = None, {}
    for first in range(0, len(epochs), 2200):
        monitor = Monitor(baseline=saved)
        verdicts = run_monitor(epochs[first : first + 2190], monitor)
        jammed |= {v.time.timestamp() - START: v.state == "jammed" for v in verdicts}
        saved = monitor.save_baseline()
    assert all(
        predicted for second, predicted in jammed.items() if 1810 <= second < 1800 + 48 * 3600
    )
    assert not any(predicted for second, predicted in jammed.items() if second > 2100 + 48 * 3600)


@pytest.mark.parametrize(
    ("record_type", "schema"), [(Baseline, _BAND_SCHEMA), (AgcBaseline, _AGC_SCHEMA)]
)
def test_schema_maps_every_attribute_once(record_type, schema):
    assert sorted(schema.values()) == sorted(field.name for field in fields(record_type))
