"""A fleet of robots as a `Problem`."""

from pathlib import Path

from stowline.core.checker import Checker
from stowline.core.problem import Problem
from stowline.core.problem_io import Reader, Writer
from stowline.core.simulator import PolicySpec, Rules, Simulator
from stowline.policy.file import FILE_NAME
from stowline.problems.fleet import check, env, episodes, generator, plot
from stowline.problems.fleet.evaluation import EVALUATOR
from stowline.problems.fleet.instance import FleetInstance, FleetSettings
from stowline.problems.fleet.io import exports, files, options
from stowline.problems.fleet.presets import PRESETS
from stowline.problems.fleet.rules import RULES, TUNED, rules_for
from stowline.problems.fleet.solver import FleetSolver


class FleetProblem(Problem[FleetInstance]):
    """Lifelong multi-agent path finding."""

    name = "fleet"
    summary = "how many robots share one floor, and reach goal after goal without colliding"

    reader = Reader(options.FleetOptions, files.read_all, files.is_collection)
    writer = Writer(
        exports.export,
        exports.texts,
        plot.plot,
        formats=exports.FORMATS,
        check_export=exports.check_export,
    )
    checker = Checker(check.audit)
    simulator = Simulator(
        FleetSettings, generator.generate, env.FleetEnv, env.episode_solution, episodes.prepare
    )
    rules = Rules(
        RULES,
        propose=False,
        for_settings=rules_for,
        for_training=lambda settings: [rules_for(settings)[TUNED]],
    )
    policies = PolicySpec(PRESETS, Path(__file__).with_name(FILE_NAME), fine_tunes=True)
    solver = FleetSolver()
    evaluator = EVALUATOR
