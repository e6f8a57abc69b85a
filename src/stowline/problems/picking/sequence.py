"""The order in which a cart's lines are picked."""

import math
from collections import defaultdict
from itertools import groupby, product

import numpy as np

from stowline.problems.picking import lengths
from stowline.problems.picking.floor import BLOCKS, EXACT, Plan, Trolley
from stowline.problems.picking.lengths import (
    APART,
    BACK,
    FROM_FRONT,
    FRONT,
    JOINED,
    ODD,
    SPLIT,
    THROUGH,
    TWICE,
)
from stowline.problems.tsp.instance import Cities
from stowline.problems.tsp.walk import short_tour

Aisles = dict[int, list[int]]  # by column, its spots from the front


def _only(at: int) -> lengths.Five:
    return tuple(0.0 if it == at else math.inf for it in range(5))  # type: ignore[return-value]


# The programme's own steps, turned round: which class and way lead to a class, and across.
_SOURCES = [
    [
        (before, way)
        for before, way in product(range(5), repeat=2)
        if lengths.walk_aisle(_only(before), _only(way))[it] == 0
    ]
    for it in range(5)
]
_CROSSINGS = {ODD: (1, 1), FRONT: (2, 0), BACK: (0, 2), JOINED: (2, 2), APART: (2, 2)}


def rows_in_order(plan: Plan, trolley: Trolley, lines: np.ndarray) -> list[int]:
    """The data rows of these lines, which share a cart, in walking order."""
    floor, at_spot = plan.floor, defaultdict(list)
    for spot, row in sorted(
        zip(plan.spot_of[lines].tolist(), plan.wave.lines.row[lines].tolist(), strict=True)
    ):
        at_spot[spot].append(row)
    spots = sorted({*at_spot, floor.depot} if floor.routing in (EXACT, BLOCKS) else at_spot)
    if floor.routing == BLOCKS:
        order = _by_search(plan, spots)
    else:
        lengths.measure_spots(floor, trolley, np.array(spots))
        pairs = zip(floor.column[spots].tolist(), spots, strict=True)
        aisles = {
            column: [it[1] for it in each] for column, each in groupby(pairs, lambda it: it[0])
        }
        order = (_exact if floor.routing == EXACT else _by_rule)(plan, trolley, aisles)
    start = order.index(floor.depot) if floor.routing in (EXACT, BLOCKS) else 0
    return [row for spot in order[start:] + order[:start] for row in at_spot.get(spot, ())]


def _exact(plan: Plan, trolley: Trolley, aisles: Aisles) -> list[int]:
    """Trace the programme back into edges between aisles' ends, and follow them all."""
    first, last = min(aisles), max(aisles)
    if first == last:
        return aisles[first]
    table = trolley.table[first : last + 1].tolist()
    edges: dict[tuple[int, int], list] = defaultdict(list)

    def join(a: tuple[int, int], b: tuple[int, int], spots: list[int]) -> None:
        unused = [True]
        edges[a].append((b, spots, unused))
        edges[b].append((a, spots[::-1], unused))

    allowed: tuple[int, ...] = (FRONT, BACK, JOINED)
    for column, row in zip(range(last, first - 1, -1), table[::-1], strict=True):
        _, kind, way = min(
            (row[kind] + row[5 + way], kind, way) for it in allowed for kind, way in _SOURCES[it]
        )
        spots = aisles.get(column, [])
        if way in (THROUGH, TWICE):
            for carried in (spots, [])[: 1 + (way == TWICE)]:
                join((column, 0), (column, 1), carried)
        else:
            cut = len(spots) if way == FROM_FRONT else 0
            if way == SPLIT and spots:
                cut = int(
                    np.diff(plan.floor.depth[spots], prepend=plan.floor.depth[spots[0]]).argmax()
                )
            for side, reached in enumerate((spots[:cut], spots[cut:][::-1])):
                if reached:
                    join((column, side), (column, side), reached)
        for side, count in enumerate(_CROSSINGS[kind] if column > first else ()):
            for _ in range(count):
                join((column, side), (column - 1, side), [])
        allowed = (kind, JOINED) if kind in (FRONT, BACK) else (kind,)

    # Hierholzer's algorithm.
    start = next(node for node, each in edges.items() if any(it[1] for it in each))
    path, order = [(start, list[int]())], list[int]()
    while path:
        if not edges[path[-1][0]]:
            order += path.pop()[1][::-1]
        elif (edge := edges[path[-1][0]].pop())[2]:
            edge[2].clear()
            path.append(edge[:2])
    return order


def _by_rule(plan: Plan, trolley: Trolley, aisles: Aisles) -> list[int]:
    rule, each, length = plan.routing, list(aisles.values()), plan.floor.cross[-1]
    if rule in ("midpoint", "largest-gap") and len(each) > 1:
        out, home = each[0], list[int]()
        for column, spots in list(aisles.items())[1:-1]:
            depths = plan.floor.depth[spots]
            gaps = np.diff(depths, prepend=0, append=length)
            cut = int((depths <= length / 2).sum() if rule == "midpoint" else gaps.argmax())
            out = out + spots[cut:][::-1]
            if column < plan.floor.column[plan.floor.depot]:  # passed on the way to the first aisle
                out = spots[:cut] + out
            else:
                home = spots[:cut] + home
        return out + each[-1][::-1] + home
    sides = [at % 2 if rule == "s-shape" else 0 for at in range(len(each))]  # where each is entered
    if rule == "combined" and len(each) > 1:
        side = 0
        for at, column in reversed(list(enumerate(aisles))):
            side = sides[at] = side ^ int(trolley.table[column, side])
    return [
        spot for spots, side in zip(each, sides, strict=True) for spot in spots[:: 1 - 2 * side]
    ]


def _by_search(plan: Plan, spots: list[int]) -> list[int]:
    floor = plan.floor
    x, depth = floor.x[floor.column[spots]], floor.depth[spots]
    reach = np.abs(depth - floor.cross[:, None])
    around = np.abs(x - x[:, None]) + (reach[:, None] + reach[:, :, None]).min(0)
    return [
        spots[at]
        for at in short_tour(
            Cities(matrix=np.where(x == x[:, None], np.abs(depth - depth[:, None]), around))
        )
    ]
