PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
RUN := runs/demo-$(shell date +%Y%m%d-%H%M%S)
LOG := $(RUN)/simulated-1.csv --layout $(RUN)/layout.toml
SHIPPED := src/stowline/problems/yard/policy.safetensors

.PHONY: demo test

# Each demo gets its own folder, since a run is never overwritten. Twenty weeks leave five for the verdict.
demo: .venv/all
	$(BIN)/stowline generate yard --out $(RUN) --set problem.weeks=20 --set problem.occupancy=0.5
	$(BIN)/stowline train yard $(LOG) --out $(RUN)/policy --minutes 1 --init $(SHIPPED)
	$(BIN)/stowline evaluate yard $(LOG) --policy $(RUN)/policy --report $(RUN)/report.html

# Kernels check no bounds in use, so the tests run with the checks on. Libraries' own threads
# would spin against the other test process.
test: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	NUMBA_BOUNDSCHECK=1 OMP_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses 2 --dist loadfile

.venv/all .venv/dev: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(INSTALL) ".[$(@F)]"
	touch $@
