"""A policy beside every rule and the reference, on the same instances."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from stowline.core.env import Agent
from stowline.core.errors import MissingExtra
from stowline.core.kernels import clock
from stowline.core.problem import Answer, Instance, Problem, Result
from stowline.policy import solving
from stowline.policy.decoding import single_pass
from stowline.policy.file import Policy
from stowline.reporting.statistics import Estimate, mean_of, share_of

log = logging.getLogger("stowline")

TIMED_INSTANCES, TIMED_SECONDS = 50, 0.3
SAME_COST = 1e-9  # relative

Role = Literal["policy", "rule", "search", "reference"]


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

    def to_dict(self) -> dict[str, Any]:
        best, flagged = self.best_rule, set(self.trained_on)
        return {
            "problem": self.problem.name,
            "source": self.source,
            "seed": self.seed,
            "best_rule": best and best.name,
            "trained_on": self.trained_on,
            "methods": [
                {k: v._asdict() if isinstance(v, Estimate) else v for k, v in vars(it).items()}
                for it in self.methods.values()
            ],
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
    problem: Problem,
    policy: Policy,
    instances: Sequence[Instance],
    source: str,
    effort: solving.Effort,
) -> Comparison:
    """Single passes; and any search that `effort` asks for, with and without the policy."""
    agent = policy.agent(problem)
    trials = [_passes(problem, instances, agent, "policy", effort.seed)]
    trials += [_passes(problem, instances, r, "rule", effort.seed) for r in problem.rules.values()]
    comparison = Comparison(problem, policy, instances, source, effort.seed, trials)
    if effort.asks_for_search:
        best = comparison.best_rule
        for guide in (agent, *([problem.rules[best.name]] if best else [])):
            results = [solving.with_agent(problem, each, guide, effort) for each in instances]
            seconds = float(np.mean([result.seconds for result in results]))
            trials.append(
                Trial(f"{guide.name} + {effort.decode or 'beam'}", "search", results, seconds)
            )
    if reference := _reference(problem, instances):
        trials.append(reference)
    return comparison


def _passes(
    problem: Problem, instances: Sequence[Instance], agent: Agent, role: Role, seed: int
) -> Trial:
    """Costs come from batches, which are quick; times from one instance at a time, as in use."""
    answers = single_pass(problem, instances, agent, seed)
    results = [problem.result(*pair) for pair in zip(instances, answers, strict=True)]
    timed: list[Answer] = []
    started = clock()
    for instance in instances[:TIMED_INSTANCES]:
        timed += single_pass(problem, [instance], agent, seed)
        if (seconds := clock() - started) > TIMED_SECONDS:
            break
    decisions = sum(answer.decisions for answer in timed)
    return Trial(
        agent.name, role, results, seconds / len(timed), seconds / decisions if decisions else None
    )


def _reference(problem: Problem, instances: Sequence[Instance]) -> Trial | None:
    started = clock()
    try:
        answers = [problem.reference(instance) for instance in instances]
    except MissingExtra as error:
        log.warning("No reference: %s", error)
        return None
    if not (count := sum(answer is not None for answer in answers)):
        return None
    seconds = (clock() - started) / count
    results = [a and problem.result(it, a) for it, a in zip(instances, answers, strict=True)]
    return Trial(problem.reference_name, "reference", results, seconds)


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


def percent_above(costs: np.ndarray, base: np.ndarray) -> Estimate | None:
    """Paired, over the instances where both are known. Relative, so that large ones do not rule."""
    both = np.isfinite(costs) & np.isfinite(base) & ((base > 0) | (costs == base))
    costs, base = costs[both], base[both]
    excess = (costs - base) / np.where(base > 0, base, 1)
    return mean_of(100 * np.where(np.abs(excess) > SAME_COST, excess, 0))


def _weakness(rule: Summary) -> tuple[float, float]:
    margin = rule.versus_policy or rule.cost
    return -(rule.solved.mean if rule.solved else 0), margin.mean if margin else np.inf
