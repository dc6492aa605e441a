from jamedge_export.datasets.recordings import load_recordings

from jamedge.simulate.encode import encode_epochs
from tests.detector.scenes import simulate_burst


def test_label_of_a_missing_file_gives_a_warning(tmp_path, capsys):
    (tmp_path / "a.ubx").write_bytes(b"".join(encode_epochs(simulate_burst(), "ubx")))
    (tmp_path / "labels.csv").write_text(
        "file,start_utc,end_utc,label\nb.ubx,2026-01-01T00:01:00Z,2026-01-01T00:01:19Z,jammed\n"
    )
    assert [recording.labels for recording in load_recordings([tmp_path])] == [[]]
    assert capsys.readouterr().err == "labels for files that were not given: b.ubx\n"
