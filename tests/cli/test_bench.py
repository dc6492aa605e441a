import json

from jamedge.device.benchmark import END_TO_END, STAGES


def test_json_output_has_every_stage_and_footprint(cli):
    results = json.loads(cli("bench", "--json", "--seconds", 30, "--backend", "numpy").stdout)
    assert results["backend"] == "numpy"
    for scenario in "clean", "jammed":
        for stage in *STAGES, END_TO_END:
            percentiles = results[scenario][stage]
            assert 0 < percentiles["p50_us"] <= percentiles["p99_us"] <= percentiles["worst_us"]
    assert 10 < results["memory_mb"] < 80
    assert results["start_up_s"] > 0


def test_default_output_is_table_with_every_stage(cli):
    text = cli("bench", "--seconds", 5, "--format", "nmea").stdout
    assert all(label in text for label in (*STAGES, END_TO_END, "CPU at 1 Hz", "peak memory"))
