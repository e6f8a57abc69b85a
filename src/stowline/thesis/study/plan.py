"""Which runs the study makes, and at what scale."""

from collections.abc import Mapping
from typing import Any, NamedTuple

PRESET = "verbakel2024"
FIRST = "first-model"


class Scale(NamedTuple):
    minutes: float | None  # the most that one run may take
    mazes: int  # unseen ones, to test on
    screen: int  # mazes in which to look for the first model's failures
    heuristic_instances: int
    optimal_instances: int
    runs: int  # of each of those, with different tie-breaks


SCALES = {
    "quick": Scale(0.3, 2_000, 5_000, 10_000, 50, 8),
    # The thesis mines 50,000 failures of a model that solves 96.2%.
    "full": Scale(None, 50_000, 1_300_000, 10_000, 500, 128),
}


class Run(NamedTuple):
    name: str
    problem: str
    episodes: int
    settings: Mapping[str, Any] = {}
    second: bool = False  # a second model, trained on the first one's failures
    optima: bool = False  # tested against proven optima


def _entropy(start: float, over: int) -> dict[str, Any]:
    return {"entropy": {"start": start, "over": over}}


def _large(memory: int, minibatch: int, decay: int = 50_000) -> dict[str, Any]:
    batches = {"memory": memory, "minibatch": minibatch}
    return {"problem": {"size": 10}, "ppo": batches | _entropy(0.1, decay)}


_TWO = {"problem": {"heuristics": ["nn", "mr"]}}

ENTROPIES = {
    w: Run(f"entropy-{w}", "maze", 25_000, {"ppo": _entropy(w, 5_000)}) for w in (0, 0.01, 0.1, 1)
}
FIRST_MODEL = Run(FIRST, "maze", 50_000)
SECOND_MODEL = Run("second-model", "maze", 100_000, {"ppo": _entropy(0.1, 10_000)}, second=True)
SEVEN = Run("7x7", "maze", 250_000, {"problem": {"size": 7}})
TEN_SMALL = Run("10x10-memory-4096-batch-64", "maze", 1_000_000, _large(4096, 64))
TEN_LARGE = Run("10x10-memory-16384-batch-256", "maze", 1_000_000, _large(16384, 256))
UNPOOLED = Run("tsp-two-no-pooling", "tsp", 100_000, _TWO | {"network": {"pooling": False}})
TWO = Run("tsp-two", "tsp", 100_000, _TWO)
FOUR = Run("tsp-four", "tsp", 500_000, optima=True)

RUNS = [
    FIRST_MODEL,
    FOUR,
    SEVEN,
    TEN_SMALL,
    TEN_LARGE,
    UNPOOLED,
    TWO,
    *ENTROPIES.values(),
    SECOND_MODEL,
]

# The thesis does not say how long the runs of its appendices were; these lengths are those of the
# experiments that they tune.
SWEEPS = {
    "Appendix A.1: entropy of the second model": [
        Run(f"second-{w}-over-{n}", "maze", 100_000, {"ppo": _entropy(w, n)}, second=True)
        for w, n in ((0.1, 5_000), (0.1, 10_000), (0.2, 10_000))
    ],
    "Appendix A.2: entropy on 10×10": [
        Run(f"10x10-over-{n}", "maze", 250_000, _large(4096, 64, n))
        for n in (5_000, 20_000, 50_000, 100_000)
    ],
    "Appendix B: memory and batch size on 10×10": [
        Run(f"10x10-{memory}-{batch}", "maze", 250_000, _large(memory, batch))
        for memory, batch in ((4096, 64), (16384, 64), (16384, 128), (16384, 256))
    ],
}
