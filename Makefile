PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --constraint constraints.txt

.PHONY: demo demo-local setup lint quick test bench faults docs pins

demo: .venv/core.done  ## Run the demo. It needs no account.
	$(BIN)/recif demo

demo-local: .venv/core.done  ## Deliver a small goal on a small local model. The first run takes a while.
	sh scripts/demo-local.sh

setup: .venv/dev.done .venv/agents.done .venv/tools.done  ## Install all extras, the development tools and the agent CLIs.

lint: .venv/dev.done  ## Style, types and layers.
	$(BIN)/ruff check .
	$(BIN)/ruff format --check --quiet .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

quick: lint  ## The tests for daily work.
	$(BIN)/pytest -q -n auto --dist worksteal -m "not slow"

test: setup lint  ## Everything.
	$(BIN)/pytest -q -n 3 --dist worksteal --durations 10

bench: setup  ## Every measured figure. See docs/benchmarks.md.
	for benchmark in overhead isolation scale backlog context results views documents sharing leaks memory_curation memory_search peer; do \
		$(BIN)/python benchmarks/$$benchmark.py; \
	done

faults: .venv/dev.done  ## The long fault run of docs/faults.md.
	PYTHONPATH=tests $(BIN)/python -m faults --faults 500

docs: .venv/dev.done  ## Regenerate the reference pages.
	$(BIN)/python scripts/reference.py

pins: $(BIN)/uv  ## Move the development versions to the latest.
	$(BIN)/uv pip compile --quiet --upgrade --universal --python-version 3.11 --all-extras --group dev \
		--no-header --no-annotate pyproject.toml --output-file constraints.txt

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Récif needs Python 3.11 or later. Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt uv

.venv/core.done: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable .
	@touch $@

.venv/dev.done: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable . --requirement pyproject.toml --all-extras --group dev
	@touch $@

.venv/agents.done: scripts/install-agents.sh requirements-agents.txt | $(BIN)/uv
	sh scripts/install-agents.sh
	@touch $@

.venv/tools.done: scripts/install-tools.sh scripts/install-temporal.sh scripts/install-forges.sh | $(BIN)/uv
	sh scripts/install-tools.sh
	sh scripts/install-temporal.sh
	sh scripts/install-forges.sh
	@touch $@
