"""The commands, options and settings keys that the docs of 9cb1f6f show."""

import json
import re
import runpy
import shlex
import sys

import pytest
import trustme

from tests.released import inputs, support

# Each command with its documented options. Mutually exclusive options are added in `COMMANDS`.
COMMAND_LINES = {
    "detect": "FILE --jsonl --plot a.png --baseline FILE --model DIR --backend numpy --configure",
    "epochs": "FILE",
    "report": "FILE --out FILE --device roof --position 60.1 24.5 --private --config FILE",
    "locate": "FILE --plot a.png --by case --json --method mle --p0-db 10 --exponent 3",
    "run": "FILE --config FILE --configure --jsonl --state-dir DIR --export FILE "
    "--reset-baseline --model DIR --backend onnx",
    "bridge": "--host 127.0.0.1 --port 8643 --token-file FILE --tls FILE --serial A --serial B "
    "--baud 9600 --enrolment A --enrolment B --data DIR --model DIR --backend numpy",
    "hub": "--data DIR --host 127.0.0.1 --port 8642 --url URL --tls-cert FILE --tls-key FILE "
    "--allow-plaintext --mqtt URL --mqtt-ca FILE --webhook URL --retention-days 30 --rate 10 "
    "--tiles URL --tiles-credit TEXT --database URL",
    "hub enrol": "north --url URL --ca FILE --data DIR",
    "hub revoke": "north --data DIR",
    "hub devices": "--data DIR",
    "hub import": "A B --unsigned --data DIR",
    "hub add-user": "admin --data DIR",
    "hub remove-user": "admin --data DIR",
    "demo": "--serve",
    "bench": "--json --format ubx --backend numpy --seconds 60",
    "train": "DIR --out DIR --labels FILE --seed 0 --scenes 2500 --steps 3000 --folds 3 "
    "--false-alarms-per-hour 0.32 --force",
    "evaluate": "DIR --model DIR --labels FILE --json --plot a.png --compare --inject",
}
LOCATE_METHODS = ("strongest", "centroid", "mle", "apbm", "apbm-blind", "pl-only", "nn-only")
COMMANDS = [
    *(("jamedge", command, arguments) for command, arguments in COMMAND_LINES.items()),
    *(("jamedge", "locate", f"FILE --geojson --method {method}") for method in LOCATE_METHODS),
    ("jamedge", "evaluate", "DIR --cross-validate 3"),
    ("jamedge", "evaluate", "DIR --paper"),
    ("jamedge_export.localizer.train", "", "--dense"),
    ("jamedge_export.localizer.train_judge", "", ""),
    ("jamedge_export.localizer.figures", "", "DIR --out DIR"),
]
ALARM_VARIABLES = ("EVENT", "STATE", "DEVICE", "START", "DURATION_S", "BANDS", "DROP_DB", "REASON")
SETTINGS = """
source = "drive.nmea"
configure = false
position = [60.5, 24.5, 10]
stationary = true
state_dir = "state"
spool_mb = 1
model = "model"
backend = "numpy"

[upload]
batch_s = 0.1
heartbeat_s = 45
timeout_s = 20
max_backoff_s = 120

[alarm]
on_start = {hook}
on_end = {hook}

[metrics]
port = {metrics_port}
host = "127.0.0.1"

[lorawan]
command = ["true"]
bytes_per_hour = 500

{hub_table}
allow_plaintext = false
ca_file = "ca.pem"
"""


@pytest.mark.filterwarnings("ignore:.*found in sys.modules:RuntimeWarning")
@pytest.mark.parametrize(
    ("module", "command", "arguments"), COMMANDS, ids=[row[1] or row[0] for row in COMMANDS]
)
def test_documented_options_parse_and_appear_in_help(
    module, command, arguments, monkeypatch, capsys
):
    # Arguments are parsed in order, so an invalid value is reported before the final --help.
    monkeypatch.setattr(sys, "argv", [module, *shlex.split(f"{command} {arguments} --help")])
    monkeypatch.setenv("PYTHON_COLORS", "0")
    with pytest.raises(SystemExit) as exit_info:
        runpy.run_module(module, run_name="__main__")
    output = capsys.readouterr()
    assert exit_info.value.code == 0, output.err
    listed_options = set(re.findall(r"^ {2}(?:-\w, )?(--[\w-]+)", output.out, re.M))
    assert {"--help", *re.findall(r"--[\w-]+", arguments)} <= listed_options


def test_settings_with_every_documented_key_run_device(tmp_path, cli, hub, load_enrolment_text):
    (tmp_path / "drive.nmea").write_bytes(b"".join(inputs.generate_nmea_chunks()))
    support.copy_writable(support.FIXTURES / "model", tmp_path / "model")
    trustme.CA().cert_pem.write_to_path(tmp_path / "ca.pem")
    hook = ["sh", "-c", 'env | grep ^JAMEDGE_ > "$0/$JAMEDGE_EVENT.env"', str(tmp_path)]
    settings = SETTINGS.format(
        hook=json.dumps(hook),
        metrics_port=support.find_free_port(),
        hub_table=load_enrolment_text("settings"),
    )
    (tmp_path / "jamedge.toml").write_text(settings)

    result = cli("run", "--config", tmp_path / "jamedge.toml", "--jsonl")

    assert result.returncode == 0, result.stderr
    lines = map(json.loads, result.stdout.splitlines())
    reports = support.serialize_reports(report for line in lines for report in line["reports"])
    assert {(row["lat"], row["lon"], row["pos_sigma_m"]) for row in reports} == {(60.5, 24.5, 10)}
    names = ("boot_id", "sequence", "time", "lat", "lon", "jammed")
    uploaded = hub.get_reports("settings")
    assert support.select_fields(uploaded, names) == support.select_fields(reports, names)
    assert (tmp_path / "state/spool").is_dir()
    for event in ("start", "end"):
        text = (tmp_path / f"{event}.env").read_text()
        variables = dict(re.findall(r"^JAMEDGE_(\w+)=(.+)", text, re.M))
        assert variables.keys() >= set(ALARM_VARIABLES)
        assert (variables["DEVICE"], variables["BANDS"]) == ("settings", "L1")


def test_settings_with_unknown_key_exit_with_status_2(tmp_path, cli):
    """Rejecting unknown keys is what makes the test above fail when a key is renamed."""
    (tmp_path / "jamedge.toml").write_text("[upload]\nbatch_seconds = 1\n")
    result = cli("run", "--config", tmp_path / "jamedge.toml")
    assert result.returncode == 2
    assert "batch_seconds" in result.stderr
