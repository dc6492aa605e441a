PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
BIN := .venv/bin
# The benchmarks' peer geoveil-cn0 has builds only up to Python 3.12.
PEER_PYTHON ?= python3.11

.PHONY: demo test system-packages lint docs bench

demo: .venv/demo-installed
	$(BIN)/jamedge demo

test: system-packages lint docs
	$(BIN)/python -m compileall -q jamedge export
	$(BIN)/pytest -n 2 --dist loadfile -q -rs

system-packages:
	.ci/system-packages

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

docs: .venv/dev-installed
	$(BIN)/sphinx-build -W --keep-going -n -q docs out/docs

bench: .venv/dev-installed
	$(PEER_PYTHON) -m venv .venv/peer && .venv/peer/bin/pip install -q geoveil-cn0
	$(BIN)/python -m compileall -q jamedge export
	$(BIN)/python -m benchmarks.speed

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/demo-installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e '.[hub,plot]'
	touch $@

.venv/dev-installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e '.[dev]'
	touch $@
