"""Vehicle routing as a `Problem`."""

from pathlib import Path
from typing import Any

from stowline.core.checker import Checker
from stowline.core.evaluator import Evaluator
from stowline.core.problem import Problem
from stowline.core.problem_io import Reader, Writer, one_by_one
from stowline.core.simulator import PolicySpec, Rules, Simulator
from stowline.policy.file import FILE_NAME
from stowline.problems.vrp import check, env, generator, plot
from stowline.problems.vrp.instance import Customers, VrpSettings
from stowline.problems.vrp.io import exports, files
from stowline.problems.vrp.io.options import VrpOptions
from stowline.problems.vrp.presets import PRESETS
from stowline.problems.vrp.rules import EXPLANATIONS, RULES
from stowline.problems.vrp.solver import VrpSolver
from stowline.routing.distances import distance_unit
from stowline.routing.vehicles.model import RoutingModel


class VrpProblem(Problem[Customers | RoutingModel]):
    """Vehicle routing, from one depot and one capacity up to mixed fleets with breaks."""

    name = "vrp"
    summary = "the cheapest routes for a fleet, within capacities, time windows and working hours"

    reader = Reader(VrpOptions, one_by_one(files.read, files.convert), max_request_size=5001)
    writer = Writer(
        exports.export,
        exports.texts,
        plot.plot,
        formats=(".csv", ".sol", ".geojson", ".vroom.json"),
        check_export=exports.check_export,
        outline=exports.outline,
    )
    checker = Checker(check.audit, check.unassigned, check.shortfall)
    # The single pass is only ever given `Customers`.
    simulator: Simulator[Any] = Simulator(
        VrpSettings, generator.generate, env.make_env, env.episode_solution
    )
    rules = Rules(RULES)
    policies = PolicySpec(PRESETS, Path(__file__).with_name(FILE_NAME))
    solver = VrpSolver()
    evaluator = Evaluator(
        test_instances=100,
        unit=lambda customers: distance_unit(customers.places),
        explanations=EXPLANATIONS,
    )
