"""The opening of a comparison of instances: what is saved, on what, and where that comes from."""

from __future__ import annotations

from typing import TYPE_CHECKING

from stowline.core.words import counted
from stowline.evaluation.savings import (
    Difference,
    difference,
    saving_predicate,
    yearly_sentences,
)
from stowline.evaluation.statistics import Estimate
from stowline.evaluation.text import (
    describe_instances,
    format_amount,
    format_cost,
    format_limits,
    format_share,
    list_names,
)

if TYPE_CHECKING:
    from stowline.evaluation.comparison import Comparison, Trial


def paragraphs(comparison: Comparison) -> list[str]:
    """Return the verdict, what was compared, and then whatever qualifies the verdict."""
    evaluator = comparison.problem.evaluator
    groups = comparison.by_unit()
    headlines = []
    amounts = []
    origins = []
    for group in groups:
        scope = ""
        if len(groups) > 1:
            scope = f"For the {instances_in_unit(group)}: "
        headlines.append(_within(scope, _headline(group)))
        amounts += [_within(scope, text) for text in (_yearly_saving(group), _parts(group))]
        origins.append(_within(scope, _origin_of_gain(group)))
    note = evaluator.note(comparison.instances, comparison.policy)
    texts = [*headlines, _what_was_compared(comparison), *amounts, note, *origins]
    return [text for text in [*texts, _training_warning(comparison)] if text]


def instances_in_unit(group: Comparison) -> str:
    """Return words such as "12 bays costed in crane seconds"."""
    noun = group.problem.evaluator.instance_name
    return f"{counted(len(group.instances), noun)} costed in {group.unit}"


def _within(scope: str, text: str) -> str:
    return f"{scope}{text[0].lower()}{text[1:]}" if scope and text else text


def _what_was_compared(comparison: Comparison) -> str:
    noun = comparison.problem.evaluator.instance_name
    names = [instance.name for instance in comparison.instances]
    instances = describe_instances(names, noun, comparison.source, comparison.seed)
    rivals = [counted(len(comparison.with_role("rule")), "rule")]
    rivals += ["what you do today" for _ in comparison.with_role("present")]
    rivals += [f"the exact method {trial.name}" for trial in comparison.with_role("reference")]
    text = f"The learned policy was compared with {list_names(rivals)} on {instances}."
    if options := comparison.search_options:
        limits = format_limits(options.time_limit, options.iterations)
        efforts = filter(None, [limits, options.width and f"a width of {options.width:,}"])
        effort = " and ".join(map(str, efforts)) or "the default time limit"
        return f"{text} Each search had {effort} for each {noun}."
    if comparison.problem.solver.can_stop_early:
        text += (
            " The policy and the rules made one pass each. To measure the search that normally"
            " follows, give --time-limit."
        )
    return text


def _headline(comparison: Comparison) -> str:
    """Return the verdict against the baseline. Solving more instances counts before cost."""
    if comparison.baseline is None:
        return ""
    text = _outcome(comparison, comparison.contender, comparison.baseline)
    saving = comparison.saving
    if saving is None or not saving.saved.mean:
        return text
    means = f"{format_cost(saving.cost)} against {format_cost(saving.baseline_cost)}"
    return f"{text} The {'mean ' if saving.instances > 1 else ''}cost is {means}."


def _yearly_saving(comparison: Comparison) -> str:
    saving = comparison.saving
    if saving is None or saving.instances < len(comparison.instances):
        return ""
    evaluator = comparison.problem.evaluator
    dates = [evaluator.date_of(instance) for instance in comparison.instances]
    return yearly_sentences(saving.saved, dates, [], comparison.unit, evaluator.instance_name)


def _outcome(comparison: Comparison, trial: Trial, baseline: Trial) -> str:
    """Return sentences that set one method against another."""
    noun = comparison.problem.evaluator.instance_name
    subject = _subject(trial)
    rival = _rival(baseline)
    saving = difference(trial, baseline)
    if saving and saving.instances == len(comparison.instances):
        is_open = saving.verdict == "not shown" and saving.instances > 1
        opening = "No gain is shown. " if is_open else ""
        return f"{opening}Against {rival}, {subject} {_predicate(comparison, saving)}"
    methods = comparison.methods
    shares = [format_share(methods[each.name].solved) for each in (trial, baseline)]
    text = f"Of the {noun}s, {subject} solves {shares[0]}, and {rival}, solves {shares[1]}."
    if saving:
        both = f"On the {counted(saving.instances, noun)} that both solved"
        text += f" {both}, {subject} {_predicate(comparison, saving)}"
    return text


def _subject(trial: Trial) -> str:
    if trial.role == "rule":
        return f"the rule {trial.name}"
    return "the search with the policy" if trial.role == "search" else "the policy"


def _rival(trial: Trial) -> str:
    if trial.role == "present":
        return f"what you do today, which is “{trial.name.removeprefix('present: ')}”"
    return f"the best rule, {trial.name}"


def _predicate(comparison: Comparison, saving: Difference) -> str:
    noun = comparison.problem.evaluator.instance_name
    return saving_predicate(saving.saved, saving.baseline_cost, comparison.unit, noun)


def _parts(comparison: Comparison) -> str:
    """Return the parts of the saving against what the user does today, if the problem has any."""
    parts = comparison.saving_parts
    if not parts:
        return ""
    noun = comparison.problem.evaluator.instance_name
    amounts = [f"{name} gives {_with_interval(part)}" for name, part in parts.items()]
    return f"Of the saving for one {noun}, in {comparison.unit}, {list_names(amounts)}."


def _with_interval(estimate: Estimate) -> str:
    mean, low, high = estimate
    if low is None or high is None:
        return format_amount(mean)
    return f"{format_amount(mean)} (95% interval {format_amount(low)} to {format_amount(high)})"


def _origin_of_gain(comparison: Comparison) -> str:
    """Return what is saved without learning, and what learning adds to that."""
    baseline = comparison.baseline
    unlearned = comparison.best_without_learning
    if baseline is None or unlearned is None or unlearned is baseline:
        return ""
    without_learning = difference(unlearned, baseline)
    learning = difference(comparison.contender, unlearned)
    if without_learning is None or learning is None:
        return ""
    kind = "search" if unlearned.role == "search" else "rule"
    opening = ""
    if _mostly_without_learning(without_learning, learning):
        source = "the search" if kind == "search" else "the rules"
        opening = f"The gain comes from {source}, and none is shown to come from learning. "
        if learning.verdict == "gain":
            opening = f"Most of the gain comes from {source}, and not from learning. "
    effort = " at equal effort" if kind == "search" else ""
    return (
        f"{opening}Without any learning, the best {kind}, {unlearned.name}, "
        f"{_predicate(comparison, without_learning)} Against that {kind}{effort}, "
        f"{_subject(comparison.contender)} {_predicate(comparison, learning)}"
    )


def _mostly_without_learning(without_learning: Difference, learning: Difference) -> bool:
    is_gain = without_learning.verdict == "gain" or without_learning.instances == 1
    return is_gain and without_learning.saved.mean > max(0, learning.saved.mean)


def _training_warning(comparison: Comparison) -> str:
    seen = comparison.trained_on
    if not seen:
        return ""
    return (
        f"Warning: the policy was trained on {len(seen):,} of these instances: {list_names(seen)}. "
        "Its results on them flatter it."
    )
