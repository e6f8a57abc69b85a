"""A wave in the form that the kernels need, and the way back to its orders and lines."""

import numpy as np

from stowline.problems.picking.instance import TOLERANCE, Wave
from stowline.problems.picking.kernels.records import ProblemData, RoutingMethod


class PreparedWave:
    """A wave with its locations and orders numbered as `kernels.records` describes.

    Attributes:
        data: The arrays for the kernels.
        routing: The name of the routing, which is the wave's own unless another is given.
        original_index: (orders + 1,), the index in `wave.orders` for each of the kernels' numbers.
        location_of_line: (lines,), the location of each of the wave's lines.
        lines_by_order: (lines,), the indices of the wave's lines, in the kernels' order.
    """

    def __init__(self, wave: Wave, routing: str | None = None):
        self.wave = wave
        self.routing = routing or wave.routing
        layout = wave.layout
        entrance = layout.entrance
        front = layout.outer_cross_aisle_near(entrance.position)
        real_aisle_x = list(layout.x_by_aisle.values())
        aisle_x = np.unique(np.array([*real_aisle_x, entrance.x], float))

        # The depot follows the lines as one more point.
        aisle = np.searchsorted(aisle_x, np.append(wave.lines.x, entrance.x))
        depth = np.abs(np.append(wave.lines.position, entrance.position) - front)
        # Complex numbers sort as pairs do, and much faster than the rows of a matrix.
        locations, location_of = np.unique(aisle + 1j * depth, return_inverse=True)
        self.location_of_line = location_of[:-1]

        by_area = _orders_by_area(wave, aisle[:-1], depth[:-1])
        self.original_index = np.append(-1, by_area)
        order_of_line = (by_area.argsort() + 1)[wave.lines.order]
        self.lines_by_order = np.argsort(order_of_line, kind="stable")
        first_line = np.searchsorted(order_of_line[self.lines_by_order], np.arange(wave.size + 1))

        is_real = np.isin(aisle_x, real_aisle_x)
        self.data = ProblemData(
            depth=locations.imag.copy(),
            aisle=locations.real.astype(np.uint32),
            aisle_x=aisle_x,
            aisle_length=np.where(is_real, layout.back - layout.front, np.inf),
            cross_aisles=np.sort(np.abs(np.array(layout.cross_aisles, float) - front)),
            first_line=first_line.astype(np.uint32),
            line_location=self.location_of_line[self.lines_by_order].astype(np.uint32),
            load=np.append(0, wave.loads[by_area] / (wave.capacity * (1 + TOLERANCE))),
            depot=int(location_of[-1]),
            approach=2.0 * entrance.approach,
            routing=self._routing_method().value,
            descents=0,
        )

    def _routing_method(self) -> RoutingMethod:
        if self.routing == "exact" and not self.wave.layout.is_single_block:
            return RoutingMethod.INSERTION
        return RoutingMethod[self.routing.upper().replace("-", "_")]


def _orders_by_area(wave: Wave, aisle: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """Sort the orders by their rightmost aisle, then their leftmost, then their deepest line."""
    num_orders = len(wave.orders)
    rightmost = np.zeros(num_orders)
    leftmost = np.full(num_orders, np.inf)
    deepest = np.zeros(num_orders)
    np.maximum.at(rightmost, wave.lines.order, aisle)
    np.minimum.at(leftmost, wave.lines.order, aisle)
    np.maximum.at(deepest, wave.lines.order, depth)
    return np.lexsort((deepest, leftmost, rightmost))
