PYTHON ?= python3
BIN := .venv/bin

NEWEST_PYTHON ?= python3.15

.PHONY: train test test-versions bench builtin reference

train: .venv/ready
	$(BIN)/python train.py experiment=demo

test: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2 --dist loadfile

# The quick tests on the newest Python and libraries, in an environment of their own.
test-versions:
	$(NEWEST_PYTHON) -m venv --clear .venv-newest
	.venv-newest/bin/pip install --editable ".[dev]"
	.venv-newest/bin/pytest -n 2 --dist loadfile -m "not slow"

bench: .venv/ready
	$(BIN)/python -m benchmarks

# Trains the built-in model on the simulator, and replaces its files in the package.
builtin: .venv/ready
	$(BIN)/python -m gsi_lightning.training.builtin

# Writes the pages in docs/reference/ from the docstrings and the config files.
reference: .venv/ready
	$(BIN)/python -m docs.make_reference

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --constraint constraints.txt --editable ".[dev]"
	touch $@
