"""Say what a comparison of replays shows, in the words of a terminal's manager."""

from __future__ import annotations

import math
from datetime import date
from typing import TYPE_CHECKING, NamedTuple

from stowline.core.words import counted
from stowline.evaluation.replay_saving import DAYS_A_YEAR, DEFAULT_MOVE_MINUTES, MoveSaving
from stowline.evaluation.statistics import MIN_BOOTSTRAP_DAYS, Estimate
from stowline.evaluation.text import GENERATOR

if TYPE_CHECKING:
    from stowline.evaluation.replay import ReplayComparison

WARNING = "Warning"
KINDS_OF_MOVE = ("relocations", "housekeeping moves", "overflows")
RESULT = "Against the best rule"


class KeyFigure(NamedTuple):
    """One of the yearly savings that stand at the top of the page."""

    amount: str
    unit: str
    interval: str


class Verdict(NamedTuple):
    """The opening of a report.

    Args:
        outcome: This is "gain", "loss" or "not shown".
        headline: This gives the verdict in one line.
        key_figures: These are the yearly savings. There are none unless a gain is shown.
        warnings: Each gives a reason to distrust the result.
        paragraphs: These give the verdict in full, by their labels.
    """

    outcome: str
    headline: str
    key_figures: list[KeyFigure]
    warnings: list[str]
    paragraphs: dict[str, str]


def write_verdict(comparison: ReplayComparison) -> Verdict:
    """Return the verdict, which claims only what the intervals support."""
    saving = comparison.verdict
    caution = _by_crane_times(comparison)
    paragraphs = {
        "What was compared": f"{_what_was_compared(comparison)} {_occupancy(comparison)}".strip(),
        RESULT: _result(comparison),
        "What is counted": _about_moves(comparison),
        "A caution on the crane hours": caution,
        "Against what the terminal did": _beside_recorded(comparison),
        "How to read it": _how_to_read(comparison),
    }
    key_figures = _key_figures(saving, has_caution=bool(caution)) if saving else []
    return Verdict(
        outcome=saving.outcome if saving else "not shown",
        headline=_headline(saving),
        key_figures=key_figures,
        warnings=[note for note in comparison.notes if note.startswith(WARNING)],
        paragraphs={label: text for label, text in paragraphs.items() if text},
    )


def format_count(value: float) -> str:
    """Return a mean of counts. A small one keeps a decimal, so that percentages of it add up."""
    if abs(value) < 100 and not math.isclose(value, round(value)):
        return f"{value:.1f}"
    return f"{round(value):,}"


def format_percent(share: float) -> str:
    """Return a share as a percentage, with a decimal where it would otherwise round to nothing."""
    return f"{share:.1%}" if 0 < abs(share) < 0.01 else f"{share:.0%}"


def _bound(moves: float) -> str:
    return format_count(round(moves) if moves >= 10 else moves)


def _rounded(value: float) -> str:
    """Return a positive estimate with two significant digits, since it has no more."""
    decimals = 1 - math.floor(math.log10(value))
    return f"{round(value, decimals):,.{max(0, decimals)}f}"


def _headline(saving: MoveSaving | None) -> str:
    if saving is None:
        return "The learned policy could not be compared with a rule"
    if yearly := saving.yearly:
        moves = _rounded(yearly.moves.mean)
        return f"The learned policy saves about {moves} moves a year against the best rule"
    if saving.outcome == "loss":
        return "The learned policy makes more moves than the best rule"
    return "No saving is shown for the learned policy against the best rule"


def _key_figures(saving: MoveSaving, has_caution: bool) -> list[KeyFigure]:
    yearly = saving.yearly
    if yearly is None:
        return []
    rates = saving.rates
    minutes = f"{rates.minutes_or_default:g} minute{'' if rates.minutes == 1 else 's'}"
    if rates.minutes is None:
        minutes = f"an assumed {minutes}"
    hours = f"crane hours a year, at {minutes} a move"
    if has_caution:
        hours += ", but see the caution below"
    figures = [
        _key_figure(yearly.moves, "moves a year"),
        _key_figure(yearly.crane_hours, hours),
    ]
    if yearly.money:
        currency = f"{rates.currency} " if rates.currency else ""
        unit = f"{currency}a year, at {rates.cost:,.12g} {currency}a move"
        figures.append(_key_figure(yearly.money, unit))
    return figures


def _key_figure(amount: Estimate, unit: str) -> KeyFigure:
    assert amount.low and amount.high
    interval = f"95% interval {_rounded(amount.low)} to {_rounded(amount.high)}"
    return KeyFigure(_rounded(amount.mean), unit, interval)


def _result(comparison: ReplayComparison) -> str:
    saving = comparison.verdict
    if saving is None:
        return "The policy or every rule failed to replay the log, so no saving is claimed."
    counts = (
        f"The policy made {format_count(saving.policy_moves)} extra moves on those days, "
        f"and the best rule, '{saving.against}', made {format_count(saving.other_moves)}."
    )
    result = f"{counts} {_difference(saving)}"
    if saving.outcome == "gain" and (unbeaten := comparison.unbeaten_rules):
        names = " and ".join(f"'{name}'" for name in unbeaten)
        result += f" Against {names}, however, the difference could be chance."
    return result


def _about_moves(comparison: ReplayComparison) -> str:
    """Return what an extra move is, and what the verdict's counts consist of."""
    sentences = [comparison.evaluator.about_moves(comparison.instances)]
    if saving := comparison.verdict:
        sentences += [_kinds_of_move(comparison, saving), _by_cost(comparison)]
    return " ".join(filter(None, sentences))


def _kinds_of_move(comparison: ReplayComparison, saving: MoveSaving) -> str:
    """Return what the two counts consist of, unless that is relocations alone."""
    policy = comparison.replays[0].totals
    rule = comparison.methods[saving.against].totals
    kinds = [kind for kind in KINDS_OF_MOVE if policy.get(kind) or rule.get(kind)]
    if set(kinds) <= {"relocations"}:
        return ""
    counts = [
        f"{format_count(policy[kind])} {kind} against {format_count(rule[kind])}" for kind in kinds
    ]
    return f"Beside '{saving.against}', the policy had {', and '.join(counts)}."


def _difference(saving: MoveSaving) -> str:
    """Return a sentence that says how far apart the two counts are, and whether that is chance."""
    mean, low, high = saving.moves_saved
    if low is None or high is None:
        return (
            f"It takes {MIN_BOOTSTRAP_DAYS} scored days or more to tell a saving from chance, "
            "so no saving is claimed."
        )
    if low == high == 0:
        return "There is no difference, so no saving is claimed."
    if saving.outcome == "not shown":
        return (
            f"The difference could be chance: its 95% interval runs from {_bound(-low)} "
            f"more moves for the policy to {_bound(high)} fewer. No saving is claimed."
        )
    least, most = sorted((abs(low), abs(high)))
    # The difference must be that of the two counts as they are printed.
    decimals = 0 if min(saving.policy_moves, saving.other_moves) >= 100 else 1
    apart = abs(round(saving.other_moves, decimals) - round(saving.policy_moves, decimals))
    change = f"That is {format_count(apart)} {'fewer' if mean > 0 else 'more'} for the policy"
    if saving.other_moves:
        change += f", or {format_percent(abs(mean) / saving.other_moves)}"
    change += f", with a 95% interval of {_bound(least)} to {_bound(most)} moves."
    return change if mean > 0 else f"{change} It is a loss, so no saving is claimed."


def _by_cost(comparison: ReplayComparison) -> str:
    """Return the result by the problem's cost, if that is not simply the extra moves."""
    saving = comparison.saving
    if saving is None or comparison.costs_are_moves:
        return ""
    mean, low, high = saving.saved
    counts = (
        f"By the cost that training lowers, in {comparison.unit}, the policy has "
        f"{saving.rule_cost - mean:.3f} against {saving.rule_cost:.3f} for '{saving.rule}'"
    )
    if saving.shown:
        return f"{counts}, which is a gain."
    if low is not None and high is not None and high < 0:
        return f"{counts}, which is a loss."
    return f"{counts}, which could be chance."


def _by_crane_times(comparison: ReplayComparison) -> str:
    """Return a caution if the replay's own cranes save under half of the hours that are claimed."""
    saving = comparison.verdict
    if not (saving and saving.yearly):
        return ""
    policy = comparison.replays[0].totals
    rule = comparison.methods[saving.against].totals
    policy_hours = policy["crane hours"]
    rule_hours = rule["crane hours"]
    claimed_hours = saving.moves_saved.mean * saving.rates.minutes_or_default / 60
    if rule_hours - policy_hours >= claimed_hours / 2:
        return ""
    saved = "no crane time saved"
    if policy_hours < rule_hours:
        yearly_hours = (rule_hours - policy_hours) * DAYS_A_YEAR / saving.days
        saved = f"a smaller saving, of about {_rounded(yearly_hours)} hours a year"
    has_overflows = any(totals.get("overflows") for totals in (policy, rule))
    left_out = " That leaves out all work in the overflow area." if has_overflows else ""
    return (
        f"The layout's own crane times, which include travel between jobs, show {saved}: "
        f"the cranes worked {policy_hours:,.1f} hours for the policy and {rule_hours:,.1f} for "
        f"'{saving.against}' on the scored days.{left_out}"
    )


def _beside_recorded(comparison: ReplayComparison) -> str:
    """Return the policy's result beside what was really done, with the limits of comparing them."""
    saving = comparison.verdict_as_operated
    record = comparison.recorded
    if saving is None or record is None:
        return ""
    if not saving.other_moves:
        return "The log records no extra moves, so the two cannot be compared."
    sentences = [
        f"The log records {format_count(saving.other_moves)} extra moves on the same days.",
        _difference(saving),
    ]
    if yearly := saving.yearly:
        amount, unit, interval = _key_figure(yearly.moves, "moves a year")
        worth = f"{_rounded(yearly.crane_hours.mean)} crane hours"
        if yearly.money:
            worth += f" or {_rounded(yearly.money.mean)} {saving.rates.currency or 'in money'}"
        sentences.append(f"It comes to about {amount} {unit} ({interval}), worth {worth}.")
    return " ".join([*sentences, record.caveat])


def _what_was_compared(comparison: ReplayComparison) -> str:
    histories = comparison.instances
    if comparison.source == GENERATOR:
        subject = f"{len(histories):,} simulated terminals"
        if len(histories) == 1:
            subject = "a simulated terminal"
    elif len(histories) == 1:
        subject = f"the log '{histories[0].name}'"
    else:
        subject = counted(len(histories), "log")
    rules = counted(sum(method.role == "rule" for method in comparison.replays), "stacking rule")
    period = comparison.period
    days = f"{period.days:,.0f} days" if period.days >= 10 else f"{period.days:.1f} days"
    if len(histories) > 1:
        days += " in all"
    return (
        f"Stowline replayed {subject} with the learned policy and with {rules}. It scored "
        f"{counted(comparison.jobs, comparison.evaluator.job_name)} from "
        f"{_format_dates(period.first, period.last)} ({days})."
    )


def _format_dates(first: date, last: date) -> str:
    first_year = "" if first.year == last.year else f" {first.year}"
    return f"{first.day} {first:%B}{first_year} to {last.day} {last:%B %Y}"


def _occupancy(comparison: ReplayComparison) -> str:
    """Return how full the site is in the policy's replay, and how full it really was."""
    replayed = comparison.replays[0].occupancy
    if replayed is None:
        return ""
    text = (
        f"In the policy's replay, the {comparison.problem.name} of {replayed.capacity} was "
        f"{replayed.mean:.0%} full on average and {replayed.peak:.0%} full at its peak."
    )
    record = comparison.recorded
    if record and (real := record.occupancy):
        text += f" As operated, it was {real.mean:.0%} and {real.peak:.0%} full."
    return text


def _how_to_read(comparison: ReplayComparison) -> str:
    sentences = [
        "A replay takes arrivals and departures as fixed, so its figures are estimates.",
    ]
    savings = (comparison.verdict, comparison.verdict_as_operated)
    if any(saving and saving.yearly for saving in savings):
        sentences.append(
            f"The yearly figures scale the scored days up to {DAYS_A_YEAR} at one terminal, so "
            "they assume the same traffic and occupancy all year. Each is rounded to two digits."
        )
        if comparison.rates.minutes is None:
            sentences.append(
                f"The {DEFAULT_MOVE_MINUTES:g} minutes for a move are an assumption, "
                "which --move-minutes replaces."
            )
        if comparison.rates.cost is None:
            sentences.append("Use --move-cost to see the saving in money.")
    return " ".join(filter(None, sentences))
