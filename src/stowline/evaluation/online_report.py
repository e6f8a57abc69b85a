"""Put a comparison of online methods into words and cells, and into one self-contained page."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from stowline.core.words import counted
from stowline.evaluation.savings import saving_predicate, yearly_sentences
from stowline.evaluation.statistics import Estimate
from stowline.evaluation.text import (
    OWN_RULE,
    Table,
    Text,
    describe_instances,
    format_amount,
    format_duration,
    format_estimate,
    format_limits,
    question_about,
)

if TYPE_CHECKING:
    from stowline.evaluation.online import OnlineComparison, Saving

LEGEND = (
    "± is a 95% interval, paired by {instance}. Cost is the mean for a {instance}, in {unit}. "
    "'vs policy' says how far that mean lies above the policy's. A method that leaves {job}s "
    "unserved shows no cost, since that would flatter it. The times are those of computing."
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
    lines = {name: evaluator.explanations.get(name, OWN_RULE) for name in comparison.outcomes}
    tables = [_methods_table(comparison)]
    question = question_about(comparison.problem.name)
    return Text(question, tables, findings, legend, _title(comparison), about_methods=lines)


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
    gaps = {name: gap for name, each in methods.items() if (gap := each.total_gap) and gap.mean}
    return report.render_page(
        "online.html",
        text=describe(comparison),
        verdicts=1,
        gaps=figures.bars(gaps, "cost above hindsight (%)") if gaps else None,
        instance_name=evaluator.instance_name,
        step_name=comparison.problem.solver.timed_step,
        about_typical=_about_typical(comparison),
        frames=[(frame.caption, figures.step_frame(frame.draw)) for frame in frames],
        by_instance=_instances_table(comparison),
        **report.policy_values(comparison.policy),
    )


def _effort(comparison: OnlineComparison) -> str:
    options = comparison.options
    limits = format_limits(options.time_limit, options.iterations)
    return f"{limits} a {comparison.problem.solver.timed_step}"


def _title(comparison: OnlineComparison) -> str:
    instances = counted(len(comparison.instances), comparison.evaluator.instance_name)
    origin = f"{comparison.source}, {_effort(comparison)}, seed {comparison.seed}"
    return f"{comparison.problem.name}: {instances} from {origin}"


def _methods_table(comparison: OnlineComparison) -> Table:
    """Return a row for each method, without the columns that would say nothing."""
    evaluator = comparison.evaluator
    methods = list(comparison.methods.values())
    unassigned = [comparison.unassigned[method.name].sum() for method in methods]
    gaps = [None if method.role == "reference" else method.total_gap for method in methods]
    step_name = comparison.problem.solver.timed_step
    columns = {
        "method": [method.name for method in methods],
        f"{evaluator.job_name}s unserved": [f"{count:,}" for count in unassigned],
        "cost": [format_amount(method.cost.mean, 5) if method.cost else "" for method in methods],
        "gap %": [format_estimate(gap) for gap in gaps],
        "vs policy %": [format_estimate(each.total_versus_policy, signed=True) for each in methods],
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
        return "not feasible" if cost == math.inf else format_amount(cost, 5)

    rows = [
        [instance.name, *(cell(name, index) for name in comparison.outcomes)]
        for index, instance in enumerate(comparison.instances)
    ]
    return Table([comparison.evaluator.instance_name, *comparison.outcomes], rows)


def _main_findings(comparison: OnlineComparison) -> list[str]:
    findings = [_headline(comparison), _what_was_compared(comparison)]
    findings += [_yearly_saving(comparison), _beside_hindsight(comparison)]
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
    return f"{subject} {saving_predicate(saving.saved, saving.rule_cost, comparison.unit, noun)}"


def _yearly_saving(comparison: OnlineComparison) -> str:
    """Return the saving for a year, unless it is not shown or holds for only some of the days."""
    saving = comparison.saving
    if saving is None or saving.saved is None or saving.verdict == "not shown":
        return ""
    if saving.instances < len(comparison.instances):
        return ""
    evaluator = comparison.evaluator
    dates = [evaluator.date_of(instance) for instance in comparison.instances]
    noun = evaluator.instance_name
    return yearly_sentences(saving.saved, dates, comparison.given_dates, comparison.unit, noun)


def _what_was_compared(comparison: OnlineComparison) -> str:
    evaluator = comparison.evaluator
    names = [instance.name for instance in comparison.instances]
    noun = evaluator.instance_name
    instances = describe_instances(names, noun, comparison.source, comparison.seed)
    rules = counted(len(comparison.with_role("rule")), "rule")
    jobs = counted(sum(instance.size for instance in comparison.instances), evaluator.job_name)
    return (
        f"The learned policy was compared with {rules} on {instances}. That makes {jobs} in all. "
        f"Every method had the same search, of {_effort(comparison)}, so a difference comes from "
        "its decisions and not from the search."
    )


def _beside_hindsight(comparison: OnlineComparison) -> str:
    methods = comparison.methods
    gap: Estimate | None = methods[comparison.trials[0].name].total_gap
    if gap is None:
        return ""
    noun = comparison.evaluator.instance_name
    if gap.mean <= 0:
        return f"Knowing each {noun} in advance, the search found nothing cheaper than the policy."
    rule = comparison.best_rule
    rule_gap = rule.total_gap if rule else None
    of_rule = f", and the best rule {rule_gap.mean:.1f}% more" if rule_gap else ""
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
