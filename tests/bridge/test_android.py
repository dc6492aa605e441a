import gzip
import os
import re
import ssl
import subprocess
from xml.etree import ElementTree

import pytest
import trustme

from jamedge.formats import Decoder
from tests.bridge import android_api
from tests.bridge.support import FIRMWARE_DIRECTORY, TOKEN, BridgeProcess, detect_states
from tests.services import find_program

ANDROID_DIRECTORY = FIRMWARE_DIRECTORY / "android"
JUNIT_JAR = "/usr/share/java/junit4.jar"
FAST_STARTUP_FLAGS = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
REPLAY_CLASS = "org.jamedge.core.Replay"
RIDE_LOG = "clean/huawei-yal-ride/gnss_log_raw_data_2.txt.gz"  # has AGC, and C/N0 values of 0
OBSTRUCTED_LOG = "clean/huawei-partial-sky/gnss_log_1_partial_sky.txt.gz"


@pytest.fixture(scope="module")
def class_directory(tmp_path_factory):
    """All four modules and their tests, compiled for Java 8 with warnings as errors."""
    directory = tmp_path_factory.mktemp("java")
    sources = [*ANDROID_DIRECTORY.glob("*/src/**/*.java"), *ANDROID_DIRECTORY.glob("stubs/*.java")]
    sources += android_api.write_stubs(directory / "stubs")
    javac = [find_program("javac"), *(f"-J{flag}" for flag in FAST_STARTUP_FLAGS), "--release", "8"]
    javac += ["-Werror", "-Xlint:all,-options,-serial,-path", "-cp", JUNIT_JAR]
    subprocess.run([*javac, "-d", directory / "classes", *sources], check=True)
    return directory / "classes"


@pytest.fixture(scope="module")
def run_java(class_directory):
    def run_command(*argv, token=""):
        command = [
            find_program("java"),
            *FAST_STARTUP_FLAGS,
            "-cp",
            f"{class_directory}:{JUNIT_JAR}",
        ]
        environment = {**os.environ, "JAMEDGE_BRIDGE_TOKEN": token}
        return subprocess.run([*command, *argv], capture_output=True, text=True, env=environment)

    return run_command


def copy_uncompressed(path, output_directory):
    output_path = output_directory / path.name.removesuffix(".gz")
    content = path.read_bytes()
    output_path.write_bytes(gzip.decompress(content) if path.suffix == ".gz" else content)
    return output_path


def parse_replay_states(result):
    assert result.returncode == 0, result.stdout + result.stderr
    rows = [line.split("|") for line in result.stdout.splitlines() if line.startswith("verdict")]
    return [(row[1], row[3].lower()) for row in rows]


def decode_measurements(path):
    """Return the signal and AGC identifiers, and the values, of each epoch with signal data."""
    decoder = Decoder()
    return [
        (
            [(signal.sv, signal.band, signal.phase_locked) for signal in epoch.signals]
            + [reading.band for reading in epoch.agc],
            [epoch.time, epoch.clock_s]
            + [signal.cn0_dbhz for signal in epoch.signals]
            + [reading.gain_db for reading in epoch.agc],
        )
        for epoch in decoder.feed(path.read_bytes()) + decoder.finish()
        if epoch.signals is not None
    ]


def inject_cn0_drop(log_path, output_path):
    """Lower a clean log's C/N0 for 40 s, as no jammed recording is a GnssLogger log with C/N0."""
    rows = [line.split(",") for line in log_path.read_text().splitlines()]
    header = [name.strip() for name in next(row for row in rows if row[0] == "# Raw")]
    time_index, cn0_index = header.index("TimeNanos"), header.index("Cn0DbHz")
    raw_rows = [row for row in rows if row[0] == "Raw"]
    for row in raw_rows:
        if 200e9 < int(row[time_index]) - int(raw_rows[0][time_index]) < 240e9:
            row[cn0_index] = str(max(0, float(row[cn0_index]) - 15))
    output_path.write_text("".join(",".join(row) + "\n" for row in rows))
    return output_path


def test_every_junit_test_runs_and_passes(run_java):
    test_classes = ["org.jamedge.core.GoldenTest", "org.jamedge.core.ClientTest", "GnssFeedTest"]
    golden_property = f"-Dgolden={FIRMWARE_DIRECTORY / 'golden.txt'}"
    result = run_java(golden_property, "org.junit.runner.JUnitCore", *test_classes)
    test_paths = ANDROID_DIRECTORY.glob("**/*Test.java")
    test_count = sum(path.read_text().count("@Test") for path in test_paths)
    assert f"OK ({test_count} tests)" in result.stdout, result.stdout


def test_stubs_declare_only_the_published_android_api(class_directory):
    listing = android_api.list_declarations(class_directory)
    assert "getGnssAutomaticGainControls" in listing
    assert android_api.find_unpublished_declarations(listing) == []
    for original, mutation in [
        ("getLevelDb", "getLevel"),
        ("double getCn0DbHz", "boolean getCn0DbHz"),
        ("Runnable, long", "Runnable, int"),
        ("SDK_INT", "SDK_LEVEL"),
        ("static long elapsedRealtime", "long elapsedRealtime"),
        ("Button extends android.widget.TextView", "Button extends android.widget.EditText"),
    ]:
        mutated_listing = listing.replace(original, mutation)
        assert len(android_api.find_unpublished_declarations(mutated_listing)) == 1, mutation


def test_core_module_does_not_reference_android_or_chaquopy():
    for path in ANDROID_DIRECTORY.glob("core/src/main/**/*.java"):
        assert not re.search(r"\b(android|chaquo)\.", path.read_text()), path


def test_manifests_declare_every_permission_and_component_in_use():
    name_attribute = "{http://schemas.android.com/apk/res/android}name"
    declared_names = {
        element.get(name_attribute, "").rpartition(".")[2]
        for path in ANDROID_DIRECTORY.glob("*/src/main/AndroidManifest.xml")
        for element in ElementTree.parse(path).iter()
    }
    code = "".join(path.read_text() for path in ANDROID_DIRECTORY.glob("app/src/main/**/*.java"))
    used_names = re.findall(r"(?<=permission\.)\w+|\w+(?= extends (?:Activity|Service))", code)
    assert {"SensorService", "ACCESS_FINE_LOCATION"} <= set(used_names) <= declared_names


def test_core_module_and_gnsslogger_decoder_give_equal_measurements(run_java, data, tmp_path):
    names = ["pixel6.txt.gz", "gsdc2023_pixel7pro.txt", "head_mi8_v2.0.0.1.txt"]
    names += ["head_xiaomi_v3.1.1.2.txt", "pseudoranges_log_2016_06_30_21_26_07.txt"]
    paths = [data / "formats/gnsslogger" / name for name in names]
    paths += [data / RIDE_LOG, data / "jammed/jammertest/agc-driveby.agc.txt"]
    log_paths = [copy_uncompressed(path, tmp_path) for path in paths]
    assert run_java(REPLAY_CLASS, "-", *log_paths).returncode == 0
    for log_path in log_paths:
        actual = decode_measurements(log_path.with_name(f"{log_path.name}.frames"))
        expected = decode_measurements(log_path)
        assert len(actual) == len(expected) > 3, log_path
        for (ids, values), (expected_ids, expected_values) in zip(actual, expected, strict=True):
            assert ids == expected_ids, log_path
            assert values == pytest.approx(expected_values, abs=0.00051, rel=0), log_path


def test_real_logs_through_the_core_module_give_the_states_of_detect(run_java, cli, data, tmp_path):
    log_paths = [copy_uncompressed(data / name, tmp_path) for name in (OBSTRUCTED_LOG, RIDE_LOG)]
    log_paths.append(inject_cn0_drop(log_paths[0], tmp_path / "jammed.txt"))
    with BridgeProcess(tmp_path) as bridge:
        address = f"127.0.0.1:{bridge.port}"
        for log_path in log_paths:
            states = parse_replay_states(run_java(REPLAY_CLASS, address, log_path))
            assert len(states) > 100
            assert states == detect_states(cli, log_path), log_path
    assert len({state for _, state in states}) > 2  # so that alarms are compared too


def test_tls_client_sends_its_token_and_verifies_the_host_name(run_java, data, tmp_path):
    authority, pem_path, ca_path = trustme.CA(), tmp_path / "bridge.pem", tmp_path / "ca.der"
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(pem_path)
    ca_path.write_bytes(ssl.PEM_cert_to_DER_cert(authority.cert_pem.bytes().decode()))
    store_options = ["-keystore", tmp_path / "store", "-storepass", "secret", "-file", ca_path]
    subprocess.run(
        [find_program("keytool"), "-importcert", "-noprompt", *store_options], check=True
    )
    argv = [f"-Djavax.net.ssl.trustStore={tmp_path / 'store'}"]
    argv += ["-Djavax.net.ssl.trustStorePassword=secret", REPLAY_CLASS]
    log_path = data / "formats/gnsslogger/head_mi8_v2.0.0.1.txt"
    with BridgeProcess(tmp_path, "--tls", pem_path, token=TOKEN) as bridge:
        matching_result = run_java(*argv, f"tls://localhost:{bridge.port}", log_path, token=TOKEN)
        mismatched_result = run_java(*argv, f"tls://127.0.0.1:{bridge.port}", log_path, token=TOKEN)
    assert len(parse_replay_states(matching_result)) > 10
    assert mismatched_result.returncode == 1
    assert "subject alternative names" in mismatched_result.stdout
