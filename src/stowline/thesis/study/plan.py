"""The runs that the study makes, and the scales on which it can make them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from stowline.core.errors import InputError

PRESET = "verbakel2024"


class Scale(NamedTuple):
    """How much work the study spends.

    Args:
        minutes: A run stops after this long, even if it has not played all of its episodes.
        mazes: A maze policy is tested on this many unseen mazes.
        screen: The first model's failures are looked for among this many mazes.
        heuristic_instances: The TSP's heuristics are compared on this many instances.
        optimal_instances: A TSP policy is tested on this many instances with proven optima.
        runs: Table 7.3 plays each of those this many times, with different tie-breaks.
    """

    minutes: float | None
    mazes: int
    screen: int
    heuristic_instances: int
    optimal_instances: int
    runs: int


SCALES = {
    "quick": Scale(
        minutes=0.3,
        mazes=2_000,
        screen=5_000,
        heuristic_instances=10_000,
        optimal_instances=50,
        runs=8,
    ),
    "full": Scale(
        minutes=None,
        mazes=50_000,
        screen=1_300_000,  # The thesis mines 50,000 failures of a model that solves 96.2%.
        heuristic_instances=10_000,
        optimal_instances=500,
        runs=128,
    ),
}


class Run(NamedTuple):
    """One training run, and how it is tested."""

    name: str  # This also names its folder.
    problem: str
    episodes: int
    settings: Mapping[str, Any] = {}  # They are laid over the preset.
    is_specialist: bool = False  # The thesis's "second model" learns from the first one's failures.
    repeats_test: bool = False  # It plays each test instance `Scale.runs` times.


def _entropy(weight: float, decay_episodes: int) -> dict[str, Any]:
    """Return settings for an entropy bonus that falls from `weight` to zero."""
    return {"ppo": {"entropy": {"start": weight, "over": decay_episodes}}}


def _ten_by_ten(memory: int, minibatch: int, decay_episodes: int = 50_000) -> dict[str, Any]:
    """Return settings for 10×10 mazes."""
    entropy = {"start": 0.1, "over": decay_episodes}
    ppo = {"memory": memory, "minibatch": minibatch, "entropy": entropy}
    return {"problem": {"size": 10}, "ppo": ppo}


_NN_AND_MR = {"problem": {"heuristics": ["nn", "mr"]}}

ENTROPY_RUNS = {
    weight: Run(f"entropy-{weight}", "maze", 25_000, _entropy(weight, 5_000))
    for weight in (0, 0.01, 0.1, 1)
}
FIRST_MODEL = Run("first-model", "maze", 50_000)
SECOND_MODEL = Run("second-model", "maze", 100_000, _entropy(0.1, 10_000), is_specialist=True)
MAZE_7 = Run("7x7", "maze", 250_000, {"problem": {"size": 7}})
MAZE_10_SMALL_BATCH = Run("10x10-memory-4096-batch-64", "maze", 1_000_000, _ten_by_ten(4096, 64))
MAZE_10_LARGE_BATCH = Run(
    "10x10-memory-16384-batch-256", "maze", 1_000_000, _ten_by_ten(16384, 256)
)
NO_POOLING = Run("tsp-two-no-pooling", "tsp", 100_000, _NN_AND_MR | {"network": {"pooling": False}})
TWO_HEURISTICS = Run("tsp-two", "tsp", 100_000, _NN_AND_MR)
FOUR_HEURISTICS = Run("tsp-four", "tsp", 500_000, repeats_test=True)

# Runs start in this order. The first model leads, because the second model has to wait for it.
RUNS = [
    FIRST_MODEL,
    FOUR_HEURISTICS,
    MAZE_7,
    MAZE_10_SMALL_BATCH,
    MAZE_10_LARGE_BATCH,
    NO_POOLING,
    TWO_HEURISTICS,
    *ENTROPY_RUNS.values(),
    SECOND_MODEL,
]

# The thesis does not say how long the runs of its appendices were, so they get the lengths of the
# experiments that they tune.
SWEEPS = {
    "Appendix A.1: entropy of the second model": [
        Run(
            f"second-{weight}-over-{decay}",
            "maze",
            100_000,
            _entropy(weight, decay),
            is_specialist=True,
        )
        for weight, decay in ((0.1, 5_000), (0.1, 10_000), (0.2, 10_000))
    ],
    "Appendix A.2: entropy on 10×10": [
        Run(f"10x10-over-{decay}", "maze", 250_000, _ten_by_ten(4096, 64, decay))
        for decay in (5_000, 20_000, 50_000, 100_000)
    ],
    "Appendix B: memory and batch size on 10×10": [
        Run(f"10x10-{memory}-{minibatch}", "maze", 250_000, _ten_by_ten(memory, minibatch))
        for memory, minibatch in ((4096, 64), (16384, 64), (16384, 128), (16384, 256))
    ],
}

# `--only` accepts the name of a group in place of the names of its runs.
GROUPS = {
    "entropy": list(ENTROPY_RUNS.values()),
    "pair": [FIRST_MODEL, SECOND_MODEL],
    "10x10": [MAZE_10_SMALL_BATCH, MAZE_10_LARGE_BATCH],
    "tsp": [FOUR_HEURISTICS, NO_POOLING, TWO_HEURISTICS],
    "sweeps": [run for sweep in SWEEPS.values() for run in sweep],
}


def list_runs(with_sweeps: bool) -> list[Run]:
    """Return the runs of the thesis's chapters, followed by those of its appendices if asked."""
    runs = list(RUNS)
    if with_sweeps:
        runs += GROUPS["sweeps"]
    return runs


def select_runs(names: Sequence[str]) -> list[Run]:
    """Return the named runs and groups in order, with the first model if a run needs it."""
    runs = list_runs(with_sweeps=True)
    choices = GROUPS | {run.name: [run] for run in runs}
    wanted = set()
    for name in names:
        if name not in choices:
            raise InputError(f"--only has no run or group {name!r}; use {', '.join(choices)}")
        wanted |= {run.name for run in choices[name]}
    if any(run.is_specialist and run.name in wanted for run in runs):
        wanted.add(FIRST_MODEL.name)
    return [run for run in runs if run.name in wanted]
