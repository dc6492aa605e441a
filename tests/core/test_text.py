import pytest

from jamedge import InputError
from jamedge.core.text import MAX_TEXT_FILE_CHARACTERS, read_text_file, truncate_utf8


def test_byte_order_mark_and_crlf_are_removed(tmp_path):
    (tmp_path / "file").write_bytes("\ufeffä\r\nb".encode())
    assert read_text_file(tmp_path / "file") == "ä\nb"


@pytest.mark.parametrize(
    ("content", "cause"),
    [("a".encode("utf-16"), "not UTF-8"), (b"a" * (MAX_TEXT_FILE_CHARACTERS + 1), "is over")],
    ids=["utf-16", "oversized"],
)
def test_unreadable_file_error_names_path_and_cause(tmp_path, content, cause):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(InputError, match=f"file: .*{cause}"):
        read_text_file(tmp_path / "file")


def test_truncation_does_not_split_a_character():
    assert [truncate_utf8("aä", size) for size in (1, 2, 3)] == ["a", "a", "aä"]
