# Each target works alone in a fresh clone: it makes .venv and installs what it needs.
# ARGS is passed on, as in: make run ARGS="openai-community/gpt2"   make test ARGS="-k chat"

PYTHON ?= $(shell for name in python3 python3.13 python3.12 python3.11 python; do \
	$$name -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null \
	&& echo $$name && break; done)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check --quiet -c constraints.txt

.PHONY: run test check lint bench sweep screenshots

run: .venv/has-app
	@$(BIN)/python -m toktrace_app $(ARGS)

test: .venv/has-dev
	$(BIN)/python -m pytest -n 2 $(ARGS)

check: lint test

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-dev
	-@$(INSTALL) gigatoken </dev/null
	$(BIN)/python -m tests.benchmarks $(ARGS)

sweep: .venv/has-dev
	$(BIN)/python scripts/sweep.py $(ARGS)

screenshots: .venv/has-dev
	$(BIN)/python screenshots/take.py $(ARGS)

$(BIN)/pip:
	$(or $(PYTHON),$(error toktrace needs Python 3.11 or later; name one with PYTHON=)) -m venv .venv

.venv/has-app: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing toktrace in .venv" >&2
	@$(INSTALL) -e . </dev/null
	@touch $@

.venv/has-dev: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing toktrace, the real engines and the test tools in .venv" >&2
	@$(INSTALL) -e '.[dev]' </dev/null
	@touch $@ .venv/has-app
