"""Put a comparison of online methods into words and cells, and into one self-contained page."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from stowline.core.words import counted
from stowline.evaluation.statistics import Estimate
from stowline.evaluation.text import (
    OWN_RULE,
    Table,
    Text,
    format_duration,
    format_estimate,
    format_limits,
)

if TYPE_CHECKING:
    from stowline.evaluation.online import OnlineComparison, Saving

LEGEND = (
    "± is a 95% interval, paired by {instance}. Cost is the mean for a {instance}, in {unit}. "
    "'vs policy' is the cost above the policy's. A method that leaves {job}s unserved shows no "
    "cost, since that would flatter it."
)
ABOUT_HINDSIGHT = (
    "Gap is the cost above hindsight, which is the best that a search found with each {instance}'s "
    "future known. No online method has that knowledge. Hindsight is neither a bound nor a proven "
    "optimum."
)


def describe(comparison: OnlineComparison) -> Text:
    """Return the title, the table and the findings, which the terminal and the report share."""
    evaluator = comparison.evaluator
    legend = f"{LEGEND} {ABOUT_HINDSIGHT}" if evaluator.hindsight else LEGEND
    legend = legend.format(
        instance=evaluator.instance_name, job=evaluator.job_name, unit=comparison.unit
    )
    findings = [*_main_findings(comparison), *notes(comparison)]
    return Text(_title(comparison), [_methods_table(comparison)], findings, legend)


def notes(comparison: OnlineComparison) -> list[str]:
    """Return what a reader must know about the instances, and about what was left out."""
    outcomes = [outcome for each in comparison.outcomes.values() for outcome in each]
    lines = [*comparison.notes, *dict.fromkeys(each.caveat for each in outcomes if each.caveat)]
    if count := int(comparison.unassignable.sum()):
        jobs = counted(count, comparison.evaluator.job_name)
        lines.append(f"No method could serve {jobs}, so all of the costs are for the others.")
    for name in comparison.outcomes:
        if failures := comparison.failures(name):
            lines.append(f"{name} is not feasible on {failures[0].instance}: {failures[0].reason}.")
    return lines


def html(comparison: OnlineComparison) -> str:
    """Return the report."""
    from stowline.evaluation import figures, report

    evaluator = comparison.evaluator
    methods = comparison.methods
    instance = comparison.instances[comparison.typical]
    solution = comparison.outcomes[comparison.trials[0].name][comparison.typical].result.solution
    frames = () if solution is None else evaluator.frames(instance, solution)
    gaps = {name: each.gap for name, each in methods.items() if each.gap and each.gap.mean}
    return report.render_page(
        "online.html",
        **describe(comparison)._asdict(),
        main_findings=_main_findings(comparison),
        gaps=figures.bars(gaps, "cost above hindsight (%)") if gaps else None,
        explanations={name: evaluator.explanations.get(name, OWN_RULE) for name in methods},
        instance_name=evaluator.instance_name,
        step_name=comparison.problem.solver.timed_step,
        about_typical=_about_typical(comparison),
        frames=[(frame.caption, figures.step_frame(frame.draw)) for frame in frames],
        by_instance=_instances_table(comparison),
        **report.policy_values(comparison.policy),
    )


def _title(comparison: OnlineComparison) -> str:
    options = comparison.options
    limits = format_limits(options.time_limit, options.iterations)
    effort = f"{limits} a {comparison.problem.solver.timed_step}"
    instances = counted(len(comparison.instances), comparison.evaluator.instance_name)
    origin = f"{comparison.source}, {effort}, seed {comparison.seed}"
    return f"{comparison.problem.name}: {instances} from {origin}"


def _methods_table(comparison: OnlineComparison) -> Table:
    """Return a row for each method, without the columns that would say nothing."""
    evaluator = comparison.evaluator
    methods = list(comparison.methods.values())
    unassigned = [comparison.unassigned[method.name].sum() for method in methods]
    gaps = [None if method.role == "reference" else method.gap for method in methods]
    step_name = comparison.problem.solver.timed_step
    columns = {
        "method": [method.name for method in methods],
        f"{evaluator.job_name}s unserved": [f"{count:,}" for count in unassigned],
        "cost": [_amount(method.cost.mean, 5) if method.cost else "" for method in methods],
        "gap %": [format_estimate(gap) for gap in gaps],
        "vs policy %": [format_estimate(method.versus_policy, signed=True) for method in methods],
        f"a {step_name}": [format_duration(method.decision_seconds) for method in methods],
        f"a {evaluator.instance_name}": [format_duration(method.seconds) for method in methods],
    }
    shown = {name: cells for name, cells in columns.items() if set(cells) - {"", "0"}}
    return Table(list(shown), [list(row) for row in zip(*shown.values(), strict=True)])


def _instances_table(comparison: OnlineComparison) -> Table:
    def cell(name: str, index: int) -> str:
        if count := comparison.unassigned[name][index]:
            return f"{count:,} unserved"
        cost = comparison.outcomes[name][index].cost
        return "not feasible" if cost == math.inf else _amount(cost, 5)

    rows = [
        [instance.name, *(cell(name, index) for name in comparison.outcomes)]
        for index, instance in enumerate(comparison.instances)
    ]
    return Table([comparison.evaluator.instance_name, *comparison.outcomes], rows)


def _main_findings(comparison: OnlineComparison) -> list[str]:
    findings = [_headline(comparison), _beside_hindsight(comparison)]
    return [finding for finding in findings if finding]


def _headline(comparison: OnlineComparison) -> str:
    """Return the verdict against the best rule, and then the figures that it rests on."""
    saving = comparison.saving
    if saving is None:
        return ""
    rule = f"the best rule, {saving.rule}"
    if not comparison.is_unseen and saving.verdict == "not shown":
        noun = comparison.evaluator.instance_name
        return f"A gain against {rule}, is not shown: that takes {noun}s the policy has not seen."
    verdicts = {
        "gain": f"The policy beats {rule}.",
        "loss": f"The policy loses to {rule}.",
        "not shown": f"A gain against {rule}, is not shown.",
    }
    sentences = [verdicts[saving.verdict], _jobs_sentence(comparison, saving)]
    sentences.append(_cost_sentence(comparison, saving))
    return " ".join(filter(None, sentences))


def _jobs_sentence(comparison: OnlineComparison, saving: Saving) -> str:
    by_policy = comparison.unassigned[comparison.trials[0].name].sum()
    by_rule = comparison.unassigned[saving.rule].sum()
    if by_policy == by_rule == 0:
        return ""
    jobs = counted(by_policy, comparison.evaluator.job_name)
    return (
        f"Serving counts before cost: the policy leaves {jobs} unserved, and the rule {by_rule:,}."
    )


def _cost_sentence(comparison: OnlineComparison, saving: Saving) -> str:
    if saving.saved is None:
        return ""
    noun = comparison.evaluator.instance_name
    subject = "The policy"
    if saving.instances < len(comparison.instances):
        jobs = f"the same {comparison.evaluator.job_name}s"
        subject = (
            f"On the {counted(saving.instances, noun)} on which both served {jobs}, the policy"
        )
    mean, low, high = saving.saved
    if mean == low == high == 0:
        return f"{subject} costs the same as the rule."
    share = f" ({abs(mean) / saving.rule_cost:.1%})" if saving.rule_cost else ""
    amount = f"{_amount(abs(mean))} {comparison.unit}"
    change = f"saves {amount} a {noun}" if mean >= 0 else f"costs {amount} a {noun} more"
    if low is None or high is None:
        return f"{subject} {change}{share}, but one {noun} is too few to tell."
    least, most = (low, high) if mean >= 0 else (-high, -low)
    interval = f"95% interval of {_amount(least)} to {_amount(most)}"
    if low <= 0 <= high:
        return f"{subject} {change}{share}, but the {interval} includes zero."
    return f"{subject} {change}{share}, with a {interval}."


def _beside_hindsight(comparison: OnlineComparison) -> str:
    methods = comparison.methods
    gap: Estimate | None = methods[comparison.trials[0].name].gap
    if gap is None:
        return ""
    noun = comparison.evaluator.instance_name
    if gap.mean <= 0:
        return f"Knowing each {noun} in advance, the search found nothing cheaper than the policy."
    rule = comparison.best_rule
    of_rule = f", and the best rule {rule.gap.mean:.1f}% more" if rule and rule.gap else ""
    hindsight = f"the best plan found with each {noun} known in advance"
    return f"The policy costs {gap.mean:.1f}% more than {hindsight}{of_rule}."


def _about_typical(comparison: OnlineComparison) -> str:
    """Return sentences that say which instance is pictured, and why that one."""
    noun = comparison.evaluator.instance_name
    name = comparison.instances[comparison.typical].name
    if len(comparison.instances) == 1 or comparison.saving is None:
        return f"This is what the policy did on {name}."
    return (
        f"This is what the policy did on {name}, which is the middle one when the {noun}s are "
        f"ranked by its result against {comparison.saving.rule}."
    )


def _amount(value: float, digits: int = 3) -> str:
    """Return a cost with at least so many significant digits, and without an exponent."""
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value)))) if value else 0
    return f"{value:,.{min(decimals, 6)}f}"
