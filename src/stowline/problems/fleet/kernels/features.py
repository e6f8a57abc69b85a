"""What the network sees of each edge of the floor, given the traffic that is expected on it."""

from typing import NamedTuple

import numpy as np

from stowline.jit.decorators import inline, kernel, subroutine
from stowline.problems.fleet.kernels.records import NUM_DIRECTIONS, Graph

MEASURES = (
    "traffic rule",  # It is the logarithm of the cost that the rule `traffic` gives.
    "flow",
    "counterflow",
    "share of counterflow",
    "merging flow",  # It enters the edge's end by other edges.
    "flow into end",
    "flow into start",
    "flow around end",
    "head-on flow at end",
    "walls at end",
    "walls at start",
    "narrowness",
    "flow straight on",
    "crossing flow at end",
    "parallel flow",
    "parallel counterflow",
    "turns at end",
    "turning",
    "density",
)
# The first of each pair matters more or less as the second changes, so their product is shown too.
PRODUCTS = (
    ("traffic rule", "density"),
    ("traffic rule", "turning"),
    ("traffic rule", "narrowness"),
    ("share of counterflow", "flow into end"),
    ("share of counterflow", "narrowness"),
    ("share of counterflow", "turning"),
    ("counterflow", "turning"),
    ("flow into end", "turning"),
    ("flow into end", "narrowness"),
    ("merging flow", "turning"),
    ("flow", "flow"),
    ("flow", "density"),
    ("flow into end", "density"),
)
FEATURES = (*MEASURES, *(f"{first} × {second}" for first, second in PRODUCTS))
FACTORS = np.array([[MEASURES.index(name) for name in pair] for pair in PRODUCTS], np.uint32)

# The rule `traffic` adds these multiples of three features to a cost of 1.
COUNTERFLOW_COST = 7.45
CROWDING_COST = 2.84
SHARE_COST = 3.2
TYPICAL = 0.4  # Most features lie around this value, which is taken off.

CELL = np.dtype(
    [
        ("inflow", np.float32),
        ("head_on", np.float32),
        ("around", np.float32),  # It is the mean inflow of the neighbours.
        ("num_walls", np.float32),
    ]
)


class Traffic(NamedTuple):
    """The number of robots that would be taking each action at any time, if none ever waited."""

    moves: np.ndarray  # (cells + 1, 4): by direction. The last row stands for a wall, and is 0.
    turns: np.ndarray  # (cells,)
    beside: np.ndarray  # (cells, 4): the cell in each direction, whether or not a move leads there
    cells: np.ndarray  # (cells + 1,) of `CELL`
    density: float  # It is the number of robots for each cell.


@kernel
def describe_edges(graph: Graph, traffic: Traffic, obs: np.ndarray) -> None:
    """Fill a row of `obs` for each move that is allowed, by cell and then by direction."""
    _sum_up_cells(traffic)
    edge = 0
    for start in range(len(graph.neighbours)):
        for direction in range(NUM_DIRECTIONS):
            if graph.neighbours[start, direction] == start:
                continue
            values = _describe(graph, traffic, start, direction)
            obs[edge, 0] = values[0]
            for feature in range(1, len(values)):
                obs[edge, feature] = 2 * (values[feature] - TYPICAL)
            for product in range(len(FACTORS)):
                first = obs[edge, FACTORS[product, 0]]
                obs[edge, len(values) + product] = first * obs[edge, FACTORS[product, 1]]
            edge += 1


@subroutine
def _sum_up_cells(traffic: Traffic) -> None:
    wall = len(traffic.beside)
    for cell in range(wall):
        totals = traffic.cells[cell]
        totals.inflow = 0
        totals.head_on = 0
        totals.num_walls = 0
        for direction in range(NUM_DIRECTIONS):
            other = traffic.beside[cell, direction]
            inflow = traffic.moves[other, direction ^ 2]
            totals.inflow += inflow
            totals.head_on += np.sqrt(inflow * traffic.moves[cell, direction])
            totals.num_walls += other == wall
    for cell in range(wall):
        totals = traffic.cells[cell]
        totals.around = 0
        for other in traffic.beside[cell]:
            totals.around += traffic.cells[other].inflow / max(NUM_DIRECTIONS - totals.num_walls, 1)


@inline
def _describe(graph: Graph, traffic: Traffic, start: int, direction: int) -> tuple[float, ...]:
    """Return the `MEASURES` of one edge. Flows count by their square roots."""
    moves = traffic.moves
    wall = len(traffic.beside)
    back = direction ^ 2
    end = graph.neighbours[start, direction]
    at_end = traffic.cells[end]
    flow = moves[start, direction]
    counterflow = moves[end, back]
    share = counterflow / (flow + counterflow + 0.01)
    num_sides = 0
    crossing = 0.0
    parallel = 0.0
    parallel_back = 0.0
    for side in (direction ^ 1, back ^ 1):
        num_sides += traffic.beside[start, side] != wall and traffic.beside[end, side] != wall
        crossing += moves[traffic.beside[end, side], side ^ 2]
        parallel += moves[traffic.beside[start, side], direction]
        parallel_back += moves[traffic.beside[end, side], back]
    cost = 1 + COUNTERFLOW_COST * np.sqrt(counterflow)
    cost += CROWDING_COST * at_end.inflow + SHARE_COST * share
    return (
        np.log(cost), _root(flow), _root(counterflow), share, _root(at_end.inflow - flow),
        _root(at_end.inflow), _root(traffic.cells[start].inflow), _root(at_end.around),
        _root(at_end.head_on), at_end.num_walls / 2, traffic.cells[start].num_walls / 2,
        1 - num_sides / 2, _root(moves[end, direction]), _root(crossing), _root(parallel),
        _root(parallel_back), _root(traffic.turns[end]), graph.heading_bits / 2,
        _root(traffic.density),
    )  # fmt: skip


@inline
def _root(flow: float) -> float:
    return np.sqrt(max(flow, 0.0))
