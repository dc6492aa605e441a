import pytest
from jamedge_export.datasets.labels import Label, read_labels

from jamedge import InputError

VALID = "file,start_utc,end_utc,label\na.ubx,2026-01-20T00:01:00Z,2026-01-20T00:01:19Z,cable_off\n"
EXPECTED = [Label(start_s=1768867260, end_s=1768867279, kind="cable_off")]


def parse_labels(tmp_path, text, encoding="utf-8"):
    (tmp_path / "labels.csv").write_text(text, encoding)
    return read_labels(tmp_path / "labels.csv")


@pytest.mark.parametrize(
    "text",
    [
        VALID,
        "\ufeffMy tests\r\n\r\nFile;Start UTC;End UTC;Label\r\n;;;\r\n"
        "a.ubx;20.01.2026 00:01:00;20.01.2026 00:01:19;Cable off\r\n",
        "label\tfile\tstart\tend\ncable-off\ta.ubx\t2026-01-20 01:01:00+01:00\t1768867279\n",
    ],
)
def test_spreadsheet_variants_give_the_same_labels(tmp_path, text):
    assert parse_labels(tmp_path, text) == {"a.ubx": EXPECTED}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("cable_off", "jamed", "row 2: label 'jamed'"),
        ("00:01:19", "00:00:19", "row 2: .* no earlier"),
        ("end_utc", "stop", "no column end_utc"),
    ],
)
def test_invalid_table_raises_an_error_that_names_the_cause(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        parse_labels(tmp_path, VALID.replace(old, new))


def test_file_name_that_is_not_utf8_is_rejected(tmp_path):
    with pytest.raises(InputError, match=r"labels.csv: row 2: file caf\\xe9.ubx is not UTF-8"):
        parse_labels(tmp_path, VALID.replace("a.ubx", "café.ubx"), "cp1252")


def test_unused_column_that_is_not_utf8_is_accepted(tmp_path):
    text = VALID.replace("label\n", "label,note\n").replace("off\n", "off,café\n")
    assert parse_labels(tmp_path, text, "cp1252") == {"a.ubx": EXPECTED}


def test_windows_path_that_resembles_a_byte_escape_is_accepted(tmp_path):
    text = VALID.replace("a.ubx", r"café\x86.ubx")
    assert parse_labels(tmp_path, text) == {"café/x86.ubx": EXPECTED}
