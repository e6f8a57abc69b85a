"""Turning a layout and its containers into the arrays that the kernels work on."""

import functools
import math
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from stowline.problems.yard import imo
from stowline.problems.yard.departures import APPOINTMENT, FIRST_DELAY, dwell_number
from stowline.problems.yard.instance import RiskWeights, YardSettings
from stowline.problems.yard.kernels import records
from stowline.problems.yard.kernels.records import NONE, Site
from stowline.problems.yard.layout import SHORT_FT, Block, Layout, lifted_weight_kg
from stowline.problems.yard.pools import NO_POOL


class Arrival(NamedTuple):
    """What is known of a container on its arrival, apart from its plan."""

    hour: float
    length_ft: int
    cargo: str
    weight_kg: float
    mode: int
    port: str
    imo_class: str
    dwell: int | None = None  # It numbers its distribution, by default that of its mode and cargo.
    inbound_call: str = ""


class Encoder:
    """Numbers calls, ports and kinds of container as they turn up."""

    def __init__(self, weight_classes_kg: Sequence[float]):
        self.weight_classes_kg = sorted(weight_classes_kg)
        self.calls: dict[str, int] = {"": NONE}
        self.inbound_calls: dict[str, int] = {"": NONE}
        self.ports: dict[str, int] = {"": 0}
        self.kinds: dict[tuple[int, str], int] = {}

    def plan(
        self, planned: float, call: str, mode: int, is_appointment: bool, pool: int = NO_POOL
    ) -> tuple:
        """Return the fields of a PLAN. `planned` is in hours, and NaN if there is no plan."""
        call_number = self.calls.setdefault(call, len(self.calls))
        return plan_fields(planned, call_number, mode, is_appointment, pool)

    def container(self, plan: tuple, arrival: Arrival, visit: int = 0) -> tuple:
        """Return the fields of a CONTAINER, given those of its PLAN."""
        weight_class = NONE
        if not math.isnan(arrival.weight_kg):
            weight_class = bisect_right(self.weight_classes_kg, arrival.weight_kg)
        return (
            *plan,
            arrival.hour,
            self.ports.setdefault(arrival.port, len(self.ports)),
            self.kinds.setdefault((arrival.length_ft, arrival.cargo), len(self.kinds)),
            lifted_weight_kg(min(arrival.weight_kg, MAX_WEIGHT_KG)),
            _division_bits(arrival.imo_class, arrival.cargo),
            weight_class,
            arrival.mode,
            arrival.dwell or dwell_number(arrival.mode, arrival.cargo),
            arrival.length_ft <= SHORT_FT,
            visit,
            0.0,
            self.inbound_calls.setdefault(arrival.inbound_call, len(self.inbound_calls)),
        )

    def site(self, layout: Layout) -> Site:
        """Return the layout as arrays."""
        blocks = []
        stacks = []
        start = 0
        for number, block in enumerate(layout.block):
            stacks.append(_stacks(block, number, start))
            blocks.append(_block(block, start, start + len(stacks[-1])))
            start += len(stacks[-1])
        separations = [
            (*map(_bits, rule.divisions), rule.bays, rule.rows) for rule in layout.separation
        ]
        return Site(
            blocks=np.array(blocks, records.BLOCK),
            stacks=np.concatenate(stacks, dtype=records.STACK),
            accepts=layout.accepts(self.kinds),
            separations=np.array(separations, records.SEPARATION),
            operation=_operation(layout),
        )


MAX_WEIGHT_KG = 1e9  # A heavier one would not fit its field.


def plan_fields(planned: float, call: int, mode: int, is_appointment: bool, pool: int) -> tuple:
    """Return the fields of a PLAN, given the number of its call."""
    if math.isnan(planned):
        return 0.0, NONE, call, pool
    return planned, APPOINTMENT if is_appointment else FIRST_DELAY + mode, call, pool


def encode_weights(weights: RiskWeights) -> np.ndarray:
    """Return the risk rule's weights as (1,) of RISK_WEIGHTS."""
    return np.array([msgspec.structs.astuple(weights)], records.RISK_WEIGHTS)


def stale_summaries(*shape: int) -> np.ndarray:
    """Return summaries of stacks that have yet to be worked out."""
    summaries = np.zeros(shape, records.SUMMARY)
    summaries["period"] = np.nan
    return summaries


def empty_calls(settings: YardSettings, num_stacks: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the tables of outbound and inbound calls. Their size is a power of two."""
    size = 1 << min(max((num_stacks // 16).bit_length(), 7), 11) if settings.shared_forecasts else 0
    outbound = np.zeros(size, records.CALL)
    inbound = np.zeros(size, records.INBOUND_CALL)
    for table in (outbound, inbound):
        table["call"] = NONE
        table["period"] = np.nan
    outbound["last_loading"] = -np.inf
    return outbound, inbound


def park_cranes(*shape: int) -> np.ndarray:
    """Return cranes that stand over the truck lane at the first bay."""
    cranes = np.zeros(shape, records.CRANE)
    cranes["bay_position"] = 1
    cranes["last_work"] = -math.inf
    cranes["next_turn"] = -math.inf
    return cranes


@functools.lru_cache
def _division_bits(imo_class: str, cargo: str) -> int:
    return _bits(imo.divisions(imo_class, cargo))


def _bits(divisions: Iterable[str]) -> int:
    return sum(1 << imo.DIVISIONS.index(division) for division in divisions)


def _block(block: Block, start: int, stop: int) -> tuple:
    return (
        start,
        stop,
        block.rows,
        block.tiers,
        math.inf if block.max_weight_above_kg is None else block.max_weight_above_kg,
        -1 if block.aisle == "first" else 1,
        bool(block.paired_bays),
        block.reach_stacker,
    )


def _operation(layout: Layout) -> np.ndarray:
    crane = layout.crane
    seconds = (crane.lift_seconds, crane.row_seconds, crane.bay_seconds, crane.gantry_seconds)
    return np.array([(*seconds, crane.weight / 60, layout.relocate_within_bay)], records.OPERATION)


def _stacks(block: Block, number: int, start: int) -> np.ndarray:
    """Return a block's STACK records, bay by bay, for stack numbers that begin at `start`."""
    bays = block.bay_numbers
    rows = range(1, block.rows + 1)
    numbers = start + np.arange(len(bays) * block.rows).reshape(len(bays), block.rows)
    stacks = np.zeros(numbers.shape, records.STACK)
    stacks["block"] = number
    stacks["bay"] = np.array(bays)[:, None]
    stacks["row"] = rows
    stacks["bay_position"] = [[block.bay_position(bay)] for bay in bays]
    stacks["row_position"] = [block.row_position(row) for row in rows]
    stacks["bay_start"] = numbers[:, :1]
    stacks["pair_start"] = numbers[:, :1]
    for field in ("left_overlap", "right_overlap", "partner"):
        stacks[field] = NONE
    if block.closed:
        stacks["is_closed"] = [[block.is_closed(bay, row) for row in rows] for bay in bays]
    if block.paired_bays:
        _link_pairs(stacks, numbers)
    return stacks.ravel()


def _link_pairs(stacks: np.ndarray, numbers: np.ndarray) -> None:
    """Link the stacks that share ground. Both arrays are (bays, rows).

    The bays come in threes: a 20 ft one, the long one across the pair, and the other 20 ft one.
    A block with an odd number of positions ends in a 20 ft bay without a partner.
    """
    stop = len(stacks) // 3 * 3
    left = slice(0, stop, 3)
    middle = slice(1, stop, 3)
    right = slice(2, stop, 3)
    stacks["lengths"] = records.ONLY_SHORT
    stacks["lengths"][middle] = records.ONLY_LONG
    stacks["right_overlap"][left] = numbers[middle]
    stacks["left_overlap"][right] = numbers[middle]
    stacks["left_overlap"][middle] = numbers[left]
    stacks["right_overlap"][middle] = numbers[right]
    stacks["partner"][left] = numbers[right]
    stacks["partner"][right] = numbers[left]
    stacks["pair_start"][middle] = numbers[left, :1]
    stacks["pair_start"][right] = numbers[left, :1]
