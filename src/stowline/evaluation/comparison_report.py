"""Put a comparison of instances into words and cells, and into one self-contained HTML page."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from stowline.evaluation.ablation import ablation_tables
from stowline.evaluation.statistics import Estimate
from stowline.evaluation.text import Table, Text, format_duration, format_estimate, format_share

if TYPE_CHECKING:
    from stowline.core.results import Instance, Result
    from stowline.evaluation.comparison import Comparison, Summary, Trial

PICTURED_INSTANCES = 3
NAMED_INSTANCES = 5  # The warning about instances from training names this many of them.
LEGEND = (
    "± is a 95% interval. Cost is the mean over the instances solved. Gap is above the proven "
    "optimum; 'vs policy' is the cost above the policy's single pass, paired on the instances that "
    "both solved. Times are for one instance at a time, set-up included."
)


def describe(comparison: Comparison) -> Text:
    """Return the title, tables and findings, which the terminal and the report share."""
    tables = [_methods_table(comparison)]
    findings = [_verdict(comparison), _search_margins(comparison)]
    for section in comparison.sections:
        tables += section.tables
        findings += section.findings
    tables += ablation_tables(comparison.ablation)
    findings += [_missing_optima(comparison), _training_warning(comparison)]
    return Text(title(comparison), tables, [finding for finding in findings if finding], LEGEND)


def title(comparison: Comparison) -> str:
    """Return a line that says which instances were compared."""
    count = len(comparison.instances)
    noun = "instance" if count == 1 else "instances"
    origin = f"{comparison.source}, seed {comparison.seed}"
    return f"{comparison.problem.name}: {count:,} {noun} from {origin}"


def html(comparison: Comparison) -> str:
    """Return the report."""
    from stowline.evaluation import figures, report

    solutions = [
        figures.solutions(comparison.problem, solved) for solved in _pictured_results(comparison)
    ]
    margins = {
        name: method.versus_policy
        for name, method in comparison.methods.items()
        if method.versus_policy
    }
    margins_label = "cost above the policy's single pass (%)"
    traced = [trial for trial in comparison.trials if _has_trace(trial)]
    return report.render_page(
        "comparison.html",
        **describe(comparison)._asdict(),
        differences=figures.bars(margins, margins_label) if margins else None,
        progress=figures.search_progress(traced) if traced else None,
        solutions=solutions,
        **report.policy_values(comparison.policy),
    )


def _pictured_results(comparison: Comparison) -> list[list[tuple[Instance, Result]]]:
    """Return the results of the policy, the best rule and the reference on the first instances."""
    best_rule = comparison.best_rule
    trials = [
        trial
        for trial in comparison.trials
        if trial.role in ("policy", "reference") or (best_rule and trial.name == best_rule.name)
    ]
    pictures = []
    for index, instance in enumerate(comparison.instances[:PICTURED_INSTANCES]):
        results = [trial.results[index] for trial in trials]
        pictures.append([(instance, result) for result in results if result])
    return pictures


def _has_trace(trial: Trial) -> bool:
    return any(result.trace for result in trial.results if result)


def _methods_table(comparison: Comparison) -> Table:
    """Return a row for each method, without the columns that would say nothing."""
    methods = list(comparison.methods.values())
    columns = {
        "method": [method.name for method in methods],
        "solved": [format_share(method.solved) for method in methods],
        "optimal": [format_share(method.optimal) for method in methods],
        "cost": [_format_cost(method.cost) for method in methods],
        "gap %": [format_estimate(method.gap) for method in methods],
        "vs policy %": [format_estimate(method.versus_policy, signed=True) for method in methods],
        "a decision": [format_duration(method.decision_seconds) for method in methods],
        "an instance": [format_duration(method.seconds) for method in methods],
    }
    shown = {name: cells for name, cells in columns.items() if set(cells) - {"", "100%"}}
    return Table(list(shown), [list(row) for row in zip(*shown.values(), strict=True)])


def _format_cost(cost: Estimate | None) -> str:
    if cost is None:
        return ""
    decimals = 2 if cost.mean >= 10 else 3
    return f"{cost.mean:,.{decimals}f}"


def _verdict(comparison: Comparison) -> str:
    """Return the verdict against the best rule. Solving more instances counts before cost."""
    rule = comparison.best_rule
    if rule is None:
        return ""
    policy = comparison.methods[comparison.trials[0].name]
    if policy.solved and rule.solved and policy.solved.mean != rule.solved.mean:
        return (
            f"The policy solves {format_share(policy.solved)} of the instances; "
            f"the best rule, {rule.name}, solves {format_share(rule.solved)}."
        )
    return _cost_verdict(rule)


def _cost_verdict(rule: Summary) -> str:
    margin = rule.versus_policy
    if margin is None or margin.low is None or margin.high is None:
        return f"Too few instances to tell the policy from the best rule, {rule.name}."
    if margin.low > 0:
        outcome = "beats"
    elif margin.high < 0:
        outcome = "loses to"
    else:
        outcome = "is not shown to differ from"
    return (
        f"The policy {outcome} the best rule, {rule.name}, whose cost is {margin.mean:+.2f}% "
        f"against it (95% interval {margin.low:+.2f} to {margin.high:+.2f})."
    )


def _search_margins(comparison: Comparison) -> str:
    margins = [
        f"{name} {format_estimate(margin, signed=True)}%"
        for name, margin in comparison.searches.items()
        if margin
    ]
    if not margins:
        return ""
    return f"Against the search with the policy, at equal effort: {'; '.join(margins)}."


def _missing_optima(comparison: Comparison) -> str:
    count = len(comparison.instances)
    proven = np.count_nonzero(comparison.optima >= 0)
    if proven == count:
        return ""
    return f"{count - proven:,} of {count:,} instances have no proven optimum, and no gap."


def _training_warning(comparison: Comparison) -> str:
    seen = comparison.trained_on
    if not seen:
        return ""
    names = ", ".join(seen[:NAMED_INSTANCES])
    if len(seen) > NAMED_INSTANCES:
        names += ", ..."
    return f"Warning: the policy was trained on {len(seen):,} of these instances: {names}"
