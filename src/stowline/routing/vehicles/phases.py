"""What the search does, as its time passes, about required jobs that do not fit.

At first it forces them in: it tries ejection moves, and may take missing roads. If that is not soon
enough and the fleet has the capacity in all, loads may exceed the capacities at a penalty too. That
finds the tight packings which single ejections miss.

Forcing pays little heed to cost. So once it has not placed any more jobs for a while, the search
returns to its best solution, and spends the rest of its time on the cost.
"""

from typing import Any

import numpy as np

from stowline.routing.vehicles.problem_data import ProblemData

# These are values of the search's progress, which goes from 0 to 1.
SOFT_FROM = 0.04
MIN_FORCING = 0.2
MAX_FORCING = 0.8  # Forcing goes on for this long while a complete solution is within reach.
PATIENCE = 3  # Otherwise it goes on for this many times as long as its last gain took.


class Phases:
    """Decides between segments whether jobs are forced in, and whether capacities are soft."""

    def __init__(self, data: ProblemData, unit: float, weight: float):
        self._is_forcing = True
        self._is_soft = False
        self._may_be_soft = _has_the_capacity(data)
        self._first_penalty = unit / (data.clients["demand"].mean() or 1)
        self._best_weight = weight
        self._last_gain = 0.0

    def advance(self, totals: Any, progress: float) -> bool:
        """Go on to a progress, and return whether the search must return to its best solution."""
        if totals["best_weight"] < self._best_weight:
            self._best_weight = totals["best_weight"]
            self._last_gain = progress
        if not self._is_forcing or self._best_weight == 0:
            return False
        self._is_soft = self._may_be_soft and progress > SOFT_FROM
        is_within_reach = totals["weight"] == 0
        end = MAX_FORCING if is_within_reach else max(MIN_FORCING, PATIENCE * self._last_gain)
        if progress <= min(end, MAX_FORCING):
            return False
        self._is_forcing = False
        self._is_soft = False
        return True

    def apply(self, totals: Any) -> None:
        """Tell the kernel about the present phase."""
        totals["is_forcing"] = self._is_forcing
        if self._is_soft and totals["penalty"] == np.inf:
            totals["first_penalty"] = self._first_penalty
            totals["penalty"] = self._first_penalty


def _has_the_capacity(data: ProblemData) -> bool:
    """Return whether loads are limited only by their sums, and the fleet could carry them all."""
    extras = data.extras
    if extras is not None and extras.minds_loads:
        return False
    demands = data.clients["demand"][:, None]
    capacities = data.vehicle_types["capacity"][:, None]
    if extras is not None:
        demands = np.hstack([demands, extras.demands])
        capacities = np.hstack([capacities, extras.capacities])
    required = demands[data.clients["weight"] > 0].sum(axis=0)
    return bool((required <= data.vehicle_types["num_available"] @ capacities).all())
