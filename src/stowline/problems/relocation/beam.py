"""Beam search on one bay.

A level of the beam holds states after the same number of relocations. Each of their candidate moves
is costed by a MinMax rollout. That ranks the move, and it also completes a plan, so the search
always has an answer. The best children form the next level, less duplicates and those whose lower
bound shows that they cannot win. If the width never forces out a child, the best plan is optimal.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from stowline.core.solver import SearchLimits
from stowline.problems.relocation.encoding import encode, max_moves
from stowline.problems.relocation.env import SPACE, as_features
from stowline.problems.relocation.instance import Bay
from stowline.problems.relocation.kernels.candidates import (
    HORIZON,
    NUM_CANDIDATES,
    Candidates,
    find_candidates,
)
from stowline.problems.relocation.kernels.expansion import (
    Branches,
    Level,
    apply_move,
    expand,
    lower_bound,
)
from stowline.problems.relocation.kernels.rules import NO_CALLBACK, Rule, rollout_to_end
from stowline.problems.relocation.kernels.stacks import HEIGHT, NONE, Dimensions
from stowline.problems.relocation.kernels.transition import first_origin
from stowline.solving.decoding import must_stop
from stowline.solving.widening import Widening

# A guide takes observations and a mask, and returns a cost to add to each move's score.
Guide = Callable[[np.ndarray, np.ndarray], np.ndarray]

BOUND_WEIGHT = 0.5  # A state's lower bound counts this much beside the cost of its rollout.
CHILDREN_PER_STATE = 2  # More are made than kept, since some are duplicates or cannot win.
MAX_WIDTH = 16_384
MAX_LEVEL_CELLS = 2**24
TOLERANCE = 1e-9
WIDENING = Widening(min_width=2, growth=12, last_growth=40)
_NO_CALLBACKS = np.zeros(0, np.int64)


class Plan(NamedTuple):
    """A way to empty the bay, and the width of the beam that found it."""

    moves: list[list[int]]  # Each is an origin and a target, counted from 0.
    cost: float
    optimal: bool
    width: int


def search(
    bay: Bay, guide: Guide | None, limits: SearchLimits, known: Sequence[list[int]] = ()
) -> Plan:
    """Search once at a fixed width, or wider and wider until a proof or the limits end it.

    The result is no worse than the `known` plan, whose stacks are counted from 0.
    """
    beam = _Beam(bay, guide)
    beam.offer(known)
    max_width = min(MAX_WIDTH, MAX_LEVEL_CELLS // beam.root.cells.size)
    widths: Iterable[int]
    if limits.width:
        widths = [min(limits.width, max_width)]
    else:
        widths = WIDENING.widths(max_width, limits.deadline)
    for width in widths:
        if beam.best.optimal or must_stop(limits):
            break
        beam.run(width, limits)
    return beam.best


class _Beam:
    """Keeps the best plan for one bay over runs of any width."""

    def __init__(self, bay: Bay, guide: Guide | None):
        [cells], [sizes] = encode([bay])
        origin, _ = first_origin(cells, sizes)
        self.guide = guide
        self.sizes = sizes
        self.scratch = cells.copy()
        self.rollout_moves = np.empty((max_moves(bay), 2), np.int64)
        self.bound = lower_bound(cells.copy(), sizes)
        self.root = Level(
            cells=cells[None],
            origins=np.array([origin]),
            costs=np.zeros(1),
            bounds=np.array([self.bound]),
            hashes=np.zeros(1, np.int64),
        )
        # Equal labels leave a choice of origin, which the beam does not make.
        dimensions = Dimensions(*sizes)
        has_few_stacks = dimensions.num_stacks <= NUM_CANDIDATES + 1
        self.sees_every_move = bool(has_few_stacks and not dimensions.has_ties)
        self.best = Plan(moves=[], cost=math.inf, optimal=False, width=0)
        self._complete(cells.copy(), cost=0.0, moves=[], width=0)

    def offer(self, moves: Sequence[list[int]]) -> None:
        """Keep a plan from elsewhere if it is the best so far."""
        cells = self.root.cells[0].copy()
        cost = 0.0
        for origin, target in moves:
            cost += apply_move(cells, self.sizes, origin, target)
            first_origin(cells, self.sizes)  # This retrieves whatever the move has uncovered.
        self._complete(cells, cost, list(moves), width=0)

    def run(self, width: int, limits: SearchLimits) -> None:
        """Run one beam, and keep its best plan if that is a gain."""
        level = self.root
        history: list[Branches] = []
        sizes = np.tile(self.sizes, (width, 1))
        is_exhaustive = self.sees_every_move
        while len(level.origins) and not self.best.optimal:
            targets, costs, obs = self._candidates(level, sizes)
            is_stopping = must_stop(limits)
            row, action = divmod(int(costs.argmin()), NUM_CANDIDATES)
            # A rollout that ends at the horizon leaves out some of the cost.
            is_exact = level.cells[row, HEIGHT].sum() <= HORIZON
            if costs[row, action] < self.best.cost - TOLERANCE and (is_exact or is_stopping):
                origin = int(level.origins[row])
                target = int(targets[row, action])
                cells = level.cells[row].copy()
                cost = level.costs[row] + apply_move(cells, self.sizes, origin, target)
                self._complete(cells, cost, [*_moves_to(history, row), [origin, target]], width)
            if is_stopping:
                return
            scores = costs + self.guide(obs, costs < np.inf) if self.guide else costs
            level, branches, kept_all = self._next_level(level, targets, scores, width)
            history.append(branches)
            is_exhaustive = is_exhaustive and kept_all
        if is_exhaustive:
            self.best = self.best._replace(optimal=True)

    def _candidates(
        self, level: Level, sizes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each move's target and whole cost, as (states, candidates), and observations."""
        count = len(level.origins)
        obs = np.zeros((count if self.guide else 0, *SPACE.shape), np.float32)
        targets = np.empty((count, NUM_CANDIDATES), np.int64)
        costs = np.empty((count, NUM_CANDIDATES))
        candidates = Candidates(targets, costs, as_features(obs))
        rows = np.arange(count)
        find_candidates(
            rows, level.cells, sizes, level.origins, candidates, self.scratch, _NO_CALLBACKS
        )
        costs += level.costs[:, None]
        return targets, costs, obs

    def _next_level(
        self, level: Level, targets: np.ndarray, scores: np.ndarray, width: int
    ) -> tuple[Level, Branches, bool]:
        """Return the best children, their branches, and whether all that could win were kept."""
        # Until a child is made, its parent's bound stands in for its own.
        num_legal = np.count_nonzero(scores < np.inf)
        ranking = (scores + BOUND_WEIGHT * level.bounds[:, None]).argsort(None, kind="stable")
        tried = ranking[: min(num_legal, CHILDREN_PER_STATE * width + 2)]
        parents = tried // NUM_CANDIDATES
        branches = Branches(parents, level.origins[parents], targets.ravel()[tried])
        children = Level.allocate(len(tried), self.scratch.shape)
        expand(level, branches, self.sizes, self.scratch, children)

        can_win = children.bounds < self.best.cost - TOLERANCE
        hopeful = np.flatnonzero(can_win & (children.origins != NONE))
        child_scores = scores.ravel()[tried] + BOUND_WEIGHT * children.bounds
        hopeful = hopeful[child_scores[hopeful].argsort(kind="stable")]
        _, first_of_each = np.unique(children.hashes[hopeful], return_index=True)
        distinct = hopeful[np.sort(first_of_each)]
        kept = distinct[:width]
        kept_all = len(tried) == num_legal and len(distinct) <= width
        return children.select(kept), branches.select(kept), kept_all

    def _complete(self, cells: np.ndarray, cost: float, moves: list[list[int]], width: int) -> None:
        """Let MinMax empty `cells`, which `moves` led to at `cost`. Keep the plan if it is best."""
        rollout_cost, num_moves = rollout_to_end(
            Rule.CRANE_MINMAX, NO_CALLBACK, cells, self.sizes, self.rollout_moves
        )
        total = cost + rollout_cost
        if total < self.best.cost:
            all_moves = moves + self.rollout_moves[:num_moves].tolist()
            self.best = Plan(all_moves, total, bool(total <= self.bound), width)


def _moves_to(history: list[Branches], row: int) -> list[list[int]]:
    """Return the moves from the root to a state of the last level."""
    moves = []
    for branches in reversed(history):
        moves.append([branches.origins.item(row), branches.targets.item(row)])
        row = branches.parents.item(row)
    return moves[::-1]
