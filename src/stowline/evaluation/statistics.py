"""Means and shares with 95% intervals."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

Z = 1.959964
SAME_COST = 1e-9  # relative
RESAMPLES, FEWEST_DAYS = 2000, 6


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


def block_bootstrap(
    days: np.ndarray, costs: np.ndarray, base: np.ndarray, rng: np.random.Generator
) -> Estimate:
    """The mean of `costs` less that of `base`; both are (seeds, jobs), and `days` dates the jobs.

    Neighbouring days share a stock, so whole blocks of days are resampled, the same for both.
    Each day is a mean over the seeds, whose noise therefore shows between days. The spread is
    widened by Student's t for the number of blocks.
    """
    mean, day = float(costs.mean() - base.mean()), np.unique(days, return_inverse=True)[1]
    count = int(day.max()) + 1
    if count < FEWEST_DAYS:
        return Estimate(mean, None, None)
    length = int(count**0.42)
    blocks = round(count / length)
    drawn = (rng.integers(count, size=(RESAMPLES, blocks, 1)) + np.arange(length)).reshape(
        RESAMPLES, -1
    ) % count

    daily = np.bincount(day, costs.mean(0) - base.mean(0))
    means = daily[drawn].sum(1) / np.bincount(day)[drawn].sum(1)
    margin = float(stdtrit(blocks - 1, 0.975) * means.std() * math.sqrt(blocks / (blocks - 1)))
    return Estimate(mean, mean - margin, mean + margin)


def percent_above(costs: np.ndarray, base: np.ndarray) -> Estimate | None:
    """Paired, over the instances where both are known. Relative, so that large ones do not rule."""
    both = np.isfinite(costs) & np.isfinite(base) & ((base != 0) | (costs == base))
    costs, base = costs[both], base[both]
    excess = (costs - base) / np.where(base != 0, np.abs(base), 1)
    return mean_of(100 * np.where(np.abs(excess) > SAME_COST, excess, 0))
