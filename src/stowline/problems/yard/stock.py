"""All that a decision may know: the site, and the facts of the containers that stand in it.

No true departure and no later arrival is held here, and the kernels that judge stacks are given
nothing else. Times are hours from the log's start.
"""

import math
from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stowline.core.kernels import inline, subroutine
from stowline.problems.yard.beliefs import APPOINTMENT, CLASSES, FIRST_DELAY, cargo_class
from stowline.problems.yard.layout import SHORT_FT, Layout

# A container's facts. The first three are its plan, which news can change.
(ANCHOR, TABLE, CALL, PORT, HEAVINESS, MODE, ARRIVAL, DWELL, KIND, SHORT, VISIT, RISK) = range(12)
FACTS, PLAN_FACTS = 12, 3
NONE = -1
# A block's numbers, and the crane's.
FIRST_STACK, BAYS, ROWS, TIERS = range(4)
LIFT, ROW, BAY, GANTRY, WEIGHT = range(5)


class Site(NamedTuple):
    """The layout, as arrays. In a pool, each begins with the logs."""

    blocks: np.ndarray  # (blocks, 4)
    block_of: np.ndarray  # by stack
    closed: np.ndarray  # by stack
    accepts: np.ndarray  # (kinds of container, blocks)
    within_bay: np.ndarray  # (1,)
    crane: np.ndarray


class Stock(NamedTuple):
    facts: np.ndarray  # (stacks, tiers, facts)
    height: np.ndarray
    cranes: np.ndarray  # (blocks, 2): the bay, from 0, and the row, with 0 the truck lane


class Codes:
    """Numbers for calls, ports and kinds of container, handed out as they turn up."""

    def __init__(self, weight_classes: Sequence[float]):
        self.weight_classes = sorted(weight_classes)
        self.calls: dict[str, int] = {"": NONE}
        self.ports: dict[str, int] = {"": 0}
        self.kinds: dict[tuple[int, str], int] = {}

    def facts(
        self, arrival: float, length_ft: int, cargo: str, weight_kg: float, mode: int, port: str
    ) -> tuple[float, ...]:
        """The facts from `PORT` to `SHORT`, which never change."""
        return (
            self.ports.setdefault(port, len(self.ports)),
            NONE if math.isnan(weight_kg) else bisect_right(self.weight_classes, weight_kg),
            mode,
            arrival,
            mode * len(CLASSES) + cargo_class(cargo),
            self.kinds.setdefault((length_ft, cargo), len(self.kinds)),
            length_ft <= SHORT_FT,
        )

    def plan(self, planned: float, call: str, mode: int, is_appointment: bool) -> tuple[float, ...]:
        """The first `PLAN_FACTS` facts. Without a plan, the table is `NONE`."""
        table = (
            NONE if math.isnan(planned) else APPOINTMENT if is_appointment else FIRST_DELAY + mode
        )
        return (
            0.0 if table == NONE else planned,
            table,
            self.calls.setdefault(call, len(self.calls)),
        )

    def site(self, layout: Layout) -> Site:
        blocks, crane = layout.block, layout.crane
        counts = [block.bays * block.rows for block in blocks]
        firsts = np.cumsum(counts) - counts
        closed = np.zeros(sum(counts), np.bool_)
        for block, first in zip(blocks, firsts, strict=True):
            closed[[first + (bay - 1) * block.rows + row - 1 for bay, row in block.closed]] = True
        accepts = [
            [b.takes_length(ft) and b.takes_cargo(it) for b in blocks] for ft, it in self.kinds
        ]
        seconds = (crane.lift_seconds, crane.row_seconds, crane.bay_seconds, crane.gantry_seconds)
        return Site(
            blocks=np.array(
                [(at, b.bays, b.rows, b.tiers) for at, b in zip(firsts, blocks, strict=True)]
            ),
            block_of=np.repeat(np.arange(len(blocks)), counts),
            closed=closed,
            accepts=np.array(accepts, np.bool_).reshape(-1, len(blocks)),
            within_bay=np.array([layout.relocate_within_bay]),
            crane=np.array([*seconds, crane.weight / 60]),
        )


@inline
def is_legal(site: Site, stock: Stock, stack: int, tiers: int, box: np.ndarray) -> bool:
    """Whether a stack, in a block that accepts the container, can take it."""
    height = stock.height[stack]
    if height >= tiers or site.closed[stack]:
        return False
    # All of them, since a live yard or a starting stock may already mix lengths.
    mixed = False
    for tier in range(height):
        mixed |= stock.facts[stack, tier, SHORT] != box[SHORT]
    return not mixed


@inline
def position(site: Site, stack: int) -> tuple[int, int, int]:
    """The block, the bay from 0, and the row from 1."""
    block = site.block_of[stack]
    bay, row = divmod(stack - site.blocks[block, FIRST_STACK], site.blocks[block, ROWS])
    return block, bay, row + 1


@inline
def _travel(site: Site, bay: int, row: int, to_bay: int, to_row: int) -> float:
    gantry = site.crane[GANTRY] + site.crane[BAY] * abs(to_bay - bay) if to_bay != bay else 0.0
    return gantry + site.crane[ROW] * abs(to_row - row)


@subroutine
def crane_seconds(site: Site, stock: Stock, origin: int, target: int, commit: bool) -> float:
    """For one move between stacks of a block; `NONE` is the truck beside the other one."""
    block, bay, row = position(site, target if origin == NONE else origin)
    _, to_bay, to_row = position(site, origin if target == NONE else target)
    row, to_row = 0 if origin == NONE else row, 0 if target == NONE else to_row
    seconds = _travel(site, stock.cranes[block, 0], stock.cranes[block, 1], bay, row)
    if commit:
        stock.cranes[block, 0], stock.cranes[block, 1] = to_bay, to_row
    return seconds + site.crane[LIFT] + _travel(site, bay, row, to_bay, to_row)
