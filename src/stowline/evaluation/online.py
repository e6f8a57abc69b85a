"""Compare online methods that search at every step, at equal effort and beside hindsight.

Leaving a job unassigned saves its cost, so two costs are only ever compared where both methods left
out the same jobs. A job that no method could assign, not even with hindsight, is held against none.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from stowline.core.env import Agent
from stowline.core.errors import InputError
from stowline.core.evaluator import OnlineEvaluator, OnlinePlay
from stowline.core.problem import Problem
from stowline.core.results import Instance, Result
from stowline.evaluation import online_report
from stowline.evaluation.comparison import Comparison, Summary, Trial, summarise
from stowline.evaluation.methods import Role
from stowline.evaluation.statistics import Estimate, mean_of, plain_values, sign_of
from stowline.evaluation.tasks import TaskRunner
from stowline.evaluation.text import Text
from stowline.jit.timer import clock
from stowline.solving.options import SolveOptions
from stowline.solving.players import PolicyPlayer
from stowline.solving.runner import Runner

HINDSIGHT = "hindsight"


class Outcome(NamedTuple):
    """What one method did on one instance."""

    result: Result
    cost: float  # It is that of what was assigned, and is infinite if there is no valid solution.
    unassigned: frozenset[str | int]
    caveat: str = ""


class Saving(NamedTuple):
    """What the policy saves against the best rule, where both left out the same jobs."""

    rule: str
    saved: Estimate | None  # It is the mean for an instance, in the unit of the cost.
    rule_cost: float | None
    instances: int
    more_assigned: Estimate | None  # The policy assigns so many more jobs in an instance.
    verdict: str  # It is "gain", "loss" or "not shown".


@dataclass(frozen=True, repr=False, kw_only=True)
class OnlineComparison(Comparison):
    """A comparison whose gaps are above the hindsight solution, which proves nothing."""

    evaluator: OnlineEvaluator
    options: SolveOptions  # They hold the limits of each step.
    outcomes: Mapping[str, Sequence[Outcome]]  # They are by method, and then by instance.
    notes: Sequence[str]
    is_unseen: bool  # It is false if the policy was trained on all of the instances.
    given_dates: Sequence[date] = ()  # They include those of the instances that were not played.

    @cached_property
    def unassignable(self) -> np.ndarray:
        """The number of jobs in each instance that every method left out."""
        by_instance = zip(*self.outcomes.values(), strict=True)
        return np.array([len(_left_out_by_all(outcomes)) for outcomes in by_instance])

    @cached_property
    def unassigned(self) -> dict[str, np.ndarray]:
        """How many further jobs each method left out in each instance."""
        return {
            name: (np.array([len(each.unassigned) for each in outcomes]) - self.unassignable).clip(
                0
            )
            for name, outcomes in self.outcomes.items()
        }

    def failures(self, name: str) -> list[Result]:
        """Return a method's results that the checker refused."""
        return [each.result for each in self.outcomes[name] if each.cost == math.inf]

    @property
    def methods(self) -> dict[str, Summary]:
        """Each method's summary. One that left jobs out has no cost, which would flatter it."""
        unknown = np.full(len(self.instances), np.nan)
        complete = {trial.name: trial.costs for trial in self.trials if trial.costs.max() < np.inf}
        policy_costs = complete.get(self.trials[0].name, unknown)
        methods = {}
        for trial in self.trials:
            method = summarise(trial, complete.get(HINDSIGHT, unknown), policy_costs)
            if trial.name not in complete:
                method = replace(method, cost=None, gap=None, versus_policy=None)
                method = replace(method, total_gap=None, total_versus_policy=None)
            methods[trial.name] = replace(method, optimal=None)
        return methods

    @property
    def best_rule(self) -> Summary | None:
        """The rule that leaves out the fewest jobs, and among those the cheapest."""

        def rank(rule: Summary) -> tuple[int, int, float]:
            cost = sum(outcome.cost for outcome in self.outcomes[rule.name])
            return len(self.failures(rule.name)), self.unassigned[rule.name].sum(), cost

        rules = [method for method in self.methods.values() if method.role == "rule"]
        return min(rules, key=rank, default=None)

    @cached_property
    def saving(self) -> Saving | None:  # type: ignore[override]
        """The verdict against the best rule. Assigning jobs counts before cost."""
        rule = self.best_rule
        if rule is None:
            return None
        policy = self.trials[0].name
        pairs = zip(self.outcomes[policy], self.outcomes[rule.name], strict=True)
        alike = [(ours.cost, theirs.cost) for ours, theirs in pairs if _are_alike(ours, theirs)]
        policy_costs, rule_costs = np.reshape(alike, (-1, 2)).T
        saved = mean_of(rule_costs - policy_costs)
        more_assigned = mean_of(self.unassigned[rule.name] - self.unassigned[policy])
        verdict = "loss" if self.failures(policy) else _verdict(saved, more_assigned)
        if verdict == "gain" and not self.is_unseen:
            verdict = "not shown"
        rule_cost = float(rule_costs.mean()) if alike else None
        return Saving(rule.name, saved, rule_cost, len(alike), more_assigned, verdict)

    @property
    def typical(self) -> int:
        """The index of the instance with the policy's median result, or the worse of two such."""
        policy = self.outcomes[self.trials[0].name]
        rival = self.outcomes[self.saving.rule] if self.saving else policy

        def advantage(index: int) -> tuple[int, float]:
            ours = policy[index]
            theirs = rival[index]
            ratio = theirs.cost / ours.cost if 0 < ours.cost < math.inf else 0.0
            return len(theirs.unassigned) - len(ours.unassigned), ratio

        return sorted(range(len(policy)), key=advantage)[(len(policy) - 1) // 2]

    def describe(self) -> Text:
        """Return the title, the table and the findings."""
        return online_report.describe(self)

    def to_html(self) -> str:
        """Return the report, as one self-contained page."""
        return online_report.html(self)

    def to_dict(self) -> dict[str, Any]:
        """Return the comparison as plain values, as `--json` prints it."""
        values = super().to_dict()
        for method in values["methods"]:
            method["unassigned"] = int(self.unassigned[method["name"]].sum())
        for instance, count in zip(values["instances"], self.unassignable.tolist(), strict=True):
            instance["unassignable"] = count
        return values

    def _verdict_values(self) -> dict[str, Any]:
        return {
            "unit": self.unit,
            "time_limit": self.options.time_limit,
            "iterations": self.options.iterations,
            "saving": self.saving and plain_values(self.saving._asdict()),
            "notes": online_report.notes(self),
        }


def compare_online(
    player: PolicyPlayer,
    instances: Sequence[Instance],
    source: str,
    options: SolveOptions,
    rules: Mapping[str, Agent],
    tasks: TaskRunner,
) -> OnlineComparison:
    """Play the instances that the policy has not seen with every method, and with hindsight."""
    problem = player.problem
    evaluator = problem.evaluator
    assert isinstance(evaluator, OnlineEvaluator)
    if HINDSIGHT in rules:
        raise InputError(f"a rule cannot be called {HINDSIGHT!r}; give it another name")
    if not options.asks_for_search:
        options = SolveOptions(iterations=evaluator.iterations, seed=options.seed)
    given_dates = [day for day in map(evaluator.date_of, instances) if day]
    unseen, notes = evaluator.unseen(instances, player.policy)
    instances = unseen or instances
    agents = {player.agent().name: player.agent(), **rules}
    for agent in agents.values():
        _warm_up(problem, instances[0], agent)
    plays = [partial(_play, Runner(problem, options), agents, each) for each in instances]
    played = tasks.run(f"playing each {evaluator.instance_name} with every method", plays)
    outcomes = {name: [by_method[name] for by_method in played] for name in played[0]}
    trials = _trials(problem, instances, outcomes)
    return OnlineComparison(
        problem, player.policy, instances, source, options.seed, trials, evaluator=evaluator,
        options=options, outcomes=outcomes, notes=notes, is_unseen=bool(unseen),
        given_dates=given_dates,
    )  # fmt: skip


def _warm_up(problem: Problem, instance: Instance, agent: Agent) -> None:
    """Load kernels and prepare an instance, which would otherwise take the first method's time."""
    Runner(problem, SolveOptions(iterations=1)).with_agent(instance, agent)


def _play(runner: Runner, agents: Mapping[str, Agent], instance: Instance) -> dict[str, Outcome]:
    """Let the methods take turns, so that a change in the machine's load meets all alike."""
    problem: Any = runner.problem
    _warm_up(problem, instance, next(iter(agents.values())))
    outcomes = {
        name: _outcome(problem, instance, runner.with_agent(instance, agent))
        for name, agent in agents.items()
    }
    if problem.evaluator.hindsight:
        best = min(outcomes.values(), key=_rank)
        outcomes[HINDSIGHT] = _with_hindsight(problem, runner.options, instance, best)
    return outcomes


def _with_hindsight(
    problem: Any, options: SolveOptions, instance: Instance, best: Outcome
) -> Outcome:
    """Return the best solution known. One that was found online is open to hindsight too."""
    started = clock()
    online = OnlinePlay(best.result.solution, options.time_limit, options.iterations, options.seed)
    relaxed, answer, caveat = problem.evaluator.hindsight(instance, online)
    found = _outcome(problem, relaxed, problem.checker.result(relaxed, answer))
    best = min(found, best, key=_rank)
    result = replace(best.result, method=HINDSIGHT, seconds=clock() - started)
    return best._replace(result=result, caveat=caveat)


def _rank(outcome: Outcome) -> tuple[bool, int, float]:
    """Return a key that sorts better outcomes first."""
    return outcome.cost == math.inf, len(outcome.unassigned), outcome.cost


def _outcome(problem: Problem, instance: Instance, result: Result) -> Outcome:
    if result.cost is not None:
        return Outcome(result, result.cost, frozenset())
    if result.solution is None:
        return Outcome(result, math.inf, frozenset())
    unassigned = frozenset(job["id"] for job in result.details["unassigned"])
    return Outcome(result, problem.checker.cost(instance, result.solution), unassigned)


def _left_out_by_all(outcomes: Sequence[Outcome]) -> frozenset[str | int]:
    left_out = [outcome.unassigned for outcome in outcomes if outcome.cost < math.inf]
    return frozenset.intersection(*left_out) if left_out else frozenset()


def _trials(
    problem: Problem, instances: Sequence[Instance], outcomes: Mapping[str, Sequence[Outcome]]
) -> list[Trial]:
    """Return trials in which a result has a cost if it lacks only what every method left out."""
    excused = [_left_out_by_all(each) for each in zip(*outcomes.values(), strict=True)]
    steps = sum(map(problem.solver.num_searches, instances))
    roles: dict[str, Role] = {next(iter(outcomes)): "policy", HINDSIGHT: "reference"}
    trials = []
    for name in outcomes:
        role = roles.get(name, "rule")
        results = [
            replace(result, cost=cost) if cost < math.inf and unassigned == jobs else result
            for (result, cost, unassigned, _), jobs in zip(outcomes[name], excused, strict=True)
        ]
        seconds = sum(result.seconds for result in results)
        step_seconds = None if role == "reference" else seconds / steps
        trials.append(Trial(name, role, results, seconds / len(instances), step_seconds))
    return trials


def _are_alike(ours: Outcome, theirs: Outcome) -> bool:
    """Return whether two methods did the same jobs, so that their costs can be compared."""
    return ours.unassigned == theirs.unassigned and max(ours.cost, theirs.cost) < math.inf


def _verdict(saved: Estimate | None, more_assigned: Estimate | None) -> str:
    """Return the verdict. A lower cost is no gain for a method that leaves out more jobs."""
    jobs = more_assigned.mean if more_assigned else 0
    if sign_of(more_assigned):
        return "gain" if jobs > 0 else "loss"
    if sign_of(saved) > 0 and jobs >= 0:
        return "gain"
    if sign_of(saved) < 0 and jobs <= 0:
        return "loss"
    return "not shown"
