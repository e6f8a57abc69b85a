"""Validation on histories, such as a terminal's log, whose replays are noisy.

One other tie-break changes all the rest of a replay. Each history is therefore replayed with
several seeds, and a difference counts only if it is large against the spread over those seeds.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from stowline.core.problem import Problem
from stowline.core.results import Instance
from stowline.core.rng import seeds, stream
from stowline.policy.file import Part
from stowline.solving import with_rules
from stowline.solving.decoding import play
from stowline.training.config import Budget
from stowline.training.timing import History

SEED = 1
MIN_SEEDS = 3
MAX_SEEDS = 32
MAX_JOBS = 100_000  # A validation replays about this many jobs over all its seeds.
JOBS_PER_MINUTE = 40_000  # It replays no more than this for each minute of the budget.
# These are in standard errors. A run has many checkpoints, of which one may be lucky, but one end.
LAST_MARGIN = 1.0
CHECKPOINT_MARGIN = 2.0


class Score(NamedTuple):
    """The mean cost of a job, and its standard error over the tie-break seeds."""

    cost: float
    error: float

    @classmethod
    def of(cls, metrics: Mapping[str, float]) -> "Score":
        """Return the score that a row of a run's history holds."""
        return cls(metrics["test/cost"], metrics["test/standard_error"])

    def beats(self, other: "Score", margin: float) -> bool:
        """Return whether the cost is lower by over `margin` standard errors of the difference."""
        return other.cost - self.cost > margin * math.hypot(self.error, other.error)


class ReplayValidation:
    """Measures weights by the cost of their episodes, with no solution built and no checker run.

    Args:
        problem: The problem, whose simulator has `histories`.
        settings: The settings of its environment.
        instances: The histories to replay. Only what follows their first decision is counted.
        budget: The run's budget. Fewer minutes give fewer seeds.
    """

    def __init__(
        self, problem: Problem, settings: Any, instances: Sequence[Instance], budget: Budget
    ):
        histories = problem.simulator.histories
        assert histories is not None
        self.num_jobs = max(1, sum(map(histories.count_jobs, instances)))
        affordable = min(MAX_JOBS, JOBS_PER_MINUTE * (budget.minutes or math.inf))
        self.num_seeds = int(np.clip(affordable // self.num_jobs, MIN_SEEDS, MAX_SEEDS))
        self._replays = [
            _Replay(problem, settings, instance, self.num_seeds) for instance in instances
        ]

    def score(self, part: Part, seed_share: float = 1.0) -> Score:
        """Return the part's score, with this share of the seeds."""
        num_seeds = math.ceil(seed_share * self.num_seeds)
        totals = np.sum([replay.costs(part, num_seeds) for replay in self._replays], axis=0)
        costs = totals / self.num_jobs
        error = costs.std(ddof=1) / math.sqrt(num_seeds) if num_seeds > 1 else math.inf
        return Score(float(costs.mean()), float(error))

    def measure(self, part: Part) -> dict[str, float]:
        """Return the part's metrics. A replay always ends in a solution."""
        cost, error = self.score(part)
        return {"reward": -cost, "cost": cost, "standard_error": error, "solved": 1.0}


def should_keep(history: History, kept: Score, is_last: bool) -> bool:
    """Return whether the weights of the history's last row replace those that scored `kept`.

    They must be clearly better than the run's first weights. Later weights are usually better than
    earlier ones, so only a clearly better checkpoint then stands in their way.
    """
    *earlier, latest = (Score.of(row) for row in history if "test/standard_error" in row)
    # A run from an earlier release has no score for its first weights.
    first = earlier[0] if "test/standard_error" in history[0] else kept
    if not latest.beats(first, LAST_MARGIN if is_last else CHECKPOINT_MARGIN):
        return False
    return not kept.beats(latest, CHECKPOINT_MARGIN)


class _Replay:
    """Copies of one history, held at its first decision so that the warm-up is played only once."""

    def __init__(self, problem: Problem, settings: Any, instance: Instance, num_seeds: int):
        self.env = with_rules.episodes(problem, settings, num_seeds, SEED, [instance])
        first_row = np.zeros(1, np.int64)
        self.env.reset(first_row, first_row)
        self.env.clone(np.zeros(num_seeds, np.int64))
        self.env.buffers.streams[:] = seeds(stream(SEED, "validation"), num_seeds)
        self._start = {name: array.copy() for name, array in self.env.arrays().items()}

    def costs(self, part: Part, num_seeds: int) -> np.ndarray:
        """Return the cost of playing to the end with each of the first `num_seeds` seeds."""
        for name, array in self.env.arrays().items():
            array[...] = self._start[name]
        self.env.buffers.terminated[num_seeds:] = True
        return -play(self.env, part).returns[:num_seeds]
