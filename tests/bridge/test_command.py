"""The options and the life cycle of `jamedge bridge`."""

import signal

import pytest

from jamedge.bridge.embed import Embedded
from jamedge.cli import main
from jamedge.formats.bridge import Bye, Hello
from jamedge.formats.bridge.protocol import VERDICT
from jamedge.report.enrolment import Enrolment, generate_key
from tests.bridge.support import (
    TOKEN,
    BridgeProcess,
    compute_states_in_process,
    decode_errors,
    decode_reports,
    decode_states,
    encode_messages,
    read_until,
    simulate_epochs,
)
from tests.services import Hub

EPOCHS = simulate_epochs()


def test_token_file_authenticates_clients_and_no_token_is_logged(tmp_path):
    (tmp_path / "token").write_text(f"\ufeff{TOKEN}\r\n")
    with BridgeProcess(tmp_path, "--token-file", tmp_path / "token") as bridge:
        rejected = bridge.exchange_bytes(encode_messages(Hello(token="a-wrong-guess"), *EPOCHS))
        accepted = bridge.exchange_bytes(encode_messages(Hello(token=TOKEN), *EPOCHS))
    assert (decode_errors(rejected), decode_states(rejected)) == (["the token is wrong"], [])
    assert decode_states(accepted) == compute_states_in_process(tmp_path, *EPOCHS)
    assert TOKEN not in bridge.log_path.read_text()
    assert "a-wrong-guess" not in bridge.log_path.read_text()


def test_sigterm_saves_a_stationary_clients_baseline(tmp_path):
    with BridgeProcess(tmp_path) as bridge, bridge.connect() as connection:
        connection.sendall(encode_messages(Hello(device="roof", stationary=True), *EPOCHS[:30]))
        read_until(lambda: connection.recv(4096), VERDICT, frame_count=30)
        bridge.process.send_signal(signal.SIGTERM)
        assert bridge.process.wait() == 0
    assert len(list(tmp_path.glob("bridge/baseline-*"))) == 1


def test_embedded_and_tcp_reports_reach_a_hub_only_after_consent(tmp_path):
    with Hub(tmp_path) as hub:
        embedded = Embedded(
            str(tmp_path / "phone"), hub.run_command("enrol", "app", "--url", hub.url)
        )
        (tmp_path / "tcp.toml").write_text(hub.run_command("enrol", "tcp", "--url", hub.url))
        with BridgeProcess(tmp_path, "--enrolment", tmp_path / "tcp.toml", token=TOKEN) as bridge:
            for device, data_directory, exchange_bytes in [
                ("app", "phone", embedded.feed),
                ("tcp", "bridge", bridge.exchange_bytes),
            ]:
                hello = Hello(device=device, token=TOKEN)
                exchange_bytes(encode_messages(hello, *EPOCHS[:45]))
                assert not list(tmp_path.glob(f"{data_directory}/*"))
                frames = encode_messages(hello._replace(share=True), *EPOCHS[45:], Bye())
                sequences = {report.sequence for report in decode_reports(exchange_bytes(frames))}
                stored_reports = hub.get_json("/v1/reports", device=device)
                assert sequences
                assert {report["sequence"] for report in stored_reports} == sequences


def test_default_data_directory_ignores_xdg_variables(tmp_path):
    bridge = BridgeProcess(tmp_path)
    bridge.command = bridge.command[: bridge.command.index("--data")]
    bridge.popen_options["env"] |= {
        "HOME": str(tmp_path),
        "XDG_DATA_HOME": str(tmp_path / "xdg"),
        "XDG_STATE_HOME": str(tmp_path / "xdg"),
    }
    with bridge:
        hello = Hello(device="roof", stationary=True)
        bridge.exchange_bytes(encode_messages(hello, *EPOCHS[:5], Bye()))
    directories = [path.parent for path in tmp_path.rglob("baseline-*")]
    assert directories == [tmp_path / ".local/share/jamedge/bridge"]


@pytest.mark.parametrize(
    ("arguments", "expected_error"),
    [
        ("--host 192.0.2.1", "needs a token"),
        ("--token-file short", "at least 16 characters"),
        ("--token-file empty", "contains no token"),
        ("--token-file utf16", "utf16: is not UTF-8"),
        ("--enrolment me.toml", "needs a token"),
        ("--enrolment me.toml --enrolment me.toml", "me.toml: hub.name"),
        ("--enrolment short", "short: "),
        ("--enrolment utf16", "jamedge: utf16: is not UTF-8"),
        ("--tls short", "not a PEM certificate"),
        ("--serial nothing", "cannot open nothing"),
        ("--port 70000", "cannot listen"),
    ],
)
@pytest.mark.timeout(30)
def test_invalid_option_exits_2_with_one_line(
    tmp_path, monkeypatch, capsys, arguments, expected_error
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("JAMEDGE_BRIDGE_TOKEN", raising=False)
    (tmp_path / "short").write_text("1234")
    (tmp_path / "empty").write_text("\n")
    (tmp_path / "utf16").write_text(TOKEN, "utf-16")
    enrolment = Enrolment(url="", device_id=1, key=generate_key(), name="me")
    (tmp_path / "me.toml").write_text(enrolment.as_toml())
    assert main(["bridge", *arguments.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert expected_error in line
