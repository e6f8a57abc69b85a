"""The batching search, as a walk that can be steered."""

import math

import numpy as np

from stowline.core.rng import seeds, stream
from stowline.jit.timer import clock
from stowline.problems.picking import builders, ruin, sequence
from stowline.problems.picking.floor import BLOCKS
from stowline.problems.picking.instance import Wave
from stowline.problems.picking.rules import Batching
from stowline.solving.local_search import (
    LocalSearch,
    OperatorSet,
    Segment,
    Setting,
    new_stats,
)

OPERATOR_SET = OperatorSet(
    ruin.OPERATORS, (2, 3, 5), Setting(2, 2, 1.0), hot=2.2, cold=0.3, warming=0.05
)
MEMORY = 2**16  # lengths of carts
LINE_SECONDS = 3e-6  # to put a line in order and check it
CART_SECONDS = 2e-5  # likewise for a cart
SEED_SHARE = 0.6  # of the time, at the most, for the initial solution
SMALLEST_WINDOW = 3  # With fewer orders to compare, the seed rule is no better than a sweep.
ROUTES_PER_ITERATION = 50  # that are measured, roughly


class CartSearch(LocalSearch):
    operator_set = OPERATOR_SET
    name = "ruin and recreate"
    state: ruin.Carts

    def __init__(self, wave: Wave, seed: int, deadline: float):
        self.job = job = Batching(wave)
        self.size = wave.size
        self.deadline = deadline
        self.timing = _timing(job)
        floor = job.floor
        orders = np.arange(1, wave.size)
        # Orders with near numbers lie near each other, so this sweeps over the floor.
        sweep = job.fill_in_turn(orders[::-1].copy())
        swept_carts = len(sweep) - len(orders)
        started = clock()
        job.lengths(sweep)
        plan_seconds = clock() - started + 1e-9
        self.route_seconds = plan_seconds / swept_carts
        self.closing_seconds = LINE_SECONDS * len(floor.spots) + CART_SECONDS * swept_carts
        self.closing_seconds += plan_seconds
        tours = [self._initial_tour(sweep)]
        if self.timing.weight:
            tours.append(job.fill_in_turn(self.timing.by_due))
        self.state = min(
            (self._load(it, seed) for it in tours), key=lambda it: it.stats[0].best_cost
        )
        used = len(tours[0]) - len(orders)
        held = len(orders) / used
        self.unit = 0.05 * self.state.sums[:, ruin.LENGTH].sum() / len(orders) or 1.0
        self.traits = (
            float(np.log(min(held, 40) / 5)),
            float(np.log(len(floor.spots) / len(orders) / 5)),
        )
        # The search begins no iteration that it could not finish.
        self.closing_seconds += ROUTES_PER_ITERATION * self.route_seconds
        if floor.routing == BLOCKS:
            self.closing_seconds += sequence.SEARCH_SECONDS * len(floor.spots)

    def _initial_tour(self, sweep: np.ndarray) -> np.ndarray:
        """Return the seed rule's tour, with as wide a window as there is time for, or the sweep."""
        seconds = SEED_SHARE * (self.deadline - self.closing_seconds - clock())
        # Each order in the window is measured for each one that is added, on a half-full cart.
        window = min(builders.WINDOW, seconds / (self.size * self.route_seconds / 2))
        if window < SMALLEST_WINDOW:
            return sweep
        return self.job.build("seed-far", np.arange(1, self.size), int(window))

    def run(self, segment: Segment) -> None:
        setting = segment
        _, _, temperature, iterations, work = segment
        if self.deadline < math.inf:
            # The work gauge does not know that large carts take far longer to measure.
            seconds = self.deadline - self.closing_seconds - clock()
            affordable = max(1.0, seconds / 4 / (ROUTES_PER_ITERATION * self.route_seconds))
            iterations = min(iterations, self.state.stats[0].iterations + affordable)
        scratch = np.zeros((3, ruin.MOST_TRIED + 1), np.int64), np.zeros((ruin.MOST_TRIED + 1, 2))
        state = self.job.floor, self.job.trolley(), self.state, self.timing
        ruin.iterate(
            *state,
            *scratch,
            setting.operator,
            setting.strength,
            temperature,
            float(iterations),
            work,
        )

    def solution(self) -> list[list[int]]:
        tour = self.job.tour(np.arange(1, self.size), self.state.best[1:].astype(np.int64))
        return self.job.carts(tour, self.deadline)

    def fork(self) -> "CartSearch":
        twin = super().fork()
        twin.timing = _timing(self.job)
        return twin

    def _load(self, tour: np.ndarray, seed: int) -> ruin.Carts:
        cart_of, following, first, best = np.zeros((4, self.size), np.uint32)
        carts = ruin.Carts(
            cart_of,
            following,
            first,
            np.zeros((self.size, 2)),
            np.zeros(self.size, np.uint64),
            best,
            np.zeros(MEMORY, np.uint64),
            np.zeros(MEMORY),
            np.zeros(1),
            new_stats(),
            seeds(stream(seed, "walk"), 1),
        )
        ruin.load(self.job.floor, self.job.trolley(), carts, self.timing, tour)
        return carts


def _timing(job: Batching) -> ruin.Timing:
    if not (shift := job.wave.shift):
        return ruin.Timing(
            np.zeros(0, np.int64), np.zeros(0), np.zeros(0), 1.0, 0.0, 0.0, np.zeros(0), np.zeros(0)
        )
    due, minutes = shift.due[job.origin], shift.line_minutes * np.diff(job.floor.starts)
    by_due = 1 + np.lexsort((job.origin[1:], due[1:]))
    rates = float(shift.speed), float(shift.cart_minutes), float(shift.weight)
    return ruin.Timing(
        by_due, due, minutes, *rates, np.zeros(min(shift.pickers, job.size)), np.zeros(job.size)
    )
