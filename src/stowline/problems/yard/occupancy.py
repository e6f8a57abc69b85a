"""Measure how full a yard and its blocks are over time, in TEU."""

import math
from dataclasses import dataclass

from stowline.problems.yard.instance import Log
from stowline.problems.yard.layout import SHORT_FT, Block


def _slot_teu(block: Block) -> int:
    """Return the size of one of the block's slots."""
    takes_only_short = bool(block.lengths_ft) and max(block.lengths_ft) <= SHORT_FT
    return 1 if block.paired_bays or takes_only_short else 2


@dataclass
class Meter:
    """The TEU in use in a block or a yard. Only the time from `start` on is measured."""

    capacity: int
    start: float
    _held: int = 0
    _most: int = 0
    _teu_seconds: float = 0.0
    _changed: float = -math.inf

    def add(self, time: float, teu: int) -> None:
        """Record that the stock changes by `teu`, which may be negative."""
        # The stock between two moves of one instant never lasts, so it cannot be the peak.
        if time > self._changed and time >= self.start:
            self._teu_seconds += self._held * (time - max(self._changed, self.start))
            self._most = max(self._most, self._held)
        self._changed = time
        self._held += teu

    @property
    def mean(self) -> float:
        """The share in use, averaged over the time until the last change."""
        if self._changed <= self.start:
            return self._held / self.capacity
        return self._teu_seconds / (self._changed - self.start) / self.capacity

    @property
    def peak(self) -> float:
        """The largest share that was in use."""
        return max(self._most, self._held) / self.capacity


class OccupancyMeters:
    """A meter for each block and one for the whole yard, filled with the log's starting stock.

    A container in an unpaired block uses a whole slot. The overflow area is not measured.
    """

    def __init__(self, log: Log, start: float):
        self._layout_blocks = {block.name: block for block in log.layout.block}
        self._lengths_ft = log.visits.length_ft.tolist()
        self._visit_blocks: dict[int, str] = {}
        self.blocks = {
            block.name: Meter(block.slots * _slot_teu(block), start) for block in log.layout.block
        }
        self.yard = Meter(sum(meter.capacity for meter in self.blocks.values()), start)
        stacks = log.layout.stacks()
        for visit, stack in enumerate(log.visits.stack.tolist()):
            if stack >= 0:
                name, _, _ = stacks[stack]
                self.move(-math.inf, visit, name)

    def block_of(self, visit: int) -> str | None:
        """Return the block that a visit's container stands in, if it stands in one."""
        return self._visit_blocks.get(visit)

    def move(self, time: float, visit: int, block: str | None) -> None:
        """Record that a container goes to a block, or with None that it leaves the blocks."""
        if visit in self._visit_blocks:
            self._add(time, visit, self._visit_blocks.pop(visit), -1)
        if block is not None:
            self._visit_blocks[visit] = block
            self._add(time, visit, block, 1)

    def stop(self, time: float) -> None:
        """End the measurement."""
        for meter in (self.yard, *self.blocks.values()):
            meter.add(time, 0)

    def _add(self, time: float, visit: int, name: str, count: int) -> None:
        block = self._layout_blocks.get(name)
        if block is None:
            return
        takes_two_slots = block.paired_bays and self._lengths_ft[visit] > SHORT_FT
        teu = count * (2 if takes_two_slots else _slot_teu(block))
        self.blocks[name].add(time, teu)
        self.yard.add(time, teu)
