"""Days of dispatching as episodes.

Observation: a row of `FEATURES` for each order that is known and may wait.
Decision: a score for each of them, which is the logarithm of its price. The routing search then
serves the urgent orders, and every other that adds less than its price to the cost.
Reward: minus the cost of the wave's routes.
Ending: an episode terminates when its last wave has left.
"""

import math
import threading
from collections.abc import Sequence

import numpy as np

from stowline.core.env import PricedEnv, Space
from stowline.core.results import Solution
from stowline.core.rng import stream
from stowline.jit.timer import clock
from stowline.problems.dispatch.features import FEATURES
from stowline.problems.dispatch.fields import rule_fields
from stowline.problems.dispatch.generator import generate
from stowline.problems.dispatch.instance import Day, DispatchSettings
from stowline.problems.dispatch.waves import DayInPlay
from stowline.routing.vehicles.subsets import SearchBudget

SPACE = Space("candidates", (0, len(FEATURES)), (), FEATURES)


class DispatchEnv(PricedEnv):
    """Plays days wave by wave.

    Attributes:
        days: The episodes under way, which rules may look at.
        iterations: The search of each wave makes at most this many iterations.
        seconds: Each wave takes at most this long, its rule's time included.
        stop: Once it is set, no search that begins makes more than the settings' iterations.
    """

    def __init__(
        self, settings: DispatchSettings, size: int, seed: int, instances: Sequence[Day] = ()
    ):
        self.pool = instances or generate(settings, settings.days, stream(seed, "days"))
        super().__init__(SPACE, size, seed, len(self.pool))
        self.days: dict[int, DayInPlay] = {}
        self.iterations: float = settings.iterations
        self.seconds = math.inf
        self.stop = threading.Event()
        self._hurried_iterations = settings.iterations
        self._wave_began = clock()

    def budget(self, share: float = 1.0) -> SearchBudget:
        """Return the limits of a search that may take a share of what is left of a wave."""
        if self.stop.is_set():
            self.iterations = min(self.iterations, self._hurried_iterations)
        now = clock()
        left = self._wave_began + self.seconds - now
        return SearchBudget(
            math.ceil(share * self.iterations) if self.iterations < math.inf else math.inf,
            now + share * left,
        )

    def step(self, actions: np.ndarray) -> None:
        """Route a wave of each unfinished day, given (episodes, orders) scores."""
        self.buffers.reward[:] = 0
        for row in np.flatnonzero(~self.done).tolist():
            day = self.days[row]
            solved = day.route(day.prices(actions[row, : len(day.waiting)]), self.budget())
            self._wave_began = clock()
            self.buffers.reward[row] = -day.dispatch(solved)
            self.buffers.terminated[row] = day.is_over
        self._show_days()

    def describe(self, row: int) -> dict[str, np.ndarray | float]:
        """Return what a user's rule sees of the waiting orders."""
        return rule_fields(self.days[row])

    def price_unit(self, row: int) -> float:
        """Return the price that a score of 0 stands for in the present wave."""
        return self.days[row].observation.price_unit

    def skip_to(self, row: int, wave: int, back_by: dict[int, float]) -> None:
        """Take a day up at the wave of an index, with vehicles that are away until some times."""
        day = self.days[row]
        day.wave = wave
        day.back_by = back_by
        day.look()
        self._show_days()

    def _begin(self, rows: np.ndarray) -> None:
        self._wave_began = clock()
        for row in rows.tolist():
            day = self.pool[self.buffers.instance[row]]
            self.days[row] = DayInPlay(day, int(self.buffers.streams[row]))
        self._show_days()

    def _show_days(self) -> None:
        nothing = np.zeros((0, len(FEATURES)))
        days = map(self.days.get, range(self.size))
        self.show([day.observation.obs if day else nothing for day in days])


def episode_solution(day: Day, env: DispatchEnv, row: int) -> Solution:
    """Return the routes of each wave of the episode in a row."""
    return env.days[row].solution
