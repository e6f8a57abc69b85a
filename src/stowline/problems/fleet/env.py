"""Runs of a fleet as episodes.

Observation: a row of `FEATURES` for each edge of the floor, from the traffic that is expected.
Decision: a score for each edge, which is the logarithm of its cost. The expected traffic is then
routed anew, and the next decision prices what results.
Reward: after the last round the robots play the instance at those costs. The reward is the
number of goals for each robot and step.
Ending: an episode terminates with that run.
"""

import threading
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from stowline.core.env import PricedEnv, Space
from stowline.core.results import Solution
from stowline.core.rng import stream
from stowline.problems.fleet.controller import NO_SEARCH
from stowline.problems.fleet.demand import expected_demand
from stowline.problems.fleet.fields import rule_fields
from stowline.problems.fleet.generator import generate
from stowline.problems.fleet.graph import FloorGraph, floor_graph
from stowline.problems.fleet.instance import FleetInstance, FleetSettings
from stowline.problems.fleet.kernels.features import FEATURES
from stowline.problems.fleet.simulation import PlayedRun, simulate
from stowline.problems.fleet.traffic import TrafficAssignment

SPACE = Space("candidates", (0, len(FEATURES)), (), FEATURES)
NUM_GENERATED = 300  # Training without files draws on so many generated instances.
EPISODE_ROUNDS = 24


class FleetEnv(PricedEnv):
    """Prices floors round by round, and then plays them.

    Attributes:
        traffic: The assignment of each episode, which rules may look at.
        runs: What the robots did in each episode that is over.
        num_rounds: The edges are priced so many times.
        plays: Whether an episode ends with a run. If not, it only prices the floor.
    """

    def __init__(
        self, settings: FleetSettings, size: int, seed: int, instances: Sequence[FleetInstance] = ()
    ):
        short = replace(settings, horizon=settings.episode_steps)
        self.pool = instances or generate(short, NUM_GENERATED, stream(seed, "floors"))
        super().__init__(SPACE, size, seed, len(self.pool))
        self.settings = settings
        self.traffic: dict[int, TrafficAssignment] = {}
        self.runs: dict[int, PlayedRun] = {}
        self.num_rounds = EPISODE_ROUNDS
        self.plays = True
        self._graphs: dict[int, FloorGraph] = {}

    def step(self, actions: np.ndarray) -> None:
        """Price the edges of each unfinished episode, given (episodes, edges) scores."""
        self.buffers.reward[:] = 0
        for row in np.flatnonzero(~self.done).tolist():
            traffic = self.traffic[row]
            traffic.price(actions[row, : len(traffic.obs)])
            self.buffers.terminated[row] = traffic.is_over
            if traffic.is_over and self.plays:
                self.buffers.reward[row] = self._play(row)
        self._show_floors()

    def describe(self, row: int) -> dict[str, np.ndarray | float]:
        """Return what a user's rule sees of the edges."""
        return rule_fields(self.traffic[row])

    def _play(self, row: int) -> float:
        """Play the instance of an episode, and return the goals for each robot step."""
        instance = self.pool[self.buffers.instance[row]]
        rng = stream(int(self.buffers.streams[row]), "moves")
        self.runs[row] = simulate(instance, self.traffic[row], NO_SEARCH, rng, threading.Event())
        return self.runs[row].num_goals / self.runs[row].actions.size

    def _begin(self, rows: np.ndarray) -> None:
        for row in rows.tolist():
            number = int(self.buffers.instance[row])
            instance = self.pool[number]
            if number not in self._graphs:
                goal = int(instance.tasks[0])
                self._graphs[number] = floor_graph(instance.floor, goal, instance.turning)
            graph = self._graphs[number]
            demand = expected_demand(graph, self.settings)
            rng = stream(int(self.buffers.streams[row]), "trips")
            self.traffic[row] = TrafficAssignment(
                graph, demand, instance.num_robots, self.num_rounds, rng
            )
        self._show_floors()

    def _show_floors(self) -> None:
        nothing = np.zeros((0, len(FEATURES)))
        floors = map(self.traffic.get, range(self.size))
        self.show([traffic.obs if traffic else nothing for traffic in floors])


def episode_solution(instance: FleetInstance, env: FleetEnv, row: int) -> Solution:
    """Return the letters of each robot in the episode of a row."""
    return env.runs[row].solution(instance.turning)
