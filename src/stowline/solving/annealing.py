"""The steered search: bursts of a walk, until its time or its iterations are used up."""

import math
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import TYPE_CHECKING

from stowline.core.results import Answer, Instance
from stowline.core.rng import seeds, stream
from stowline.core.solver import SearchLimits
from stowline.jit.timer import clock
from stowline.solving.local_search import (
    LocalSearch,
    Segment,
)
from stowline.solving.steering import BURSTS, SearchHistory, Steering

if TYPE_CHECKING:
    from stowline.solving.solvers import LocalSearchSolver

SLICES = 3  # temperatures in a burst
LONGEST_SLICE = 0.05  # seconds; between slices a search notices Ctrl-C
MEETINGS = 4  # times that workers all go on from the best one's solution
CHECK_SECONDS = 2.5e-6  # for each item, to read out and check the answer
ITERATION_WORK = 3000  # until it is measured


def search(
    solver: "LocalSearchSolver",
    instance: Instance,
    name: str,
    steering: Steering,
    limits: SearchLimits,
) -> Answer:
    started = clock()
    if answer := solver.exact(instance, limits.deadline):
        return answer
    deadline = limits.deadline - CHECK_SECONDS * instance.size
    walks = [solver.local_search(instance, limits.seed, deadline)]
    book, rng = SearchHistory(walks[0]), stream(limits.seed, "steering")
    # More than this finds nothing new on a tiny instance.
    iterations = limits.iterations or 30 * book.size**3
    budget, trace = (
        _Budget(deadline - walks[0].closing_seconds, iterations),
        [(clock() - started, book.stats[0].best_cost)],
    )
    best = walks[0]

    with ThreadPoolExecutor(limits.workers) if limits.workers > 1 else nullcontext() as pool:
        for burst in range(BURSTS):
            if pool and burst % (BURSTS // MEETINGS) == 0:
                leader = min(walks, key=lambda it: it.state.stats[0].current_cost)
                walks = [leader.fork() for _ in range(limits.workers)]
                for walk, seed in zip(walks, seeds(rng, len(walks)), strict=True):
                    walk.state.streams[:] = seed
            book.effort = budget.work(walks[0]) / 1e6 / book.size
            choice = steering(book, rng)
            setting, end = book.settings[choice], (burst + 1) / BURSTS
            while (progress := budget.used(walks[0])) < end and not limits.stop.is_set():
                goal = min(
                    end, (math.floor(progress * BURSTS * SLICES + 1e-9) + 1) / BURSTS / SLICES
                )
                heat = setting.heat * book.unit * book.operator_set.temperature(goal, book.effort)
                segment = Segment.of(setting, heat, *budget.totals(walks[0], goal))
                others = [pool.submit(it.run, segment) for it in walks[1:] if pool]
                walks[0].run(segment)
                for other in others:
                    other.result()
            book.note(choice, walks[0])
            best = min(best, *walks, key=lambda it: it.state.stats[0].best_cost)
            trace.append((clock() - started, best.state.stats[0].best_cost))
    method = f"{best.name}, {name}{', interrupted' * limits.stop.is_set()}"
    return Answer(best.solution(), method, len(book.chosen), trace=trace)


class _Budget:
    """Turns a deadline, or an iteration limit, into totals for a walk's stats.

    Without a deadline it never reads the clock, so a search repeats exactly.
    """

    def __init__(self, deadline: float, iterations: int):
        self.began, self.deadline, self.iterations = clock(), deadline, iterations

    def used(self, walk: LocalSearch) -> float:
        span = self.deadline - self.began
        time = (clock() - self.began) / span if span > 0 else 1.0
        return max(time, walk.state.stats[0].iterations / self.iterations)

    def work(self, walk: LocalSearch) -> float:
        """Of the whole search."""
        stats = walk.state.stats
        each = (stats[0].work + 100 * ITERATION_WORK) / (stats[0].iterations + 100)
        return max(
            1.0, min(each * self.iterations, self._speed(walk) * (self.deadline - self.began))
        )

    def totals(self, walk: LocalSearch, progress: float) -> tuple[float, float]:
        """The iterations and the work at which to look up again, on the way to `progress`."""
        iterations, done = math.ceil(progress * self.iterations), walk.stats
        iterations = max(iterations, done.iterations + 1)
        if self.deadline == math.inf:
            return iterations, done.work + 1e9 * LONGEST_SLICE
        left = self.began + progress * (self.deadline - self.began) - clock()
        # Settings differ in speed, so it approaches the deadline in steps.
        seconds = min(max(left, 1e-5), LONGEST_SLICE, max((self.deadline - clock()) / 3, 1e-5))
        return iterations, done.work + self._speed(walk) * seconds

    def _speed(self, walk: LocalSearch) -> float:
        return (walk.state.stats[0].work + 1e4) / (clock() - self.began + 1e-5)
