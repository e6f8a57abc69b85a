"""The transition and the observation of `ConstructionEnv`."""

import numpy as np

from stowline.core.env import Buffers
from stowline.jit.decorators import kernel, subroutine
from stowline.jit.random import below
from stowline.problems.tsp.kernels.rules import propose
from stowline.problems.tsp.kernels.tour import State, extend, start_tour, tour_of
from stowline.routing.graphs import BACKWARD, FORWARD, Graphs, directed_distance, distance, graph_of

PLANES = ("start", "end", "cities left")
START_PLANE = PLANES.index("start")
END_PLANE = PLANES.index("end")
UNVISITED_PLANE = PLANES.index("cities left")
MAX_COUNT = np.iinfo(np.uint8).max

# These index the coordinates of a point.
X = 0
Y = 1


@kernel
def reset(graphs: Graphs, state: State, buffers: Buffers, rows: np.ndarray) -> None:
    """Start an episode in each of `rows`."""
    for row in rows:
        start_tour(graphs, buffers.instance[row], state, row)
        buffers.terminated[row] = state.left[row, 0] == 0


@kernel
def step(
    graphs: Graphs,
    state: State,
    buffers: Buffers,
    rules: np.ndarray,
    ties: np.ndarray,
    actions: np.ndarray,
) -> None:
    """Add a city by the rule of each of `actions` (episodes,), and break ties at random."""
    for row in range(len(actions)):
        buffers.reward[row] = 0.0
        if buffers.terminated[row]:
            continue
        graph = graph_of(graphs, buffers.instance[row])
        tour = tour_of(state, row)
        rule = rules[actions[row]]
        num_ties = propose(graph, tour, rule, ties)
        city = ties[below(buffers.streams, row, num_ties)]
        buffers.reward[row] = -directed_distance(graph, rule.side, tour.ends[rule.side], city)
        extend(tour, rule.side, city)
        if tour.num_unvisited[0] == 0:
            buffers.reward[row] -= distance(graph, tour.ends[FORWARD], tour.ends[BACKWARD])
            buffers.terminated[row] = True


@kernel
def draw_planes(graphs: Graphs, state: State, buffers: Buffers, rows: np.ndarray) -> None:
    """Draw the (grid, grid, planes) observation of each of `rows`."""
    for row in rows:
        slot = buffers.instance[row]
        planes = buffers.obs[row]
        points = graphs.points[slot, : graphs.size[slot]]
        left, bottom, scale = _fit_to_grid(points, len(planes))
        planes.fill(0)
        for city in range(len(points)):
            x = int((points[city, X] - left) * scale)
            y = int((points[city, Y] - bottom) * scale)
            if city == state.ends[row, BACKWARD]:
                planes[y, x, START_PLANE] = 1
            if city == state.ends[row, FORWARD]:
                planes[y, x, END_PLANE] = 1
            if not state.visited[row, city] and planes[y, x, UNVISITED_PLANE] < MAX_COUNT:
                planes[y, x, UNVISITED_PLANE] += 1


@subroutine
def _fit_to_grid(points: np.ndarray, grid_size: int) -> tuple[float, float, float]:
    """Return the left edge, bottom edge and scale that bring the points onto the grid.

    Points that already lie on it are left as they are.
    """
    left = np.inf
    right = -np.inf
    bottom = np.inf
    top = -np.inf
    for city in range(len(points)):
        left = min(left, points[city, X])
        right = max(right, points[city, X])
        bottom = min(bottom, points[city, Y])
        top = max(top, points[city, Y])
    if min(left, bottom) >= 0 and max(right, top) < grid_size:
        return 0.0, 0.0, 1.0
    extent = max(right - left, top - bottom, 1e-300)  # It is positive even if all points coincide.
    # The margin keeps the farthest point inside the last square.
    return left, bottom, (grid_size - 0.001) / extent
