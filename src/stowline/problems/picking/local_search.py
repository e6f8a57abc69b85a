"""The batching search: its initial solution, and how it keeps to a deadline.

The iterations themselves are in `kernels.search`.
"""

import math
from typing import Self

import numpy as np

from stowline.core.rng import seeds, stream
from stowline.jit.timer import clock
from stowline.problems.picking.instance import Wave
from stowline.problems.picking.kernels import construction
from stowline.problems.picking.kernels.carts import Carts, Schedule, load_tour
from stowline.problems.picking.kernels.records import Route, RoutingMethod
from stowline.problems.picking.kernels.search import OPERATOR_NAMES, Operator, Search, run_segment
from stowline.problems.picking.rules import BatchingPlanner
from stowline.problems.picking.walking_order import SEARCH_SECONDS
from stowline.solving.incumbent import PassTimes
from stowline.solving.local_search import LocalSearch, OperatorSet, Segment, Setting

OPERATOR_SET = OperatorSet(
    operators=OPERATOR_NAMES,
    strengths=(2, 3, 5),
    fixed=Setting(operator=Operator.EXCHANGE.value, strength=2, heat=1.0),
    hot=2.2,
    cold=0.3,
    warming=0.05,
)
LINE_SECONDS = 3e-6  # It takes this long to put a line in walking order and check it.
CART_SECONDS = 2e-5  # Each cart adds this much.
MAX_INITIAL_SHARE = 0.6  # The initial solution may take this share of the time.
MIN_SEED_WINDOW = 3  # With fewer orders to compare, the seed rule is no better than a sweep.
MIN_SAVINGS_WINDOW = 4 * construction.WINDOW  # With time for such a window, savings runs too.
ROUTES_PER_ITERATION = 50  # An iteration measures roughly this many routes.
MAX_DESCENTS = 12
DESCENT_SECONDS = 2e-8  # Polishing a route takes this long for each descent and pair of picks.
ROUTES_PER_ORDER_PAIR = 20  # A search should have time to measure this many routes.
# The quick tour of this many picks is so rough that polishing pays even in a search that can
# measure only a few routes for each order.
MANY_PICKS = 30
ROUTES_PER_ORDER = 10
USUAL_SECONDS = 1.0  # A search without a deadline polishes as one of this length does.


class CartSearch(LocalSearch):
    """Simulated annealing on the carts of one wave."""

    operator_set = OPERATOR_SET
    name = "ruin and recreate"
    state: Carts

    def __init__(self, wave: Wave, seed: int, deadline: float):
        self.planner = BatchingPlanner(wave)
        self.size = wave.size
        self.deadline = deadline
        self.schedule = _new_schedule(self.planner)
        num_orders = len(wave.orders)
        num_lines = len(wave.lines.row)

        # Orders with near numbers lie near each other, so this sweeps over the warehouse.
        sweep = self.planner.fill_in_turn(np.arange(num_orders, 0, -1))
        self._estimate_times(sweep)
        tour = self._initial_tour(sweep)
        if self.planner.data.routing == RoutingMethod.INSERTION:
            self._choose_polishing(tour)
        self.state = self._new_state(tour, seed)
        if self.schedule.lateness_weight:
            by_due = self._new_state(self.planner.fill_in_turn(self.schedule.orders_by_due), seed)
            if by_due.stats[0].best_cost < self.stats.best_cost:
                self.state = by_due
        self.context = Search.on(self.planner.data, self.state)

        orders_per_cart = num_orders / (len(tour) - num_orders)
        self.unit = 0.05 * self.state.length.sum() / num_orders or 1.0
        self.traits = (
            float(np.log(min(orders_per_cart, 40) / 5)),
            float(np.log(num_lines / num_orders / 5)),
        )
        # The search begins no iteration that it could not finish.
        self.closing_seconds += ROUTES_PER_ITERATION * self.route_seconds
        if self.planner.data.routing == RoutingMethod.INSERTION:
            self.closing_seconds += SEARCH_SECONDS * num_lines

    def run(self, segment: Segment) -> None:
        """Iterate to the end of the segment, or less far if the deadline is near."""
        if self.deadline < math.inf:
            # The count of work does not know that large carts take far longer to measure.
            iteration_seconds = ROUTES_PER_ITERATION * self.route_seconds
            affordable = max(1.0, self._seconds_left() / 4 / iteration_seconds)
            max_iterations = min(segment.max_iterations, self.stats.iterations + affordable)
            segment = segment._replace(max_iterations=float(max_iterations))
        run_segment(self.context, self.schedule, segment)

    def solution(self) -> list[list[int]]:
        """Return the best carts so far, each as its data rows in walking order."""
        carts = self.state.best_cart_of[1:].astype(np.int64)
        tour = self.planner.to_tour(np.arange(1, self.size), carts)
        return self.planner.solution(tour, self.deadline)

    def fork(self) -> Self:
        """Return an independent copy of the search, with scratch space of its own."""
        other = super().fork()
        other.schedule = _new_schedule(self.planner)
        other.context = Search.on(self.planner.data, other.state)
        return other

    def _seconds_left(self) -> float:
        return self.deadline - self.closing_seconds - clock()

    def _estimate_times(self, tour: np.ndarray) -> None:
        """Time the measuring of a tour, to estimate how long one route and the answer will take."""
        wave = self.planner.wave
        num_carts = len(tour) - len(wave.orders)
        started = clock()
        self.planner.lengths(tour)
        tour_seconds = clock() - started + 1e-9
        self.route_seconds = tour_seconds / num_carts
        listing_seconds = LINE_SECONDS * len(wave.lines.row) + CART_SECONDS * num_carts
        self.closing_seconds = listing_seconds + tour_seconds

    def _initial_tour(self, sweep: np.ndarray) -> np.ndarray:
        """Return the shorter of the seed and savings tours, or as much as there is time for."""
        seconds = MAX_INITIAL_SHARE * self._seconds_left()
        # Each order in the window is measured for each one that is added, on a half-full cart.
        window = seconds / (self.size * self.route_seconds / 2)
        if window < MIN_SEED_WINDOW:
            return sweep
        orders = np.arange(1, self.size)
        tours = [self.planner.build("seed-far", orders, int(min(construction.WINDOW, window)))]
        if window >= MIN_SAVINGS_WINDOW:
            tours.append(self.planner.build("savings", orders))
        return min(tours, key=lambda tour: self.planner.lengths(tour).sum())

    def _choose_polishing(self, tour: np.ndarray) -> None:
        """Measure routes through several blocks as exactly as the time allows."""
        data = self.planner.data
        num_carts = len(tour) - len(self.planner.wave.orders)
        num_picks = min(len(data.line_location) / num_carts + 1, len(data.depth))
        seconds = self._seconds_left() if self.deadline < math.inf else USUAL_SECONDS
        route_seconds = max(0.0, seconds) / (ROUTES_PER_ORDER_PAIR * self.size**2)
        descent_seconds = DESCENT_SECONDS * num_picks**2
        descents = int(min(MAX_DESCENTS, route_seconds / descent_seconds))
        if num_picks >= MANY_PICKS and seconds > ROUTES_PER_ORDER * self.size * descent_seconds:
            descents = max(descents, 2)
        self.planner.data = data._replace(descents=descents)
        self.route_seconds += descents * descent_seconds
        self.closing_seconds += descents * descent_seconds * num_carts

    def _new_state(self, tour: np.ndarray, seed: int) -> Carts:
        data = self.planner.data
        carts = Carts.allocate(self.size, seeds(stream(seed, "walk"), 1))
        load_tour(data, Route.allocate(data), carts, self.schedule, tour)
        return carts


def pass_times(wave: Wave) -> PassTimes:
    """Estimate how long the single passes take, from the size of the wave and of its carts."""
    num_lines = len(wave.lines.row)
    num_picks = num_lines / max(1.0, wave.loads.sum() / wave.capacity)
    route_seconds = 1e-7 + 4e-9 * num_picks
    listing_seconds = 1e-3 + LINE_SECONDS / 2 * num_lines
    if wave.routing == "exact" and not wave.layout.is_single_block:
        route_seconds += 2e-9 * num_picks**2
        listing_seconds += SEARCH_SECONDS * num_lines
    building_seconds = route_seconds * wave.size * min(wave.size, construction.WINDOW)
    # A pass runs every rule in each of its rounds, on fewer and fewer orders.
    policy = listing_seconds + 2e-3 + 25 * building_seconds
    return PassTimes(policy, listing_seconds + building_seconds, catch_up=0.01 + policy)


def _new_schedule(planner: BatchingPlanner) -> Schedule:
    """Return the wave's shift by the kernels' order numbers. Without one, lateness is ignored."""
    shift = planner.wave.shift
    if shift is None:
        return Schedule(
            orders_by_due=np.zeros(0, np.int64),
            due=np.zeros(0),
            pick_minutes=np.zeros(0),
            speed=1.0,
            cart_minutes=0.0,
            lateness_weight=0.0,
            picker_free=np.zeros(0),
            cart_done=np.zeros(0),
        )
    due = shift.due[planner.original_index]
    return Schedule(
        orders_by_due=1 + np.lexsort((planner.original_index[1:], due[1:])),
        due=due,
        pick_minutes=shift.line_minutes * np.diff(planner.data.first_line),
        speed=float(shift.speed),
        cart_minutes=float(shift.cart_minutes),
        lateness_weight=float(shift.weight),
        picker_free=np.zeros(min(shift.pickers, planner.size)),
        cart_done=np.zeros(planner.size),
    )
