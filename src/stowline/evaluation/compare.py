"""The entry point of evaluation, which compares methods in the way that suits the problem.

Most problems are compared instance by instance. An online problem that searches at every step is
compared so too, at equal effort and beside hindsight. Robots are compared by their throughput, with
and without a search. A problem whose instances are histories is compared over time, on replays.
Every kind of comparison prints as a table with a verdict, and has the methods `describe`,
`to_dict`, `to_frame` and `to_html`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from stowline.core.env import Agent
from stowline.core.errors import InputError
from stowline.core.evaluator import OnlineEvaluator, ReplayEvaluator, ThroughputEvaluator
from stowline.core.results import Instance
from stowline.evaluation.ablation import RuleAblation, ablate_rules
from stowline.evaluation.comparison import Comparison, Section, compare_instances
from stowline.evaluation.online import compare_online
from stowline.evaluation.replay import ReplayComparison, compare_replays, count_threads
from stowline.evaluation.replay_saving import MoveRates
from stowline.evaluation.tasks import TaskRunner
from stowline.evaluation.throughput import ThroughputOptions, compare_throughput
from stowline.solving.options import SolveOptions
from stowline.solving.players import PolicyPlayer


class CompareOptions(NamedTuple):
    """What a policy is compared with, and what the comparison should show.

    Args:
        source: This says where the instances came from, as in "the generator".
        rules: These rules stand beside the policy, by name.
        solve_options: They give the seed, and any search to run with and without the policy.
        with_ablation: If true, also measure what it costs the policy to lose each of its rules.
        extra_sections: Returns further sections for a comparison of instances.
        quiet: If false, a terminal shows the progress of an online problem's comparison.
        seeds: A comparison of throughput plays a single instance with this many seeds.
        fleet_sizes: It also tries these numbers of robots, or with "auto" some that suit the floor.
        rates: A comparison of replays turns the moves that are saved into time and money by these.
    """

    source: str
    rules: Mapping[str, Agent]
    solve_options: SolveOptions
    with_ablation: bool = False
    extra_sections: Callable[[Comparison], Sequence[Section]] = lambda comparison: ()
    quiet: bool = True
    seeds: int | None = None
    fleet_sizes: Sequence[int] | Literal["auto"] = ()
    rates: MoveRates = MoveRates()


def compare(
    player: PolicyPlayer, instances: Sequence[Instance], options: CompareOptions
) -> Comparison | ReplayComparison:
    """Compare the policy with every rule, and with the reference if the problem has one."""
    problem = player.problem
    runner = TaskRunner(quiet=options.quiet)
    uses_replays = isinstance(problem.evaluator, ReplayEvaluator)
    if options.rates != MoveRates() and not uses_replays:
        raise InputError(f"--move-minutes and --move-cost do not apply to {problem.name}")
    if isinstance(problem.evaluator, ThroughputEvaluator):
        wanted = ThroughputOptions(options.solve_options, options.seeds, options.fleet_sizes)
        return compare_throughput(player, instances, options.source, wanted, options.rules, runner)
    if options.seeds or options.fleet_sizes:
        raise InputError(f"--seeds and --fleet-sizes do not apply to {problem.name}")
    if isinstance(problem.evaluator, OnlineEvaluator):
        return compare_online(
            player, instances, options.source, options.solve_options, options.rules, runner
        )

    seed = options.solve_options.seed
    if uses_replays and options.solve_options.asks_for_search:
        raise InputError(f"{problem.name} is decided online: there is no search to compare")

    runner = TaskRunner()
    if uses_replays:
        runner = TaskRunner(count_threads(player, instances, options.rules), options.quiet)

    def ablation() -> Sequence[RuleAblation]:
        if not options.with_ablation:
            return []
        return ablate_rules(problem, player.agent(), options.rules, instances, seed, runner)

    if uses_replays:
        replays = compare_replays(player, instances, options.source, seed, options.rules, runner)
        return replace(replays, ablation=ablation(), rates=options.rates)
    comparison = compare_instances(
        player, instances, options.source, options.solve_options, options.rules
    )
    return replace(comparison, ablation=ablation(), sections=options.extra_sections(comparison))
