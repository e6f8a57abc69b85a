"""The steered search: bursts of a walk, until its time or its iterations are used up."""

import math
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

from stowline.core.kernels import clock
from stowline.core.problem import Answer, Instance, Search
from stowline.core.rng import seeds, stream
from stowline.core.search import BEST, CURRENT, ITERATIONS, WORK, SearchProblem, Walk
from stowline.policy.steering import BURSTS, Logbook, Steering

SLICES = 3  # temperatures in a burst
LONGEST_SLICE = 0.05  # seconds; between slices a search notices Ctrl-C
MEETINGS = 4  # times that workers all go on from the best one's solution
CHECK_SECONDS = 2.5e-6  # for each item, to read out and check the answer
ITERATION_WORK = 3000  # until it is measured


def search(
    problem: SearchProblem, instance: Instance, name: str, steering: Steering, limits: Search
) -> Answer:
    started = clock()
    if answer := problem.exact(instance, limits.deadline):
        return answer
    deadline = limits.deadline - CHECK_SECONDS * instance.size
    walks = [problem.walk(instance, limits.seed, deadline)]
    book, rng = Logbook(walks[0]), stream(limits.seed, "steering")
    # More than this finds nothing new on a tiny instance.
    iterations = limits.iterations or 30 * book.size**3
    budget, trace = (
        _Budget(deadline - walks[0].closing_seconds, iterations),
        [(clock() - started, book.gauges[0][BEST])],
    )
    best = walks[0]

    with ThreadPoolExecutor(limits.workers) if limits.workers > 1 else nullcontext() as pool:
        for burst in range(BURSTS):
            if pool and burst % (BURSTS // MEETINGS) == 0:
                leader = min(walks, key=lambda it: it.state.gauges[CURRENT])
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
                heat = setting.heat * book.unit * book.menu.temperature(goal, book.effort)
                totals = budget.totals(walks[0], goal)
                others = [pool.submit(it.run, setting, heat, *totals) for it in walks[1:] if pool]
                walks[0].run(setting, heat, *totals)
                for other in others:
                    other.result()
            book.note(choice, walks[0])
            best = min(best, *walks, key=lambda it: it.state.gauges[BEST])
            trace.append((clock() - started, best.state.gauges[BEST]))
    method = f"{best.name}, {name}{', interrupted' * limits.stop.is_set()}"
    return Answer(best.solution(), method, len(book.chosen), trace=trace)


class _Budget:
    """Turns a deadline, or an iteration limit, into totals for a walk's gauges.

    Without a deadline it never reads the clock, so a search repeats exactly.
    """

    def __init__(self, deadline: float, iterations: int):
        self.began, self.deadline, self.iterations = clock(), deadline, iterations

    def used(self, walk: Walk) -> float:
        span = self.deadline - self.began
        time = (clock() - self.began) / span if span > 0 else 1.0
        return max(time, walk.state.gauges[ITERATIONS] / self.iterations)

    def work(self, walk: Walk) -> float:
        """Of the whole search."""
        gauges = walk.state.gauges
        each = (gauges[WORK] + 100 * ITERATION_WORK) / (gauges[ITERATIONS] + 100)
        return max(
            1.0, min(each * self.iterations, self._speed(walk) * (self.deadline - self.began))
        )

    def totals(self, walk: Walk, progress: float) -> tuple[float, float]:
        """The iterations and the work at which to look up again, on the way to `progress`."""
        iterations, done = math.ceil(progress * self.iterations), walk.state.gauges
        iterations = max(iterations, done[ITERATIONS] + 1)
        if self.deadline == math.inf:
            return iterations, done[WORK] + 1e9 * LONGEST_SLICE
        left = self.began + progress * (self.deadline - self.began) - clock()
        # Settings differ in speed, so it approaches the deadline in steps.
        seconds = min(max(left, 1e-5), LONGEST_SLICE, max((self.deadline - clock()) / 3, 1e-5))
        return iterations, done[WORK] + self._speed(walk) * seconds

    def _speed(self, walk: Walk) -> float:
        return (walk.state.gauges[WORK] + 1e4) / (clock() - self.began + 1e-5)
