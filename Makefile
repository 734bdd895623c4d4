# Each target works alone in a fresh clone: it makes .venv and installs what it needs.
# ARGS is passed on, as in: make run ARGS="openai-community/gpt2"   make test ARGS="-k chat"

PYTHON ?= $(shell for name in python3 python3.15 python3.14 python3.13 python3.12 python3.11 python; do \
	$$name -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null \
	&& echo $$name && break; done)
BIN := .venv/bin
VENV_1 := .venv/tokenizers-1
NODE_TOOLS := .venv/node
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check --quiet -c constraints.txt

# Packages are compiled as they are imported, and the tests start Python hundreds of times.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-tokenizers-1 check lint lint-page bench sweep sweep-tokenizers-1 lowest screenshots

run: .venv/has-app
	@$(BIN)/python -m toktrace_app $(ARGS)

test: .venv/has-dev
	$(BIN)/python -m pytest -n 2 --dist worksteal $(ARGS)

# tokenizers 1.0 cannot be installed beside 0.23, so it has an environment of its own.
test-tokenizers-1: $(VENV_1)/has-engine
	$(VENV_1)/bin/python -m pytest tests/tokenizers_1 $(ARGS)

check: lint lint-page test test-tokenizers-1

# Types are checked as for Windows, so that a name which only POSIX has is an error.
lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --platform win32
	$(BIN)/lint-imports

# The page's scripts are served as they are written, so only checking them needs Node.js.
lint-page: $(NODE_TOOLS)/has-tools
	$(NODE_TOOLS)/node_modules/.bin/biome ci --error-on-warnings
	$(NODE_TOOLS)/node_modules/.bin/tsc

$(NODE_TOOLS)/has-tools: Makefile
	npm install --silent --prefix $(NODE_TOOLS) --no-package-lock --ignore-scripts \
		@biomejs/biome@2.6.11 typescript@5.9.3 </dev/null
	@touch $@

bench: .venv/has-dev $(VENV_1)/has-engine
	-@$(INSTALL) gigatoken </dev/null
	$(BIN)/python -m tests.benchmarks $(ARGS)

sweep: .venv/has-dev
	$(BIN)/python scripts/sweep.py $(ARGS)

sweep-tokenizers-1: $(VENV_1)/has-engine
	$(VENV_1)/bin/python scripts/sweep.py --only tokenizer.json $(ARGS)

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
	@$(INSTALL) --no-compile -e '.[dev]' </dev/null
	@touch $@ .venv/has-app

$(VENV_1)/has-engine: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing toktrace and tokenizers 1.0 in $(VENV_1)" >&2
	@$(BIN)/python -m venv --without-pip $(VENV_1)
	@grep -v '^tokenizers==' constraints.txt >$(VENV_1)/constraints.txt
	@$(BIN)/python -m pip --python $(VENV_1)/bin/python install --disable-pip-version-check \
		--quiet --no-compile -c $(VENV_1)/constraints.txt \
		-e '.[engines]' tokenizers==1.0.0 pytest pytest-asyncio </dev/null
	@touch $@

# The tests that use our dependencies, on the lowest versions that pyproject.toml allows. Those
# that need transformers, mistral-common or sentencepiece's schema are left out: each needs newer.
lowest: $(BIN)/pip
	$(BIN)/python -m venv --clear .venv/lowest
	$(BIN)/python scripts/lowest_versions.py >.venv/lowest/versions.txt
	.venv/lowest/bin/python -m pip install --disable-pip-version-check --quiet \
		-c .venv/lowest/versions.txt -e . pytest pytest-asyncio jsonschema pyte gguf \
		$$(grep -E '^(sentencepiece|tiktoken|tokenizers)==' constraints.txt) </dev/null
	.venv/lowest/bin/python -m pytest tests/app tests/golden tests/core/base tests/core/chat \
		tests/core/sources tests/core/tracefile tests/core/text/test_pattern*.py \
		tests/core/corpus/test_dataset.py tests/core/corpus/test_reader_fuzz.py \
		-k 'not transformers and not mistral and not chromium' $(ARGS)
