"""Means and shares with 95% intervals."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

Z = 1.959964


class Estimate(NamedTuple):
    """`low` and `high` are None where there is too little data for an interval."""

    mean: float
    low: float | None
    high: float | None


def mean_of(values: np.ndarray) -> Estimate | None:
    """Student's t interval. Give it differences on the same instances to pair two methods."""
    if len(values) < 2:
        return Estimate(float(values[0]), None, None) if len(values) else None
    mean = float(values.mean())
    margin = float(stdtrit(len(values) - 1, 0.975) * values.std(ddof=1)) / math.sqrt(len(values))
    return Estimate(mean, mean - margin, mean + margin)


def share_of(hits: np.ndarray) -> Estimate | None:
    """Wilson's interval, which stays honest at 0% and 100%."""
    if not (count := len(hits)):
        return None
    share, pull = float(hits.mean()), Z * Z / count
    centre = (share + pull / 2) / (1 + pull)
    margin = Z * math.sqrt((share * (1 - share) + pull / 4) / count) / (1 + pull)
    return Estimate(
        share, max(0.0, min(share, centre - margin)), min(1.0, max(share, centre + margin))
    )
