PYTHON ?= python3
# Modules are compiled as they are first used, which is far quicker than compiling all of PyTorch.
unexport PYTHONDONTWRITEBYTECODE
BIN := .venv/bin
# uv unpacks PyTorch in a third of pip's time. For a mirror of the package index, set UV_DEFAULT_INDEX.
INSTALL := $(BIN)/uv pip install --quiet --system-certs --python $(BIN)/python --constraint constraints.txt --editable
# `make bench PARTS="attacks encoder"` runs some parts alone.
PARTS ?= audit commands paper-commands scale stream workers encoder attacks cold noise

.PHONY: install demo test lint bench

install: .venv/installed

.venv/bin/uv:
	$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 15) and 'Gullible needs Python 3.15 or later.')"
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

# The plain install: no PyTorch, and no model to download.
.venv/core: pyproject.toml constraints.txt | .venv/bin/uv
	$(INSTALL) .
	touch $@

.venv/installed: pyproject.toml constraints.txt | .venv/bin/uv
	$(INSTALL) ".[dev]"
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
