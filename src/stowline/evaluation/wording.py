"""A comparison in words and cells, the same for the terminal and the report."""

from collections.abc import Sequence
from typing import NamedTuple

from stowline.evaluation.comparison import Comparison, Summary
from stowline.evaluation.reliance import Reliance
from stowline.evaluation.statistics import Estimate

LEGEND = (
    "± is a 95% interval. Cost is the mean over the instances solved. Gap is above the proven "
    "optimum; 'vs policy' is the cost above the policy's single pass, paired on the instances that "
    "both solved. Times are for one instance at a time, set-up included."
)


Grid = tuple[Sequence[str], Sequence[Sequence[str]]]  # a header and rows


class Text(NamedTuple):
    title: str
    tables: Sequence[Grid]
    findings: Sequence[str]
    legend: str


def describe(comparison: Comparison) -> Text:
    every = [*tables(comparison), *reliance_tables(comparison.reliance)]
    return Text(title(comparison), every, findings(comparison), LEGEND)


def reliance_tables(reliance: Sequence[Reliance]) -> list[Grid]:
    rows = [[it.rule, f"{it.agreement:.0%}", interval(it.dropped, "+")] for it in reliance]
    return [(["rule", "the policy agrees", "cost without it, %"], rows)] if rows else []


def title(comparison: Comparison) -> str:
    count = len(comparison.instances)
    noun = "instance" if count == 1 else "instances"
    origin = f"{comparison.source}, seed {comparison.seed}"
    return f"{comparison.problem.name}: {count:,} {noun} from {origin}"


def table(comparison: Comparison) -> tuple[list[str], list[list[str]]]:
    """The header and the rows, without the columns that would say nothing."""
    methods = list(comparison.methods.values())
    columns = {
        "method": [it.name for it in methods],
        "solved": [share(it.solved) for it in methods],
        "optimal": [share(it.optimal) for it in methods],
        "cost": [
            f"{it.cost.mean:,.{2 if it.cost.mean >= 10 else 3}f}" if it.cost else ""
            for it in methods
        ],
        "gap %": [interval(it.gap) for it in methods],
        "vs policy %": [interval(it.versus_policy, "+") for it in methods],
        "a decision": [duration(it.decision_seconds) for it in methods],
        "an instance": [duration(it.seconds) for it in methods],
    }
    shown = {name: cells for name, cells in columns.items() if set(cells) - {"", "100%"}}
    return list(shown), [list(row) for row in zip(*shown.values(), strict=True)]


def tables(comparison: Comparison) -> list[tuple[list[str], list[list[str]]]]:
    """The methods; and for a pair, which of its members passes where."""
    if not (overlap := comparison.overlap):
        return [table(comparison)]
    test, cells = overlap[0], {name: f"{value:.2%}" for name, value in overlap[1].items()}
    rows = [
        ["specialist: yes", cells["both"], cells["specialist only"]],
        ["specialist: no", cells["first only"], cells["neither"]],
    ]
    return [table(comparison), ([test, "first: yes", "first: no"], rows)]


def findings(comparison: Comparison) -> list[str]:
    """The verdict against the best rule, then anything that qualifies it."""
    lines = []
    if rule := comparison.best_rule:
        lines.append(_verdict(comparison.methods[comparison.trials[0].name], rule))
    if margins := [
        f"{name} {interval(it, '+')}%" for name, it in comparison.searches.items() if it
    ]:
        lines.append(f"Against the search with the policy, at equal effort: {'; '.join(margins)}.")
    if split := comparison.gap_split:
        lines.append(
            f"Over {split.runs} runs on {split.instances:,} instances the gap is "
            f"{interval(split.gap)}%: "
            f"{interval(split.rules)} points that no choice among its rules can avoid, "
            f"and {interval(split.learning)} that the policy has not learned."
        )
    count, proven = len(comparison.instances), int((comparison.optima >= 0).sum())
    if proven < count:
        lines.append(
            f"{count - proven:,} of {count:,} instances have no proven optimum, and no gap."
        )
    if seen := comparison.trained_on:
        names = ", ".join(seen[:5]) + (", ..." if len(seen) > 5 else "")
        lines.append(
            f"Warning: the policy was trained on {len(seen):,} of these instances: {names}"
        )
    return lines


def share(estimate: Estimate | None) -> str:
    if estimate is None:
        return ""
    # Rounding must not turn one failure in 50,000 into 100%.
    return "100%" if estimate.mean == 1 else f"{min(estimate.mean, 0.9999):.2%}"


def interval(estimate: Estimate | None, sign: str = "") -> str:
    if estimate is None:
        return ""
    margin = "" if estimate.high is None else f" ± {estimate.high - estimate.mean:.2f}"
    return f"{estimate.mean:{sign}.2f}{margin}"


def duration(seconds: float | None) -> str:
    if not seconds:
        return ""
    value, unit = next(
        (seconds / size, unit)
        for size, unit in ((1, "s"), (1e-3, "ms"), (1e-6, "µs"))
        if seconds >= size or unit == "µs"
    )
    return f"{value:.{0 if value >= 10 else 1}f} {unit}"


def _verdict(policy: Summary, rule: Summary) -> str:
    if policy.solved and rule.solved and policy.solved.mean != rule.solved.mean:
        return (
            f"The policy solves {share(policy.solved)} of the instances; "
            f"the best rule, {rule.name}, solves {share(rule.solved)}."
        )
    margin = rule.versus_policy
    if margin is None or margin.low is None or margin.high is None:
        return f"Too few instances to tell the policy from the best rule, {rule.name}."
    outcome = (
        "beats"
        if margin.low > 0
        else "loses to"
        if margin.high < 0
        else "is not shown to differ from"
    )
    return (
        f"The policy {outcome} the best rule, {rule.name}, whose cost is {margin.mean:+.2f}% "
        f"against it (95% interval {margin.low:+.2f} to {margin.high:+.2f})."
    )
