"""Container relocation as a `Problem`."""

from functools import partial
from pathlib import Path

import numpy as np

from stowline.core.checker import Checker
from stowline.core.env import Agent
from stowline.core.evaluator import Evaluator
from stowline.core.problem import Problem
from stowline.core.problem_io import Reader, Writer, one_by_one
from stowline.core.results import Answer, Solution
from stowline.core.simulator import PolicySpec, Rules, Simulator
from stowline.core.solver import SearchLimits
from stowline.policy.file import FILE_NAME, Part
from stowline.problems.relocation import check, generator, plot, yard_search
from stowline.problems.relocation.beam import Guide
from stowline.problems.relocation.env import SPACE, RelocationEnv
from stowline.problems.relocation.instance import Bay, RelocationSettings
from stowline.problems.relocation.io import benchmarks, files, writing
from stowline.problems.relocation.io.options import RelocationOptions
from stowline.problems.relocation.presets import PRESETS
from stowline.problems.relocation.rules import EXPLANATIONS, RULES
from stowline.solving.decoding import log_softmax, single_pass
from stowline.solving.incumbent import PassTimes, find_incumbent, search_or_incumbent
from stowline.solving.solvers import BeamSolver

SURPRISE_WEIGHT = 0.3  # The beam adds this many relocations times a move's -log probability.


class RelocationSolver(BeamSolver):
    """Solves with a beam in which MinMax completes every state."""

    def decode(self, problem: Problem, instance: Bay, agent: Agent, limits: SearchLimits) -> Answer:
        """Return the answer of that beam, where a network or MinMax is to guide it."""
        is_network = isinstance(agent.scores, Part)
        can_guide = is_network or agent.name in ("minmax", "look-ahead")
        if limits.decoder == "sample" or agent.settings.own or not can_guide:
            return super().decode(problem, instance, agent, limits)
        guide = _guide(agent.scores) if isinstance(agent.scores, Part) else None
        incumbent = find_incumbent(problem, instance, lambda: agent, _pass_times(instance), limits)
        if incumbent:
            first = incumbent.answer
        else:
            [first] = single_pass(problem, [instance], RULES["minmax"], 0)
        search = partial(yard_search.search, instance, first.solution or [], guide, agent.name)
        return search_or_incumbent(problem, instance, search, incumbent, limits)


def _pass_times(bay: Bay) -> PassTimes:
    """Return how long the single passes take. A beam needs many times as long to be sure to win."""
    num_containers = sum(map(len, bay.stacks))
    policy = 1e-3 + 4e-5 * num_containers
    return PassTimes(policy, rule=policy / 8, catch_up=100 * policy)


def _guide(part: Part) -> Guide:
    """Return a function that gives the network's objection to each move, in relocations."""
    part.check(SPACE)

    def guide(obs: np.ndarray, mask: np.ndarray) -> np.ndarray:
        return -SURPRISE_WEIGHT * log_softmax(part.logits(obs, mask), mask)

    return guide


def _solution(instance: Bay, env: RelocationEnv, row: int) -> Solution:
    return env.moves(instance, row)


def _cost_unit(bay: Bay) -> str:
    return "crane seconds" if bay.places else "relocations"


class RelocationProblem(Problem[Bay]):
    """The container relocation problem, with restricted moves."""

    name = "relocation"
    summary = "the fewest moves that empty a bay of containers in a known order"

    reader = Reader(RelocationOptions, one_by_one(files.read, files.convert))
    writer = Writer(writing.export, benchmarks.texts, plot.plot, formats=(".csv", ".txt"))
    checker = Checker(check.audit)
    simulator = Simulator(RelocationSettings, generator.generate, RelocationEnv, _solution)
    rules = Rules(RULES)
    policies = PolicySpec(PRESETS, Path(__file__).with_name(FILE_NAME))
    solver = RelocationSolver()
    evaluator = Evaluator(
        test_instances=500, instance_name="bay", unit=_cost_unit, explanations=EXPLANATIONS
    )
