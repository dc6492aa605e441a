"""The Python examples in the docs: those of 9cb1f6f, frozen, and those of the current pages."""

import ast
import inspect
import re
import sys
import textwrap
from itertools import groupby
from pathlib import Path

import georinex
import pytest

import jamedge
from jamedge.report.spool import Spool
from tests.released import inputs, support

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
CODE_BLOCK = re.compile(r"^( *)```python\b[^\n]*\n(.*?)^\1```$", re.M | re.S)
CURRENT_EXAMPLES = {
    f"{page.relative_to(ROOT)}-{number}": textwrap.dedent(match[2])
    for page in PAGES
    for number, match in enumerate(CODE_BLOCK.finditer(page.read_text("utf-8")), 1)
}


@pytest.fixture
def variables(tmp_path, monkeypatch):
    """Write the files that examples open, and return their free variables and arguments."""
    monkeypatch.chdir(tmp_path)
    chunks = inputs.generate_nmea_chunks()
    for filename in ("drive.ubx", "drive.nmea"):  # the format is detected from the content
        Path(filename).write_bytes(b"".join(chunks))
    Path("station.obs").write_text(inputs.generate_rinex())
    # This enrolment has no url, so nothing is uploaded.
    Path("enrolment.toml").write_bytes((support.FIXTURES / "bridge/enrolment.toml").read_bytes())
    directories = dict.fromkeys(("folder", "directory", "state_directory"), tmp_path)
    reports = inputs.generate_fleet_reports()
    return {"georinex": georinex, "reports": reports, "chunks": chunks, **directories}


def run_released_example(name, variables):
    path = support.FIXTURES / f"examples/{name}.txt"
    namespace = dict(variables)
    exec(compile(path.read_text(), path, "exec"), namespace)
    return namespace


def test_released_readme_example_prints_each_second(variables, capsys):
    run_released_example("readme-1", variables)
    rows = [line.split(" ", 3) for line in capsys.readouterr().out.splitlines()]
    times = [inputs.to_datetime(inputs.START_S + second) for second in range(inputs.DURATION_S)]
    assert [f"{date} {time}" for date, time, _, _ in rows] == list(map(str, times))
    states = [state for state, _ in groupby(row[2] for row in rows) if state != "degraded"]
    assert states == ["starting", "clear", "jammed", "clear"]
    assert rows[50][2] == "jammed"
    assert "L1" in rows[50][3]


def test_released_embedding_example_spools_reports_and_saves_baseline(variables, capsys, tmp_path):
    run_released_example("embedding-1", variables)["watch"](variables["chunks"], tmp_path)
    events = [line.split()[:2] for line in capsys.readouterr().out.splitlines()]
    assert events == [["start", "L1"], ["end", "L1"]]
    with Spool(tmp_path / "spool") as spool:
        reports = sorted(spool.peek(1000), key=lambda report: report.time)
    assert [report.onset for report in reports].count(True) == 1
    assert {(report.lat, report.lon) for report in reports if report.jammed} == {(60.1699, 24.9384)}
    assert reports[0].lat == 60.165  # private=True: a cell centre
    monitor = jamedge.Monitor(baseline=(tmp_path / "baseline").read_bytes())
    assert monitor.feed(b"".join(variables["chunks"][:3]))[0].state == "clear"


def test_released_monitor_example_ends_clear(variables):
    verdict = run_released_example("embedding-2", variables)["verdict"]
    assert (verdict.state, verdict.elapsed_s) == ("clear", 59)


def test_released_georinex_example_converts_every_observation(variables):
    epochs = run_released_example("formats-1", variables)["epochs"]
    assert [epoch.time for epoch in epochs] == [inputs.START_S + second for second in range(3)]
    expected = [(f"G0{prn}", "L1", 40 + prn) for prn in range(1, 5)]
    for epoch in epochs:
        assert [(row.sv, row.band, row.cn0_dbhz) for row in epoch.signals] == expected


def test_released_localizer_example_locates_jammer(variables, capsys):
    namespace = run_released_example("localizer-1", variables)
    estimate_line, jammer_line = capsys.readouterr().out.splitlines()
    assert estimate_line.startswith("ok 60.1")
    assert jammer_line.startswith("L1 2026-01-01 00:00:00+00:00 ")
    for estimate in (namespace["estimate"], namespace["jammer"].estimate):
        assert estimate.lat == pytest.approx(inputs.JAMMER_LAT, abs=5e-4)
        assert estimate.lon == pytest.approx(inputs.JAMMER_LON, abs=1e-3)


def test_every_python_fence_in_current_docs_is_extracted():
    fence = re.compile(r"(?:```|~~~)[ {.]*py", re.I)
    fence_count = sum(len(fence.findall(page.read_text("utf-8"))) for page in PAGES)
    assert len(CURRENT_EXAMPLES) == fence_count > 0


@pytest.mark.parametrize("name", CURRENT_EXAMPLES)
def test_current_example_runs_every_function_and_loop_body(name, variables):
    """A function that the example defines and does not call is called with `variables`."""
    tree, executed_lines = ast.parse(CURRENT_EXAMPLES[name]), set()

    def trace_lines(frame, event, _):
        if frame.f_code.co_filename != name:
            return None
        if event == "line":
            executed_lines.add(frame.f_lineno)
        return trace_lines

    def has_run(node):
        return not executed_lines.isdisjoint(range(node.body[0].lineno, node.end_lineno + 1))

    namespace, previous_trace = variables | {"__name__": "__main__"}, sys.gettrace()
    sys.settrace(trace_lines)
    try:
        exec(compile(tree, name, "exec"), namespace)
        for node in tree.body:
            if isinstance(node, ast.FunctionDef) and not has_run(node):
                function = namespace[node.name]
                parameters = inspect.signature(function).parameters
                function(**{key: variables[key] for key in parameters.keys() & variables.keys()})
    finally:
        sys.settrace(previous_trace)
    assert executed_lines
    compound_types = ast.FunctionDef | ast.AsyncFunctionDef | ast.For | ast.While
    nodes = [node for node in ast.walk(tree) if isinstance(node, compound_types)]
    assert [node.lineno for node in nodes if not has_run(node)] == []
