"""What one method saves against another, for an instance and for a year."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date
from typing import TYPE_CHECKING, NamedTuple

from stowline.core.words import counted
from stowline.evaluation.statistics import Estimate, mean_of, paired, sign_of
from stowline.evaluation.text import format_amount, format_rounded

if TYPE_CHECKING:
    from stowline.evaluation.comparison import Trial

VERDICTS = {1: "gain", 0: "not shown", -1: "loss"}
WEEKS_A_YEAR = 52


class Difference(NamedTuple):
    """A method's cost beside a baseline's, as means over the instances that both solved."""

    method: str
    baseline: str
    instances: int
    cost: float
    baseline_cost: float
    saved: Estimate

    @property
    def verdict(self) -> str:
        """It is "gain" or "loss" if the interval excludes zero, and otherwise "not shown"."""
        return VERDICTS[sign_of(self.saved)]


def difference(trial: Trial, baseline: Trial) -> Difference | None:
    """Return what a trial saves against a baseline, or None if both solved no instance."""
    costs, baseline_costs = paired(trial.costs, baseline.costs)
    saved = mean_of(baseline_costs - costs)
    if saved is None:
        return None
    cost = float(costs.mean())
    baseline_cost = float(baseline_costs.mean())
    return Difference(trial.name, baseline.name, len(costs), cost, baseline_cost, saved)


def saving_predicate(saved: Estimate, baseline_cost: float | None, unit: str, noun: str) -> str:
    """Return the end of a sentence that gives a saving, its share and its interval."""
    mean, low, high = saved
    if mean == 0 and not low and not high:
        return "costs the same."
    share = f" ({_format_share(abs(mean / baseline_cost))})" if baseline_cost else ""
    amount = f"{format_amount(abs(mean))} {unit}"
    each = f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"
    change = f"saves {amount} {each}" if mean >= 0 else f"costs {amount} {each} more"
    if low is None or high is None:
        return f"{change}{share}, but one {noun} is too few to tell whether that holds for others."
    least, most = (low, high) if mean >= 0 else (-high, -low)
    # Without its unit, the interval would seem to be that of the share before it.
    interval = f"95% interval of {format_amount(least)} to {format_amount(most)} {unit}"
    if low <= 0 <= high:
        return f"{change}{share}, but the {interval} includes zero."
    return f"{change}{share}, with a {interval}."


def yearly_sentences(
    saved: Estimate, dates: Sequence[date | None], other_dates: Sequence[date], unit: str, noun: str
) -> str:
    """Return a saving for a year and how it is scaled, if it is shown on several dated days.

    A year has 52 of each weekday that occurs in the data. Gaps in the data therefore do not count
    as days off, and weekends without work do. The saving was measured on `dates`. Those may not
    fill a week, so the data's `other_dates` also tell on which weekdays there is work.
    """
    days = {day for day in dates if day}
    if not all(dates) or len(days) < 2 or not sign_of(saved):
        return ""
    weekdays = len({day.weekday() for day in [*days, *other_dates]})
    days_a_year = WEEKS_A_YEAR * weekdays
    factor = days_a_year * len(dates) / len(days)
    mean, *bounds = (factor * abs(value or 0) for value in saved)
    interval = f"95% interval of {format_rounded(min(bounds))} to {format_rounded(max(bounds))}"
    change = "saving comes to about {}" if saved.mean > 0 else "extra cost comes to about {}"
    outcome = change.format(f"{format_rounded(mean)} {unit}")
    pace = "" if len(dates) == len(days) else f" of {len(dates) / len(days):.3g} {noun}s each"
    return (
        f"Over a year, the {outcome}, with a {interval}. This takes a year as {days_a_year} days"
        f"{pace}, which is {WEEKS_A_YEAR} weeks of the {counted(weekdays, 'weekday')} in the data, "
        "and it assumes that the days compared are typical."
    )


def _format_share(share: float) -> str:
    return f"{share:.1%}" if share >= 0.01 else f"{share:.2%}"
