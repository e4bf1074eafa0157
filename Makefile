PYTHON ?= python3
VENV ?= .venv
DATA ?= ../shared/data
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test test-models lint install reproduce bench

demo: install
	$(BIN)/ladder demo

test: $(VENV)/.dev
	$(BIN)/pytest -n 2 -m "not models"

test-models: $(VENV)/.models
	$(BIN)/pytest -m models

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.dev
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/real_stores.py $(DATA)
	$(BIN)/python benchmarks/grids.py
	$(BIN)/python benchmarks/scoring.py
	$(BIN)/python benchmarks/walk_forward.py
	$(BIN)/python benchmarks/download.py

reproduce: $(VENV)/.models
	$(BIN)/ladder reproduce

install: $(VENV)/.installed

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[history]'
	touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	touch $@ $(VENV)/.installed

$(VENV)/.models: $(VENV)/.dev
	$(INSTALL) torch==2.13.0
	$(INSTALL) --editable '.[dev,foundation,llm]'
	touch $@
