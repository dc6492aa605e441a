"""Sphinx configuration for `make docs`.

The pages are written for a repository browser: their links are relative paths, and Python names
are plain code spans. The hooks below convert both into references that Sphinx checks.
"""

import os
import re
import sys
from pathlib import Path

from docutils import nodes
from sphinx.addnodes import pending_xref
from sphinx.application import Sphinx

DOCS_DIRECTORY = Path(__file__).resolve().parent
ROOT_DIRECTORY = DOCS_DIRECTORY.parent
sys.path[:0] = [str(ROOT_DIRECTORY), str(ROOT_DIRECTORY / "export")]

from jamedge import __version__  # noqa: E402

project = "jamedge"
release = __version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinxarg.ext"]
html_theme = "furo"
html_show_copyright = False

default_role = "literal"  # docstrings and --help put code in single backticks
smartquotes = False  # it would turn the "--" of an option into a dash
myst_heading_anchors = 3
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
napoleon_numpy_docstring = False

# Intersphinx would need the network, so references to other libraries are not resolved.
_EXTERNAL_PACKAGES = sorted({*sys.stdlib_module_names, "numpy"})
nitpick_ignore_regex = [("py:.*", rf"({'|'.join(_EXTERNAL_PACKAGES)})\..+")]

# Each of these pages is replaced by a file from outside docs/. Only its toctrees are kept.
_INCLUDED_FILES = {
    "index": ROOT_DIRECTORY / "README.md",
    "changelog": ROOT_DIRECTORY / "CHANGELOG.md",
    "bridge-protocol": ROOT_DIRECTORY / "firmware_bridge/PROTOCOL.md",
}
_PAGE_BY_FILE = {path: DOCS_DIRECTORY / f"{name}.md" for name, path in _INCLUDED_FILES.items()}
_RELATIVE_LINK = re.compile(r"(?<=\]\()[^():#\s]+(?=[#)])")
_PYTHON_NAME = re.compile(r"(jamedge(?:\.\w+)+)(?:\(.*\))?")
_CODE_SPAN = re.compile(r"(`+[^`]+`+)(\w?)")


def _include_file_and_rebase_links(app: Sphinx, docname: str, source: list[str]) -> None:
    path = _INCLUDED_FILES.get(docname, DOCS_DIRECTORY / f"{docname}.md")
    if docname in _INCLUDED_FILES:
        _, fence, toctrees = source[0].partition("```{toctree}")
        source[0] = f"{path.read_text('utf-8')}\n{fence}{toctrees}"

    def rebase_link(link: re.Match[str]) -> str:
        target = (path.parent / link[0]).resolve()
        return Path(os.path.relpath(_PAGE_BY_FILE.get(target, target), DOCS_DIRECTORY)).as_posix()

    source[0] = _RELATIVE_LINK.sub(rebase_link, source[0])


def _link_python_names(app: Sphinx, doctree: nodes.document) -> None:
    """Link each code span such as `jamedge.Monitor` to its entry, which must exist in api.md."""
    for literal in list(doctree.findall(nodes.literal)):
        name = _PYTHON_NAME.fullmatch(literal.astext())
        if name and not isinstance(literal.parent, pending_xref | nodes.reference):
            reference = pending_xref(
                "", literal.deepcopy(), refdomain="py", reftype="obj", reftarget=name[1]
            )
            reference.source, reference.line = literal.source, literal.line
            literal.parent.replace(literal, reference)


def _escape_docstring(
    app: Sphinx, kind: str, name: str, member: object, options: object, lines: list[str]
) -> None:
    """Keep plain prose from being parsed as markup."""
    # reStructuredText needs an escaped space between a code span and a suffix, such as a plural s.
    lines[:] = [
        _CODE_SPAN.sub(lambda span: rf"{span[1]}\ {span[2]}" if span[2] else span[1], line)
        for line in lines
    ]
    # Napoleon takes the text before an attribute's first colon as its type. This gives it none.
    if kind in ("attribute", "property") and lines and lines[0]:
        lines[0] = f": {lines[0]}"


def setup(app: Sphinx) -> None:
    app.connect("source-read", _include_file_and_rebase_links)
    app.connect("doctree-read", _link_python_names)
    app.connect("autodoc-process-docstring", _escape_docstring, priority=400)  # before napoleon
    # An incremental build would skip unchanged pages, and with them their warnings.
    app.connect("env-get-outdated", lambda _app, env, *_changes: env.found_docs)
