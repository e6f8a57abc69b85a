"""Means, shares and paired differences, each with its 95% confidence interval."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

Z_95 = 1.959964  # A standard normal value lies within this of zero with a probability of 95%.
SAME_COST = 1e-9  # Costs whose relative difference is smaller than this count as equal.
RESAMPLES = 2000
MIN_BOOTSTRAP_DAYS = 6
BLOCK_LENGTH_EXPONENT = 0.42  # A block of the bootstrap is the number of days to this power long.


class Estimate(NamedTuple):
    """A mean with its 95% interval. The bounds are None where there is too little data."""

    mean: float
    low: float | None
    high: float | None

    def times(self, factor: float) -> "Estimate":
        """Return the estimate in another unit. The factor must be positive."""
        if self.low is None or self.high is None:
            return Estimate(factor * self.mean, None, None)
        return Estimate(factor * self.mean, factor * self.low, factor * self.high)


def mean_of(values: np.ndarray) -> Estimate | None:
    """Return the mean with Student's t interval, or None if there are no values.

    To pair two methods, pass their differences on the same instances.
    """
    count = len(values)
    if count == 0:
        return None
    if count == 1:
        return Estimate(float(values[0]), None, None)
    mean = float(values.mean())
    margin = float(_t_quantile(count) * values.std(ddof=1)) / math.sqrt(count)
    return Estimate(mean, mean - margin, mean + margin)


def share_of(hits: np.ndarray) -> Estimate | None:
    """Return the share of true values with Wilson's interval, which has width at 0% and 100%."""
    count = len(hits)
    if count == 0:
        return None
    share = float(hits.mean())
    shrinkage = Z_95 * Z_95 / count
    centre = (share + shrinkage / 2) / (1 + shrinkage)
    margin = Z_95 * math.sqrt((share * (1 - share) + shrinkage / 4) / count) / (1 + shrinkage)
    # Rounding errors must not move a bound past the share, or out of the range from 0 to 1.
    low = max(0.0, min(share, centre - margin))
    high = min(1.0, max(share, centre + margin))
    return Estimate(share, low, high)


def paired(values: np.ndarray, base: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return both arrays where both are finite. Values that differ by rounding become equal."""
    are_known = np.isfinite(values) & np.isfinite(base)
    values = values[are_known]
    base = base[are_known]
    return np.where(np.abs(values - base) > SAME_COST * np.abs(base), values, base), base


def percent_above(costs: np.ndarray, base: np.ndarray) -> Estimate | None:
    """Return by how many per cent `costs` exceed `base`, on the instances where both are known.

    Each instance's difference is relative, so that large instances do not dominate the mean. The
    result need not agree with the two mean costs, so beside those use `percent_of_means`.
    """
    has_ratio = (base != 0) | (costs == base)
    comparable = np.isfinite(costs) & np.isfinite(base) & has_ratio
    costs = costs[comparable]
    base = base[comparable]
    excess = (costs - base) / np.where(base != 0, np.abs(base), 1)
    return mean_of(100 * np.where(np.abs(excess) > SAME_COST, excess, 0))


def percent_of_means(values: np.ndarray, base: np.ndarray) -> Estimate | None:
    """Return by how many per cent the mean of `values` exceeds that of `base`, which is paired.

    The interval is that of a ratio of means, by the delta method. It is None if the base is zero.
    Only the instances on which both are known count.
    """
    values, base = paired(values, base)
    if not base.sum():
        return None
    ratio = values.mean() / base.mean()
    excess = ratio - 1 + (values - ratio * base) / base.mean()
    # Where a cost is a negative reward, a higher cost must still give a positive percentage.
    return mean_of(100 * excess if base.mean() > 0 else -100 * excess)


def sign_of(estimate: Estimate | None) -> int:
    """Return 1 or -1 if the whole interval lies on that side of zero, and otherwise 0."""
    if estimate is None or estimate.low is None or estimate.high is None:
        return 0
    return int(estimate.low > 0) - int(estimate.high < 0)


def consecutive_days(histories: Sequence[np.ndarray]) -> np.ndarray:
    """Return the day of each job, given its time in days, with the histories laid end to end."""
    days = []
    first_day = 0
    for times in histories:
        days.append(first_day + times.astype(int))
        first_day = days[-1].max() + 1
    return np.concatenate(days)


def block_bootstrap(
    days: np.ndarray, costs: np.ndarray, base: np.ndarray, rng: np.random.Generator
) -> Estimate:
    """Return the mean of `costs` less that of `base`, by a circular block bootstrap over days.

    Neighbouring days share a stock, so whole blocks of days are resampled, the same for both.
    Each day is a mean over the seeds, whose noise therefore shows between days. The spread is
    widened by Student's t for the number of blocks.

    Args:
        days: The day of each job, with the shape (jobs,).
        costs: One method's costs, with the shape (seeds, jobs).
        base: Another method's costs on the same jobs, with the shape (seeds, jobs).
        rng: It draws the blocks.
    """
    mean = float(costs.mean() - base.mean())
    distinct_days, day_of_job = np.unique(days, return_inverse=True)
    day_count = len(distinct_days)
    if day_count < MIN_BOOTSTRAP_DAYS:
        return Estimate(mean, None, None)

    block_length = int(day_count**BLOCK_LENGTH_EXPONENT)
    blocks = round(day_count / block_length)
    first_days = rng.integers(day_count, size=(RESAMPLES, blocks, 1))
    drawn_days = (first_days + np.arange(block_length)).reshape(RESAMPLES, -1) % day_count

    daily_difference = np.bincount(day_of_job, costs.mean(axis=0) - base.mean(axis=0))
    daily_jobs = np.bincount(day_of_job)
    means = daily_difference[drawn_days].sum(axis=1) / daily_jobs[drawn_days].sum(axis=1)
    margin = float(_t_quantile(blocks) * means.std() * math.sqrt(blocks / (blocks - 1)))
    return Estimate(mean, mean - margin, mean + margin)


def plain_values(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the values with each estimate as a dict, ready for JSON."""
    return {
        name: value._asdict() if isinstance(value, Estimate) else value
        for name, value in values.items()
    }


def estimate_columns(name: str, estimate: Estimate | None) -> dict[str, float]:
    """Return the columns NAME, NAME_low and NAME_high of a data frame, with NaN where unknown."""
    names = (name, f"{name}_low", f"{name}_high")
    values = estimate or (None, None, None)
    return {
        column: math.nan if value is None else value
        for column, value in zip(names, values, strict=True)
    }


def _t_quantile(samples: int) -> float:
    """Return the factor that turns the standard error of a mean into a 95% margin."""
    return stdtrit(samples - 1, 0.975)
