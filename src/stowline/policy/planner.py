"""A planner for grids of any size, whose planes are obstacles, agent and goal.

It learns two numbers for each kind of cell: how well it lets a signal pass through, and how
strong a source it is. Their inverses are the prices of entering such a cell and of stopping
there. A move's score is minus the price of the cheapest walk that starts with it. All kinds start
alike: that obstacles block and that the goal attracts is learned from the reward.

The cheapest walks are found by a kernel. Their price is linear in the learned prices, so the
gradient is exact without unrolling the search.
"""

import numpy as np

from stowline.core.env import Space
from stowline.core.errors import InputError
from stowline.jit.decorators import inline, kernel, subroutine
from stowline.policy.networks import Init, Network, Output, Weights, dense, layer
from stowline.policy.ops import NUMPY, Ops, Tensor

FREE, OBSTACLE, GOAL = range(3)
KINDS = 3
PLANES = ("obstacles", "agent", "goal")
MOVES = np.array([(0, -1), (0, 1), (-1, 0), (1, 0)])  # (dx, dy): up, down, left, right
STOP = -1
# A strength can fall to this floor in finitely many steps, which is what carries a policy from
# small grids to walks of up to 1 / WEAKEST cells.
WEAKEST = 1e-7
CRITIC_UNITS = 16


class Planner(Network, frozen=True, tag="planner"):
    reads = "grid"

    def layout(self, space: Space) -> dict[str, Init]:
        if space.features != PLANES:
            raise InputError(f"a planner network needs the planes {', '.join(PLANES)}")
        return {
            "passing": Init((KINDS,), 0.01, 1.0),
            "source": Init((KINDS,), 0.01, 1.0),
            "sharpness": Init((1,), 0.0, 1.0),
            **layer("critic.0", 2 * KINDS, CRITIC_UNITS),
            **layer("critic.head", CRITIC_UNITS, 1, gain=1),
        }

    def forward(
        self, ops: Ops, weights: Weights, obs: np.ndarray, mask: np.ndarray, critic: bool
    ) -> Output:
        enter, stop = _prices(weights["passing"]), _prices(weights["source"])
        tallies = np.zeros((len(obs), len(MOVES), 2, KINDS), np.float32)
        _tally_walks(obs, ops.numpy(enter), ops.numpy(stop), tallies, *_scratch(obs[0]))
        walks = ops.tensor(tallies)
        price = walks[:, :, 0] @ enter + walks[:, :, 1] @ stop
        logits = -(weights["sharpness"] ** 2) * price
        if not critic:
            return Output(logits, None)
        best = tallies[np.arange(len(obs)), ops.numpy(price).argmin(1)].reshape(len(obs), -1)
        hidden = ops.relu(dense(ops, weights, "critic.0", ops.tensor(np.log1p(best))))
        return Output(logits, dense(ops, weights, "critic.head", hidden)[:, 0])

    def best_moves(self, weights: Weights, planes: np.ndarray) -> np.ndarray:
        """The greedy move from every cell at once: prices do not depend on the agent's place."""
        enter, stop = (NUMPY.tensor(_prices(weights[name])) for name in ("passing", "source"))
        moves = np.empty(planes.shape[:2], np.int8)
        _best_moves(planes, enter, stop, moves, *_scratch(planes))
        return moves


def _prices(strengths: Tensor) -> Tensor:
    """Inverse strengths, scaled so that the cheapest kind costs 1."""
    strengths = strengths.clip(WEAKEST, None)
    return strengths.max() / strengths


def _scratch(planes: np.ndarray) -> tuple[np.ndarray, ...]:
    """Kinds, prices, next cells and a queue, for the grid inside a ring of obstacles."""
    cells = (planes.shape[0] + 2) * (planes.shape[1] + 2)
    kinds, queued = np.full(cells, OBSTACLE, np.uint8), np.zeros(cells, np.bool_)
    return kinds, np.empty(cells), np.empty(cells, np.int32), np.empty(cells, np.int32), queued


@inline
def _beside(cell: int, move: int, stride: int) -> int:
    return cell + MOVES[move, 1] * stride + MOVES[move, 0]


@subroutine
def _classify(planes: np.ndarray, kinds: np.ndarray) -> int:
    """Fill in each cell's kind, and return the agent's cell."""
    agent = 0
    for y in range(planes.shape[0]):
        for x in range(planes.shape[1]):
            cell = (y + 1) * (planes.shape[1] + 2) + x + 1
            kinds[cell] = GOAL if planes[y, x, 2] else planes[y, x, 0]
            if planes[y, x, 1]:
                agent = cell
    return agent


@subroutine
def _spread(
    kinds: np.ndarray,
    stride: int,
    enter: np.ndarray,
    stop: np.ndarray,
    price: np.ndarray,
    onward: np.ndarray,
    queue: np.ndarray,
    queued: np.ndarray,
) -> None:
    """The price of the cheapest walk that starts by entering each cell, and its next cell."""
    cells = len(kinds)
    dearest = max(stop[FREE], stop[OBSTACLE], stop[GOAL])
    head = waiting = 0
    for cell in range(cells):
        price[cell] = np.float64(enter[kinds[cell]]) + stop[kinds[cell]]
        onward[cell] = STOP
        if price[cell] < dearest:
            queue[waiting], queued[cell] = cell, True
            waiting += 1
    while waiting:
        cell = queue[head]
        head, waiting, queued[cell] = (head + 1 if head + 1 < cells else 0), waiting - 1, False
        for move in range(len(MOVES)):
            before = _beside(cell, move, stride)
            if 0 <= before < cells and enter[kinds[before]] + price[cell] < price[before]:
                price[before], onward[before] = enter[kinds[before]] + price[cell], cell
                if not queued[before]:
                    tail = head + waiting
                    queue[tail if tail < cells else tail - cells], queued[before] = before, True
                    waiting += 1


@kernel
def _tally_walks(
    obs: np.ndarray,
    enter: np.ndarray,
    stop: np.ndarray,
    tallies: np.ndarray,
    kinds: np.ndarray,
    price: np.ndarray,
    onward: np.ndarray,
    queue: np.ndarray,
    queued: np.ndarray,
) -> None:
    """For each first move: the kinds of cell that its cheapest walk enters, and stops on."""
    stride = obs.shape[2] + 2
    for row in range(len(obs)):
        agent = _classify(obs[row], kinds)
        _spread(kinds, stride, enter, stop, price, onward, queue, queued)
        for move in range(len(MOVES)):
            cell = _beside(agent, move, stride)
            tallies[row, move, 0, kinds[cell]] += 1
            while onward[cell] != STOP:
                cell = onward[cell]
                tallies[row, move, 0, kinds[cell]] += 1
            tallies[row, move, 1, kinds[cell]] = 1


@kernel
def _best_moves(
    planes: np.ndarray,
    enter: np.ndarray,
    stop: np.ndarray,
    moves: np.ndarray,
    kinds: np.ndarray,
    price: np.ndarray,
    onward: np.ndarray,
    queue: np.ndarray,
    queued: np.ndarray,
) -> None:
    stride = planes.shape[1] + 2
    _classify(planes, kinds)
    _spread(kinds, stride, enter, stop, price, onward, queue, queued)
    for y in range(planes.shape[0]):
        for x in range(planes.shape[1]):
            cell, best = (y + 1) * stride + x + 1, 0
            for move in range(1, len(MOVES)):
                if price[_beside(cell, move, stride)] < price[_beside(cell, best, stride)]:
                    best = move
            moves[y, x] = best
