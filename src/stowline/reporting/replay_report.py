"""A comparison of replays in words and cells, and as one self-contained HTML page."""

from stowline.reporting.replay import ReplayComparison, Saving
from stowline.reporting.statistics import Estimate
from stowline.reporting.wording import Grid, Text, reliance_tables

FRAMES = 40
LEGEND = (
    "Ranges are 95% intervals from a bootstrap over blocks of days, on the mean of the seeds; "
    "'vs policy' is paired on the same days. A replay takes arrivals and departures as fixed, so "
    "it estimates a gain and does not prove one."
)


def describe(comparison: ReplayComparison) -> Text:
    problem, methods = comparison.problem, list(comparison.methods.values())
    totals = list(dict.fromkeys(name for it in methods for name in it.totals))
    header = ["method", f"{problem.cost_name} per {problem.job_name}", "vs policy", *totals]
    rows = [
        [
            it.name,
            "not feasible" if it.failure else _range(it.cost),
            _range(it.versus_policy, "+"),
            *(f"{it.totals[name]:,.0f}" if name in it.totals else "" for name in totals),
        ]
        for it in methods
    ]
    findings = [_headline(comparison, comparison.saving)] if comparison.saving else []
    findings += [
        f"With {name}, {_brief(saving)}." for name, saving in comparison.stresses.items() if saving
    ]
    findings += [f"{it.name} is not feasible: {it.failure}." for it in methods if it.failure]
    scored = f"{comparison.jobs:,} {problem.job_name}s from {comparison.source}"
    title = f"{problem.name}: {scored}, seed {comparison.seed}"
    return Text(
        title,
        [(header, rows), *reliance_tables(comparison.reliance)],
        [*findings, *comparison.notes],
        LEGEND,
    )


def html(comparison: ReplayComparison) -> str:
    from stowline.reporting import figures, report

    problem, text = comparison.problem, describe(comparison)
    names = [it.name for it in comparison.replays if it.tallies]
    breakdowns: dict[str, Grid] = {
        grouping: (
            [grouping, *names],
            [
                [label, *(f"{cell[it]:.3f}" if it in cell else "" for it in names)]
                for label, cell in cells.items()
            ],
        )
        for grouping, cells in comparison.breakdowns().items()
    }
    details = {it.name: found for it in comparison.replays if (found := it.figures("details"))}
    rows = [
        [key, *(f"{it[key]:,.0f}" for it in details.values())]
        for key in next(iter(details.values()), {})
    ]
    frames = comparison.solution and problem.frames(
        comparison.instances[0], comparison.solution, FRAMES
    )
    costs = {name: it.cost for name, it in comparison.methods.items() if it.cost}
    return report.page(
        "replay.html",
        **text._asdict(),
        bars=figures.bars(costs, text.tables[0][0][1]),
        breakdowns=breakdowns,
        details=(["", *details], rows),
        frames=[figures.picture(draw) for draw in frames or ()],
        **report.about(comparison.policy),
    )


def _range(estimate: Estimate | None, sign: str = "") -> str:
    if estimate is None:
        return ""
    mean, low, high = estimate
    return f"{mean:{sign}.3f}" + ("" if low is None else f" ({low:{sign}.3f} to {high:{sign}.3f})")


def _headline(comparison: ReplayComparison, saving: Saving) -> str:
    problem, jobs, (mean, low, high) = comparison.problem, comparison.jobs, saving.saved
    if low is None or high is None:
        return f"A saving against the best rule, {saving.rule}, is not shown: too few days to tell."
    span = f"95% interval {low * jobs:,.0f} to {high * jobs:,.0f}"
    if saving.shown:
        return (
            f"The policy saves {mean * jobs:,.0f} {problem.cost_name} "
            f"({mean / saving.rule_cost:.0%}) against the best rule, {saving.rule}: "
            f"a replay's estimate, {span}."
        )
    if high < 0:
        saved = f"{problem.cost_name} saved are {mean * jobs:,.0f}"
        return f"The policy loses to the best rule, {saving.rule}: {saved}, {span}."
    return f"A saving against the best rule, {saving.rule}, is not shown: the {span} includes zero."


def _brief(saving: Saving) -> str:
    mean, low, high = (None if it is None else it / (saving.rule_cost or 1) for it in saving.saved)
    span = "" if low is None else f" ({low:.0%} to {high:.0%})"
    if saving.shown or (high is not None and high < 0):
        return f"the saving against {saving.rule} is {mean:.0%}{span}"
    return f"a saving against {saving.rule} is not shown{span}"
