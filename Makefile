PYTHON ?= python3
BIN := .venv/bin

OLDEST_PYTHON ?= 3.11
NEWEST_PYTHON ?= 3.13

.PHONY: train test test-versions test-oldest test-newest bench

train: .venv/ready
	$(BIN)/python train.py representation=gsi_joints radius=8

test: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2 --dist loadfile

# The quick tests at both ends of the ranges in pyproject.toml, each in an environment of its own.
test-versions: test-oldest test-newest

test-oldest: VERSIONS := --python $(OLDEST_PYTHON)
test-oldest: RESOLUTION := lowest-direct
test-newest: VERSIONS := --python $(NEWEST_PYTHON)
test-newest: RESOLUTION := highest
test-oldest test-newest: test-%: .venv/ready
	$(BIN)/uv venv --quiet --clear --seed $(VERSIONS) .venv-$*
	$(BIN)/uv pip install --python .venv-$* --resolution $(RESOLUTION) --editable ".[pretrained]"
	$(BIN)/uv pip install --python .venv-$* nbclient onnxruntime playwright pytest pytest-xdist
	.venv-$*/bin/pytest -n 2 --dist loadfile -m "not slow"

bench: .venv/ready
	$(BIN)/python -m benchmarks

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable ".[dev]"
	touch $@
