"""Follow what a terminal really did, as its move log records it."""

import itertools
import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from stowline.problems.yard import check
from stowline.problems.yard.ground import Box, Ground, Stack
from stowline.problems.yard.instance import Log, Move
from stowline.problems.yard.occupancy import Meters, Transfers, measure
from stowline.problems.yard.steps import OUTSIDE


class Operation(NamedTuple):
    """The scored part of a move log."""

    rehandles: np.ndarray  # Each visit's retrieval is charged with this many.
    blocks: dict[int, str]  # Each visit left from this block, if the log says so.
    meters: Meters


class _Landing(NamedTuple):
    """A recorded move onto a known stack."""

    box: Box
    origin: Stack | None  # Only a relocation from a known stack has one.
    target: Stack
    tier: int


def follow(log: Log, jobs: np.ndarray) -> Operation:
    """Return the rehandles and the occupancy, given the scored visits in order of departure."""
    stacks = log.layout.stacks()
    stock = np.flatnonzero(log.visits.stack >= 0).tolist()
    standing: dict[int, str | None] = {visit: stacks[log.visits.stack[visit]][0] for visit in stock}
    transfers: list[tuple[float, int, str | None]] = []
    first_moves = {move.visit: move for move in reversed(log.moves)}
    for _, visit, kind, slot in first_moves.values():
        # Stock whose slot is not known stood in the block that it is first seen to leave.
        if kind == "retrieve" and slot and visit not in standing:
            standing[visit] = slot.block
            transfers.append((-math.inf, visit, slot.block))
    blocks = {}
    rehandles = []
    for time, visit, kind, slot in log.moves:
        named_block = slot.block if slot else None
        block = standing.get(visit) or named_block
        if kind == "retrieve" and block:
            blocks[visit] = block
        if kind == "relocate" and time >= log.scored_from:
            rehandles.append((time, block))
        # A move that names no position most likely stays in its block.
        standing[visit] = None if kind == "retrieve" else named_block or block
        transfers.append((time, visit, standing[visit]))
    return Operation(_charge(log, jobs, blocks, rehandles), blocks, _meters(log, transfers))


def _meters(log: Log, transfers: list[tuple[float, int, str | None]]) -> Meters:
    """Return the occupancy, given the time, the visit and the new block of each move."""
    numbers = {block.name: number for number, block in enumerate(log.layout.block)}
    times, visits, names = zip(*transfers, strict=True)
    blocks = np.array([numbers.get(name, OUTSIDE) for name in names], np.int16)
    start = max(log.scored_from, log.moves[0].time)
    return measure(log, Transfers(np.array(times), np.array(visits), blocks), start)


def _charge(
    log: Log, jobs: np.ndarray, blocks: dict[int, str], rehandles: list[tuple[float, str | None]]
) -> np.ndarray:
    """Charge each rehandle to the next retrieval from its block, or else to the next of all."""
    departures = log.visits.departure.tolist()
    all_jobs = jobs.tolist()
    jobs_by_block = defaultdict(list)
    for visit in all_jobs:
        jobs_by_block[blocks.get(visit)].append(visit)
    charged = np.zeros(log.size)
    for time, block in rehandles:
        candidates = jobs_by_block[block]
        if not candidates or departures[candidates[-1]] < time:
            candidates = all_jobs
        following = bisect_left(candidates, time, key=departures.__getitem__)
        charged[candidates[min(following, len(candidates) - 1)]] += 1
    return charged


def count_breaches(log: Log) -> Counter[str]:
    """Return how many scored moves broke a rule of the layout, by the rule that they broke.

    The order of the moves at one recorded instant is not known, so a move counts only if it breaks
    a rule in whatever order they were made.
    """
    boxes = check.boxes_of(log)
    ground = check.stocked(log, boxes)
    counts = Counter[str]()
    for time, moves in itertools.groupby(log.moves, key=lambda move: move.time):
        breaches = _apply_instant(ground, boxes, list(moves))
        if time >= log.scored_from:
            counts.update(breaches)
    return counts


def _apply_instant(ground: Ground, boxes: list[Box], moves: list[Move]) -> list[str]:
    """Make the moves of one instant, and return a breach for each that certainly broke a rule."""
    landings, lasting = _landings(ground, boxes, moves)
    faulty = _needless_detours(ground, landings)

    # A stack is certainly illegal if it is so without any of the containers that move, or if the
    # stock that stands at the end of the instant is illegal.
    for move in moves:
        ground.take(boxes[move.visit].container)
    order = sorted(
        range(len(landings)),
        key=lambda number: (number in lasting, _stacking_order(ground, landings[number])),
    )
    for number in order:
        landing = landings[number]
        if breaches := ground.breaches(landing.box, landing.target, is_relocation=False):
            faulty[number] = breaches[0]
        if number in lasting:
            ground.put(landing.box, landing.target)
    return list(faulty.values())


def _landings(
    ground: Ground, boxes: list[Box], moves: list[Move]
) -> tuple[list[_Landing], set[int]]:
    """Return the moves onto known stacks, and the numbers of those whose container then stays."""
    landings: list[_Landing] = []
    latest: dict[str, int] = {}
    places: dict[str, Stack | None] = {}
    for _, visit, kind, slot in moves:
        box = boxes[visit]
        origin = places.get(box.container, ground.places.get(box.container))
        places[box.container] = None
        latest.pop(box.container, None)
        if kind != "retrieve" and slot and (slot.bay or slot.row):
            target = (slot.block, slot.bay, slot.row)
            places[box.container] = target
            latest[box.container] = len(landings)
            landings.append(
                _Landing(box, origin if kind == "relocate" else None, target, slot.tier)
            )
    return landings, set(latest.values())


def _stacking_order(ground: Ground, landing: _Landing) -> tuple[int, int]:
    """Return a key that sorts far rows before near ones, and low tiers before high ones."""
    name, _, row = landing.target
    from_aisle = ground.blocks[name].row_position(row) if name in ground.blocks else 0
    return -from_aisle, landing.tier


def _needless_detours(ground: Ground, landings: Sequence[_Landing]) -> dict[int, str]:
    """Return the breach of each relocation that had a nearer stack with the yard at its fullest."""

    def detours() -> dict[int, str]:
        return {
            number: breach
            for number, (box, origin, target, _) in enumerate(landings)
            if origin and (breach := ground.relocation_breach(box, origin, target))
        }

    suspects = detours()
    if not suspects or len(landings) == 1:
        return suspects
    # Copies take up every slot that is filled during the instant, while nothing has yet left.
    copies = [
        f"copy {number} of {landing.box.container}" for number, landing in enumerate(landings)
    ]
    for name, landing in zip(copies, landings, strict=True):
        ground.put(replace(landing.box, container=name), landing.target)
    certain = {number: breach for number, breach in detours().items() if number in suspects}
    for name in copies:
        ground.take(name)
    return certain
