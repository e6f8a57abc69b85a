"""Compare a policy with every rule on replays of a history, with intervals over time.

A history, such as a terminal's log, is one long instance. Its jobs share a stock, so they are not
independent, and the intervals come from a bootstrap over blocks of days. Every method replays it
with a few tie-break seeds. The policy and the best rules then replay it again with its future
known, which shows what hindsight is worth, and with worse information, which gives the stresses.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from stowline.core.cores import available_cores
from stowline.core.env import Agent
from stowline.core.errors import Infeasible
from stowline.core.evaluator import Calibration, Occupancy, Period, ReplayEvaluator, Tally
from stowline.core.problem import Problem
from stowline.core.results import Instance, Solution, data_frame
from stowline.core.rng import stream
from stowline.evaluation import replay_report
from stowline.evaluation.ablation import RuleAblation
from stowline.evaluation.methods import Method, list_methods
from stowline.evaluation.replay_saving import MoveRates, MoveSaving
from stowline.evaluation.statistics import (
    Estimate,
    block_bootstrap,
    consecutive_days,
    estimate_columns,
    plain_values,
)
from stowline.evaluation.tasks import TaskRunner
from stowline.evaluation.text import Text
from stowline.policy.file import Policy
from stowline.policy.migration import SELECTOR
from stowline.solving.players import PolicyPlayer

if TYPE_CHECKING:
    import pandas

MAX_SEEDS = 5
SEED_BUDGET = 60_000  # A history of this size averages its tie-breaks out by itself.
MAX_THREADS = 4  # Checking holds the GIL, so more would only wait for it.
MAX_SIZE_AT_ONCE = 1_000_000  # The histories that threads replay at once may add up to this size.
RECORDED = "as operated"
HINDSIGHT = "with hindsight"
HINDSIGHT_NOTE = "With the true departures known, the best result came from {}."
LEADING_RULES = 3  # This many of the best rules also replay with other information.


def evaluator_of(problem: Problem) -> ReplayEvaluator:
    """Return the evaluator of a problem whose instances are histories."""
    assert isinstance(problem.evaluator, ReplayEvaluator)
    return problem.evaluator


class Replays(NamedTuple):
    """One method's tallies, by tie-break seed and then by history, or else why it failed."""

    name: str
    role: str
    tallies: Sequence[Sequence[Tally]]
    failure: str = ""
    solution: Solution = None  # Only the policy's first replay is kept, since each is large.

    @property
    def costs(self) -> np.ndarray:
        """The cost of every job, with the shape (seeds, jobs)."""
        return np.array([np.concatenate([tally.costs for tally in run]) for run in self.tallies])

    @property
    def moves(self) -> np.ndarray:
        """The extra moves for every job, with the shape (seeds, jobs)."""
        return np.array([np.concatenate([tally.moves for tally in run]) for run in self.tallies])

    @property
    def total_moves(self) -> float | None:
        """The extra moves of all scored days, averaged over the seeds, or None after a failure."""
        return float(self.moves.sum(axis=1).mean()) if self.tallies else None

    @property
    def days(self) -> np.ndarray:
        """The number of each job's day, with the histories laid end to end."""
        return consecutive_days([tally.days for tally in self.tallies[0]])

    @property
    def totals(self) -> dict[str, float]:
        """The totals, added up over the histories and averaged over the seeds."""
        values = _by_name(tally.totals for tally in self.all_tallies)
        return {name: sum(figures) / len(self.tallies) for name, figures in values.items()}

    @property
    def details(self) -> dict[str, float]:
        """The details, averaged over the histories and the seeds."""
        values = _by_name(tally.details for tally in self.all_tallies)
        return {name: sum(figures) / len(figures) for name, figures in values.items()}

    @property
    def occupancy(self) -> Occupancy | None:
        """The mean and the highest occupancy over all replays, if each of them measured it."""
        measured = [tally.occupancy for tally in self.all_tallies if tally.occupancy]
        if not measured or len(measured) < len(self.all_tallies):
            return None
        means, peaks, capacities = zip(*measured, strict=True)
        return Occupancy(float(np.mean(means)), max(peaks), " or ".join(dict.fromkeys(capacities)))

    @property
    def caveat(self) -> str:
        """What the tallies leave out, if they record the real operation."""
        return next((tally.caveat for tally in self.all_tallies), "")

    @property
    def all_tallies(self) -> list[Tally]:
        """The tallies of all seeds and histories, in the order of `costs`."""
        return [tally for run in self.tallies for tally in run]


@dataclass(frozen=True)
class Outcome:
    """One line of the comparison, in cost for each job."""

    name: str
    role: str
    cost: Estimate | None
    versus_policy: Estimate | None  # This is the cost above the policy's, paired by day.
    totals: Mapping[str, float]
    failure: str


class Saving(NamedTuple):
    """What the policy saves for each job against the best rule."""

    rule: str
    rule_cost: float
    saved: Estimate

    @property
    def shown(self) -> bool:
        """Whether the whole interval lies above zero."""
        return self.saved.low is not None and self.saved.low > 0

    def to_dict(self) -> dict[str, Any]:
        """Return the saving as plain values."""
        return plain_values(self._asdict()) | {"shown": self.shown}


@dataclass(frozen=True, repr=False)
class ReplayComparison:
    """What `evaluate` returns for an online problem. Printing it shows the verdict first."""

    problem: Problem
    policy: Policy
    instances: Sequence[Instance]  # They are marked as they were scored.
    source: str
    seed: int
    notes: Sequence[str]
    replays: Sequence[Replays]  # The policy's come first.
    methods: Mapping[str, Outcome]
    saving: Saving | None
    stresses: Mapping[str, Saving | None]
    solution: Solution  # This is the policy's, on the first history.
    ablation: Sequence[RuleAblation] = ()
    rates: MoveRates = field(default_factory=MoveRates)

    def __repr__(self) -> str:
        scored = f"{self.jobs:,} {self.evaluator.job_name}s from {self.source}"
        return f"<ReplayComparison of {len(self.methods)} methods, {scored}, seed {self.seed}>"

    def __str__(self) -> str:
        return replay_report.printed(self)

    @property
    def evaluator(self) -> ReplayEvaluator:
        """The part of the problem that scored the replays."""
        return evaluator_of(self.problem)

    @property
    def recorded(self) -> Replays | None:
        """The tallies of what was really done, if the histories say."""
        return next((method for method in self.replays if method.role == "recorded"), None)

    @property
    def jobs(self) -> int:
        """The number of scored jobs."""
        return next((method.costs.shape[1] for method in self.replays if method.tallies), 0)

    @property
    def unit(self) -> str:
        """The unit of every cost, as in "relocations per retrieval"."""
        return f"{self.evaluator.cost_name} per {self.evaluator.job_name}"

    @property
    def period(self) -> Period:
        """The scored period of all histories together."""
        tallies = next(method.tallies[0] for method in self.replays if method.tallies)
        firsts, lasts, days = zip(*(tally.period for tally in tallies), strict=True)
        return Period(min(firsts), max(lasts), sum(days))

    @property
    def costs_are_moves(self) -> bool:
        """Whether the cost of each replay is just its extra moves."""
        return all(np.array_equal(method.costs, method.moves) for method in self.replays)

    @property
    def breaches(self) -> dict[str, int]:
        """The recorded moves that broke a rule, by kind and with the commonest first."""
        tallies = self.recorded.all_tallies if self.recorded else []
        return dict(sum((Counter(tally.breaches) for tally in tallies), Counter()).most_common())

    @cached_property
    def verdict(self) -> MoveSaving | None:
        """What the policy saves in extra moves, against the rule that makes the fewest."""
        rules = _ranked(method for method in self.replays if method.role == "rule")
        return self._move_saving(min(rules, key=lambda rule: rule.moves.mean(), default=None))

    @cached_property
    def verdict_as_operated(self) -> MoveSaving | None:
        """What the policy saves in extra moves, against what was really done."""
        return self._move_saving(self.recorded)

    @property
    def unbeaten_rules(self) -> list[str]:
        """The rules against which no saving of extra moves is shown."""
        savings = (self._move_saving(method) for method in self.replays if method.role == "rule")
        return [saving.against for saving in savings if saving and saving.outcome != "gain"]

    def _move_saving(self, other: Replays | None) -> MoveSaving | None:
        policy = self.replays[0]
        if other is None or other.total_moves is None or policy.total_moves is None:
            return None
        rng = stream(self.seed, "bootstrap")
        saved = block_bootstrap(policy.days, other.moves, policy.moves, rng).times(self.jobs)
        return MoveSaving(
            other.name, policy.total_moves, other.total_moves, saved, self.period.days, self.rates
        )

    @cached_property
    def calibration(self) -> Calibration | None:
        """How well the forecasts that all methods share held in the scored period."""
        return self.evaluator.calibration(self.instances, self.policy.agent(self.problem).settings)

    def breakdowns(self) -> dict[str, dict[str, dict[str, float]]]:
        """Return the cost for each job, by grouping, label and method."""
        tables: dict[str, dict[str, dict[str, float]]] = {}
        for method in self.replays:
            if not method.tallies:
                continue
            costs = method.costs.ravel()
            tallies = method.all_tallies
            for grouping in tallies[0].groups:
                # A job's label can differ between seeds, as the block that it leaves from does.
                labels = np.concatenate([tally.groups[grouping] for tally in tallies])
                names, group = np.unique(labels, return_inverse=True)
                means = np.bincount(group, costs) / np.bincount(group)
                for label, mean in zip(names.tolist(), means.tolist(), strict=True):
                    tables.setdefault(grouping, {}).setdefault(label, {})[method.name] = mean
        return tables

    def describe(self) -> Text:
        """Return the title, the tables and the findings."""
        return replay_report.describe(self)

    def to_html(self) -> str:
        """Return the report, as one self-contained page."""
        return replay_report.html(self)

    def to_frame(self) -> "pandas.DataFrame":
        """Return a pandas data frame with a row for each method, indexed by its name.

        The estimates `cost` and `versus_policy` have their bounds beside them, as in `cost_low`
        and `cost_high`. The problem's totals follow. What is unknown is NaN.
        """
        rows = [
            {
                "method": method.name,
                "role": method.role,
                "feasible": not method.failure,
                **estimate_columns("cost", method.cost),
                **estimate_columns("versus_policy", method.versus_policy),
                **method.totals,
            }
            for method in self.methods.values()
        ]
        return data_frame(rows).set_index("method")

    def to_dict(self) -> dict[str, Any]:
        """Return the comparison as plain values, as `--json` prints it."""
        methods = [
            plain_values(vars(outcome))
            | {"details": replays.details, "extra_moves": replays.total_moves}
            for outcome, replays in zip(self.methods.values(), self.replays, strict=True)
        ]
        occupancy = self.replays[0].occupancy
        first, last, days = self.period
        return {
            "problem": self.problem.name,
            "source": self.source,
            "seed": self.seed,
            "unit": self.unit,
            "jobs": self.jobs,
            "period": {"first": first.isoformat(), "last": last.isoformat(), "days": days},
            "verdict": self.verdict and self.verdict.to_dict(),
            "verdict_as_operated": self.verdict_as_operated and self.verdict_as_operated.to_dict(),
            "breaches": self.breaches,
            "notes": list(self.notes),
            "occupancy": occupancy and {"mean": occupancy.mean, "peak": occupancy.peak},
            "best_rule": self.saving and self.saving.rule,
            "saving": self.saving and self.saving.to_dict(),
            "stresses": {name: found and found.to_dict() for name, found in self.stresses.items()},
            "methods": methods,
            "reliance": [rule.to_dict() for rule in self.ablation],
            "breakdowns": self.breakdowns(),
            "forecasts": self.calibration and self.calibration.values,
        }


class _Replayer(NamedTuple):
    """Replays histories with several methods, each with the same tie-break seeds."""

    problem: Problem
    methods: Sequence[Method]
    seeds: int
    seed: int
    runner: TaskRunner
    keeps_solution: bool = False

    def run(
        self, label: str, variants: Mapping[str, Sequence[Instance]]
    ) -> dict[str, list[Replays]]:
        """Return each method's replays of each variant of the histories, by the variant's name."""
        tasks = [
            partial(self._replay, method, histories)
            for histories in variants.values()
            for method in self.methods
        ]
        replays = iter(self.runner.run(label, tasks))
        return {name: [next(replays) for _ in self.methods] for name in variants}

    def _replay(self, method: Method, histories: Sequence[Instance]) -> Replays:
        repeated = [*histories] * self.seeds
        answers = method.passes(repeated, self.seed)
        try:
            tallies = [
                evaluator_of(self.problem).tally(history, answer.solution)
                for history, answer in zip(repeated, answers, strict=True)
            ]
        except Infeasible as reason:
            return Replays(method.name, method.role, [], failure=str(reason))
        starts = range(0, len(tallies), len(histories))
        by_seed = [tallies[start : start + len(histories)] for start in starts]
        solution = answers[0].solution if self.keeps_solution and method.role == "policy" else None
        return Replays(method.name, method.role, by_seed, solution=solution)


def count_threads(
    player: PolicyPlayer, histories: Sequence[Instance], rules: Mapping[str, Agent]
) -> int:
    """Return how many methods should replay the histories at once. No result depends on it."""
    # A user's rule may keep a state, or draw random numbers of its own.
    agents = (player.agent(), *rules.values())
    has_user_rules = any(getattr(agent.settings, "own", ()) for agent in agents)
    if has_user_rules or not evaluator_of(player.problem).allows_threads:
        return 1
    affordable = MAX_SIZE_AT_ONCE // sum(history.size for history in histories)
    return max(1, min(available_cores(), MAX_THREADS, affordable))


def compare_replays(
    player: PolicyPlayer,
    instances: Sequence[Instance],
    source: str,
    seed: int,
    rules: Mapping[str, Agent],
    runner: TaskRunner,
) -> ReplayComparison:
    """Replay the histories with the policy and every rule, and compare them."""
    problem = player.problem
    scored, notes = _mark_unseen(player, instances)
    seeds = max(1, min(MAX_SEEDS, SEED_BUDGET // sum(history.size for history in scored)))
    methods = list_methods(player, rules)
    replayer = _Replayer(problem, methods, seeds, seed, runner, keeps_solution=True)
    [replays] = replayer.run("replaying each method", {"as given": scored}).values()
    if not any(method.tallies for method in replays):
        raise Infeasible(f"no method can replay this: {replays[0].failure}")
    leaders = _Replayer(problem, _leaders(methods, replays), math.ceil(seeds / 2), seed, runner)
    stressed = leaders.run("replaying with other information", _variants(problem, scored, seed))

    if recorded := _recorded(problem, scored):
        replays.append(recorded)
    if best := next(iter(_ranked(stressed.pop(HINDSIGHT))), None):
        replays.append(Replays(HINDSIGHT, "bound", best.tallies))
        notes.append(HINDSIGHT_NOTE.format(best.name))
    return ReplayComparison(
        problem=problem,
        policy=player.policy,
        instances=scored,
        source=source,
        seed=seed,
        notes=notes,
        replays=replays,
        methods={each.name: _outcome(each, replays[0], seed) for each in replays},
        saving=_saving(replays, seed),
        stresses={name: _saving(found, seed) for name, found in stressed.items()},
        solution=replays[0].solution,
    )


def _mark_unseen(
    player: PolicyPlayer, histories: Sequence[Instance]
) -> tuple[list[Instance], list[str]]:
    """Return the histories, to be scored only where the policy has not seen them, and any notes."""
    settings = [player.agent(part).settings for part in player.policy.parts if part != SELECTOR]
    scored = []
    notes = []
    for history in histories:
        marked, history_notes = evaluator_of(player.problem).verdict(history, *settings)
        scored.append(marked)
        notes += history_notes
    return scored, list(dict.fromkeys(notes))


def _recorded(problem: Problem, histories: Sequence[Instance]) -> Replays | None:
    """Return the tallies of what was really done, if every history records it."""
    tallies = [tally for history in histories if (tally := evaluator_of(problem).recorded(history))]
    if len(tallies) < len(histories):
        return None
    return Replays(RECORDED, "recorded", [tallies])


def _by_name(figures: Iterable[Mapping[str, float]]) -> dict[str, list[float]]:
    """Return the values that each name has in the mappings."""
    values = defaultdict(list)
    for named in figures:
        for name, value in named.items():
            values[name].append(value)
    return values


def _ranked(replays: Iterable[Replays]) -> list[Replays]:
    """Return the methods that did not fail, with the cheapest first."""
    feasible = (method for method in replays if method.tallies)
    return sorted(feasible, key=lambda method: method.costs.mean())


def _leaders(methods: Sequence[Method], replays: Sequence[Replays]) -> list[Method]:
    """Return the policy and the best few rules."""
    rules = _ranked(method for method in replays if method.role == "rule")
    names = [rule.name for rule in rules[:LEADING_RULES]]
    return [methods[0], *(method for method in methods if method.name in names)]


def _variants(
    problem: Problem, histories: Sequence[Instance], seed: int
) -> dict[str, list[Instance]]:
    """Return the histories with hindsight, and under each stress that applies to all of them."""
    evaluator = evaluator_of(problem)
    stresses = [evaluator.stresses(history, seed) for history in histories]
    return {HINDSIGHT: [evaluator.hindsight(history) for history in histories]} | {
        name: [stressed[name] for stressed in stresses]
        for name in stresses[0]
        if all(name in stressed for stressed in stresses)
    }


def _estimate(method: Replays, base: Replays | None, seed: int) -> Estimate:
    """Return the cost for each job, less that of `base`."""
    base_costs = base.costs if base else np.zeros_like(method.costs[:1])
    rng = stream(seed, "bootstrap")
    return block_bootstrap(method.days, method.costs, base_costs, rng)


def _not_negative(cost: Estimate) -> Estimate:
    if cost.low is None:
        return cost
    return cost._replace(low=max(0.0, cost.low))


def _outcome(method: Replays, policy: Replays, seed: int) -> Outcome:
    can_pair = method.tallies and policy.tallies and method is not policy
    return Outcome(
        method.name,
        method.role,
        cost=_not_negative(_estimate(method, None, seed)) if method.tallies else None,
        versus_policy=_estimate(method, policy, seed) if can_pair else None,
        totals=method.totals,
        failure=method.failure,
    )


def _saving(replays: Sequence[Replays], seed: int) -> Saving | None:
    """Return what the policy, whose replays come first, saves against the best rule."""
    rules = _ranked(method for method in replays if method.role == "rule")
    if not (rules and replays[0].tallies):
        return None
    best = rules[0]
    return Saving(best.name, float(best.costs.mean()), _estimate(best, replays[0], seed))
