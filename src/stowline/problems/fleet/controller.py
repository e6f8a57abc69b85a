"""Deciding the next move of every robot, step after step, in a simulation or on a real floor."""

import math
from typing import NamedTuple

import numpy as np

from stowline.core.rng import seeds
from stowline.jit.timer import clock
from stowline.problems.fleet.kernels import records
from stowline.problems.fleet.kernels.path_search import MAX_NODES
from stowline.problems.fleet.kernels.records import NOBODY, Params, Plan, Planner, Search
from stowline.problems.fleet.kernels.search import improve
from stowline.problems.fleet.kernels.window import update_plan
from stowline.problems.fleet.routes import make_routes
from stowline.problems.fleet.traffic import TrafficAssignment

NODES_A_SECOND = 1e7  # This rough speed of the search serves only to choose its window.
MIN_SLICE = 200  # The search looks at the clock after at least so many nodes.
MAX_GROUP = 5


class Effort(NamedTuple):
    """The limits of each step. The search stops at the first of them."""

    seconds: float = math.inf
    iterations: float = math.inf  # An iteration expands one node of a path search.

    @property
    def expected_nodes(self) -> float:
        """About how many nodes the search can expand in a step."""
        return min(self.iterations, NODES_A_SECOND * self.seconds)


NO_SEARCH = Effort(iterations=0)
TUNE: dict = {}


class Controller:
    """Plans the robots' moves at the edge costs of a finished traffic assignment.

    Args:
        traffic: The assignment, which knows the floor and the number of robots.
        following: Whether a robot may enter a cell in the step in which another leaves it.
        service_time: A robot waits for this many steps at each goal.
        effort: The limits of each step.
        rng: It seeds the ties and the search.

    Attributes:
        robots: The caller keeps each robot's `state`, `goal`, `has_new_goal` and `busy` up to date.
    """

    def __init__(
        self,
        traffic: TrafficAssignment,
        following: bool,
        service_time: int,
        effort: Effort,
        rng: np.random.Generator,
    ):
        floor_graph = traffic.floor_graph
        num_robots = traffic.num_robots
        self.effort = effort
        window = _window(effort.expected_nodes / num_robots, floor_graph.turning)
        self.window = window
        self.robots = np.zeros(num_robots, records.ROBOT)
        self.planner = Planner(
            graph=floor_graph.graph,
            routes=make_routes(floor_graph, traffic.action_costs(), traffic.demand, num_robots),
            robots=self.robots,
            plan=_new_plan(num_robots, len(floor_graph.cells), window),
            params=Params(following, service_time, 0.1, 0.0, 6.0, 0.05, 3.0, 150.0, 0.0, 0.0, 0.0, 0.0, 2.0)._replace(
                **{k: float(v) for k, v in TUNE.items() if k in Params._fields}
            ),
            streams=seeds(rng, 1),
        )
        self._search = (
            _new_search(num_robots, floor_graph.num_states, window) if window > 1 else None
        )
        self._is_first = True
        self._blocked = np.zeros(0, np.int64)
        self._had_obstacles = False

    def block(self, cells: np.ndarray) -> None:
        """Let no robot enter these cells, in place of those that were blocked so far."""
        self.planner.routes.is_blocked[self._blocked] = False
        self.planner.routes.is_blocked[cells] = True
        self._blocked = cells

    def decide(self, started: float) -> None:
        """Plan the next step, whose time began at `started`. The plan's time 1 then holds it."""
        has_obstacles = len(self._blocked) > 0
        update_plan(self.planner, self._is_first, has_obstacles or self._had_obstacles)
        self._is_first = False
        self._had_obstacles = has_obstacles
        if self._search:
            self._improve(self._search, started + self.effort.seconds)

    def _improve(self, search: Search, deadline: float) -> None:
        """Search in slices, each of which takes a part of the time that is left."""
        nodes_left = self.effort.iterations
        speed = NODES_A_SECOND / 2
        is_new_step = True
        now = clock()
        while (work := min(nodes_left, 0.7 * speed * (deadline - now))) >= min(
            MIN_SLICE, self.effort.iterations
        ):
            if not improve(self.planner, search, is_new_step, int(work)):
                return
            before = now
            now = clock()
            nodes_left -= work
            speed = work / max(now - before, 1e-9)
            is_new_step = False


def _window(nodes_a_robot: float, turning: bool) -> int:
    """Return how many steps to plan ahead."""
    if not nodes_a_robot:
        return 1
    return int(TUNE.get("window", 5))


def _new_plan(num_robots: int, num_cells: int, window: int) -> Plan:
    return Plan(
        paths=np.zeros((num_robots, window + 1), np.uint32),
        occupants=np.full((window + 1, num_cells), NOBODY, np.int32),
        earlier_paths=np.zeros((num_robots, window + 1), np.uint32),
        movers=np.zeros(num_robots, records.MOVER),
        order=np.arange(num_robots, dtype=np.uint32),
        stack=np.zeros(num_robots, np.uint32),
        cornered=np.zeros(num_robots, np.uint32),
    )


def _new_search(num_robots: int, num_states: int, window: int) -> Search:
    MAX_GROUP = int(TUNE.get("group", 5))
    return Search(
        state=np.zeros(1, records.SEARCH_STATE),
        weights=np.zeros(num_robots, np.float32),
        path_costs=np.zeros(num_robots, np.float32),
        is_replanned=np.zeros(num_robots, np.bool_),
        group=np.zeros(MAX_GROUP, np.uint32),
        old_paths=np.zeros((MAX_GROUP, window + 1), np.uint32),
        new_costs=np.zeros(MAX_GROUP, np.float32),
        nodes=np.zeros(MAX_NODES, records.NODE),
        heap=np.zeros(MAX_NODES, np.int64),
        seen=np.zeros((2, window + 1, num_states), np.uint32),
    )
