"""Playing one instance, with a time limit or a number of iterations for each step."""

import math
import threading
from collections.abc import Sequence

from stowline.core.env import Agent
from stowline.core.errors import InputError
from stowline.core.problem import Problem
from stowline.core.results import Answer
from stowline.core.rng import stream
from stowline.core.solver import Player, SearchLimits
from stowline.jit.timer import clock
from stowline.problems.fleet.controller import NO_SEARCH, SearchBudget
from stowline.problems.fleet.guidance import priced_floor
from stowline.problems.fleet.instance import FleetInstance
from stowline.problems.fleet.simulation import simulate
from stowline.solving.decoding import decode
from stowline.solving.solvers import OnlineSolver


class FleetSolver(OnlineSolver):
    """Prices the floor once, and then plays the steps. The limits hold for each of those."""

    timed_step = "step"
    default_seconds = 0.001
    can_stop_early = True

    def num_searches(self, instance: FleetInstance) -> int:
        """Return the number of steps."""
        return instance.horizon

    def single_passes(
        self, problem: Problem, instances: Sequence[FleetInstance], agent: Agent, seed: int
    ) -> list[Answer]:
        """Return the moves of PIBT alone, at the edge costs of a rule or a network."""
        never = threading.Event()
        return [_play(problem, each, agent, NO_SEARCH, seed, never) for each in instances]

    def solve(
        self, problem: Problem, instance: FleetInstance, player: Player, limits: SearchLimits
    ) -> Answer:
        """Return the moves of the window search, at the policy's edge costs."""
        return decode(problem, instance, player.agent(), limits)

    def decode(
        self, problem: Problem, instance: FleetInstance, agent: Agent, limits: SearchLimits
    ) -> Answer:
        """Return the moves of the window search, at the edge costs of a rule or a network."""
        if limits.decoder or limits.width:
            raise InputError("a fleet is decided online: it cannot keep the best of several runs")
        budget = SearchBudget(limits.deadline - clock(), limits.iterations or math.inf)
        return _play(problem, instance, agent, budget, limits.seed, limits.stop)


def _play(
    problem: Problem,
    instance: FleetInstance,
    agent: Agent,
    budget: SearchBudget,
    seed: int,
    stop: threading.Event,
) -> Answer:
    started = clock()
    traffic = priced_floor(problem, instance, agent, seed)
    run = simulate(instance, traffic, budget, stream(seed, "moves"), stop)
    method = agent.name if run.window == 1 else f"{agent.name}, searching {run.window} steps ahead"
    solution = run.solution(instance.turning)
    return Answer(
        solution,
        method,
        decisions=instance.horizon,
        setup_seconds=run.began - started,
        prices=traffic.floor_graph.on_floor(traffic.edge_costs),
    )
