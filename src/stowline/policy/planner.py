"""A network for grids of any size, which plans with shortest paths under learned costs.

A cell is free, an obstacle or the goal. The network learns two strengths for each of these kinds:
how well it lets a signal pass (the weight `passing`), and how strong a source it is (`source`).
Their inverses are the costs of entering such a cell and of stopping on it. A move's logit is
proportional to minus the cost of the cheapest path that starts with it and stops anywhere. All
kinds start alike: that obstacles block and that the goal attracts is learned from the reward.

A kernel finds the cheapest paths and counts the kinds of cell on them. A path's cost is these
counts times the learned costs, so the gradient is exact without unrolling the search.

The kernels put a ring of obstacles round the grid, and number its cells row by row.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from stowline.core.env import Space
from stowline.core.errors import InputError
from stowline.jit.decorators import inline, kernel, subroutine
from stowline.policy.networks import Initialiser, Network, Output, Weights, dense, layer
from stowline.policy.ops import NUMPY, Ops, Tensor

PLANES = ("obstacles", "agent", "goal")
OBSTACLE_PLANE = PLANES.index("obstacles")
AGENT_PLANE = PLANES.index("agent")
GOAL_PLANE = PLANES.index("goal")

MOVES = np.array([(0, -1), (0, 1), (-1, 0), (1, 0)])  # Up, down, left and right, as (dx, dy).
MOVE_DX, MOVE_DY = MOVES.T.copy()
NO_CELL = -1
# A strength can fall to this floor in finitely many steps, which is what carries a policy from
# small grids to paths of up to 1 / MIN_STRENGTH cells.
MIN_STRENGTH = 1e-7
CRITIC_UNITS = 16


class CellKind(IntEnum):
    """The kinds of cell, in the order of the learned strengths."""

    FREE = 0
    OBSTACLE = 1
    GOAL = 2


NUM_KINDS = len(CellKind)

# A path is described by two rows of counts: the kinds that it enters, and the kind it stops on.
ENTERED = 0
STOPPED = 1


class _Search(NamedTuple):
    """The costs and the working arrays of a shortest-path search on one padded grid."""

    enter_cost: np.ndarray  # It has the shape (kinds,), as does `stop_cost`.
    stop_cost: np.ndarray
    width: int  # The ring of obstacles is included.
    kind: np.ndarray  # It has the shape (cells,), as do all below.
    path_cost: np.ndarray  # The cheapest path that starts by entering the cell costs this much.
    next_cell: np.ndarray  # That path goes here next, or it stops if this is `NO_CELL`.
    queue: np.ndarray  # This ring buffer holds the cells whose cost has fallen.
    is_queued: np.ndarray


class Planner(Network, frozen=True, tag="planner"):
    """Scores each move on a grid by the cheapest path that starts with it."""

    reads = "grid"

    def layout(self, space: Space) -> dict[str, Initialiser]:
        """Return the strengths, the sharpness of the softmax, and a small critic."""
        if space.features != PLANES:
            raise InputError(f"a planner network needs the planes {', '.join(PLANES)}")
        return {
            "passing": Initialiser((NUM_KINDS,), deviation=0.01, mean=1.0),
            "source": Initialiser((NUM_KINDS,), deviation=0.01, mean=1.0),
            "sharpness": Initialiser((1,), mean=1.0),
            **layer("critic.0", 2 * NUM_KINDS, CRITIC_UNITS),
            **layer("critic.head", CRITIC_UNITS, 1, gain=1),
        }

    def forward(
        self, ops: Ops, weights: Weights, obs: np.ndarray, mask: np.ndarray, critic: bool
    ) -> Output:
        """Score the moves. `obs` has the shape (batch, height, width, planes)."""
        enter_cost = _costs(weights["passing"])
        stop_cost = _costs(weights["source"])
        search = _new_search(obs[0], ops.numpy(enter_cost), ops.numpy(stop_cost))
        counts = np.zeros((len(obs), len(MOVES), 2, NUM_KINDS), np.float32)
        _count_path_cells(obs, search, counts)

        paths = ops.tensor(counts)
        path_cost = paths[:, :, ENTERED] @ enter_cost + paths[:, :, STOPPED] @ stop_cost
        logits = -(weights["sharpness"] ** 2) * path_cost
        if not critic:
            return Output(logits, None)

        # The critic sees the counts of the best move's path.
        best_move = ops.numpy(path_cost).argmin(axis=1)
        best_counts = counts[np.arange(len(obs)), best_move].reshape(len(obs), -1)
        hidden = ops.relu(dense(ops, weights, "critic.0", ops.tensor(np.log1p(best_counts))))
        return Output(logits, dense(ops, weights, "critic.head", hidden)[:, 0])

    def best_moves(self, weights: Weights, planes: np.ndarray) -> np.ndarray:
        """Return the greedy move from every cell of one grid, of shape (height, width).

        `planes` has the shape (height, width, planes). One search serves all cells, since the costs
        do not depend on where the agent is.
        """
        enter_cost = NUMPY.tensor(_costs(weights["passing"]))
        stop_cost = NUMPY.tensor(_costs(weights["source"]))
        moves = np.empty(planes.shape[:2], np.int8)
        _fill_best_moves(planes, _new_search(planes, enter_cost, stop_cost), moves)
        return moves


def _costs(strengths: Tensor) -> Tensor:
    """Return the inverse strengths, scaled so that the cheapest kind costs 1."""
    strengths = strengths.clip(MIN_STRENGTH, None)
    return strengths.max() / strengths


def _new_search(planes: np.ndarray, enter_cost: np.ndarray, stop_cost: np.ndarray) -> _Search:
    """Allocate a search for grids of the same shape as `planes`."""
    height, width, _ = planes.shape
    num_cells = (height + 2) * (width + 2)
    return _Search(
        enter_cost=enter_cost,
        stop_cost=stop_cost,
        width=width + 2,
        kind=np.full(num_cells, CellKind.OBSTACLE.value, np.uint8),
        path_cost=np.empty(num_cells),
        next_cell=np.empty(num_cells, np.int32),
        queue=np.empty(num_cells, np.int32),
        is_queued=np.zeros(num_cells, np.bool_),
    )


@inline
def _padded_cell(x: int, y: int, width: int) -> int:
    return (y + 1) * width + x + 1


@inline
def _neighbour(cell: int, move: int, width: int) -> int:
    return cell + MOVE_DY[move] * width + MOVE_DX[move]


@inline
def _wrap(position: int, size: int) -> int:
    """Return `position % size` for a position below twice the size, without a division."""
    return position if position < size else position - size


@subroutine
def _classify_cells(planes: np.ndarray, kind: np.ndarray) -> int:
    """Write the kind of each cell inside the ring, and return the agent's cell."""
    height, width, _ = planes.shape
    agent_cell = 0
    for y in range(height):
        for x in range(width):
            cell = _padded_cell(x, y, width + 2)
            is_obstacle = planes[y, x, OBSTACLE_PLANE]
            ground = CellKind.OBSTACLE.value if is_obstacle else CellKind.FREE.value
            kind[cell] = CellKind.GOAL.value if planes[y, x, GOAL_PLANE] else ground
            if planes[y, x, AGENT_PLANE]:
                agent_cell = cell
    return agent_cell


@subroutine
def _start_search(search: _Search) -> int:
    """Let each path stop on its first cell, queue the promising cells, and return their number."""
    highest_stop_cost = search.stop_cost[0]
    for stop_cost in search.stop_cost:
        highest_stop_cost = max(highest_stop_cost, stop_cost)
    num_queued = 0
    for cell in range(len(search.kind)):
        kind = search.kind[cell]
        search.path_cost[cell] = np.float64(search.enter_cost[kind]) + search.stop_cost[kind]
        search.next_cell[cell] = NO_CELL
        # A neighbour gains by going on to this cell only if that is cheaper than stopping.
        if search.path_cost[cell] < highest_stop_cost:
            search.queue[num_queued] = cell
            search.is_queued[cell] = True
            num_queued += 1
    return num_queued


@subroutine
def _find_cheapest_paths(search: _Search) -> None:
    """Fill `path_cost` and `next_cell` by the Bellman-Ford algorithm with a queue."""
    num_cells = len(search.kind)
    num_queued = _start_search(search)
    head = 0
    while num_queued > 0:
        cell = search.queue[head]
        search.is_queued[cell] = False
        head = _wrap(head + 1, num_cells)
        num_queued -= 1
        for move in range(len(MOVES)):
            neighbour = _neighbour(cell, move, search.width)
            if not 0 <= neighbour < num_cells:
                continue
            cost = search.enter_cost[search.kind[neighbour]] + search.path_cost[cell]
            if cost < search.path_cost[neighbour]:
                search.path_cost[neighbour] = cost
                search.next_cell[neighbour] = cell
                if not search.is_queued[neighbour]:
                    search.queue[_wrap(head + num_queued, num_cells)] = neighbour
                    search.is_queued[neighbour] = True
                    num_queued += 1


@kernel
def _count_path_cells(obs: np.ndarray, search: _Search, counts: np.ndarray) -> None:
    """Count the kinds of cell that the cheapest path after each move enters, and stops on.

    `obs` has the shape (batch, height, width, planes), and `counts` has (batch, moves, 2, kinds).
    """
    for row in range(len(obs)):
        agent_cell = _classify_cells(obs[row], search.kind)
        _find_cheapest_paths(search)
        for move in range(len(MOVES)):
            cell = _neighbour(agent_cell, move, search.width)
            counts[row, move, ENTERED, search.kind[cell]] += 1
            while search.next_cell[cell] != NO_CELL:
                cell = search.next_cell[cell]
                counts[row, move, ENTERED, search.kind[cell]] += 1
            counts[row, move, STOPPED, search.kind[cell]] = 1


@kernel
def _fill_best_moves(planes: np.ndarray, search: _Search, moves: np.ndarray) -> None:
    """Write the first move of each cell's cheapest path into `moves`, of shape (height, width)."""
    _classify_cells(planes, search.kind)
    _find_cheapest_paths(search)
    height, width = moves.shape
    for y in range(height):
        for x in range(width):
            cell = _padded_cell(x, y, search.width)
            best_move = 0
            best_cost = search.path_cost[_neighbour(cell, best_move, search.width)]
            for move in range(1, len(MOVES)):
                cost = search.path_cost[_neighbour(cell, move, search.width)]
                if cost < best_cost:
                    best_move = move
                    best_cost = cost
            moves[y, x] = best_move
