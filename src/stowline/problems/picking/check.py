"""The picking checker. It shares no code with the kernels."""

import heapq
import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from stowline.core.errors import Infeasible
from stowline.problems.picking.instance import TOLERANCE, Shift, Wave
from stowline.problems.picking.layout import Entrance, Layout, Point

Carts = Sequence[Sequence[int]]  # It holds each cart's data rows, in walking order.


def audit(wave: Wave, carts: Carts) -> tuple[float, dict[str, Any]]:
    """Return the cost of a solution and its details, or raise `Infeasible`."""
    _check_feasible(wave, carts)
    cost, details = price(wave, carts, wave.routing)
    if present := wave.present:
        saved = present.distance - details["distance"]
        details |= {
            "present_method": present.method,
            "present_distance": present.distance,
            "saved": round(saved, 6),
            "saved_share": round(saved / (present.distance or 1), 4),
            "saved_by_routing": round(present.distance - present.rerouted_distance, 6),
            "saved_by_batching": round(present.rerouted_distance - details["distance"], 6),
        }
    return cost, details


def price(wave: Wave, carts: Carts, routing: str) -> tuple[float, dict[str, Any]]:
    """Return the distance plus the weighted lateness of any carts, feasible or not, and details."""
    lines = wave.lines
    entrance = wave.layout.entrance
    points = zip(lines.x.tolist(), lines.position.tolist(), strict=True)
    point_of_row = dict(zip(lines.row.tolist(), points, strict=True))
    lengths = [
        _route_length(wave.layout, entrance, [point_of_row[row] for row in cart], routing)
        for cart in carts
    ]
    distance = round(math.fsum(lengths), 9)
    details: dict[str, Any] = {"distance": distance, "carts": len(carts), "distances": lengths}
    if wave.shift is None:
        return distance, details
    delays = _delays(wave, wave.shift, carts, lengths)
    late_minutes = math.fsum(delays)
    details |= {"late_orders": len(delays), "late_minutes": round(late_minutes, 3)}
    return distance + wave.shift.weight * late_minutes, details


def _order_of_row(wave: Wave) -> dict[int, int]:
    return dict(zip(wave.lines.row.tolist(), wave.lines.order.tolist(), strict=True))


def _check_feasible(wave: Wave, carts: Carts) -> None:
    picked_rows = sorted(row for cart in carts for row in cart)
    if picked_rows != wave.lines.row.tolist() or not all(carts):
        raise Infeasible("the carts do not pick every line exactly once")
    order_of_row = _order_of_row(wave)
    loads = wave.loads.tolist()
    earlier_orders: set[int] = set()
    for cart in carts:
        orders = {order_of_row[row] for row in cart}
        if split := orders & earlier_orders:
            raise Infeasible(f"order {wave.orders[min(split)]} is split over two carts")
        load = math.fsum(loads[order] for order in orders)
        if load > wave.capacity * (1 + 4 * TOLERANCE):
            raise Infeasible(f"a cart holds {load:g}, over the capacity of {wave.capacity:g}")
        earlier_orders |= orders


def _delays(wave: Wave, shift: Shift, carts: Carts, lengths: Sequence[float]) -> list[float]:
    """Return the minutes by which each late order is late."""
    order_of_row = _order_of_row(wave)
    picker_free = [0.0] * min(shift.pickers, len(carts))  # It is a heap.
    finished: dict[int, float] = {}
    for cart, length in zip(carts, lengths, strict=True):
        start = picker_free[0]
        end = start + shift.cart_minutes + length / shift.speed + shift.line_minutes * len(cart)
        heapq.heapreplace(picker_free, end)
        finished |= {order_of_row[row]: end for row in cart}
    due = shift.due.tolist()
    return [end - due[order] for order, end in finished.items() if end > due[order] + 1e-9]


def _route_length(
    layout: Layout, entrance: Entrance, picks: Sequence[Point], routing: str
) -> float:
    """Return the shortest way from pick to pick, or in one block what a routing rule prescribes."""
    legs = pairwise([entrance.point, *picks, entrance.point])
    shortest = sum(_distance(layout, origin, destination) for origin, destination in legs)
    if routing == "exact" or not layout.is_single_block:
        return shortest + 2 * entrance.approach
    prescribed = _rule_length(layout, entrance, picks, routing)
    if shortest > prescribed * (1 + 1e-9):
        raise Infeasible(f"a cart's order is not that of {routing} routing")
    return prescribed + 2 * entrance.approach


def _distance(layout: Layout, origin: Point, destination: Point) -> float:
    from_x, from_position = origin
    to_x, to_position = destination
    if from_x == to_x:
        return abs(from_position - to_position)
    ways = [abs(from_position - cross) + abs(to_position - cross) for cross in layout.cross_aisles]
    return abs(from_x - to_x) + min(ways)


def _rule_length(layout: Layout, entrance: Entrance, picks: Sequence[Point], routing: str) -> float:
    """Return what a rule walks. It starts from the cross aisle that is nearer to the depot."""
    aisle_length = layout.back - layout.front
    front = layout.outer_cross_aisle_near(entrance.position)
    depths_by_x = defaultdict(list)
    for x, position in sorted(picks):
        depths_by_x[x].append(abs(position - front))
    width = max(*depths_by_x, entrance.x) - min(*depths_by_x, entrance.x)
    length = 2 * (width + abs(entrance.position - front))
    aisles = [sorted(depths) for depths in depths_by_x.values()]
    if routing == "return" or len(aisles) == 1:
        return length + sum(2 * depths[-1] for depths in aisles)
    if routing == "s-shape":
        if len(aisles) % 2 == 0:
            return length + aisle_length * len(aisles)
        deepest_in_last = aisles[-1][-1]
        return length + aisle_length * (len(aisles) - 1) + 2 * deepest_in_last
    if routing == "combined":
        return length + _combined_length(aisles, aisle_length)
    # The first and last aisles are walked through. The others are entered from both ends.
    for depths in aisles[1:-1]:
        gaps = list(pairwise([0.0, *depths, aisle_length]))
        if routing == "midpoint":
            gaps = [(low, high) for low, high in gaps if low <= aisle_length / 2][-1:]
        length += 2 * (aisle_length - max(high - low for low, high in gaps))
    return length + 2 * aisle_length


def _combined_length(aisles: Sequence[Sequence[float]], aisle_length: float) -> float:
    """Return the least distance in aisles if each is walked through or left where it is entered."""
    to_front = 0.0
    to_back = math.inf
    for depths in aisles:
        stay_front = to_front + 2 * depths[-1]
        stay_back = to_back + 2 * (aisle_length - depths[0])
        cross_to_front = to_back + aisle_length
        cross_to_back = to_front + aisle_length
        to_front = min(stay_front, cross_to_front)
        to_back = min(stay_back, cross_to_back)
    return to_front
