"""Scale models of a terminal, which are what PPO trains on.

A placement is paid for days later. In a large yard that is thousands of decisions later, which no
rollout spans, and the effect would be lost among those of all the others. A slice is a few bays
of one zone, with a matching share of that zone's containers. It is as full as the zone, and has the
same calls and dwell times, but a week passes there in a few hundred decisions.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import msgspec
import numpy as np
from scipy.sparse.csgraph import connected_components

from stowline.problems.yard.instance import Log
from stowline.problems.yard.layout import Block

MIN_VISITS = 50  # A zone with fewer visits is left out, unless all zones are that quiet.


def split(log: Log, num_stacks: int) -> list[Log]:
    """Return slices of about `num_stacks` stacks, which together hold most of the log's visits."""
    slices = []
    for blocks, visits in _zones(log):
        if len(visits) >= MIN_VISITS:
            slices += _slices_of_zone(log, blocks, visits, num_stacks)
    return slices or [log]


def _zones(log: Log) -> Iterator[tuple[list[Block], np.ndarray]]:
    """Yield each group of blocks that shares containers with no other block, and its visits."""
    blocks = log.layout.block
    lengths, length_numbers = np.unique(log.visits.length_ft, return_inverse=True)
    cargoes, cargo_numbers = np.unique(log.visits.cargo, return_inverse=True)
    kinds, kind_of_visit = np.unique(
        length_numbers * len(cargoes) + cargo_numbers, return_inverse=True
    )
    accepts = np.array(
        [
            [block.takes_length(length) and block.takes_cargo(cargo) for block in blocks]
            for length, cargo in zip(
                lengths[kinds // len(cargoes)], cargoes[kinds % len(cargoes)], strict=True
            )
        ]
    )
    num_zones, zone_of_block = connected_components(accepts.T @ accepts, directed=False)
    for zone in range(num_zones):
        is_in_zone = zone_of_block == zone
        has_kind = accepts[:, is_in_zone].any(axis=1)
        members = [block for block, is_member in zip(blocks, is_in_zone, strict=True) if is_member]
        yield members, np.flatnonzero(has_kind[kind_of_visit])


def _slices_of_zone(
    log: Log, blocks: Sequence[Block], visits: np.ndarray, num_stacks: int
) -> Iterator[Log]:
    smaller = _shrunk(blocks, num_stacks)
    layout = msgspec.structs.replace(log.layout, block=smaller)
    open_slots = sum(block.slots - len(block.closed) * block.tiers for block in blocks)
    stride = max(1.0, open_slots / sum(block.slots for block in smaller))
    # Taking every so many of this order keeps each call's size and each day's arrivals in scale.
    ordered = visits[np.lexsort((log.visits.arrival[visits], log.visits.call[visits]))]
    for offset in range(min(round(stride), len(ordered))):
        keep = np.zeros(log.size, bool)
        keep[ordered[np.arange(offset, len(ordered) - 0.5, stride).astype(int)]] = True
        part = log.only(keep)
        # The starting stock has lost its slots, so it is stacked anew.
        unstacked = part.visits._replace(stack=np.full(part.size, -1))
        yield replace(part, layout=layout, visits=unstacked)


def _shrunk(blocks: Sequence[Block], num_stacks: int) -> tuple[Block, ...]:
    """Return one block of each design, with bays in proportion and about `num_stacks` stacks."""
    bays = Counter[Block]()
    for block in blocks:
        bays[msgspec.structs.replace(block, name="", bays=1, closed=())] += block.bays
    # Two positions of a paired block hold one long container, and count as one stack here.
    widths = {design: 2 if design.paired_bays else 1 for design in bays}
    total = sum(count * design.rows / widths[design] for design, count in bays.items())
    share = 1 / max(1, round(total / num_stacks))
    smaller = []
    for number, (design, count) in enumerate(bays.items(), 1):
        width = widths[design]
        fewer = count if share == 1 else width * math.ceil(share * count / width - 0.5)
        smaller.append(msgspec.structs.replace(design, name=f"{number}", bays=max(width, fewer)))
    return tuple(smaller)
