"""The relocation environment.

Observation: (12, features): the stacks that MinMax likes best for the container in the way.
Actions: which of them to use. A container leaves its bay only if that is full.
Reward: the relocations saved against MinMax's choice, if MinMax played on from there.
Ending: terminated when the bay is empty, or at a dead end, which no choice could have avoided.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stowline.core.env import Env
from stowline.core.rng import stream
from stowline.jit.callbacks import open_callbacks
from stowline.jit.decorators import kernel
from stowline.problems.relocation import generator
from stowline.problems.relocation.candidates import SPACE, appraise
from stowline.problems.relocation.instance import Bay, RelocationSettings
from stowline.problems.relocation.stacks import (
    COUNT,
    FIELDS,
    NEVER,
    NONE,
    RULE_NAMES,
    STACKS,
    TIERS,
    Bays,
    next_dig,
    numbers,
    pack,
    play_out,
    relocate,
)

POOL = 20_000  # generated bays to train on


class Digs(NamedTuple):
    cells: np.ndarray
    sizes: np.ndarray
    origins: np.ndarray  # the stack to dig in
    retrieved: np.ndarray
    moves: np.ndarray
    moved: np.ndarray
    offers: np.ndarray
    totals: np.ndarray


class RelocationEnv(Env):
    pool: Bays
    state: Digs

    def __init__(
        self, settings: RelocationSettings, size: int, seed: int, bays: Sequence[Bay] = ()
    ):
        bays = bays or generator.generate(settings, min(POOL, 200 * size), stream(seed, "bays"))
        super().__init__(SPACE.with_own(settings.own), size, seed, len(bays))
        self.pool = pack(bays)
        self.addresses = open_callbacks(
            self, "relocation", settings.own, FIELDS, self.pool.cells.shape[2]
        )
        self.rule = RULE_NAMES.index(settings.rule) if settings.rule else NONE
        self.rule = int(self.addresses[0]) if settings.alone else self.rule
        cells, sizes = (np.zeros((size, *it.shape[1:]), it.dtype) for it in self.pool)
        most = int((self.pool.dimensions[:, COUNT] * self.pool.dimensions[:, TIERS]).max()) + 1
        origins, retrieved, moved = np.full((3, size), NONE)
        moves, offers = (
            np.zeros((size, most, 2), np.int64),
            np.zeros(self.buffers.mask.shape, np.int64),
        )
        self.state = Digs(
            cells, sizes, origins, retrieved, moves, moved, offers, np.zeros(offers.shape)
        )
        self.spare = cells[0].copy()

    def step(self, actions: np.ndarray) -> None:
        _step(self.state, self.buffers.terminated, actions, self.buffers.reward)
        self._observe(slice(None))

    def ledger(self) -> tuple[np.ndarray, np.ndarray]:
        return self.state.retrieved, np.zeros(self.size, np.int64)

    def proposals(self) -> np.ndarray:
        return self.state.offers

    def moves(self, bay: Bay, row: int) -> list[list[int]]:
        return np.array(numbers(bay))[self.state.moves[row, : self.state.moved[row]]].tolist()

    def _begin(self, rows: np.ndarray) -> None:
        state, slots = self.state, self.buffers.instance[rows]
        state.cells[rows], state.sizes[rows] = self.pool.cells[slots], self.pool.dimensions[slots]
        for row in rows.tolist():
            cells, size = state.cells[row], state.sizes[row]
            if self.rule != NONE:
                state.moved[row] = finish(self.rule, cells, size, state.moves[row])[1]
                state.origins[row] = NONE
            else:
                (state.origins[row], state.retrieved[row]), state.moved[row] = (
                    first_dig(cells, size),
                    0,
                )
            self._observe(slice(row, row + 1))

    def _observe(self, rows: slice) -> None:
        state, buffers = self.state, self.buffers
        buffers.obs[rows] = 0
        appraise(
            state.cells[rows], state.sizes[rows], state.origins[rows], self.spare, self.addresses,
            state.offers[rows], state.totals[rows], buffers.obs[rows],
        )  # fmt: skip
        buffers.mask[rows] = state.totals[rows] < np.inf
        buffers.terminated[rows] = ~buffers.mask[rows, 0]


@kernel
def first_dig(cells: np.ndarray, size: np.ndarray) -> tuple[int, int]:
    return next_dig(cells, size, 0, size[STACKS])


@kernel
def finish(rule: int, cells: np.ndarray, size: np.ndarray, moves: np.ndarray) -> tuple[float, int]:
    return play_out(rule, cells, size, 0, size[STACKS], NEVER, moves)


@kernel
def _step(digs: Digs, terminated: np.ndarray, actions: np.ndarray, reward: np.ndarray) -> None:
    for row, action in enumerate(actions):
        reward[row] = 0.0
        if not terminated[row]:
            cells, size, move = digs.cells[row], digs.sizes[row], digs.moves[row, digs.moved[row]]
            move[0], move[1] = digs.origins[row], digs.offers[row, action]
            relocate(cells, size, move[0], move[1])
            digs.origins[row], retrieved = next_dig(cells, size, 0, size[STACKS])
            digs.moved[row] += 1
            digs.retrieved[row] += retrieved
            reward[row] = digs.totals[row, 0] - digs.totals[row, action]
