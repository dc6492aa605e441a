import pytest
from jamedge_export.datasets.manifest import read_scenes


@pytest.mark.parametrize(
    "content",
    [
        b'path,scene\nroof/a.ubx,"static: roof, north"\nb.ubx,driving\nc.ubx,other\n',
        b"\xef\xbb\xbfScenes\r\n\r\nScene;Path\r\nStatic;roof\\a.ubx\r\nDriving;b.ubx\r\n",
    ],
)
def test_scene_prefix_selects_the_category(tmp_path, content):
    (path := tmp_path / "MANIFEST.csv").write_bytes(content)
    assert read_scenes(path) == {"roof/a.ubx": "static", "b.ubx": "moving"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "the file is empty"),
        (b"path,licence\na.ubx,MIT\n", "no column scene"),
        (b"path,scene\ncaf\xe9.ubx,static\n", "is not UTF-8"),
    ],
)
def test_invalid_manifest_is_ignored_with_a_warning(tmp_path, capsys, content, message):
    (path := tmp_path / "MANIFEST.csv").write_bytes(content)
    assert read_scenes(path) == {}
    assert message in capsys.readouterr().err
