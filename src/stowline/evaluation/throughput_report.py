"""Put a comparison of throughput into words and cells, which the terminal and the page share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from stowline.core.results import Result
from stowline.core.words import counted
from stowline.evaluation.text import (
    OWN_RULE,
    Table,
    Text,
    describe_instances,
    format_estimate,
    format_limits,
    list_names,
)

if TYPE_CHECKING:
    from stowline.evaluation.throughput import Gain, ThroughputComparison, Variation

LEGEND = (
    "± is a 95% interval {over}. 'vs policy' is the goals above the policy's at the same effort, "
    "paired by run. The longest wait is the most steps that a robot went without reaching a goal. "
    "The time of a step leaves out the pricing of the floor, which is done once."
)
OVER_SEEDS = "over the planner's seeds, which all play the same starts and tasks"
OVER_INSTANCES = "over the instances, and is wide where they differ much"
ABOUT_SIZES = (
    "Each number of robots gets new starts and its own draw of the tasks, so its figures may "
    "differ a little from those for the same number in the other tables."
)
ABOUT_SEARCH = "In every step, a search improves the robots' next few moves."


def describe(comparison: ThroughputComparison) -> Text:
    """Return the title, the tables and the findings."""
    tables = [methods_table(comparison), variations_table("disturbance", comparison.disturbances)]
    if comparison.fleet_sizes:
        tables.append(variations_table("robots", comparison.fleet_sizes))
    verdict, *without_search = verdicts(comparison)
    findings = [verdict, what_was_compared(comparison), *without_search]
    findings += [about_disturbances(comparison), about_sizes(comparison), *notes(comparison)]
    findings = list(filter(None, findings))
    full_legend = f"{legend(comparison)} {about_variations(comparison)}"
    lines = _about_methods(comparison)
    question = f"{comparison.problem.name}: how many goals do the robots reach?"
    return Text(question, tables, findings, full_legend, title(comparison), about_methods=lines)


def title(comparison: ThroughputComparison) -> str:
    """Return a line that says which runs were compared."""
    instances = comparison.distinct_instances
    what = f"{counted(len(instances), 'instance')} from {comparison.source}"
    if len(instances) == 1:
        robots = counted(comparison.disturbances[0].details["robots"], "robot")
        what = f"{instances[0].name} with {robots}"
    seeds = f"seed {comparison.seed}"
    if len(set(comparison.seeds)) > 1:
        seeds = f"seeds {comparison.seed} to {comparison.seeds[-1]}"
    return f"{comparison.problem.name}: {what}, {_effort(comparison)}, {seeds}"


def legend(comparison: ThroughputComparison) -> str:
    """Return the sentences that explain the table of methods."""
    is_single = len(comparison.distinct_instances) == 1
    return LEGEND.format(over=OVER_SEEDS if is_single else OVER_INSTANCES)


def what_was_compared(comparison: ThroughputComparison) -> str:
    """Return sentences that say what was simulated, and against what."""
    results = [result for result in comparison.trials[0].results if result]
    robots = _span([result.details["robots"] for result in results], "robot")
    steps = _span([result.details["steps"] for result in results], "step")
    instances = comparison.distinct_instances
    names = [instance.name for instance in instances]
    where = describe_instances(names, "floor", comparison.source, comparison.seed)
    repeats = f", {len(results):,} times over" if len(results) > len(instances) else ""
    rules = {planner.agent.name for planner in comparison.planners if planner.role == "rule"}
    return (
        f"The learned policy was compared with {counted(len(rules), 'rule')} on {where}. Each "
        f"method steered {robots} for {steps}{repeats}, with the same tasks and "
        f"{_effort(comparison)}. A goal is a place that a robot is sent to, and in one step a "
        "robot can move by one cell."
    )


def verdicts(comparison: ThroughputComparison) -> list[str]:
    """Return the verdict against the best rule, and then the one without the search."""
    main, *others = comparison.gains
    sentences = [f"The policy {_outcome(main)}"]
    return sentences + [f"Without the search, the policy {_outcome(gain)}" for gain in others]


def notes(comparison: ThroughputComparison) -> list[str]:
    """Return what a reader must know about the policy's training, and about starving robots."""
    return list(filter(None, [_about_training(comparison), _about_starving(comparison)]))


def about_variations(comparison: ThroughputComparison) -> str:
    """Return sentences that say what the figures of a disturbance or a fleet's size rest on."""
    sentences = [about_one_run(comparison, "disturbance")]
    if comparison.fleet_sizes:
        sentences = [about_one_run(comparison, "disturbance or number of robots"), ABOUT_SIZES]
    return " ".join(sentences)


def about_one_run(comparison: ThroughputComparison, subject: str) -> str:
    """Return a sentence that says that each row of a table is from a single run."""
    name = comparison.instances[0].name
    return f"For each {subject}, the goals a step are from one run on '{name}', with no interval."


def about_disturbances(comparison: ThroughputComparison) -> str:
    """Return what is left of the throughput under the worst disturbance, if there was any."""
    calm = _goals(comparison.disturbances[0])
    worst = comparison.disturbances[-1]
    if not all(calm):
        return ""
    policy, rule = (goals / base for goals, base in zip(_goals(worst), calm, strict=True))
    return (
        f"In one run with {worst.label}, the policy reaches {policy:.0%} of its usual goals, and "
        f"the best rule {rule:.0%} of its own. No robots collide."
    )


def about_sizes(comparison: ThroughputComparison) -> str:
    """Return the number of robots with which the policy reaches the most goals."""
    sizes = comparison.fleet_sizes
    if len(sizes) < 2:
        return ""
    best = max(sizes, key=lambda size: _goals(size)[0])
    most = f"{_goals(best)[0]:.2f} goals a step"
    if best is sizes[-1]:
        return f"The largest fleet tried, of {best.label}, is the policy's best, with {most}."
    return f"The policy does best with a fleet of {best.label}, at {most}. Larger ones do no more."


def methods_table(comparison: ThroughputComparison) -> Table:
    """Return a row for each method."""
    rows = [
        [
            method.name,
            format_estimate(method.goals_per_step),
            format_estimate(method.goals_versus_policy, signed=True),
            f"{method.longest_wait:,}",
            f"{1000 * (method.decision_seconds or 0):,.2f}",
        ]
        for method in comparison.methods.values()
    ]
    return Table(["method", "goals a step", "vs policy %", "longest wait", "ms a step"], rows)


def variations_table(heading: str, variations: Sequence[Variation]) -> Table:
    """Return a row for each variation, with the goals and waits of the policy and the best rule."""
    rows = []
    for variation in variations:
        results = variation.results.values()
        waits = " / ".join(f"{result.details['longest_wait']:,}" for result in results)
        policy, rule = _goals(variation)
        gain = f"{100 * (policy / rule - 1):+.1f}" if rule else ""
        rows.append([variation.label, f"{policy:.2f}", f"{rule:.2f}", gain, waits])
    return Table([heading, *variations[0].results, "gain %", "longest waits"], rows)


def _about_methods(comparison: ThroughputComparison) -> dict[str, str]:
    explanations = comparison.evaluator.explanations
    names = [planner.agent.name for planner in comparison.planners]
    lines = {name: explanations.get(name, OWN_RULE) for name in names}
    if comparison.planners[0].searches:
        lines["+ search"] = ABOUT_SEARCH
    return lines


def _effort(comparison: ThroughputComparison) -> str:
    limits = format_limits(comparison.options.time_limit, comparison.options.iterations)
    return f"a search of {limits} a step" if limits else "no search"


def _outcome(gain: Gain) -> str:
    """Return the predicate of a verdict, and then the figures that it rests on."""
    assert gain.policy.goals_per_step and gain.rule.goals_per_step
    rule = f"the best rule, {gain.rule.agent}"
    ours = gain.policy.goals_per_step.mean
    means = f"{ours:.2f} goals a step against {gain.rule.goals_per_step.mean:.2f}"
    if gain.percent is None:
        return f"reaches {ours:.2f} goals a step, while no rule reaches any goal."
    mean, low, high = gain.percent
    if low is None or high is None:
        return f"is not shown to beat {rule}. It reaches {means}, but one run is too few to tell."
    if gain.verdict == "not shown":
        interval = f"95% interval of {low:+.1f}% to {high:+.1f}%"
        return f"is not shown to beat {rule}. It reaches {means}, but the {interval} includes zero."
    least, most = sorted([abs(low), abs(high)])
    change = f"{abs(mean):.1f}% {'more' if mean > 0 else 'fewer'} goals"
    interval = f"95% interval of {least:.1f}% to {most:.1f}%"
    return f"reaches {change} than {rule}, with a {interval}. That is {means}."


def _about_training(comparison: ThroughputComparison) -> str:
    names = comparison.trained_on
    instances = comparison.distinct_instances
    if not names:
        floors = "this floor" if len(instances) == 1 else "these floors"
        return f"The policy was not trained on {floors}."
    floors = "this floor"
    if len(instances) > 1:
        floors = f"the floor of {list_names(names)}"
    note = f"The policy was trained on {floors}, so its result there says nothing of other floors."
    if any(map(comparison.policy.trained_on, instances)):
        note += " Its training was also given the same tasks, which may flatter it."
    return note


def _about_starving(comparison: ThroughputComparison) -> str:
    """Return a warning if one of the policy's robots reached no goal for half of a run."""
    for planner, trial in zip(comparison.planners, comparison.trials, strict=True):
        worst = max(filter(None, trial.results), key=_share_of_longest_wait)
        if planner.role == "policy" and _share_of_longest_wait(worst) > 0.5:
            search = "with" if planner.searches else "without"
            steps = counted(worst.details["steps"], "step")
            return (
                f"Under the policy {search} the search, a robot on {worst.instance} reached no "
                f"goal for {worst.details['longest_wait']:,} of the {steps}."
            )
    return ""


def _share_of_longest_wait(result: Result) -> float:
    return result.details["longest_wait"] / result.details["steps"]


def _goals(variation: Variation) -> list[float]:
    return [result.details["goals_per_step"] for result in variation.results.values()]


def _span(counts: Sequence[int], noun: str) -> str:
    """Return the range of some counts, such as "400 robots" or "90 to 400 robots"."""
    most = counted(max(counts), noun)
    return most if min(counts) == max(counts) else f"{min(counts):,} to {most}"
