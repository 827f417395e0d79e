PYTHON ?= python3
VENV ?= .venv

.PHONY: demo test lint benchmark-tools

demo: $(VENV)/.installed
	$(VENV)/bin/sparsetone demo -o demo

test: $(VENV)/.installed-dev
	$(VENV)/bin/pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile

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
