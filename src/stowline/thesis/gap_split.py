"""Splitting a policy's gap into what its rules cannot reach, and what it has not learned."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from stowline.core.problem import Problem
from stowline.core.results import Instance
from stowline.evaluation.statistics import Estimate, mean_of
from stowline.solving.decoding import costs
from stowline.solving.players import Passes
from stowline.thesis.ceiling import known_ceiling


@dataclass(frozen=True)
class GapSplit:
    """In per cent of the optimum, over `runs` single passes with different tie-breaks."""

    instances: int
    runs: int
    gap: Estimate
    rules: Estimate  # the ceiling's own gap
    learning: Estimate  # the rest
    lowest: Estimate  # each instance's best run
    highest: Estimate


def split_gap(
    problem: Problem,
    instances: Sequence[Instance],
    optima: np.ndarray,
    settings: Any,
    passes: Passes,
    seed: int,
    runs: int,
) -> GapSplit | None:
    """Over the instances that have both a proven optimum and a ceiling."""
    known = np.flatnonzero(optima > 0).tolist()
    ceilings = {
        at: it for at in known if (it := known_ceiling(instances[at], settings)) is not None
    }
    if not ceilings:
        return None
    chosen, optima = [instances[at] for at in ceilings], optima[list(ceilings)]
    repeated = [costs(problem, chosen, passes(chosen, seed + (run << 128))) for run in range(runs)]
    gaps, ceiling = (
        100 * (np.array(it) / optima - 1) for it in (repeated, list(ceilings.values()))
    )
    parts = (gaps.mean(0), ceiling, gaps.mean(0) - ceiling, gaps.min(0), gaps.max(0))
    return GapSplit(len(chosen), runs, *filter(None, map(mean_of, parts)))
