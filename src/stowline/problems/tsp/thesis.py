"""The TSP environment of Verbakel (2024, sections 7.1 to 7.4).

Observation: (grid, grid, 3) planes of the tour's start, its end, and the count of cities left.
Actions: which heuristic adds the next city. Its ties are drawn at random, after the action.
Reward: minus the length added; the last step also pays for closing the tour.
Ending: terminated when every city is visited.
"""

from collections.abc import Sequence

import numpy as np

from stowline.core.env import Buffers, Space
from stowline.core.errors import InputError
from stowline.jit.decorators import kernel, subroutine
from stowline.jit.random import below
from stowline.problems.tsp.env import TourEnv
from stowline.problems.tsp.settings import TspSettings
from stowline.problems.tsp.tour import Tours, extend, propose, side_of, start, tour_of
from stowline.routing.cities import Cities
from stowline.routing.graphs import BACKWARD, FORWARD, Graphs, directed_distance, distance, graph_of

HEURISTICS = ("nn", "mr", "nn2", "mr2")
PLANES = ("start", "end", "cities left")
START, END, LEFT = range(len(PLANES))


class ThesisEnv(TourEnv):
    def __init__(
        self, settings: TspSettings, size: int, seed: int, instances: Sequence[Cities] = ()
    ):
        if settings.observation == "planes" and any(it.metric == "matrix" for it in instances):
            raise InputError(
                "a policy that reads the thesis's grid needs coordinates, not a matrix"
            )
        super().__init__(self._space(settings), 0, settings, size, seed, instances)

    def _space(self, settings: TspSettings) -> Space:
        side = settings.grid if settings.observation == "planes" else 0
        return Space(
            "grid",
            (side, side, len(PLANES)),
            settings.own or settings.heuristics or HEURISTICS,
            PLANES,
        )

    def step(self, actions: np.ndarray) -> None:
        _step(self.pool, self.state, self.buffers, self.rules[actions], self.ties)
        self._observe(np.arange(self.size))

    def _begin(self, rows: np.ndarray) -> None:
        _begin(self.pool, self.state, self.buffers, rows)
        self._observe(rows)

    def _observe(self, rows: np.ndarray) -> None:
        if self.settings.observation == "planes":
            _draw_planes(self.pool, self.state, self.buffers, rows)


@kernel
def _begin(graphs: Graphs, tours: Tours, buffers: Buffers, rows: np.ndarray) -> None:
    for row in rows:
        start(graphs, buffers.instance[row], tours, row)
        buffers.terminated[row] = tours.left[row, 0] == 0


@kernel
def _step(
    graphs: Graphs, tours: Tours, buffers: Buffers, rules: np.ndarray, ties: np.ndarray
) -> None:
    for row in range(len(rules)):
        buffers.reward[row] = 0.0
        if buffers.terminated[row]:
            continue
        graph, tour = graph_of(graphs, buffers.instance[row]), tour_of(tours, row)
        side = side_of(rules[row])
        city = ties[below(buffers.streams, row, propose(graph, tour, rules[row], ties))]
        buffers.reward[row] = -directed_distance(graph, side, tour.ends[side], city)
        extend(tour, side, city)
        if tour.left[0] == 0:
            buffers.reward[row] -= distance(graph, tour.ends[FORWARD], tour.ends[BACKWARD])
            buffers.terminated[row] = True


@kernel
def _draw_planes(graphs: Graphs, tours: Tours, buffers: Buffers, rows: np.ndarray) -> None:
    for row in rows:
        slot, planes = buffers.instance[row], buffers.obs[row]
        points = graphs.points[slot, : graphs.size[slot]]
        left, bottom, scale = _frame(points, len(planes))
        planes.fill(0)
        for city in range(len(points)):
            x, y = int((points[city, 0] - left) * scale), int((points[city, 1] - bottom) * scale)
            planes[y, x, START] |= city == tours.ends[row, BACKWARD]
            planes[y, x, END] |= city == tours.ends[row, FORWARD]
            if not tours.visited[row, city] and planes[y, x, LEFT] < 255:
                planes[y, x, LEFT] += 1


@subroutine
def _frame(points: np.ndarray, side: int) -> tuple[float, float, float]:
    """The corner and scale that bring the points onto the grid; none if they are on it."""
    left = bottom = np.inf
    right = top = -np.inf
    for city in range(len(points)):
        left, right = min(left, points[city, 0]), max(right, points[city, 0])
        bottom, top = min(bottom, points[city, 1]), max(top, points[city, 1])
    if min(left, bottom) >= 0 and max(right, top) < side:
        return 0.0, 0.0, 1.0
    return left, bottom, (side - 0.001) / max(right - left, top - bottom, 1e-300)
