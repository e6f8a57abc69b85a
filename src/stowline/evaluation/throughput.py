"""Compare methods by the goals that robots reach in a step, without a search and with one.

Every method plays the same runs, so differences are paired. Several instances are played once each,
and a single one with several seeds of the planner. The first run is also the one that is pictured,
disturbed, and repeated with other numbers of robots.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import msgspec
import numpy as np

from stowline.core.env import Agent
from stowline.core.errors import Infeasible, InputError
from stowline.core.evaluator import ThroughputEvaluator
from stowline.core.problem import Problem
from stowline.core.results import Instance, Result
from stowline.evaluation import throughput_report
from stowline.evaluation.comparison import Comparison, Summary, Trial, summarise
from stowline.evaluation.methods import Role
from stowline.evaluation.savings import VERDICTS
from stowline.evaluation.statistics import (
    Estimate,
    estimate_columns,
    mean_of,
    percent_of_means,
    plain_values,
    sign_of,
)
from stowline.evaluation.tasks import TaskRunner
from stowline.evaluation.text import Text
from stowline.jit.timer import clock
from stowline.solving.options import SolveOptions
from stowline.solving.players import PolicyPlayer
from stowline.solving.runner import Runner

if TYPE_CHECKING:
    import pandas


class ThroughputOptions(NamedTuple):
    """The limits of each step, the seeds of a single instance, and the numbers of robots to try."""

    solve_options: SolveOptions
    seeds: int | None = None
    fleet_sizes: Sequence[int] | Literal["auto"] = ()


class Planner(NamedTuple):
    """The policy or a rule, with the limits of each step."""

    agent: Agent
    role: Role
    options: SolveOptions

    @property
    def searches(self) -> bool:
        """Whether each step has a search."""
        return not self.options.is_single_pass

    @property
    def name(self) -> str:
        """The name of the method."""
        return f"{self.agent.name} + search" if self.searches else self.agent.name


class Run(NamedTuple):
    """A checked result, and the mean time of its steps without the set-up."""

    result: Result
    step_seconds: float


@dataclass(frozen=True)
class Throughput(Summary):
    """One method's line of the comparison. It is paired with the policy at the same effort.

    Args:
        agent: The name of the policy or the rule.
        searches: Whether each step had a search.
        goals_per_step: The mean over the runs.
        goals_versus_policy: Its goals above the policy's, in per cent.
        longest_wait: The most steps that any robot of any run went without reaching a goal.
    """

    agent: str
    searches: bool
    goals_per_step: Estimate | None
    goals_versus_policy: Estimate | None
    longest_wait: int


class Gain(NamedTuple):
    """How many more goals the policy reaches than the best rule, at the same effort."""

    policy: Throughput
    rule: Throughput
    percent: Estimate | None  # It is None if the rule reaches no goal.
    verdict: str  # It is "gain", "loss" or "not shown".


class Variation(NamedTuple):
    """The first run or a changed copy of it, as the policy and the best rule played it."""

    label: str
    instance: Instance
    results: Mapping[str, Result]  # They are by method, with the policy's first.

    @property
    def details(self) -> Mapping[str, Any]:
        """The checker's details of the policy's run, which give the robots and the steps."""
        return next(iter(self.results.values())).details


@dataclass(frozen=True, repr=False, kw_only=True)
class ThroughputComparison(Comparison):
    """A comparison of throughput. Its `instances` list an instance once for each of its runs."""

    evaluator: ThroughputEvaluator
    planners: Sequence[Planner]  # There is one for each trial, and those that search come first.
    seeds: Sequence[int]  # There is one for each run.
    disturbances: Sequence[Variation] = ()  # The first is not disturbed.
    fleet_sizes: Sequence[Variation] = ()

    def __repr__(self) -> str:
        return f"<Comparison of {len(self.trials)} methods, {throughput_report.title(self)}>"

    @property
    def options(self) -> SolveOptions:
        """The limits of each step with which the verdict was reached."""
        return self.planners[0].options

    @property
    def distinct_instances(self) -> Sequence[Instance]:
        """The instances, each of them once."""
        return self.instances[:1] if len(set(self.seeds)) > 1 else self.instances

    @property
    def trained_on(self) -> list[str]:
        """The names of the instances on whose floor the policy was trained."""
        settings = self.planners[0].agent.settings
        return [
            instance.name
            for instance in self.distinct_instances
            if self.evaluator.knows_floor(instance, settings) or self.policy.trained_on(instance)
        ]

    @property
    def methods(self) -> dict[str, Throughput]:  # type: ignore[override]
        """Each method's summary by its name."""
        pairs = list(zip(self.planners, self.trials, strict=True))
        policy = {planner.searches: trial for planner, trial in pairs if trial.role == "policy"}
        return {
            trial.name: _summarise(planner, trial, policy[planner.searches])
            for planner, trial in pairs
        }

    @property
    def gains(self) -> list[Gain]:
        """The policy against the best rule with the search, if there is one, and then without."""
        methods = self.methods
        goals = {trial.name: _details(trial, "goals_per_step") for trial in self.trials}
        gains = []
        for policy in (method for method in methods.values() if method.role == "policy"):
            rules = [
                method
                for method in methods.values()
                if method.role == "rule" and method.searches == policy.searches
            ]
            rule = max(rules, key=lambda method: goals[method.name].mean())
            percent = percent_of_means(goals[policy.name], goals[rule.name])
            gains.append(Gain(policy, rule, percent, VERDICTS[sign_of(percent)]))
        return gains

    @property
    def best_rule(self) -> Throughput:
        """The rule that reaches the most goals, with the search if there is one."""
        return self.gains[0].rule

    def describe(self) -> Text:
        """Return the title, the tables and the findings."""
        return throughput_report.describe(self)

    def to_html(self) -> str:
        """Return the report, as one self-contained page."""
        from stowline.evaluation import throughput_page

        return throughput_page.html(self)

    def to_dict(self) -> dict[str, Any]:
        """Return the comparison as plain values, as `--json` prints it."""
        values = super().to_dict()
        for index, run in enumerate(values["instances"]):
            run["seed"] = self.seeds[index]
            run["goals_per_step"] = {
                trial.name: float(_details(trial, "goals_per_step")[index]) for trial in self.trials
            }
        return values

    def to_frame(self) -> "pandas.DataFrame":
        """Return the data frame of any comparison, with further columns for the throughput."""
        frame = super().to_frame()
        for name, method in self.methods.items():
            columns = {
                **estimate_columns("goals_per_step", method.goals_per_step),
                **estimate_columns("goals_versus_policy", method.goals_versus_policy),
                "longest_wait": method.longest_wait,
            }
            frame.loc[name, list(columns)] = list(columns.values())
        return frame

    def _verdict_values(self) -> dict[str, Any]:
        return {
            "time_limit": self.options.time_limit,
            "iterations": self.options.iterations,
            "gains": [_gain_values(gain) for gain in self.gains],
            "disturbances": [_variation_values(each) for each in self.disturbances],
            "fleet_sizes": [_variation_values(each) for each in self.fleet_sizes],
            "notes": throughput_report.notes(self),
        }


def compare_throughput(
    player: PolicyPlayer,
    instances: Sequence[Instance],
    source: str,
    options: ThroughputOptions,
    rules: Mapping[str, Agent],
    tasks: TaskRunner,
) -> ThroughputComparison:
    """Play every method on the same runs, and then vary the first run for the best two."""
    problem = player.problem
    evaluator = problem.evaluator
    assert isinstance(evaluator, ThroughputEvaluator)
    seed = options.solve_options.seed
    seeds = [seed] * len(instances)
    if len(instances) == 1:
        seeds = list(range(seed, seed + (options.seeds or evaluator.seeds)))
        instances = [instances[0]] * len(seeds)
    elif options.seeds:
        raise InputError("--seeds applies to a single instance; several are played once each")

    # These come before any play, so that a number of robots that does not fit fails at once.
    first = instances[0]
    sizes = evaluator.usual_sizes(first) if options.fleet_sizes == "auto" else options.fleet_sizes
    resized = {f"{size:,}": evaluator.with_robots(first, int(size), seed) for size in sizes}
    disturbed = evaluator.disturbances(first, seed)

    planners = _planners(player, rules, options.solve_options)
    trials = _trials(problem, planners, list(zip(instances, seeds, strict=True)), tasks)
    comparison = ThroughputComparison(
        problem, player.policy, instances, source, seed, trials, evaluator=evaluator,
        planners=planners, seeds=seeds,
    )  # fmt: skip
    names = (planners[0].name, comparison.best_rule.name)
    rivals = [planner for planner in planners if planner.name in names]
    results: Any = {trial.name: trial.results[0] for trial in trials if trial.name in names}
    disturbances = _variations(problem, rivals, disturbed, tasks, "playing the disturbances")
    return replace(
        comparison,
        disturbances=[Variation("none", first, results), *disturbances],
        fleet_sizes=_variations(problem, rivals, resized, tasks, "playing other fleet sizes"),
    )


def _planners(
    player: PolicyPlayer, rules: Mapping[str, Agent], options: SolveOptions
) -> list[Planner]:
    """Return the policy and the rules with the search, unless it has no time, and then without."""
    efforts = [SolveOptions(time_limit=0, seed=options.seed)]
    if options.asks_for_search:
        efforts.insert(0, options)
    elif not options.is_single_pass:
        seconds = player.problem.solver.default_seconds
        efforts.insert(0, SolveOptions(time_limit=seconds, seed=options.seed))
    planners = []
    for effort in efforts:
        planners.append(Planner(player.agent(), "policy", effort))
        planners += [Planner(rule, "rule", effort) for rule in rules.values()]
    return planners


def _trials(
    problem: Problem,
    planners: Sequence[Planner],
    cases: Sequence[tuple[Instance, int]],
    tasks: TaskRunner,
) -> list[Trial]:
    """Let the methods take turns, so that a change in the machine's load meets all alike."""
    plays = [partial(_play, problem, planner, *case) for case, planner in product(cases, planners)]
    played = tasks.run("playing every method", plays)
    trials = []
    for index, planner in enumerate(planners):
        runs = played[index :: len(planners)]
        results = [run.result for run in runs]
        seconds = float(np.mean([result.seconds for result in results]))
        step_seconds = float(np.mean([run.step_seconds for run in runs]))
        trials.append(Trial(planner.name, planner.role, results, seconds, step_seconds))
    return trials


def _variations(
    problem: Problem,
    planners: Sequence[Planner],
    instances: Mapping[str, Instance],
    tasks: TaskRunner,
    activity: str,
) -> list[Variation]:
    """Return what the planners make of each instance. The progress bar names the `activity`."""
    plays = [
        partial(_play, problem, planner, instance, planner.options.seed)
        for instance, planner in product(instances.values(), planners)
    ]
    played = iter(tasks.run(activity, plays) if plays else ())
    return [
        Variation(label, instance, {planner.name: next(played).result for planner in planners})
        for label, instance in instances.items()
    ]


def _play(problem: Problem, planner: Planner, instance: Instance, seed: int) -> Run:
    runner = Runner(problem, msgspec.structs.replace(planner.options, seed=seed))
    started = clock()
    answer = runner.unchecked(instance, planner.agent)
    seconds = clock() - started
    result = problem.checker.result(instance, answer)
    if not result.feasible:
        raise Infeasible(f"{planner.name} is not feasible on {instance.name}: {result.reason}")
    step_seconds = (seconds - answer.setup_seconds) / result.details["steps"]
    return Run(replace(result, seconds=seconds), step_seconds)


def _details(trial: Trial, name: str) -> np.ndarray:
    """Return one of the checker's details for each run."""
    return np.array([result.details[name] for result in trial.results if result])


def _summarise(planner: Planner, trial: Trial, policy: Trial) -> Throughput:
    no_optima = np.full(len(trial.results), np.nan)
    goals = _details(trial, "goals_per_step")
    versus_policy = percent_of_means(goals, _details(policy, "goals_per_step"))
    return Throughput(
        **vars(summarise(trial, no_optima, policy.costs)),
        agent=planner.agent.name,
        searches=planner.searches,
        goals_per_step=mean_of(goals),
        goals_versus_policy=None if trial is policy else versus_policy,
        longest_wait=int(_details(trial, "longest_wait").max()),
    )


def _gain_values(gain: Gain) -> dict[str, Any]:
    return plain_values(gain._asdict()) | {"policy": gain.policy.name, "rule": gain.rule.name}


def _variation_values(variation: Variation) -> dict[str, Any]:
    details = {name: result.details for name, result in variation.results.items()}
    return {
        "name": variation.label,
        "robots": variation.details["robots"],
        "goals_per_step": {name: each["goals_per_step"] for name, each in details.items()},
        "longest_wait": {name: each["longest_wait"] for name, each in details.items()},
    }
