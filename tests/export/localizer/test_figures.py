import torch
from jamedge_export.localizer import figures

torch.set_num_threads(1)


def test_command_writes_both_figures(data, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(figures, "INRS_DB", (20,))
    figures.main([str(data / "rss/paper-field"), "--out", str(tmp_path), "--trials", "2"])
    assert [path.read_bytes()[1:4] for path in tmp_path.iterdir()] == [b"PNG"] * 2
    assert capsys.readouterr().out.count("APBM") == 4
