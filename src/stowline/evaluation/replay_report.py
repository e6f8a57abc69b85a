"""Put a comparison of replays into words and cells, and into one self-contained HTML page."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from stowline.evaluation.ablation import ablation_tables
from stowline.evaluation.statistics import Estimate
from stowline.evaluation.text import Table, Text

if TYPE_CHECKING:
    from stowline.evaluation.replay import Outcome, ReplayComparison, Saving

FRAMES = 40  # The report shows this many moments of the policy's replay.
LEGEND = (
    "Ranges are 95% intervals from a bootstrap over blocks of days, on the mean of the seeds; "
    "'vs policy' is paired on the same days. A replay takes arrivals and departures as fixed, so "
    "it estimates a gain and does not prove one."
)


def describe(comparison: ReplayComparison) -> Text:
    """Return the title, tables and findings, which the terminal and the report share."""
    stresses = [
        f"With {name}, {_saving_clause(saving)}."
        for name, saving in comparison.stresses.items()
        if saving
    ]
    failures = [
        f"{method.name} is not feasible: {method.failure}."
        for method in comparison.methods.values()
        if method.failure
    ]
    forecasts = comparison.calibration.findings if comparison.calibration else []
    return Text(
        title(comparison),
        [_methods_table(comparison), *ablation_tables(comparison.ablation)],
        [*_main_findings(comparison), *stresses, *forecasts, *failures, *comparison.notes],
        LEGEND,
    )


def title(comparison: ReplayComparison) -> str:
    """Return a line that says which jobs were scored."""
    scored = f"{comparison.jobs:,} {comparison.evaluator.job_name}s from {comparison.source}"
    return f"{comparison.problem.name}: {scored}, seed {comparison.seed}"


def html(comparison: ReplayComparison) -> str:
    """Return the report."""
    from stowline.evaluation import figures, report

    frames: Sequence[Callable[[Any], None]] = ()
    if comparison.solution:
        frames = comparison.evaluator.frames(comparison.instances[0], comparison.solution, FRAMES)
    costs = {name: method.cost for name, method in comparison.methods.items() if method.cost}
    return report.render_page(
        "replay.html",
        **describe(comparison)._asdict(),
        main_findings=_main_findings(comparison),
        unit=comparison.unit,
        bars=figures.bars(costs, comparison.unit),
        breakdowns=_breakdown_tables(comparison),
        calibration=comparison.calibration,
        details=_details_table(comparison),
        frames=[figures.replay_frame(draw) for draw in frames],
        **report.policy_values(comparison.policy),
    )


def _methods_table(comparison: ReplayComparison) -> Table:
    methods = comparison.methods.values()
    totals = list(dict.fromkeys(name for method in methods for name in method.totals))
    rows = [
        [
            method.name,
            "not feasible" if method.failure else _format_range(method.cost),
            _format_range(method.versus_policy, signed=True),
            *(_format_total(method.totals.get(name)) for name in totals),
        ]
        for method in methods
    ]
    return Table(["method", comparison.unit, "vs policy", *totals], rows)


def _breakdown_tables(comparison: ReplayComparison) -> dict[str, Table]:
    names = [method.name for method in comparison.replays if method.tallies]
    tables: dict[str, Table] = {}
    for grouping, groups in comparison.breakdowns().items():
        rows = [
            [label, *(f"{costs[name]:.3f}" if name in costs else "" for name in names)]
            for label, costs in groups.items()
        ]
        tables[grouping] = Table([grouping, *names], rows)
    return tables


def _details_table(comparison: ReplayComparison) -> Table:
    columns = {method.name: method.details for method in comparison.replays if method.details}
    labels = dict.fromkeys(label for details in columns.values() for label in details)
    rows = [
        [label, *(_format_total(details.get(label)) for details in columns.values())]
        for label in labels
    ]
    return Table(["", *columns], rows)


def _format_total(value: float | None) -> str:
    if value is None:
        return ""
    # A mean over seeds must not round a rare event down to none.
    return f"{value:.1f}" if 0 < value < 1 else f"{value:,.0f}"


def _format_range(estimate: Estimate | None, signed: bool = False) -> str:
    if estimate is None:
        return ""
    sign = "+" if signed else ""
    mean, low, high = estimate
    interval = "" if low is None else f" ({low:{sign}.3f} to {high:{sign}.3f})"
    return f"{mean:{sign}.3f}{interval}"


def _main_findings(comparison: ReplayComparison) -> list[str]:
    findings = [_headline(comparison), _beside_recorded(comparison), _occupancy(comparison)]
    return [finding for finding in findings if finding]


def _headline(comparison: ReplayComparison) -> str:
    """Return the verdict against the best rule."""
    saving = comparison.saving
    if saving is None:
        return ""
    jobs = comparison.jobs
    cost_name = comparison.evaluator.cost_name
    mean, low, high = saving.saved
    if low is None or high is None:
        return f"A saving against the best rule, {saving.rule}, is not shown: too few days to tell."
    span = f"95% interval {low * jobs:,.0f} to {high * jobs:,.0f}"
    if saving.shown:
        return (
            f"The policy saves {mean * jobs:,.0f} {cost_name} "
            f"({mean / saving.rule_cost:.0%}) against the best rule, {saving.rule}: "
            f"a replay's estimate, {span}."
        )
    if high < 0:
        saved = f"{cost_name} saved are {mean * jobs:,.0f}"
        return f"The policy loses to the best rule, {saving.rule}: {saved}, {span}."
    return f"A saving against the best rule, {saving.rule}, is not shown: the {span} includes zero."


def _beside_recorded(comparison: ReplayComparison) -> str:
    """Return the policy's result beside what was really done, with the limits of comparing them."""
    record = comparison.recorded
    if record is None:
        return ""
    policy = next(iter(comparison.methods.values()))
    recorded = comparison.methods[record.name]
    if recorded.cost is None or policy.cost is None:
        return ""
    limits = ["The replay takes arrivals and departures as fixed", record.caveat]
    return (
        f"The policy's replay has {policy.cost.mean:.3f} {comparison.unit}, against "
        f"{recorded.cost.mean:.3f} {record.name}: {_difference(recorded)}. "
        f"{', and '.join(filter(None, limits))}."
    )


def _difference(recorded: Outcome) -> str:
    """Return a clause that says how the policy's cost differs from the recorded one."""
    if not (recorded.cost and recorded.cost.mean and recorded.versus_policy):
        return "the log records none, so the two cannot be compared"
    mean, low, high = recorded.versus_policy
    if low is None or high is None:
        return "there are too few days to tell them apart"
    if low <= 0 <= high:
        return "a difference is not shown, since its 95% interval includes zero"
    least, most = sorted(abs(bound) / recorded.cost.mean for bound in (low, high))
    change = f"{abs(mean) / recorded.cost.mean:.0%} {'fewer' if mean > 0 else 'more'}"
    return f"that is {change} (95% interval {least:.0%} to {most:.0%})"


def _occupancy(comparison: ReplayComparison) -> str:
    """Return how full the site is in the policy's replay, and how full it really was."""
    replayed = comparison.replays[0].occupancy
    if replayed is None:
        return ""
    text = (
        f"In the policy's replay, the {comparison.problem.name}'s occupancy is {replayed.mean:.0%} "
        f"of {replayed.capacity} on average and {replayed.peak:.0%} at its peak"
    )
    record = comparison.recorded
    if record and (real := record.occupancy):
        text += f"; {record.name}, it was {real.mean:.0%} and {real.peak:.0%}"
    return f"{text}."


def _saving_clause(saving: Saving) -> str:
    """Return a clause that gives the saving as a share of the rule's cost."""
    scale = saving.rule_cost or 1
    mean, low, high = saving.saved
    if low is None or high is None:
        return f"a saving against {saving.rule} is not shown"
    span = f"({low / scale:.0%} to {high / scale:.0%})"
    if saving.shown or high < 0:
        return f"the saving against {saving.rule} is {mean / scale:.0%} {span}"
    return f"a saving against {saving.rule} is not shown {span}"
