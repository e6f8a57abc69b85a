"""The study's folder, which several commands may share as long as they make different runs."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypedDict

from stowline.core.errors import InputError
from stowline.io.files import check_writable, write_atomic
from stowline.thesis.study import plan

REPORT = "report.html"
RESULTS = "results.json"
LOCKS = ".study-locks"


class Outcome(TypedDict):
    """What a run leaves in `results.json`."""

    curve: dict[str, list[float]]  # This is the learning curve, by metric.
    test: dict[str, Any]  # This is the JSON of `evaluate`.


@contextmanager
def claim(out: Path, runs: Sequence[plan.Run]) -> Iterator[None]:
    """Hold these runs for one command, and refuse a folder that is not a study's."""
    import filelock

    check_writable(out / REPORT)
    is_in_use = out.is_dir() and any(out.iterdir())
    is_study = (out / LOCKS).is_dir() or (out / plan.FIRST_MODEL.name).is_dir()
    if is_in_use and not is_study:
        raise InputError("holds something other than a study; choose another --out", out)
    (out / LOCKS).mkdir(parents=True, exist_ok=True)
    with ExitStack() as locks:
        for run in runs:
            lock = filelock.FileLock(out / LOCKS / run.name, blocking=False)
            try:
                locks.enter_context(lock)
            except filelock.Timeout:
                cause = f"another command is making the run {run.name}; name other runs in --only"
                raise InputError(cause, out) from None
        yield


@contextmanager
def locked_outcomes(out: Path) -> Iterator[dict[str, Outcome]]:
    """Yield the folder's outcomes by name, and let no other command change them meanwhile."""
    import filelock

    path = out / RESULTS
    with filelock.FileLock(out / LOCKS / RESULTS):
        try:
            outcomes = json.loads(path.read_text()) if path.exists() else {}
        except ValueError:
            raise InputError("is damaged; delete it, and run the study again", path) from None
        yield outcomes


def add_outcome(out: Path, run: plan.Run, outcome: Outcome) -> None:
    """Store the run's outcome beside those that the folder already has."""
    with locked_outcomes(out) as outcomes:
        earlier = outcomes.get(run.name, outcome)
        has_changed = earlier["curve"]["steps"][-1] != outcome["curve"]["steps"][-1]
        if run.name == plan.FIRST_MODEL.name and has_changed:
            # The second models learned from the failures of a first model that is now gone.
            for other in plan.list_runs(with_sweeps=True):
                if other.is_specialist:
                    outcomes.pop(other.name, None)
        outcomes[run.name] = outcome
        write_atomic(out / RESULTS, json.dumps(outcomes))
