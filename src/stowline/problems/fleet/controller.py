"""Deciding the next move of every robot, step after step, in a simulation or on a real floor."""

import math
import threading
from typing import NamedTuple

import numpy as np

from stowline.core.rng import seeds
from stowline.jit.timer import clock
from stowline.problems.fleet import params
from stowline.problems.fleet.kernels import records
from stowline.problems.fleet.kernels.path_search import MAX_NODES
from stowline.problems.fleet.kernels.records import NOBODY, Plan, Planner, Search
from stowline.problems.fleet.kernels.search import improve
from stowline.problems.fleet.kernels.window import update_plan
from stowline.problems.fleet.routes import make_routes
from stowline.problems.fleet.traffic import TrafficAssignment

NODES_A_SECOND = 1e7  # This rough speed of the search serves to choose its window.
UPKEEP_NODES = 3  # Keeping a window takes about as long, for each robot, as so many nodes.
SLICE_SHARE = 0.6  # The search looks at the clock after this share of the time that is left.
MIN_SLICE = 150  # It stops when that would be fewer nodes than this.
MAX_SLICE = 10**6  # The search notices a request to stop after at most so many nodes.


class SearchBudget(NamedTuple):
    """The limits of each step. The search stops at the first of them."""

    seconds: float = math.inf
    iterations: float = math.inf  # An iteration expands one node of a path search.

    def nodes_a_robot(self, num_robots: int) -> float:
        """Return about how many nodes the search can expand for each robot in a step."""
        in_time = NODES_A_SECOND * self.seconds / num_robots - UPKEEP_NODES
        return min(self.iterations / num_robots, in_time)


NO_SEARCH = SearchBudget(iterations=0)


class Controller:
    """Plans the robots' moves at the edge costs of a finished traffic assignment.

    Args:
        traffic: The assignment, which knows the floor.
        num_robots: The number of robots.
        following: Whether a robot may enter a cell in the step in which another leaves it.
        service_time: A robot waits for this many steps at each goal.
        budget: The limits of each step.
        rng: It seeds the ties and the search.

    Attributes:
        robots: The caller keeps each robot's `state`, `goal`, `has_new_goal` and `busy` up to date.
        stop: Once this is set, the search under way ends, and no later step is searched.
        window: The plan reaches so many steps ahead. If that is 1, there is no search.
        is_first: Whether there is no plan yet.
    """

    def __init__(
        self,
        traffic: TrafficAssignment,
        num_robots: int,
        following: bool,
        service_time: int,
        budget: SearchBudget,
        rng: np.random.Generator,
    ):
        floor_graph = traffic.floor_graph
        turning = floor_graph.turning
        self.budget = budget
        self.stop = threading.Event()
        self.window = params.window(budget.nodes_a_robot(num_robots), turning, following)
        self.robots = np.zeros(num_robots, records.ROBOT)
        self.planner = Planner(
            graph=floor_graph.graph,
            routes=make_routes(floor_graph, traffic.action_costs(), traffic.demand, num_robots),
            robots=self.robots,
            plan=_new_plan(num_robots, len(floor_graph.cells), self.window),
            params=params.tuned(turning, following, service_time, self.window),
            streams=seeds(rng, 1),
        )
        self._search = _new_search(num_robots, floor_graph.num_states, self.window)
        self._speed = NODES_A_SECOND / 4
        self.is_first = True
        self._blocked = np.zeros(0, np.int64)
        self._had_obstacles = False

    def restart(self) -> None:
        """Drop the plan, so that the next step makes a whole new one."""
        self.is_first = True

    def block(self, cells: np.ndarray) -> None:
        """Let no robot enter these cells, in place of those that were blocked so far."""
        self.planner.routes.is_blocked[self._blocked] = False
        self.planner.routes.is_blocked[cells] = True
        self._blocked = cells

    def decide(self, started: float) -> None:
        """Plan the next step, whose time began at `started`. The plan's time 1 then holds it."""
        has_obstacles = len(self._blocked) > 0
        update_plan(self.planner, self.is_first, has_obstacles or self._had_obstacles)
        self.is_first = False
        self._had_obstacles = has_obstacles
        if self.window > 1:
            self._improve(started + self.budget.seconds)

    def _improve(self, deadline: float) -> None:
        """Search in slices, each of which takes a share of the time that is left."""
        began = clock()
        now = began
        num_nodes = 0
        while num_nodes < self.budget.iterations and not self.stop.is_set():
            in_time = SLICE_SHARE * self._speed * (deadline - now)
            if in_time < MIN_SLICE:
                # One slow step, as when the process was paused, must not end the search for good.
                self._speed = min(self._speed * (1 if num_nodes else 2), NODES_A_SECOND * 2)
                return
            work = int(min(in_time, self.budget.iterations - num_nodes, MAX_SLICE))
            if not improve(self.planner, self._search, num_nodes == 0, work):
                return
            num_nodes += work
            now = clock()
            self._speed = num_nodes / max(now - began, 1e-9)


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
    return Search(
        state=np.zeros(1, records.SEARCH_STATE),
        weights=np.zeros(num_robots, np.float32),
        path_costs=np.zeros(num_robots, np.float32),
        is_replanned=np.zeros(num_robots, np.bool_),
        group=np.zeros(params.MAX_GROUP, np.uint32),
        old_paths=np.zeros((params.MAX_GROUP, window + 1), np.uint32),
        new_costs=np.zeros(params.MAX_GROUP, np.float32),
        nodes=np.zeros(MAX_NODES, records.NODE),
        heap=np.zeros(MAX_NODES, np.int64),
        seen=np.zeros((2, window + 1, num_states), np.uint32),
    )
