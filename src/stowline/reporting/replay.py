"""A policy beside every rule on replays of a history, with intervals over time and tie-breaks."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from stowline.core.env import Agent
from stowline.core.errors import Infeasible
from stowline.core.problem import Instance, Solution
from stowline.core.replay import ReplayProblem, Tally
from stowline.core.rng import stream
from stowline.policy.file import Policy
from stowline.policy.pair import SELECTOR, Pair
from stowline.reporting.contenders import Contender, contenders
from stowline.reporting.reliance import Reliance
from stowline.reporting.statistics import Estimate, block_bootstrap

SEEDS = 5
SEED_BUDGET = 250_000  # jobs; a larger history averages its tie-breaks out by itself
RECORDED, BOUND = "as operated", "hindsight bound"
BOUND_RULES = 3  # the best few rules get the future too


class Replays(NamedTuple):
    """One method's tallies, by tie-break seed and then by history; or why it failed."""

    name: str
    role: str
    tallies: Sequence[Sequence[Tally]]
    failure: str = ""

    @property
    def costs(self) -> np.ndarray:
        """(seeds, jobs)."""
        return np.array([np.concatenate([it.costs for it in each]) for each in self.tallies])

    def figures(self, kind: str) -> dict[str, float]:
        """The `totals` or the `details`, averaged over seeds. Totals add up over histories."""
        values: dict[str, list[float]] = {}
        for tally in (it for each in self.tallies for it in each):
            for name, value in getattr(tally, kind).items():
                values.setdefault(name, []).append(value)
        return {
            k: sum(v) / (len(self.tallies) if kind == "totals" else len(v))
            for k, v in values.items()
        }


@dataclass(frozen=True)
class Outcome:
    """One line of the comparison, in cost for each job."""

    name: str
    role: str
    cost: Estimate | None
    versus_policy: Estimate | None  # above the policy's, paired
    totals: Mapping[str, float]
    failure: str


class Saving(NamedTuple):
    """Of the policy, against the best rule."""

    rule: str
    rule_cost: float
    saved: Estimate  # for each job

    @property
    def shown(self) -> bool:
        return self.saved.low is not None and self.saved.low > 0


@dataclass(frozen=True)
class ReplayComparison:
    """What `evaluate` returns for an online problem."""

    problem: ReplayProblem = field(repr=False)
    policy: Policy
    instances: Sequence[Instance] = field(repr=False)  # as they were scored
    source: str
    seed: int
    notes: Sequence[str]
    replays: Sequence[Replays] = field(repr=False)  # the policy's come first
    methods: Mapping[str, Outcome]
    saving: Saving | None
    stresses: Mapping[str, Saving | None]
    solution: Solution = field(repr=False)  # the policy's, on the first history
    reliance: Sequence[Reliance] = ()

    @property
    def jobs(self) -> int:
        return next((it.costs.shape[1] for it in self.replays if it.tallies), 0)

    def breakdowns(self) -> dict[str, dict[str, dict[str, float]]]:
        """The cost for each job, by grouping, label and method."""
        tables: dict[str, dict[str, dict[str, float]]] = {}
        for method in (it for it in self.replays if it.tallies):
            costs, first = method.costs.mean(0), method.tallies[0]
            for grouping in first[0].groups:
                labels = np.concatenate([tally.groups[grouping] for tally in first])
                for label in np.unique(labels).tolist():
                    cell = tables.setdefault(grouping, {}).setdefault(label, {})
                    cell[method.name] = float(costs[labels == label].mean())
        return tables

    def to_dict(self) -> dict[str, Any]:
        def saving(it: Saving | None) -> dict[str, Any] | None:
            return it and it._asdict() | {"saved": it.saved._asdict(), "shown": it.shown}

        return {
            "problem": self.problem.name,
            "source": self.source,
            "seed": self.seed,
            "unit": f"{self.problem.cost_name} per {self.problem.job_name}",
            "jobs": self.jobs,
            "notes": list(self.notes),
            "best_rule": self.saving and self.saving.rule,
            "saving": saving(self.saving),
            "stresses": {name: saving(it) for name, it in self.stresses.items()},
            "methods": [
                {k: v._asdict() if isinstance(v, Estimate) else v for k, v in vars(outcome).items()}
                | {"details": method.figures("details")}
                for outcome, method in zip(self.methods.values(), self.replays, strict=True)
            ],
            "reliance": [it.to_dict() for it in self.reliance],
            "breakdowns": self.breakdowns(),
        }


def compare_replays(
    problem: ReplayProblem,
    policy: Policy,
    instances: Sequence[Instance],
    source: str,
    seed: int,
    pair: Pair | None,
    rules: Mapping[str, Agent],
) -> ReplayComparison:
    settings = [policy.agent(problem, name).settings for name in policy.parts if name != SELECTOR]
    verdicts = [problem.verdict(it, *settings) for it in instances]
    scored, notes = [it for it, _ in verdicts], [note for _, each in verdicts for note in each]
    seeds = max(1, min(SEEDS, SEED_BUDGET // sum(it.size for it in scored)))

    def run(
        methods: Sequence[Contender], histories: Sequence[Instance], seeds: int
    ) -> list[Replays]:
        return [_replay(problem, it, histories, seeds, seed) for it in methods]

    methods = contenders(problem, policy, pair, rules)
    replays = run(methods, scored, seeds)
    if not any(it.tallies for it in replays):
        raise Infeasible(f"no method can replay this: {replays[0].failure}")
    ranked = [
        it.name
        for it in sorted((it for it in replays if it.tallies), key=_mean)
        if it.role == "rule"
    ]
    leading = [methods[0], *(it for it in methods if it.name in ranked[:BOUND_RULES])]
    saving, fewer = _saving(replays, seed), math.ceil(seeds / 2)

    if all(recorded := [problem.recorded(it) for it in scored]):
        replays.append(Replays(RECORDED, "recorded", [[it for it in recorded if it]]))
    foreseen = [
        it for it in run(leading, [problem.hindsight(it) for it in scored], fewer) if it.tallies
    ]
    if foreseen:
        best = min(foreseen, key=_mean)
        replays.append(Replays(BOUND, "bound", best.tallies))
        notes.append(
            f"The {BOUND} is the best result found with the true departures known ({best.name})."
        )
    variants = [problem.stresses(it, seed) for it in scored]
    stresses = {
        name: _saving(run(leading, [it[name] for it in variants], fewer), seed)
        for name in variants[0]
        if all(name in it for it in variants)
    }
    outcomes = {it.name: _outcome(it, replays[0], seed) for it in replays}
    solution = methods[0].passes(scored[:1], seed)[0].solution if replays[0].tallies else None
    return ReplayComparison(
        problem, policy, scored, source, seed, notes, replays, outcomes, saving, stresses, solution
    )


def _replay(
    problem: ReplayProblem, method: Contender, histories: Sequence[Instance], seeds: int, seed: int
) -> Replays:
    answers = method.passes([*histories] * seeds, seed)
    try:
        tallies = [
            problem.tally(it, answer.solution)
            for it, answer in zip([*histories] * seeds, answers, strict=True)
        ]
    except Infeasible as reason:
        return Replays(method.name, method.role, [], failure=str(reason))
    by_seed = [tallies[at : at + len(histories)] for at in range(0, len(tallies), len(histories))]
    return Replays(method.name, method.role, by_seed)


def _mean(method: Replays) -> float:
    return float(method.costs.mean())


def _estimate(method: Replays, base: Replays | None, seed: int) -> Estimate:
    """The cost for each job, less that of `base`."""
    days, offset = [], 0
    for tally in method.tallies[0]:
        days.append(offset + tally.days.astype(int))
        offset = days[-1].max() + 1
    costs = (method.costs, base.costs if base else np.zeros_like(method.costs[:1]))
    return block_bootstrap(np.concatenate(days), *costs, stream(seed, "bootstrap"))


def _not_negative(cost: Estimate) -> Estimate:
    return cost._replace(low=cost.low and max(0.0, cost.low))


def _outcome(method: Replays, policy: Replays, seed: int) -> Outcome:
    paired = method.tallies and policy.tallies and method is not policy
    return Outcome(
        method.name,
        method.role,
        cost=_not_negative(_estimate(method, None, seed)) if method.tallies else None,
        versus_policy=_estimate(method, policy, seed) if paired else None,
        totals=method.figures("totals"),
        failure=method.failure,
    )


def _saving(replays: Sequence[Replays], seed: int) -> Saving | None:
    rules = [it for it in replays if it.role == "rule" and it.tallies]
    if not (rules and replays[0].tallies):
        return None
    best = min(rules, key=_mean)
    return Saving(best.name, _mean(best), _estimate(best, replays[0], seed))
