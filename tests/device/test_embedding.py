import re
from pathlib import Path

from jamedge.hub.server import start_hub
from jamedge.hub.settings import Settings
from jamedge.hub.storage import registry
from jamedge.hub.storage.queries import iterate_report_pages
from tests.sources.receivers import simulate_recording


def test_documented_example_uploads_reports_to_hub(tmp_path, capsys):
    page, namespace = (Path(__file__).parents[2] / "docs/embedding.md").read_text(), {}
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, namespace)
    with start_hub(Settings(tmp_path / "hub", port=0)) as hub:
        (tmp_path / "enrolment.toml").write_text(
            registry.enrol_device(hub.database, "app").as_toml()
        )
        namespace["watch"](simulate_recording(40, 20, 20), tmp_path)
        rows = [
            row
            for rows in iterate_report_pages(hub.database, "app", None, None, None)
            for row in rows
        ]
    assert 18 <= sum(row["jammed"] for row in rows) <= 22
    assert re.findall(r"^(start|end) L1 down", capsys.readouterr().out, re.M) == ["start", "end"]
    assert (tmp_path / "baseline").exists()
