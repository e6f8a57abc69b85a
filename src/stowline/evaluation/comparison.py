"""Compare a policy with every rule and the reference solver, instance by instance.

A trial holds one method's results on all of the instances, and a summary holds its statistics.
Every method sees the same instances, so differences between methods are paired.
"""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
import numpy as np

from stowline.core.env import Agent
from stowline.core.errors import MissingExtra
from stowline.core.problem import Problem
from stowline.core.results import Answer, Instance, Result, data_frame
from stowline.evaluation import comparison_report
from stowline.evaluation.ablation import RuleAblation
from stowline.evaluation.methods import Method, Role, list_methods
from stowline.evaluation.savings import Difference, difference
from stowline.evaluation.statistics import (
    SAME_COST,
    Estimate,
    estimate_columns,
    mean_of,
    percent_above,
    percent_of_means,
    plain_values,
    share_of,
)
from stowline.evaluation.text import Table, Text
from stowline.jit.timer import clock
from stowline.policy.file import Policy
from stowline.solving.options import SolveOptions
from stowline.solving.players import PolicyPlayer
from stowline.solving.runner import Runner

if TYPE_CHECKING:
    import pandas

log = logging.getLogger("stowline")

# A method is timed until it has reached either of these limits.
TIMED_INSTANCES = 50
TIMED_SECONDS = 0.3


class Trial(NamedTuple):
    """One method's result for each instance. It is None where the instance is beyond the method."""

    name: str
    role: Role
    results: Sequence[Result | None]
    seconds: float  # This is the mean for an instance, when instances are solved one at a time.
    decision_seconds: float | None = None

    @property
    def costs(self) -> np.ndarray:
        """The costs, which are infinite where the method failed and NaN where it did not run."""
        costs = np.full(len(self.results), np.nan)
        for index, result in enumerate(self.results):
            if result is not None:
                costs[index] = np.inf if result.cost is None else result.cost
        return costs


@dataclass(frozen=True)
class Summary:
    """One method's line of the comparison. An estimate is None where no instance bears on it.

    Args:
        name: The method's name.
        role: What kind of method it is.
        solved: The share of the instances that it solved.
        cost: Its mean cost on those instances.
        optimal: The share of the proven optima that it reached.
        gap: The mean of the percentages by which its costs exceed the proven optima.
        versus_policy: The mean of those by which they exceed the policy's, where both solved.
        seconds: The mean time for an instance.
        decision_seconds: The mean time for a decision, if the method counts decisions.
        total_gap: The percentage by which its mean cost exceeds that of the proven optima.
        total_versus_policy: That by which its mean cost exceeds the policy's, where both solved.
            Tables show these two, because they agree with the mean costs.
    """

    name: str
    role: Role
    solved: Estimate | None
    cost: Estimate | None
    optimal: Estimate | None
    gap: Estimate | None
    versus_policy: Estimate | None
    seconds: float
    decision_seconds: float | None
    total_gap: Estimate | None
    total_versus_policy: Estimate | None


class Section(NamedTuple):
    """A further analysis that a caller adds to a comparison."""

    values: Mapping[str, Any]  # These keys and plain values join those of `to_dict`.
    tables: Sequence[Table] = ()
    findings: Sequence[str] = ()


@dataclass(frozen=True, repr=False)
class Comparison:
    """What `evaluate` returns. Printing it shows the verdict and the table of methods."""

    problem: Problem
    policy: Policy
    instances: Sequence[Instance]
    source: str  # This says where the instances came from.
    seed: int
    trials: Sequence[Trial]  # The policy's single pass comes first.
    ablation: Sequence[RuleAblation] = ()
    sections: Sequence[Section] = ()
    search_options: SolveOptions | None = None  # They are given if searches were compared.

    def __repr__(self) -> str:
        return f"<Comparison of {len(self.trials)} methods, {comparison_report.title(self)}>"

    def __str__(self) -> str:
        return self.describe().render()

    @property
    def trained_on(self) -> list[str]:
        """The names of the instances that the policy was trained on, whose results flatter it."""
        return [instance.name for instance in self.instances if self.policy.trained_on(instance)]

    @property
    def optima(self) -> np.ndarray:
        """Each instance's optimal cost, which is NaN unless the reference solver proved it."""
        for trial in self.trials:
            if trial.role == "reference":
                is_proven = [result is not None and result.optimal for result in trial.results]
                return np.where(is_proven, trial.costs, np.nan)
        return np.full(len(self.instances), np.nan)

    @property
    def methods(self) -> dict[str, Summary]:
        """Each method's summary by its name, with the policy's first."""
        optima = self.optima
        policy_costs = self.trials[0].costs
        return {trial.name: summarise(trial, optima, policy_costs) for trial in self.trials}

    @property
    def best_rule(self) -> Summary | None:
        """The rule that solves the most instances, and among those the cheapest."""
        methods = self.methods.values()
        rules = [method for method in methods if method.role == "rule" and method.solved]
        has_one_unit = len(self._units()) == 1
        return min(rules, key=partial(_rank, by_total=has_one_unit), default=None)

    @property
    def unit(self) -> str:
        """The unit of the costs."""
        unit, *others = self._units()
        return "units of cost" if others else unit

    @property
    def contender(self) -> Trial:
        """The method that the verdict is about: the policy, with the search if there is one."""
        return next(iter(self.with_role("search")), self.trials[0])

    @property
    def baseline(self) -> Trial | None:
        """The method that the verdict is against: what the user does today, or the best rule."""
        return next(iter(self.with_role("present")), self._best_rule_trial())

    @property
    def best_without_learning(self) -> Trial | None:
        """The best search that the policy does not guide, or without searches the best rule."""
        methods = self.methods
        searches = self.with_role("search")[1:]
        if not searches:
            return self._best_rule_trial()
        return min(searches, key=lambda trial: _rank(methods[trial.name], by_total=True))

    @property
    def saving(self) -> Difference | None:
        """What the contender saves against the baseline. Costs in several units have no mean."""
        baseline = self.baseline
        if baseline is None or len(self._units()) > 1:
            return None
        return difference(self.contender, baseline)

    @property
    def saving_parts(self) -> dict[str, Estimate]:
        """The parts of the saving against what the user does today, if the problem splits it."""
        if not self.with_role("present"):
            return {}
        parts = [
            self.problem.evaluator.saving_parts(instance, result)
            for instance, result in zip(self.instances, self.contender.results, strict=True)
            if result and result.feasible
        ]
        names = dict.fromkeys(name for each in parts for name in each)
        means = {name: mean_of(np.array([each.get(name, 0) for each in parts])) for name in names}
        return {name: mean for name, mean in means.items() if mean}

    def with_role(self, role: Role) -> list[Trial]:
        """Return the trials of one kind of method."""
        return [trial for trial in self.trials if trial.role == role]

    def by_unit(self) -> list["Comparison"]:
        """Return a comparison for each unit of cost, with the one of the most instances first."""
        groups = []
        for indices in sorted(self._units().values(), key=len, reverse=True):
            instances = [self.instances[index] for index in indices]
            trials = [
                trial._replace(results=[trial.results[index] for index in indices])
                for trial in self.trials
            ]
            groups.append(replace(self, instances=instances, trials=trials))
        return groups

    @property
    def searches(self) -> dict[str, Estimate | None]:
        """The cost of each search without the policy, in per cent above the search with it."""
        trials = [trial for trial in self.trials if trial.role == "search"]
        return {trial.name: percent_above(trial.costs, trials[0].costs) for trial in trials[1:]}

    def describe(self) -> Text:
        """Return the findings, the tables and their legend."""
        return comparison_report.describe(self)

    def to_html(self) -> str:
        """Return the report, as one self-contained page."""
        return comparison_report.html(self)

    def to_dict(self) -> dict[str, Any]:
        """Return the comparison as plain values, as `--json` prints it."""
        best_rule = self.best_rule
        trained_on = self.trained_on
        values = {
            "problem": self.problem.name,
            "source": self.source,
            "seed": self.seed,
            "best_rule": best_rule.name if best_rule else None,
            "trained_on": trained_on,
            "methods": [plain_values(vars(method)) for method in self.methods.values()],
            "searches": plain_values(self.searches),
            "reliance": [rule.to_dict() for rule in self.ablation],
        }
        values.update(self._verdict_values())
        for section in self.sections:
            values.update(section.values)
        values["instances"] = self._instance_values(set(trained_on))
        return values

    def to_frame(self) -> "pandas.DataFrame":
        """Return a pandas data frame with a row for each method, indexed by its name.

        Each estimate of a `Summary` gives three columns, such as `cost`, `cost_low` and
        `cost_high`. What is unknown is NaN.
        """
        return data_frame(map(_frame_row, self.methods.values())).set_index("method")

    def _units(self) -> dict[str, list[int]]:
        """Return the indices of the instances, by the unit of their cost."""
        indices = defaultdict(list)
        for index, instance in enumerate(self.instances):
            indices[self.problem.evaluator.unit(instance)].append(index)
        return indices

    def _best_rule_trial(self) -> Trial | None:
        rule = self.best_rule
        return next((trial for trial in self.trials if rule and trial.name == rule.name), None)

    def _verdict_values(self) -> dict[str, Any]:
        """Return the keys of `to_dict` that hold the verdict."""
        savings = []
        for group in self.by_unit():
            if saving := group.saving:
                parts = plain_values(group.saving_parts)
                further = {"unit": group.unit, "verdict": saving.verdict, "parts": parts}
                savings.append(plain_values(saving._asdict()) | further)
        return {"savings": savings}

    def _instance_values(self, trained_on: set[str]) -> list[dict[str, Any]]:
        values = []
        for index, instance in enumerate(self.instances):
            results = {trial.name: trial.results[index] for trial in self.trials}
            costs = {name: result.cost if result else None for name, result in results.items()}
            was_seen = instance.name in trained_on
            values.append({"instance": instance.name, "trained_on": was_seen, "costs": costs})
        return values


def compare_instances(
    player: PolicyPlayer,
    instances: Sequence[Instance],
    source: str,
    options: SolveOptions,
    rules: Mapping[str, Agent],
) -> Comparison:
    """Compare single passes, and any search that `options` ask for, with and without the policy."""
    problem = player.problem
    trials = [
        _single_pass_trial(problem, instances, method, options.seed)
        for method in list_methods(player, rules)
    ]
    if incumbent := _incumbent_trial(problem, instances):
        trials.append(incumbent)
    single_passes = Comparison(problem, player.policy, instances, source, options.seed, trials)

    further_trials = []
    if options.asks_for_search:
        searches = _searches(player, options, rules, single_passes.best_rule)
        further_trials = [_search_trial(name, solve, instances) for name, solve in searches.items()]
    if reference := _reference_trial(problem, instances):
        further_trials.append(reference)
    search_options = options if options.asks_for_search else None
    return replace(single_passes, trials=[*trials, *further_trials], search_options=search_options)


def _single_pass_trial(
    problem: Problem, instances: Sequence[Instance], method: Method, seed: int
) -> Trial:
    """Take the costs from batches, which are quick, and the times from one instance at a time."""
    answers = method.passes(instances, seed)
    results = [
        problem.checker.result(instance, answer)
        for instance, answer in zip(instances, answers, strict=True)
    ]

    timed_instances = 0
    decisions = 0
    started = clock()
    for instance in instances[:TIMED_INSTANCES]:
        [answer] = method.passes([instance], seed)
        timed_instances += 1
        decisions += answer.decisions
        seconds = clock() - started
        if seconds > TIMED_SECONDS:
            break
    decision_seconds = seconds / decisions if decisions else None
    return Trial(method.name, method.role, results, seconds / timed_instances, decision_seconds)


def _incumbent_trial(problem: Problem, instances: Sequence[Instance]) -> Trial | None:
    """Return the costs of what the user does today, if every instance records it."""
    results = []
    for instance in instances:
        result = _incumbent(problem, instance)
        if result is None:
            return None
        results.append(result)
    return Trial(f"present: {results[0].method}", "present", results, seconds=0.0)


def _incumbent(problem: Problem, instance: Instance) -> Result | None:
    """Return the result of the user's own plan or present method, if the instance has one."""
    if plan := problem.solver.initial_solution(instance):
        return problem.checker.result(instance, Answer(plan, "your plan"))
    incumbent = problem.evaluator.incumbent(instance)
    if incumbent is None:
        return None
    name, cost = incumbent
    is_feasible = cost < math.inf
    return Result(instance.name, cost if is_feasible else None, is_feasible, 0.0, name, None)


def _searches(
    player: PolicyPlayer,
    options: SolveOptions,
    rules: Mapping[str, Agent],
    best_rule: Summary | None,
) -> dict[str, Callable[[Instance], Result]]:
    """Return the search with the policy, and then the same search with each stand-in for it."""
    problem = player.problem
    searches: dict[str, Callable[[Instance], Result]] = {}
    if problem.solver.steerings and not options.decodes:
        for steering in problem.solver.steerings:
            runner = Runner(problem, msgspec.structs.replace(options, steering=steering))
            searches[f"{steering} steering"] = partial(runner.with_policy, player=player)
        return searches

    runner = Runner(problem, options)
    decoder = options.decode or "beam"
    searches[f"policy + {decoder}"] = partial(runner.with_policy, player=player)
    if best_rule:
        rule = rules[best_rule.name]
        searches[f"{best_rule.name} + {decoder}"] = partial(runner.with_agent, agent=rule)
    return searches


def _search_trial(
    name: str, solve: Callable[[Instance], Result], instances: Sequence[Instance]
) -> Trial:
    results = [solve(instance) for instance in instances]
    seconds = float(np.mean([result.seconds for result in results]))
    return Trial(name, "search", results, seconds)


def _reference_trial(problem: Problem, instances: Sequence[Instance]) -> Trial | None:
    """Return the reference solver's trial, unless there is none or it can answer nothing."""
    reference = problem.evaluator.reference
    if reference is None:
        return None
    started = clock()
    try:
        answers = [reference.solve(instance) for instance in instances]
    except MissingExtra as error:
        log.warning("No reference: %s", error)
        return None
    answered = sum(answer is not None for answer in answers)
    if answered == 0:
        return None
    seconds = (clock() - started) / answered
    results = [
        None if answer is None else problem.checker.result(instance, answer)
        for instance, answer in zip(instances, answers, strict=True)
    ]
    return Trial(reference.name, "reference", results, seconds)


def summarise(trial: Trial, optima: np.ndarray, policy_costs: np.ndarray) -> Summary:
    """Return a trial's statistics. Its gap is above `optima`, wherever they are finite."""
    costs = trial.costs
    was_run = ~np.isnan(costs)
    is_solved = np.isfinite(costs)
    has_optimum = np.isfinite(optima)
    is_policy = trial.role == "policy"
    return Summary(
        trial.name,
        trial.role,
        solved=share_of(is_solved[was_run]),
        cost=mean_of(costs[is_solved]),
        optimal=share_of(costs[has_optimum] <= optima[has_optimum] * (1 + SAME_COST)),
        gap=percent_above(costs, optima),
        versus_policy=None if is_policy else percent_above(costs, policy_costs),
        seconds=trial.seconds,
        decision_seconds=trial.decision_seconds,
        total_gap=percent_of_means(costs, optima),
        total_versus_policy=None if is_policy else percent_of_means(costs, policy_costs),
    )


def _rank(method: Summary, by_total: bool) -> tuple[float, float]:
    """Return a key that sorts better methods first. Costs in several units have no total."""
    solved = method.solved.mean if method.solved else 0
    margin = method.total_versus_policy if by_total else method.versus_policy
    cost = margin or method.cost
    return -solved, cost.mean if cost else math.inf


def _frame_row(method: Summary) -> dict[str, Any]:
    return {
        "method": method.name,
        "role": method.role,
        **estimate_columns("solved", method.solved),
        **estimate_columns("cost", method.cost),
        **estimate_columns("optimal", method.optimal),
        **estimate_columns("gap", method.gap),
        **estimate_columns("versus_policy", method.versus_policy),
        **estimate_columns("total_gap", method.total_gap),
        **estimate_columns("total_versus_policy", method.total_versus_policy),
        "seconds": method.seconds,
        "decision_seconds": method.decision_seconds or math.nan,
    }
