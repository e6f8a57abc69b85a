"""Dispatching as a `Problem`."""

from pathlib import Path

from stowline.core.checker import Checker
from stowline.core.problem import Problem
from stowline.core.problem_io import Reader, Writer
from stowline.core.simulator import PolicySpec, Rules, Simulator
from stowline.policy.file import FILE_NAME
from stowline.problems.dispatch import check, days, env, generator, plot
from stowline.problems.dispatch.evaluation import EVALUATOR
from stowline.problems.dispatch.instance import Day, DispatchSettings
from stowline.problems.dispatch.io import exports, files, options
from stowline.problems.dispatch.presets import PRESETS
from stowline.problems.dispatch.rules import HAND_MADE, RULES
from stowline.problems.dispatch.solver import DispatchSolver
from stowline.problems.dispatch.teachers import TEACHERS


class DispatchProblem(Problem[Day]):
    """The dynamic dispatch waves problem."""

    name = "dispatch"
    summary = "which orders leave with this wave of vehicles, and which wait for a later one"

    reader = Reader(options.DispatchOptions, files.read_all, for_policy=options.for_policy)
    writer = Writer(
        exports.export,
        exports.texts,
        plot.plot,
        formats=(".csv", ".geojson"),
        check_export=exports.check_export,
    )
    checker = Checker(check.audit, check.unassigned)
    simulator = Simulator(
        DispatchSettings,
        generator.generate,
        env.DispatchEnv,
        env.episode_solution,
        days.prepare,
        teachers=TEACHERS,
        seen=days.seen,
    )
    rules = Rules(RULES, propose=False, for_training=lambda settings: [RULES[HAND_MADE]])
    policies = PolicySpec(PRESETS, Path(__file__).with_name(FILE_NAME))
    solver = DispatchSolver()
    evaluator = EVALUATOR
