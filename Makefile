PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
RUN := runs/demo-$(shell date +%Y%m%d-%H%M%S)
LOG := $(RUN)/simulated-1.csv --layout $(RUN)/layout.toml
TERMINAL := --set problem.terminal=gateway --set problem.slots=2400 --set problem.weeks=14

.PHONY: api demo docs lint precompile test

# Each demo gets its own folder, since a run is never overwritten. The terminal follows a real one's
# figures, and the verdict says how full it was. Fourteen weeks leave over three for that verdict.
demo: .venv/all
	@echo "A simulated gateway terminal, about 60% full on average and over 90% at its peak."
	$(BIN)/stowline generate yard --out $(RUN) $(TERMINAL)
	$(BIN)/stowline train yard $(LOG) --features release,consignee --out $(RUN)/policy --minutes 2
	$(BIN)/stowline evaluate yard $(LOG) --policy $(RUN)/policy --report $(RUN)/report.html

# Kernels check no bounds in use, so the tests run with the checks on. Less optimisation compiles
# them a third faster. Libraries' own threads would spin against the other test process.
FOR_TESTS := NUMBA_BOUNDSCHECK=1 NUMBA_OPT=1 OMP_NUM_THREADS=1

test: .venv/dev
	$(MAKE) --jobs 2 lint precompile
	$(FOR_TESTS) $(BIN)/pytest -q --numprocesses 2 --dist loadfile

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mkdocs build --strict

# Many tests start Python anew, which is quicker with bytecode. The yard has the largest kernel,
# which both test processes would compile at the same time, so one test compiles it beforehand.
YARD_TEST := tests/problems/yard/test_check.py::test_every_method_passes_the_checker_on_random_yards

precompile: .venv/dev
	$(BIN)/python -m compileall -q src
	$(FOR_TESTS) $(BIN)/pytest -q "$(YARD_TEST)[None]"

docs: .venv/docs
	$(BIN)/mkdocs build --strict
	@echo "Open build/site/index.html."

# The script reads the source as text, so it needs nothing installed.
api:
	$(PYTHON) scripts/api_reference.py

.venv/all .venv/dev .venv/docs: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(INSTALL) ".[$(@F)]"
	touch $@
