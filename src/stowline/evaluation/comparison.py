"""A policy beside every rule and the reference, on the same instances."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import msgspec
import numpy as np

from stowline.core.env import Agent
from stowline.core.errors import MissingExtra
from stowline.core.problem import Problem
from stowline.core.results import Answer, Instance, Result
from stowline.evaluation.contenders import Role, contenders
from stowline.evaluation.reliance import Reliance
from stowline.evaluation.statistics import SAME_COST, Estimate, mean_of, percent_above, share_of
from stowline.jit.timer import clock
from stowline.policy.file import Policy
from stowline.solving.options import SolveOptions
from stowline.solving.players import Passes, PolicyPlayer
from stowline.solving.runner import Runner
from stowline.thesis.gap_split import GapSplit, split_gap
from stowline.thesis.pairs import FIRST_ALONE, SPECIALIST_ALONE

log = logging.getLogger("stowline")

TIMED_INSTANCES, TIMED_SECONDS = 50, 0.3


class Trial(NamedTuple):
    """One method's results, an instance each; None where the instance is beyond the method."""

    name: str
    role: Role
    results: Sequence[Result | None]
    seconds: float  # an instance, when instances are solved one at a time
    decision_seconds: float | None = None

    @property
    def costs(self) -> np.ndarray:
        """Infinite where the method failed, and NaN where it did not run."""
        return np.array(
            [np.nan if not it else np.inf if it.cost is None else it.cost for it in self.results]
        )


@dataclass(frozen=True)
class Summary:
    """One line of the comparison. Gaps and differences are in per cent."""

    name: str
    role: Role
    solved: Estimate | None
    cost: Estimate | None  # over the instances that it solved
    optimal: Estimate | None  # over those with a proven optimum
    gap: Estimate | None  # above that optimum
    versus_policy: Estimate | None  # above the policy's cost, paired, where both solved it
    seconds: float
    decision_seconds: float | None


@dataclass(frozen=True)
class Comparison:
    """What `evaluate` returns."""

    problem: Problem = field(repr=False)
    policy: Policy
    instances: Sequence[Instance] = field(repr=False)
    source: str  # where the instances came from
    seed: int
    trials: Sequence[Trial] = field(repr=False)  # the policy's single pass comes first
    gap_split: GapSplit | None = None
    reliance: Sequence[Reliance] = ()

    @property
    def trained_on(self) -> list[str]:
        """The instances that the policy was trained on, whose results flatter it."""
        return [each.name for each in self.instances if self.policy.trained_on(each)]

    @property
    def optima(self) -> np.ndarray:
        proven = [trial.results for trial in self.trials if trial.role == "reference"]
        results = proven[0] if proven else [None] * len(self.instances)
        return np.array([it.cost if it and it.optimal else np.nan for it in results], float)

    @property
    def methods(self) -> dict[str, Summary]:
        optima, policy = self.optima, self.trials[0].costs
        return {trial.name: _summarise(trial, optima, policy) for trial in self.trials}

    @property
    def best_rule(self) -> Summary | None:
        """The rule that solves most, and among those the one nearest to the policy."""
        rules = [it for it in self.methods.values() if it.role == "rule" and it.solved]
        return min(rules, key=_weakness, default=None)

    @property
    def searches(self) -> dict[str, Estimate | None]:
        """The cost of each search without the policy, in per cent above the one with it, paired."""
        trials = [trial for trial in self.trials if trial.role == "search"]
        return {it.name: percent_above(it.costs, trials[0].costs) for it in trials[1:]}

    @property
    def overlap(self) -> tuple[str, dict[str, float]] | None:
        """For a pair, table 6.1 of Verbakel (2024): a test, and who passes it on what share."""
        costs = {trial.name: trial.costs for trial in self.trials}
        if FIRST_ALONE not in costs:
            return None
        members = np.array([costs[FIRST_ALONE], costs[SPECIALIST_ALONE]])
        test, passed = "Solved", np.isfinite(members)
        rules = [trial.costs for trial in self.trials if trial.role == "rule"]
        if passed.all() and rules:
            test, passed = "As good as every rule", members <= np.min(rules, 0) * (1 + SAME_COST)
        first, second = passed
        cells = {
            "both": first & second,
            "specialist only": ~first & second,
            "first only": first & ~second,
            "neither": ~first & ~second,
        }
        return test, {name: float(hits.mean()) for name, hits in cells.items()}

    def to_dict(self) -> dict[str, Any]:
        best, flagged, overlap = self.best_rule, set(self.trained_on), self.overlap
        return {
            "problem": self.problem.name,
            "source": self.source,
            "seed": self.seed,
            "best_rule": best and best.name,
            "trained_on": self.trained_on,
            "methods": [_plain(it) for it in self.methods.values()],
            "overlap": overlap and {"test": overlap[0], **overlap[1]},
            "searches": {name: it and it._asdict() for name, it in self.searches.items()},
            "reliance": [it.to_dict() for it in self.reliance],
            "gap_split": self.gap_split and _plain(self.gap_split),
            "instances": [
                {
                    "instance": instance.name,
                    "trained_on": instance.name in flagged,
                    "costs": {t.name: getattr(t.results[at], "cost", None) for t in self.trials},
                }
                for at, instance in enumerate(self.instances)
            ],
        }


def compare(
    player: PolicyPlayer,
    instances: Sequence[Instance],
    source: str,
    effort: SolveOptions,
    rules: Mapping[str, Agent],
    runs: int,
) -> Comparison:
    """Single passes; and any search that `effort` asks for, with and without the policy."""
    problem = player.problem
    policy = player.policy
    agent = player.agent()
    seed = effort.seed

    methods = contenders(player, rules)
    trials = [_passes(problem, instances, *method, seed) for method in methods]
    if all(present := [problem.evaluator.incumbent(it) for it in instances]):
        results = [Result("", it[1], True, 0.0, it[0], None) for it in present if it]
        trials.append(Trial(f"present: {results[0].method}", "present", results, 0.0))
    comparison = Comparison(problem, policy, instances, source, seed, trials)

    if effort.asks_for_search:
        trials += _searches(comparison, effort, player, rules)
    if reference := _reference(problem, instances):
        trials.append(reference)
    split = split_gap(
        problem, instances, comparison.optima, agent.settings, methods[0].passes, seed, runs
    )
    return replace(comparison, gap_split=split)


def _searches(
    comparison: Comparison, effort: SolveOptions, player: PolicyPlayer, rules: Mapping[str, Agent]
) -> Iterator[Trial]:
    """The same search, at equal effort, with the policy and with each thing in its place."""
    problem = comparison.problem
    best = comparison.best_rule

    def trial(name: str, solve: Callable[..., Result], *arguments: Any) -> Trial:
        results = [solve(instance, *arguments) for instance in comparison.instances]
        return Trial(name, "search", results, float(np.mean([it.seconds for it in results])))

    if problem.solver.steerings and not effort.decodes:
        for name in problem.solver.steerings:
            solver = Runner(problem, msgspec.structs.replace(effort, steering=name))
            yield trial(f"{name} steering", solver.with_policy, player)
        return
    solver, decoder = Runner(problem, effort), effort.decode or "beam"
    yield trial(f"policy + {decoder}", solver.with_policy, player)
    if best:
        yield trial(f"{best.name} + {decoder}", solver.with_agent, rules[best.name])


def _passes(
    problem: Problem,
    instances: Sequence[Instance],
    name: str,
    role: Role,
    passes: Passes,
    seed: int,
) -> Trial:
    """Costs come from batches, which are quick; times from one instance at a time, as in use."""
    answers = passes(instances, seed)
    results = [problem.checker.result(*pair) for pair in zip(instances, answers, strict=True)]
    timed: list[Answer] = []
    started = clock()
    for instance in instances[:TIMED_INSTANCES]:
        timed += passes([instance], seed)
        if (seconds := clock() - started) > TIMED_SECONDS:
            break
    decisions = sum(answer.decisions for answer in timed)
    each = seconds / decisions if decisions else None
    return Trial(name, role, results, seconds / len(timed), each)


def _plain(record: Summary | GapSplit) -> dict[str, Any]:
    return {
        key: it._asdict() if isinstance(it, Estimate) else it for key, it in vars(record).items()
    }


def _reference(problem: Problem, instances: Sequence[Instance]) -> Trial | None:
    reference = problem.evaluator.reference
    if reference is None:
        return None
    started = clock()
    try:
        answers = [reference.solve(instance) for instance in instances]
    except MissingExtra as error:
        log.warning("No reference: %s", error)
        return None
    if not (count := sum(answer is not None for answer in answers)):
        return None
    seconds = (clock() - started) / count
    results = [
        a and problem.checker.result(it, a) for it, a in zip(instances, answers, strict=True)
    ]
    return Trial(reference.name, "reference", results, seconds)


def _summarise(trial: Trial, optima: np.ndarray, policy: np.ndarray) -> Summary:
    costs = trial.costs
    solved, known = np.isfinite(costs), np.isfinite(optima)
    return Summary(
        trial.name,
        trial.role,
        solved=share_of(solved[~np.isnan(costs)]),
        cost=mean_of(costs[solved]),
        optimal=share_of(costs[known] <= optima[known] * (1 + SAME_COST)),
        gap=percent_above(costs, optima),
        versus_policy=None if trial.role == "policy" else percent_above(costs, policy),
        seconds=trial.seconds,
        decision_seconds=trial.decision_seconds,
    )


def _weakness(rule: Summary) -> tuple[float, float]:
    margin = rule.versus_policy or rule.cost
    return -(rule.solved.mean if rule.solved else 0), margin.mean if margin else np.inf
