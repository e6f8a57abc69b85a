"""Verified moves as columns, and the work that they give the cranes.

This is part of the checker, so it shares no code with the kernels.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from stowline.problems.yard.instance import Log
from stowline.problems.yard.layout import Layout

OUTSIDE = -1  # In place of a stack or a block, it is the outside world or the overflow area.
TRUCK_LANE = 0  # It lies beside the row that is nearest to the aisle.


class Kind(IntEnum):
    """The kinds of move. A solution gives their names in lower case."""

    PLACE = 0
    RELOCATE = 1
    RETRIEVE = 2
    HOUSEKEEPING = 3


class Steps(NamedTuple):
    """Verified moves in order. Stacks are numbered as in `Layout.stacks`."""

    time: np.ndarray
    kind: np.ndarray
    visit: np.ndarray  # The container that moves arrived on this visit.
    booking: np.ndarray  # It leaves at this visit's departure, which only pools make another.
    instead_of: np.ndarray  # A retrieval takes it in place of this visit's container, or else -1.
    origin: np.ndarray
    target: np.ndarray

    @property
    def overflows(self) -> np.ndarray:
        """Whether each container goes to the overflow area."""
        return (self.target == OUTSIDE) & (self.kind != Kind.RETRIEVE)

    def where(self, keep: np.ndarray) -> "Steps":
        """Return the steps that a mask or indices select."""
        return Steps(*(column[keep] for column in self))


class _Lifts(NamedTuple):
    """Each time that a crane takes a container off a stack or puts one on it, by crane and time."""

    step: np.ndarray
    stack: np.ndarray
    block: np.ndarray
    is_pickup: np.ndarray


def origins(visit: np.ndarray, target: np.ndarray, initial: np.ndarray) -> np.ndarray:
    """Return where each move starts, which is where the last move of its visit ended.

    `initial` says where each visit's container is before its first move.
    """
    order = visit.argsort(kind="stable")
    is_repeat = np.diff(visit[order]) == 0
    origin = initial[visit].astype(target.dtype)
    origin[order[1:][is_repeat]] = target[order[:-1][is_repeat]]
    return origin


def block_numbers(layout: Layout, stacks: np.ndarray) -> np.ndarray:
    """Return the number of each stack's block, or OUTSIDE where there is no stack."""
    sizes = [len(block.bay_numbers) * block.rows for block in layout.block]
    # OUTSIDE is -1, so it picks the entry after the last stack.
    numbers = np.append(np.repeat(np.arange(len(sizes)), sizes), OUTSIDE)
    return numbers.astype(np.int16)[stacks]


def crane_seconds(log: Log, steps: Steps) -> np.ndarray:
    """Return the seconds that each step takes. Outside a block, a truck carries the container."""
    crane = log.layout.crane
    lifts = _lifts(log.layout, steps)
    along, across = _stack_positions(log.layout)[:, lifts.stack]
    origin_block = block_numbers(log.layout, steps.origin)
    stays_in_block = (origin_block == block_numbers(log.layout, steps.target))[lifts.step]
    first_row = np.where(lifts.is_pickup | stays_in_block, across, TRUCK_LANE)
    last_row = np.where(~lifts.is_pickup | stays_in_block, across, TRUCK_LANE)

    # Each crane starts over the truck lane at the first bay.
    is_first = np.diff(lifts.block, prepend=OUTSIDE) != 0
    bays = np.abs(along - np.where(is_first, 1, np.roll(along, 1)))
    rows = np.abs(first_row - np.where(is_first, TRUCK_LANE, np.roll(last_row, 1)))
    rows += np.abs(last_row - first_row)
    seconds = crane.row_seconds * rows + crane.bay_seconds * bays
    seconds += crane.gantry_seconds * (bays > 0)
    seconds += crane.lift_seconds * (lifts.is_pickup | ~stays_in_block)
    return np.bincount(lifts.step, seconds, len(steps.time))


def _lifts(layout: Layout, steps: Steps) -> _Lifts:
    stacks = np.column_stack([steps.origin, steps.target]).ravel()
    blocks = block_numbers(layout, stacks)
    order = blocks.argsort(kind="stable")[np.count_nonzero(stacks == OUTSIDE) :]
    return _Lifts(order // 2, stacks[order], blocks[order], is_pickup=order % 2 == 0)


def _stack_positions(layout: Layout) -> np.ndarray:
    """Return each stack's position along its block and from the aisle, as (2, stacks)."""
    blocks = {block.name: block for block in layout.block}
    positions = [
        (blocks[name].bay_position(bay), blocks[name].row_position(row))
        for name, bay, row in layout.stacks()
    ]
    return np.array(positions, float).T
