"""Beam search on one bay. Every state is completed by MinMax, so it always holds a whole plan."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stowline.core.solver import SearchLimits
from stowline.jit.decorators import kernel
from stowline.jit.random import scramble
from stowline.jit.timer import clock
from stowline.problems.relocation.candidates import CANDIDATES, HORIZON, SPACE, appraise
from stowline.problems.relocation.env import finish, first_dig
from stowline.problems.relocation.instance import Bay
from stowline.problems.relocation.stacks import (
    COUNT,
    HAS_CRANE,
    HEIGHT,
    NONE,
    STACKS,
    THRIFTY,
    TIED,
    TIERS,
    copy,
    label_at,
    lower_bound,
    next_dig,
    pack,
    relocate,
)
from stowline.solving.decoding import MAX_WIDTH, must_stop

Guide = Callable[[np.ndarray, np.ndarray], np.ndarray]  # costs to add, from features and a mask
BOUND_WEIGHT = 0.5  # of a state's lower bound, beside its cost when MinMax completes it
SPARE = 2  # children made for each one that is kept: some are twins, or cannot win
_NO_DESKS = np.zeros(0, np.int64)
WIDEST_CELLS = 2**24


class Found(NamedTuple):
    moves: list[list[int]]  # stacks from 0
    cost: float
    optimal: bool
    width: int


class _Level(NamedTuple):
    cells: np.ndarray
    origins: np.ndarray
    spent: np.ndarray
    bounds: np.ndarray  # on the whole cost
    twins: np.ndarray  # equal for the same stacks, in any order if there is no crane


def search(bay: Bay, guide: Guide | None, limits: SearchLimits) -> Found:
    """Search once at a fixed width, or wider and wider until a proof or the limits end it."""
    beam = _Beam(bay, guide)
    widest = min(4 * MAX_WIDTH, WIDEST_CELLS // beam.root.size)
    width = limits.width or 1
    while not beam.best.optimal and not must_stop(limits):
        started = clock()
        beam.run(min(width, widest), limits)
        if limits.width or width >= widest:
            break
        # Time grows no faster than width. The last run should get most of it.
        affordable = width * (limits.deadline - clock()) / (clock() - started)
        is_last_run = width > 1 and affordable < 40 * width
        width = max(2, int(affordable if is_last_run else min(12 * width, affordable)))
    return beam.best


class _Beam:
    def __init__(self, bay: Bay, guide: Guide | None):
        (self.root,), (self.size,) = pack([bay])
        self.guide, self.spare = guide, self.root.copy()
        self.origin = first_dig(self.root, self.size)[0]
        self.bound = _bound(self.root.copy(), self.size)
        self.best = Found([], math.inf, False, 0)
        self._complete(self.root, 0.0, [], 0)

    def run(self, width: int, limits: SearchLimits) -> None:
        """Run one beam, and keep its best plan if that is a gain."""
        level = _Level(
            self.root[None], *(np.array([it]) for it in (self.origin, 0.0, self.bound, 0))
        )
        steps: list[np.ndarray] = []  # for each level: its states' parents, origins and targets
        sizes = np.tile(self.size, (width, 1))
        # Equal labels leave a choice of where to dig, which the beam does not make.
        whole = not self.size[TIED] and self.size[STACKS] <= CANDIDATES + 1
        while len(level.origins) and not self.best.optimal:
            count = len(level.origins)
            offers, totals = np.empty((count, CANDIDATES), np.int64), np.empty((count, CANDIDATES))
            obs = np.zeros((count if self.guide else 0, *SPACE.shape), np.float32)
            appraise(level.cells, sizes, level.origins, self.spare, _NO_DESKS, offers, totals, obs)
            totals += level.spent[:, None]
            row, at = divmod(int(totals.argmin()), CANDIDATES)
            late = must_stop(limits)
            in_sight = level.cells[row, HEIGHT].sum() <= HORIZON
            if totals[row, at] < self.best.cost - 1e-9 and (in_sight or late):
                cells, move = (
                    level.cells[row].copy(),
                    [int(level.origins[row]), int(offers[row, at])],
                )
                spent = level.spent[row] + relocate_one(cells, self.size, *move)
                self._complete(cells, spent, [*_path(steps, row), move], width)
            if late:
                return
            keys = totals + self.guide(obs, totals < np.inf) if self.guide else totals
            level, step, all_kept = self._next(level, offers, keys, width)
            steps.append(step)
            whole &= all_kept
        self.best = self.best._replace(optimal=self.best.optimal or bool(whole))

    def _next(
        self, level: _Level, offers: np.ndarray, keys: np.ndarray, width: int
    ) -> tuple[_Level, np.ndarray, bool]:
        """The best children, the steps to them, and whether no hopeful one was left out."""
        legal = int((keys < np.inf).sum())
        ranked = (keys + BOUND_WEIGHT * level.bounds[:, None]).argsort(None, kind="stable")
        ranked = ranked[: min(legal, SPARE * width + 2)]
        parents, count = ranked // CANDIDATES, len(ranked)
        steps = np.column_stack([parents, level.origins[parents], offers.ravel()[ranked]])
        blank = np.empty((count, *self.root.shape), np.int32), np.empty(count, np.int64)
        children = _Level(*blank, np.empty(count), np.empty(count), np.empty(count, np.int64))
        _grow(level.cells, level.spent, steps, self.size, self.spare, children)
        hopeful = np.flatnonzero(
            (children.bounds < self.best.cost - 1e-9) & (children.origins != NONE)
        )
        hopeful = hopeful[
            (keys.ravel()[ranked] + BOUND_WEIGHT * children.bounds)[hopeful].argsort(kind="stable")
        ]
        distinct = hopeful[np.sort(np.unique(children.twins[hopeful], return_index=True)[1])]
        kept = distinct[:width]
        return (
            _Level(*(it[kept] for it in children)),
            steps[kept],
            count == legal and len(distinct) <= width,
        )

    def _complete(self, cells: np.ndarray, spent: float, path: list[list[int]], width: int) -> None:
        moves = np.empty((self.size[COUNT] * self.size[TIERS] + 1, 2), np.int64)
        cost, count = finish(THRIFTY, cells.copy(), self.size, moves)
        if (cost := spent + cost) < self.best.cost:
            self.best = Found(path + moves[:count].tolist(), cost, bool(cost <= self.bound), width)


def _path(steps: list[np.ndarray], row: int) -> list[list[int]]:
    moves = []
    for step in reversed(steps):
        row, *move = step[row].tolist()
        moves.append(move)
    return moves[::-1]


@kernel
def relocate_one(cells: np.ndarray, size: np.ndarray, origin: int, target: int) -> float:
    return relocate(cells, size, origin, target)


@kernel
def _bound(cells: np.ndarray, size: np.ndarray) -> float:
    return float(lower_bound(cells, size))


@kernel
def _grow(
    states: np.ndarray,
    spent: np.ndarray,
    steps: np.ndarray,
    size: np.ndarray,
    spare: np.ndarray,
    children: _Level,
) -> None:
    for at in range(len(steps)):
        cells, twin = children.cells[at], np.uint64(0)
        copy(states[steps[at, 0]], cells, 0, size[STACKS])
        children.spent[at] = spent[steps[at, 0]] + relocate(cells, size, steps[at, 1], steps[at, 2])
        children.origins[at] = next_dig(cells, size, 0, size[STACKS])[0]
        copy(cells, spare, 0, size[STACKS])
        children.bounds[at] = children.spent[at] + lower_bound(spare, size)
        for stack in range(size[STACKS]):
            mark = np.uint64(stack * size[HAS_CRANE])
            for tier in range(cells[HEIGHT, stack]):
                mark = mark * np.uint64(1_000_003) + np.uint64(label_at(cells, stack, tier) + 1)
            twin += scramble(mark)
        children.twins[at] = twin + np.uint64(round(100 * children.spent[at]))
