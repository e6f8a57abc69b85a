"""Measure how full a yard and its blocks are over time, in TEU."""

from typing import NamedTuple

import numpy as np

from stowline.problems.yard.instance import Log
from stowline.problems.yard.layout import SHORT_FT, Block
from stowline.problems.yard.steps import OUTSIDE, Steps, block_numbers, origins


class Usage(NamedTuple):
    """The shares of a block or a yard that were in use."""

    capacity: int  # It is in TEU.
    mean: float
    peak: float


class Meters(NamedTuple):
    """The usage of a yard, and of each of its blocks by name."""

    yard: Usage
    blocks: dict[str, Usage]


class Transfers(NamedTuple):
    """Moves in order, each with the number of the block that it goes to, or OUTSIDE."""

    time: np.ndarray
    visit: np.ndarray
    block: np.ndarray

    @classmethod
    def of(cls, log: Log, steps: Steps) -> "Transfers":
        """Return the transfers of a replay."""
        return cls(steps.time, steps.visit, block_numbers(log.layout, steps.target))


def measure(log: Log, transfers: Transfers, start: float) -> Meters:
    """Return the usage from `start` to the last transfer, beginning with the log's starting stock.

    A container in an unpaired block uses a whole slot. The overflow area is not measured.
    """
    times, blocks, teu = _changes(log, transfers)
    stop = transfers.time[-1] if len(transfers.time) else start
    order = blocks.argsort(kind="stable")
    first_of_block = np.searchsorted(blocks[order], np.arange(1, len(log.layout.block)))
    usages = {
        block.name: _usage(times[rows], teu[rows], block.slots * _slot_teu(block), start, stop)
        for block, rows in zip(log.layout.block, np.split(order, first_of_block), strict=True)
    }
    capacity = sum(usage.capacity for usage in usages.values())
    return Meters(_usage(times, teu, capacity, start, stop), usages)


def _slot_teu(block: Block) -> int:
    """Return the size of one of the block's slots."""
    takes_only_short = bool(block.lengths_ft) and max(block.lengths_ft) <= SHORT_FT
    return 1 if block.paired_bays or takes_only_short else 2


def _changes(log: Log, transfers: Transfers) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the time, the block and the TEU of each gain or loss of a container, in order."""
    stock = np.flatnonzero(log.visits.stack >= 0)
    times = np.concatenate([np.full(len(stock), -np.inf), transfers.time])
    visits = np.concatenate([stock, transfers.visit])
    targets = np.concatenate([block_numbers(log.layout, log.visits.stack[stock]), transfers.block])
    sources = origins(visits, targets, np.full(log.size, OUTSIDE))

    blocks = np.column_stack([sources, targets]).ravel()
    ends = np.flatnonzero(blocks != OUTSIDE)
    moves, is_gain = np.divmod(ends, 2)
    blocks = blocks[ends]
    is_paired = np.array([bool(block.paired_bays) for block in log.layout.block])
    slot_teu = np.array([_slot_teu(block) for block in log.layout.block])
    takes_two_slots = is_paired[blocks] & (log.visits.length_ft[visits[moves]] > SHORT_FT)
    teu = np.where(takes_two_slots, 2, slot_teu[blocks])
    return times[moves], blocks, np.where(is_gain, teu, -teu)


def _usage(times: np.ndarray, teu: np.ndarray, capacity: int, start: float, stop: float) -> Usage:
    """Return the usage between `start` and `stop`, given the changes of a stock."""
    held = np.append(0, teu.cumsum())
    since = np.append(-np.inf, times)
    until = np.append(times, stop)
    # The stock between two moves of one instant never lasts, so it cannot be the peak.
    lasts = (until > since) & (until >= start)
    peak = held[lasts].max(initial=held[-1])
    mean = held[-1]
    if stop > start:
        seconds = until[lasts] - np.maximum(since[lasts], start)
        mean = (held[lasts] * seconds).sum() / (stop - start)
    return Usage(capacity, float(mean / capacity), float(peak / capacity))
