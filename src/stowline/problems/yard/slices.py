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
from typing import NamedTuple

import msgspec
import numpy as np

from stowline.problems.yard import departures
from stowline.problems.yard.instance import Log, YardSettings
from stowline.problems.yard.layout import Block, Layout
from stowline.problems.yard.simulator import MAX_TERMINALS, varied

MIN_VISITS = 50  # A slice with fewer visits is left out, unless all are that quiet.
MAX_SLICES = 512  # Each thread trains on about this many at most.


class _Part(NamedTuple):
    """A slice's layout, and the indices of its visits in the whole log."""

    layout: Layout
    visits: np.ndarray


def for_rollouts(
    settings: YardSettings, logs: Sequence[Log], num_envs: int, rng: np.random.Generator
) -> Sequence[Log]:
    """Return slices of the user's logs, or else of simulated terminals of every kind."""
    if not settings.slice_stacks:
        return logs
    logs = logs or varied(settings, min(num_envs, MAX_TERMINALS), rng)
    logs = [_with_forecasts(log, settings) for log in logs]
    chosen = []
    for log in logs:
        parts = [part for size in settings.slice_stacks for part in _parts(log, size, rng)]
        # The logs get equal shares, so that a large terminal does not crowd out the others.
        for index in rng.permutation(len(parts))[: math.ceil(MAX_SLICES / len(logs))]:
            chosen.append(_slice(log, parts[index]))
    return chosen or logs


def _with_forecasts(log: Log, settings: YardSettings) -> Log:
    if settings.departure_parameters:
        return log
    fitted = departures.fit(
        log, log.departures[-1], settings.weight_classes_kg, settings.shared_forecasts
    )
    return replace(log, departure_parameters=fitted)


def _slice(log: Log, part: _Part) -> Log:
    keep = np.zeros(log.size, bool)
    keep[part.visits] = True
    smaller = log.only(keep)
    # The starting stock has lost its slots, so it is stacked anew.
    unstacked = smaller.visits._replace(stack=np.full(smaller.size, -1))
    return replace(smaller, layout=part.layout, visits=unstacked, scale=log.size / smaller.size)


def _parts(log: Log, num_stacks: int, rng: np.random.Generator) -> Iterator[_Part]:
    """Yield slices of about `num_stacks` stacks, which together hold about all of the visits."""
    for blocks, visits in _zones(log):
        smaller = _shrunk(blocks, num_stacks)
        layout = msgspec.structs.replace(log.layout, block=smaller)
        open_slots = sum(block.slots - len(block.closed) * block.tiers for block in blocks)
        stride = max(1.0, open_slots / sum(block.slots for block in smaller))
        if len(visits) < MIN_VISITS * stride:
            continue
        # One of every so many in this order keeps each call's size and each day's arrivals in
        # scale. Shuffling the neighbours gives each thread other combinations to learn from.
        ordered = visits[np.lexsort((log.visits.arrival[visits], log.visits.call[visits]))]
        ordered = ordered[np.argsort(np.arange(len(visits)) + stride * rng.random(len(visits)))]
        for offset in range(round(stride)):
            yield _Part(layout, ordered[np.arange(offset, len(visits) - 0.5, stride).astype(int)])


def _zones(log: Log) -> Iterator[tuple[list[Block], np.ndarray]]:
    """Yield each group of blocks that shares containers with no other block, and its visits."""
    # Every yard command imports this module, but only training needs SciPy's graphs.
    from scipy.sparse.csgraph import connected_components

    blocks = log.layout.block
    lengths, length_numbers = np.unique(log.visits.length_ft, return_inverse=True)
    cargoes, cargo_numbers = np.unique(log.visits.cargo, return_inverse=True)
    kinds, kind_of_visit = np.unique(
        length_numbers * len(cargoes) + cargo_numbers, return_inverse=True
    )
    pairs = zip(lengths[kinds // len(cargoes)], cargoes[kinds % len(cargoes)], strict=True)
    accepts = log.layout.accepts(pairs)
    num_zones, zone_of_block = connected_components(accepts.T @ accepts, directed=False)
    for zone in range(num_zones):
        is_in_zone = zone_of_block == zone
        has_kind = accepts @ is_in_zone
        members = [block for block, is_member in zip(blocks, is_in_zone, strict=True) if is_member]
        yield members, np.flatnonzero(has_kind[kind_of_visit])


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
