"""The batching search, as a walk that can be steered."""

import numpy as np

from stowline.core.rng import seeds, stream
from stowline.core.search import BEST, GAUGES, Menu, Setting, Walk
from stowline.problems.picking import ruin
from stowline.problems.picking.floor import BLOCKS
from stowline.problems.picking.instance import Wave
from stowline.problems.picking.rules import Batching

MENU = Menu(ruin.OPERATORS, (2, 3, 5), Setting(2, 2, 1.0), hot=2.2, cold=0.3, warming=0.05)
MEMORY = 2**16  # lengths of carts
# To put a line and a cart in order and check them; in several blocks, a cart takes a search.
LINE_SECONDS, AISLE_SECONDS, SEARCH_SECONDS = 6e-6, 8e-6, 6e-5


class CartWalk(Walk):
    menu, name = MENU, "ruin and recreate"
    state: ruin.Carts

    def __init__(self, wave: Wave, seed: int, deadline: float):
        self.job = job = Batching(wave)
        self.size, floor, orders = wave.size, job.floor, np.arange(1, wave.size)
        self.timing = _timing(job)
        tours = [job.build("seed-far", orders)]
        if self.timing.weight:  # by due time, until a cart is full
            loads, carts = [0.0], np.zeros(self.size, np.int64)
            for order in self.timing.by_due.tolist():
                loads += [0.0] * bool(loads[-1] + floor.load[order] > 1)
                loads[-1], carts[order] = loads[-1] + floor.load[order], len(loads)
            tours.append(job.tour(orders, carts[1:]))
        self.state = min((self._load(it, seed) for it in tours), key=lambda it: it.gauges[BEST])
        used = len(tours[0]) - len(orders)
        held = len(orders) / used
        self.unit = 0.05 * self.state.sums[:, ruin.LENGTH].sum() / len(orders) or 1.0
        self.traits = (
            float(np.log(min(held, 40) / 5)),
            float(np.log(len(floor.spots) / len(orders) / 5)),
        )
        line = SEARCH_SECONDS if floor.routing == BLOCKS else LINE_SECONDS
        self.closing_seconds = line * len(floor.spots) + AISLE_SECONDS * used * (len(floor.x) + 10)

    def run(self, setting: Setting, temperature: float, iterations: float, work: float) -> None:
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
        return self.job.carts(
            self.job.tour(np.arange(1, self.size), self.state.best[1:].astype(np.int64))
        )

    def fork(self) -> "CartWalk":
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
            np.zeros(GAUGES),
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
