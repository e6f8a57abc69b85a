"""The part of a floor that robots can use, as the states and actions of the kernels."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from stowline.problems.fleet import connectivity
from stowline.problems.fleet.instance import COLUMN_STEPS, NO_CELL, ROW_STEPS, Floor
from stowline.problems.fleet.kernels import records
from stowline.problems.fleet.kernels.records import FORBIDDEN, NUM_DIRECTIONS, Graph

MAX_CACHED_FLOORS = 8


@dataclass(frozen=True, eq=False)
class FloorGraph:
    """The cells from which the goals can be reached. Kernels know each by its index among them.

    Attributes:
        floor: The floor.
        cells: The number on the floor of each index.
        can_be_goal: Whether each can also be reached from the goals. Behind a one-way lane, it
            cannot.
        graph: The arrays for the kernels.
    """

    floor: Floor
    cells: np.ndarray
    can_be_goal: np.ndarray
    graph: Graph

    @property
    def turning(self) -> bool:
        """Whether robots have a heading."""
        return bool(self.graph.heading_bits)

    @property
    def num_states(self) -> int:
        """The number of states."""
        return len(self.graph.successors)

    @cached_property
    def is_edge(self) -> np.ndarray:
        """Which moves are allowed, as (indices, 4). Edges are numbered in this array's order."""
        return self.graph.neighbours != np.arange(len(self.cells))[:, None]

    @cached_property
    def edges(self) -> tuple[np.ndarray, np.ndarray]:
        """The index that each edge starts from, and its direction."""
        starts, directions = np.nonzero(self.is_edge)
        return starts, directions

    @cached_property
    def edge_actions(self) -> tuple[np.ndarray, np.ndarray]:
        """The state and the action by which a robot takes each edge."""
        starts, directions = self.edges
        if self.turning:
            return NUM_DIRECTIONS * starts + directions, np.full(len(starts), records.FORWARD)
        return starts, directions

    @cached_property
    def beside(self) -> np.ndarray:
        """The index in each direction of each, as (indices, 4), or their number for a wall."""
        walled = np.pad(self.graph.cell_at, 1, constant_values=NO_CELL)
        rows = self.graph.rows[:, None] + 1 + np.array(ROW_STEPS)
        columns = self.graph.columns[:, None] + 1 + np.array(COLUMN_STEPS)
        beside = walled[rows, columns]
        return np.where(beside == NO_CELL, len(self.cells), beside).astype(np.uint32)

    def indices(self, cells: np.ndarray) -> np.ndarray:
        """Return the index of each cell of the floor, or `NO_CELL` if robots cannot use it."""
        return self.graph.cell_at.ravel()[cells]

    def action_costs(self, edge_costs: np.ndarray, turn: float, wait: float) -> np.ndarray:
        """Return the cost of each action in each state, as (states, 5)."""
        costs = np.full(self.graph.successors.shape, FORBIDDEN)
        costs[self.edge_actions] = edge_costs
        costs[:, records.WAIT] = wait
        if self.turning:
            costs[:, records.CLOCKWISE] = turn
            costs[:, records.ANTICLOCKWISE] = turn
        return costs

    def on_floor(self, edge_values: np.ndarray) -> np.ndarray:
        """Return a value for each edge as (height, width, 4), with infinity where there is none."""
        starts, directions = self.edges
        values = np.full((self.floor.letters.size, NUM_DIRECTIONS), np.inf)
        values[self.cells[starts], directions] = edge_values
        return values.reshape(self.floor.height, self.floor.width, NUM_DIRECTIONS)


def floor_graph(floor: Floor, goal: int, turning: bool) -> FloorGraph:
    """Return the graph of the cells from which a goal, and so every other, can be reached."""
    labels = connectivity.parts(floor)
    # Any goal of the same part gives the same graph, so the part's first cell stands for them all.
    return _floor_graph(floor, int(np.argmax(labels == labels[goal])), turning)


@lru_cache(maxsize=MAX_CACHED_FLOORS)
def _floor_graph(floor: Floor, goal: int, turning: bool) -> FloorGraph:
    cells = np.flatnonzero(connectivity.leads_to(floor, goal))
    index_of = np.full(floor.letters.size, NO_CELL, np.int32)
    index_of[cells] = np.arange(len(cells))
    ends = floor.neighbours[cells]
    ends = np.where(ends == NO_CELL, NO_CELL, index_of[ends])
    neighbours = np.where(ends == NO_CELL, np.arange(len(cells))[:, None], ends)
    successors = _successors(neighbours, turning)
    rows, columns = np.divmod(cells, floor.width)
    graph = Graph(
        neighbours=neighbours.astype(np.uint32),
        successors=successors.astype(np.uint32),
        predecessors=_predecessors(successors).astype(np.uint32),
        rows=rows.astype(np.int32),
        columns=columns.astype(np.int32),
        cell_at=index_of.reshape(floor.height, floor.width),
        way_out=_ways_out(neighbours).astype(np.uint32),
        heading_bits=2 if turning else 0,
    )
    labels = connectivity.parts(floor)
    return FloorGraph(floor, cells, labels[cells] == labels[goal], graph)


def _ways_out(neighbours: np.ndarray) -> np.ndarray:
    """Return the neighbour toward the mouth for each cell in a dead end, and else the cell itself.

    The dead ends are what goes if cells with only one neighbour are taken off again and again.
    """
    cells = np.arange(len(neighbours))
    starts, directions = np.nonzero(neighbours != cells[:, None])
    num_exits = np.bincount(starts, minlength=len(cells))
    # A one-way move leads to no dead end, since nobody has to come back the same way.
    ends = neighbours[starts, directions]
    is_one_way = neighbours[ends, (directions + 2) % NUM_DIRECTIONS] != starts
    num_exits += np.bincount(ends[is_one_way], minlength=len(cells))
    is_dead_end = np.zeros(len(cells), np.bool_)
    ways_out = cells.copy()
    tips = np.flatnonzero(num_exits == 1)
    while len(tips):
        is_dead_end[tips] = True
        inner, directions = np.nonzero(~is_dead_end[neighbours[tips]])
        around = neighbours[tips[inner], directions]
        ways_out[tips[inner]] = around
        np.subtract.at(num_exits, around, 1)
        tips = np.unique(around[num_exits[around] == 1])
    return ways_out


def _successors(neighbours: np.ndarray, turning: bool) -> np.ndarray:
    """Return the state after each action, as (states, 5)."""
    if not turning:
        return np.column_stack([neighbours, np.arange(len(neighbours))])
    states = np.arange(neighbours.size)
    cells, headings = np.divmod(states, NUM_DIRECTIONS)
    successors = np.tile(states[:, None], records.NUM_ACTIONS)
    successors[:, records.FORWARD] = NUM_DIRECTIONS * neighbours[cells, headings] + headings
    for action, turns in ((records.CLOCKWISE, 1), (records.ANTICLOCKWISE, -1)):
        successors[:, action] = NUM_DIRECTIONS * cells + (headings + turns) % NUM_DIRECTIONS
    return successors


def _predecessors(successors: np.ndarray) -> np.ndarray:
    """Return the state from which each action leads to each state, or that state itself."""
    states = np.arange(len(successors))
    predecessors = np.tile(states[:, None], NUM_DIRECTIONS)
    origins, actions = np.nonzero(successors[:, :NUM_DIRECTIONS] != states[:, None])
    predecessors[successors[origins, actions], actions] = origins
    return predecessors
