"""Fitting a run into a budget of minutes.

The estimates come from the run's history alone, so a finished run is still finished on resuming.
"""

from collections.abc import Mapping, Sequence

History = Sequence[Mapping[str, float]]

RECENT_UPDATES = 3
UPDATE_MARGIN = 1.25  # The next update may take this much longer than the slowest recent one.
SAVING_SHARE = 0.02  # This share of the budget is kept for the last save, up to SAVING_SECONDS.
SAVING_SECONDS = 3.0
VALIDATION_SHARE = 0.05  # Choosing the first weights takes about as much again.


def seconds_to_go_on(history: History, minutes: float) -> float:
    """Return the time that one more update, a validation and a save need after the last row."""
    update = max(
        row.get("train/collect_seconds", 0.0) + row.get("train/learn_seconds", 0.0)
        for row in history[-RECENT_UPDATES:]
    )
    saving = min(SAVING_SHARE * 60 * minutes, SAVING_SECONDS)
    # A row's time is taken before its validation.
    unrecorded = history[-1].get("test/seconds", 0.0)
    return unrecorded + UPDATE_MARGIN * update + _last_validation(history) + saving


def can_afford_validation(history: History) -> bool:
    """Return whether one more validation and the final one keep within their share of the time."""
    spent = sum(row.get("test/seconds", 0.0) for row in history)
    return spent + 2 * _last_validation(history) <= VALIDATION_SHARE * history[-1]["seconds"]


def _last_validation(history: History) -> float:
    return next((row["test/seconds"] for row in reversed(history) if "test/seconds" in row), 0.0)
