"""The picking checker. It shares no code with the kernels."""

import heapq
import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from stowline.core.errors import Infeasible
from stowline.problems.picking.instance import TOLERANCE, Wave
from stowline.problems.picking.layout import Entrance, Layout

Point = tuple[float, float]  # x, position


def audit(wave: Wave, carts: Sequence[Sequence[int]]) -> tuple[float, dict[str, Any]]:
    """The distance, plus any weighted lateness; and its parts."""
    rows, order_of = wave.lines.row.tolist(), wave.lines.order.tolist()
    if sorted(row for cart in carts for row in cart) != rows or not all(carts):
        raise Infeasible("the carts do not pick every line exactly once")
    order, loads, taken = dict(zip(rows, order_of, strict=True)), wave.loads.tolist(), set[int]()
    for cart in carts:
        orders = {order[row] for row in cart}
        if split := orders & taken:
            raise Infeasible(f"order {wave.orders[min(split)]} is split over two carts")
        if (load := math.fsum(loads[it] for it in orders)) > wave.capacity * (1 + 4 * TOLERANCE):
            raise Infeasible(f"a cart holds {load:g}, over the capacity of {wave.capacity:g}")
        taken |= orders
    cost, details = price(wave, carts, wave.routing)
    if present := wave.present:
        saved = present.distance - details["distance"]
        details |= {"present_method": present.method, "present_distance": present.distance}
        details |= {
            "saved": round(saved, 6),
            "saved_share": round(saved / (present.distance or 1), 4),
        }
    return cost, details


def price(wave: Wave, carts: Sequence[Sequence[int]], routing: str) -> tuple[float, dict[str, Any]]:
    """Of any carts, feasible or not."""
    lines, layout, entrance = wave.lines, wave.layout, wave.layout.entrance
    points = zip(lines.x.tolist(), lines.position.tolist(), strict=True)
    where = dict(zip(lines.row.tolist(), points, strict=True))
    lengths = [length(layout, entrance, [where[row] for row in cart], routing) for cart in carts]
    distance = round(math.fsum(lengths), 9)
    details: dict[str, Any] = {"distance": distance, "carts": len(carts), "distances": lengths}
    if not (shift := wave.shift):
        return distance, details
    order, due = (
        dict(zip(lines.row.tolist(), lines.order.tolist(), strict=True)),
        shift.due.tolist(),
    )
    free, finished = [0.0] * min(shift.pickers, len(carts)), dict[int, float]()
    for cart, walked in zip(carts, lengths, strict=True):
        end = free[0] + shift.cart_minutes + walked / shift.speed + shift.line_minutes * len(cart)
        heapq.heapreplace(free, end)
        finished |= {order[row]: end for row in cart}
    late = [end - due[it] for it, end in finished.items() if end > due[it] + 1e-9]
    details |= {"late_orders": len(late), "late_minutes": round(math.fsum(late), 3)}
    return distance + shift.weight * math.fsum(late), details


def length(layout: Layout, entrance: Entrance, picks: Sequence[Point], routing: str) -> float:
    """By the shortest way from pick to pick; or in one block, as a routing rule prescribes."""
    walked = sum(between(layout, *leg) for leg in pairwise([entrance[:2], *picks, entrance[:2]]))
    if routing != "exact" and len(layout.cross_aisles) == 2:
        walked, shortest = _by_rule(layout, entrance, picks, routing), walked
        if shortest > walked * (1 + 1e-9):
            raise Infeasible(f"a cart's order is not that of {routing} routing")
    return walked + 2 * entrance.approach


def between(layout: Layout, a: Point, b: Point) -> float:
    if a[0] == b[0]:
        return abs(a[1] - b[1])
    return abs(a[0] - b[0]) + min([abs(a[1] - it) + abs(b[1] - it) for it in layout.cross_aisles])


def _by_rule(layout: Layout, entrance: Entrance, picks: Sequence[Point], routing: str) -> float:
    """Rules start from the cross aisle that is nearer to the depot."""
    depth, aisles = layout.back - layout.front, defaultdict(list)
    base = min(layout.front, layout.back, key=lambda it: abs(it - entrance.position))
    for x, position in sorted(picks):
        aisles[x].append(abs(position - base))
    across = 2 * (
        max(*aisles, entrance.x) - min(*aisles, entrance.x) + abs(entrance.position - base)
    )
    depths = [sorted(it) for it in aisles.values()]
    if routing == "return" or len(depths) == 1:
        return across + sum(2 * it[-1] for it in depths)
    if routing == "s-shape":
        return across + depth * (len(depths) // 2 * 2) + len(depths) % 2 * 2 * depths[-1][-1]
    if routing == "combined":
        front, back = 0.0, math.inf
        for it in depths:
            front, back = (
                min(front + 2 * it[-1], back + depth),
                min(back + 2 * (depth - it[0]), front + depth),
            )
        return across + front
    for it in depths[1:-1]:
        gaps = list(pairwise([0.0, *it, depth]))
        if routing == "midpoint":
            gaps = [gap for gap in gaps if gap[0] <= depth / 2][-1:]
        across += 2 * (depth - max(high - low for low, high in gaps))
    return across + 2 * depth
