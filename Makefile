PYTHON ?= python3
VENV ?= .venv
WINDOWS_ENV ?= .windows
WINDOWS_TESTS ?= tests/test_workers.py tests/test_warm_up.py tests/test_threads.py \
	tests/storage tests/library tests/cli

.PHONY: demo test test-windows lint benchmark-tools

demo: $(VENV)/.installed
	$(VENV)/bin/sparsetone demo -o demo

test: $(VENV)/.installed-dev
	$(VENV)/bin/pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile

# Needs Wine, micromamba and binutils. For example: make test-windows PYTEST_ARGS='-x -k playlist'
test-windows:
	PYTHON='$(PYTHON)' WINDOWS_ENV='$(WINDOWS_ENV)' scripts/test_windows.sh -q $(WINDOWS_TESTS) $(PYTEST_ARGS)

lint: $(VENV)/.installed-dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports
	npx --yes eslint@9 src

benchmark-tools: $(VENV)/.installed-benchmarks

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-%: $(VENV)/.installed
	$(VENV)/bin/python -m pip install --quiet --editable '.[$*]'
	touch $@
