import argparse
import subprocess
import sys

from jamedge.cli import COMMANDS, build_parser


def get_subparsers(parser):
    (action,) = (item for item in parser._actions if isinstance(item, argparse._SubParsersAction))
    return action.choices


def list_imported_modules(statements):
    script = f"import sys, jamedge.cli\n{statements}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_default_parser_has_arguments_of_every_command():
    subparsers = get_subparsers(build_parser())
    assert list(subparsers) == list(COMMANDS)
    for name, subparser in subparsers.items():
        assert [action for action in subparser._actions if action.dest != "help"], name


def test_default_parser_imports_no_optional_dependency():
    modules = list_imported_modules("jamedge.cli.build_parser()")
    assert not modules & {"jamedge_export", "torch", "scipy", "matplotlib", "uvicorn", "pydantic"}


def test_main_imports_only_selected_command():
    modules = list_imported_modules("assert jamedge.cli.main(['epochs']) == 2")
    assert [name for name in COMMANDS if f"jamedge.cli.{name}" in modules] == ["epochs"]
