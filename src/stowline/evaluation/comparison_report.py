"""Put a comparison of instances into words and cells, and into one self-contained HTML page."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from stowline.core.words import counted
from stowline.evaluation import verdict
from stowline.evaluation.ablation import ablation_tables
from stowline.evaluation.statistics import paired
from stowline.evaluation.text import (
    OWN_RULE,
    Table,
    Text,
    format_cost,
    format_duration,
    format_estimate,
    format_share,
    question_about,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from stowline.evaluation.comparison import Comparison, Summary, Trial

PICTURED_INSTANCES = 3
LEGEND = (
    "± is a 95% interval. Cost is the mean for one {noun}, in {unit}. 'vs policy' says how far "
    "that mean lies above the policy's. Times are for one {noun} at a time, set-up included."
)
ABOUT_FAILURES = (
    "Where a method or the policy did not solve every {noun}, the row rests on those that both "
    "solved, and shows the policy's cost on them too."
)
ABOUT_GAP = "Gap says how far the mean cost lies above the mean of the proven optima."
ABOUT_AGREEMENT = "The policy agrees with a rule when it makes the move that the rule proposes."
# These lines explain the methods that a problem does not explain itself, by name or else by role.
EXPLANATIONS = {
    "policy steering": "The search runs, and a learned network chooses its operators.",
    "fixed steering": "The search runs with one tuned setting throughout, and learns nothing.",
    "uniform steering": "The search runs, and its operators are drawn at random.",
    "roulette steering": "The search runs, and draws the operators that did well more often.",
    "keep the plan": "To keep the plan is to go on with the plan of the round before.",
}
ROLE_EXPLANATIONS = {
    "policy": "A learned network makes each decision, in one pass and without a search.",
    "member": "This is another way to play the policy's first network and its specialist.",
    "rule": OWN_RULE,
    "present": "This is what you do today, as your files and options describe it.",
    "search": "Several continuations are tried side by side, guided by the method that is named.",
    "reference": "This classical solver gives the optima that the others are measured by.",
}


def describe(comparison: Comparison) -> Text:
    """Return the verdict and its evidence, which the terminal and the report share."""
    text = _without_diagnostics(comparison)
    tables, remarks = _diagnostics(comparison)
    return text._replace(tables=[*text.tables, *tables], remarks=[*text.remarks, *remarks])


def title(comparison: Comparison) -> str:
    """Return a line that says which instances were compared."""
    instances = counted(len(comparison.instances), comparison.problem.evaluator.instance_name)
    origin = f"{comparison.source}, seed {comparison.seed}"
    return f"{comparison.problem.name}: {instances} from {origin}"


def html(comparison: Comparison) -> str:
    """Return the report."""
    from stowline.evaluation import figures, report

    groups = comparison.by_unit()
    traced = [trial for trial in comparison.trials if _has_trace(trial)]
    pictured = range(min(PICTURED_INSTANCES, len(comparison.instances)))
    return report.render_page(
        "comparison.html",
        text=_without_diagnostics(comparison),
        verdicts=len(groups),
        problem=comparison.problem,
        margins=[chart for group in groups if (chart := _margins_chart(group, len(groups) > 1))],
        solutions=[_solution_pictures(comparison, index) for index in pictured],
        progress=figures.search_progress(traced) if traced else None,
        diagnostics=_diagnostics(comparison),
        **report.policy_values(comparison.policy),
    )


def _without_diagnostics(comparison: Comparison) -> Text:
    tables = _cost_tables(comparison)
    remarks = [_missing_optima(comparison)]
    for section in comparison.sections:
        tables += section.tables
        remarks += section.findings
    return Text(
        question_about(comparison.problem.name),
        tables,
        verdict.paragraphs(comparison),
        _legend(comparison, tables),
        caption=title(comparison),
        remarks=list(filter(None, remarks)),
        about_methods={trial.name: _explanation(comparison, trial) for trial in comparison.trials},
    )


def _explanation(comparison: Comparison, trial: Trial) -> str:
    explanations = {**EXPLANATIONS, **comparison.problem.evaluator.explanations}
    return explanations.get(trial.name, ROLE_EXPLANATIONS[trial.role])


def _legend(comparison: Comparison, tables: Sequence[Table]) -> str:
    columns = {name for table in tables for name in table.header}
    sentences = [LEGEND]
    if "policy's cost" in columns:
        sentences.append(ABOUT_FAILURES)
    if "gap %" in columns:
        sentences.append(ABOUT_GAP)
    unit = comparison.unit if len(comparison.by_unit()) == 1 else "the unit that the table names"
    return " ".join(sentences).format(noun=comparison.problem.evaluator.instance_name, unit=unit)


def _cost_tables(comparison: Comparison) -> list[Table]:
    """Return tables in which every percentage follows from two means that stand beside it."""
    groups = comparison.by_unit()
    times = _time_columns(comparison)
    if len(groups) == 1:
        return _tables_in_one_unit(comparison, "method", times)
    tables = []
    for group in groups:
        tables += _tables_in_one_unit(group, verdict.instances_in_unit(group), {})
    return [*tables, _table("method", comparison, times)]


def _tables_in_one_unit(
    comparison: Comparison, heading: str, times: Mapping[str, Sequence[str]]
) -> list[Table]:
    """Return the table of costs. Gaps that rest on other instances get a table of their own."""
    methods = list(comparison.methods.values())
    policy_costs = comparison.trials[0].costs
    optima = comparison.optima
    costs = {
        "solved": [format_share(method.solved) for method in methods],
        **_paired_columns(comparison, policy_costs, "policy's cost"),
        "vs policy %": [format_estimate(each.total_versus_policy, signed=True) for each in methods],
    }
    # The policy's cost is repeated only where a row rests on other instances than its own does.
    usual = costs["policy's cost"][0]
    costs["policy's cost"] = ["" if cell == usual else cell for cell in costs["policy's cost"]]
    gaps = {
        "optimal": [format_share(method.optimal) for method in methods],
        "gap %": [format_estimate(method.total_gap) for method in methods],
    }
    proven = int(np.isfinite(optima).sum())
    is_complete = np.isfinite([optima, *(trial.costs for trial in comparison.trials)]).all()
    if is_complete or not proven:
        return [_table(heading, comparison, {**costs, **gaps, **times})]
    instances = counted(proven, comparison.problem.evaluator.instance_name)
    beside_optima = {**_paired_columns(comparison, optima, "optimum"), **gaps}
    return [
        _table(heading, comparison, {**costs, **times}),
        _table(f"{instances} with a proven optimum", comparison, beside_optima),
    ]


def _paired_columns(comparison: Comparison, base: np.ndarray, name: str) -> dict[str, list[str]]:
    """Return each method's mean cost and that of a base, on the instances where both are known."""
    columns: dict[str, list[str]] = {"cost": [], name: []}
    for trial in comparison.trials:
        costs, base_costs = paired(trial.costs, base)
        if not np.isfinite(base).any():
            costs = trial.costs[np.isfinite(trial.costs)]
        columns["cost"].append(format_cost(costs.mean()) if len(costs) else "")
        columns[name].append(format_cost(base_costs.mean()) if len(base_costs) else "")
    return columns


def _time_columns(comparison: Comparison) -> dict[str, list[str]]:
    trials = comparison.trials
    return {
        "a decision": [format_duration(trial.decision_seconds) for trial in trials],
        "an instance": [format_duration(trial.seconds) for trial in trials],
    }


def _table(heading: str, comparison: Comparison, columns: Mapping[str, Sequence[str]]) -> Table:
    """Return a row for each method, without the columns that would say nothing."""
    shown = {name: cells for name, cells in columns.items() if set(cells) - {"", "100%"}}
    names = [trial.name for trial in comparison.trials]
    return Table([heading, *shown], [list(row) for row in zip(names, *shown.values(), strict=True)])


def _missing_optima(comparison: Comparison) -> str:
    """Return how many instances lack a gap, if the problem has a solver that proves optima."""
    count = len(comparison.instances)
    unproven = count - np.count_nonzero(comparison.optima >= 0)
    if unproven == 0 or comparison.problem.evaluator.reference is None:
        return ""
    instances = counted(count, comparison.problem.evaluator.instance_name)
    return f"For {unproven:,} of the {instances} there is no proven optimum, and therefore no gap."


def _diagnostics(comparison: Comparison) -> tuple[list[Table], list[str]]:
    """Return the rule ablation, and a line for each of its rules that is none of the methods."""
    if not comparison.ablation:
        return [], []
    tables = ablation_tables(comparison.ablation)
    explanations = {**EXPLANATIONS, **comparison.problem.evaluator.explanations}
    methods = comparison.methods
    proposers = [row[0] for table in tables for row in table.rows if row[0] not in methods]
    lines = [explanations[name] for name in proposers if name in explanations]
    return tables, [ABOUT_AGREEMENT, *lines]


def _margins_chart(comparison: Comparison, names_unit: bool) -> Figure | None:
    """Return a bar for each method's cost above the policy's, or for the share that it solved."""
    from stowline.evaluation import figures

    methods = comparison.methods
    if any(_has_failures(method) for method in methods.values()):
        shares = {name: each.solved.times(100) for name, each in methods.items() if each.solved}
        return figures.bars(shares, "share solved (%)")
    margins = {name: each.total_versus_policy for name, each in methods.items()}
    known = {name: margin for name, margin in margins.items() if margin}
    cost = comparison.unit if names_unit else "cost"
    return figures.bars(known, f"{cost} above the policy's (%)") if known else None


def _has_failures(method: Summary) -> bool:
    return method.solved is not None and method.solved.mean < 1


def _solution_pictures(comparison: Comparison, index: int) -> list[Figure]:
    """Return the solutions of one instance by the contender, the best rule and the reference."""
    from stowline.evaluation import figures

    best_rule = comparison.best_rule
    rules = [trial for trial in comparison.trials if best_rule and trial.name == best_rule.name]
    pictures = []
    for trial in [comparison.contender, *rules, *comparison.with_role("reference")]:
        if result := trial.results[index]:
            solved = (comparison.instances[index], result)
            pictures.append(figures.solution(comparison.problem, solved, trial.name))
    return pictures


def _has_trace(trial: Trial) -> bool:
    return any(result.trace for result in trial.results if result)
