PYTHON ?= python3
# Modules are compiled as they are first used, which is far quicker than compiling all of PyTorch.
unexport PYTHONDONTWRITEBYTECODE
BIN := .venv/bin
# `make bench PARTS="attacks encoder"` runs some parts alone.
PARTS ?= audit commands scale stream workers encoder attacks cold noise

.PHONY: install demo test lint bench

install: .venv/installed

.venv/bin/python:
	$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 15) and 'Gullible needs Python 3.15 or later.')"
	$(PYTHON) -m venv .venv

# The plain install: no PyTorch, and no model to download.
.venv/core: pyproject.toml constraints.txt | .venv/bin/python
	$(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable .
	touch $@

.venv/installed: pyproject.toml constraints.txt | .venv/bin/python
	$(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: .venv/core
	$(BIN)/gullible demo

test: install
	$(BIN)/pytest --quiet --numprocesses 2 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python benchmarks/run.py $(PARTS)
