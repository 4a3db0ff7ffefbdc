PYTHON ?= python3
BIN := .venv/bin
INSTALL ?= $(BIN)/python -m pip install --quiet

.PHONY: run test test-lowest lint bench

# Pass flags with ARGS, as in: make run ARGS="eigenfaces --quick"
run: .venv/run.stamp
	$(BIN)/python run.py $(ARGS)

# One thread a worker: BLAS threads that share a core spin, and slow everything manyfold.
test: .venv/dev.stamp
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n auto --maxprocesses 4 --dist loadfile $(ARGS)

# The same tests, with the oldest version of each dependency that pyproject.toml allows.
test-lowest: | $(BIN)/python
	$(INSTALL) uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip compile --quiet --python .venv/lowest --resolution lowest-direct pyproject.toml \
		--extra photos --extra web --extra hdf5 --extra heic --extra dask -o .venv/lowest/versions.txt
	$(BIN)/uv pip install --quiet --python .venv/lowest -c .venv/lowest/versions.txt -e ".[test]"
	OMP_NUM_THREADS=1 .venv/lowest/bin/python -m pytest -n auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Choose jobs with ARGS, as in: make bench ARGS="fit-orl sweep"
bench: .venv/bench.stamp
	$(BIN)/python benchmarks/speed.py $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/run.stamp: pyproject.toml | $(BIN)/python
	$(INSTALL) -e ".[photos]"
	touch $@

.venv/dev.stamp: pyproject.toml | $(BIN)/python
	$(INSTALL) -e ".[dev]"
	touch $@ .venv/run.stamp

.venv/bench.stamp: pyproject.toml | $(BIN)/python
	$(INSTALL) -e ".[bench]"
	touch $@ .venv/run.stamp
