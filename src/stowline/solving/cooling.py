"""One burst of annealing, and the budgets that say how long it lasts.

A search is NUM_BURSTS bursts, each with one setting. A burst is a few segments, each at one
temperature, which falls with the search's progress from 0 to 1. Solving and the steerer's training
both run bursts here. They differ only in their budget.
"""

import math
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from typing import NamedTuple, Protocol

from stowline.jit.timer import clock
from stowline.solving.local_search import LocalSearch, Segment
from stowline.solving.steering import NUM_BURSTS, SearchHistory

TEMPERATURES_PER_BURST = 3
WORK_PER_MS = 1e6
MAX_SEGMENT_SECONDS = 0.05  # A search notices Ctrl-C only between segments.
MIN_SEGMENT_SECONDS = 1e-5
# Until an iteration's work has been measured, it is taken to be this, as if from a few iterations.
PRIOR_ITERATION_WORK = 3000
PRIOR_ITERATIONS = 100


class Milestone(NamedTuple):
    """The end of a segment. The totals count from the start of the search."""

    progress: float  # It sets the segment's temperature.
    max_iterations: float
    max_work: float


class Budget(Protocol):
    """Divides a search into segments."""

    def milestones(self, search: LocalSearch, burst: int) -> Iterator[Milestone]:
        """Yield the end of each segment of a burst. The search runs before the next is drawn."""


def run_burst(
    searches: Sequence[LocalSearch],
    history: SearchHistory,
    choice: int,
    budget: Budget,
    executor: Executor | None = None,
) -> None:
    """Run the next burst with the setting of index `choice`, and record it in `history`.

    The budget and the history follow the first search. Any others run beside it on `executor`.
    """
    first, *others = searches
    setting = history.settings[choice]
    for milestone in budget.milestones(first, len(history.choices)):
        scheduled = first.operator_set.temperature(milestone.progress, history.effort)
        temperature = setting.heat * history.unit * scheduled
        segment = Segment.of(setting, temperature, milestone.max_iterations, milestone.max_work)
        segment = segment._replace(progress=float(milestone.progress))
        futures = [executor.submit(other.run, segment) for other in others] if executor else []
        first.run(segment)
        for future in futures:
            future.result()
    history.record(choice, first)


class WorkBudget(NamedTuple):
    """A fixed amount of work, which makes a search repeat exactly on any machine."""

    effort: float  # It is in milliseconds of work for each item of the instance.

    def milestones(self, search: LocalSearch, burst: int) -> Iterator[Milestone]:
        """Yield one segment for each of the burst's temperatures."""
        for step in range(1, TEMPERATURES_PER_BURST + 1):
            progress = (burst + step / TEMPERATURES_PER_BURST) / NUM_BURSTS
            yield Milestone(progress, math.inf, progress * self.effort * search.size * WORK_PER_MS)


class TimeBudget:
    """A deadline and a number of iterations, of which the first to be reached ends the search.

    Without a deadline the clock has no effect, so a search repeats exactly.
    """

    def __init__(self, deadline: float, max_iterations: int, stop: threading.Event):
        self.started = clock()
        self.deadline = deadline
        self.seconds = deadline - self.started
        self.max_iterations = max_iterations
        self.stop = stop

    def milestones(self, search: LocalSearch, burst: int) -> Iterator[Milestone]:
        """Yield segments until the burst's share of the budget is used, or the user interrupts."""
        end = (burst + 1) / NUM_BURSTS
        while (progress := self._progress(search)) < end and not self.stop.is_set():
            steps_done = math.floor(progress * NUM_BURSTS * TEMPERATURES_PER_BURST + 1e-9)
            goal = min(end, (steps_done + 1) / NUM_BURSTS / TEMPERATURES_PER_BURST)
            iterations = max(math.ceil(goal * self.max_iterations), search.stats.iterations + 1)
            yield Milestone(goal, iterations, search.stats.work + self._segment_work(search, goal))

    def effort(self, search: LocalSearch) -> float:
        """Estimate the whole search's milliseconds of work for each item."""
        work = search.stats.work + PRIOR_ITERATIONS * PRIOR_ITERATION_WORK
        work_per_iteration = work / (search.stats.iterations + PRIOR_ITERATIONS)
        by_iterations = work_per_iteration * self.max_iterations
        by_time = self._work_per_second(search) * self.seconds
        return max(1.0, min(by_iterations, by_time)) / WORK_PER_MS / search.size

    def _progress(self, search: LocalSearch) -> float:
        by_time = (clock() - self.started) / self.seconds if self.seconds > 0 else 1.0
        return max(by_time, search.stats.iterations / self.max_iterations)

    def _segment_work(self, search: LocalSearch, goal: float) -> float:
        """Return the work after which to look at the clock again, on the way to `goal`."""
        if self.deadline == math.inf:
            return 1000 * WORK_PER_MS * MAX_SEGMENT_SECONDS
        now = clock()
        until_goal = self.started + goal * self.seconds - now
        # Settings differ in speed, so the search approaches the deadline in shrinking steps.
        seconds = min(until_goal, (self.deadline - now) / 3, MAX_SEGMENT_SECONDS)
        return self._work_per_second(search) * max(seconds, MIN_SEGMENT_SECONDS)

    def _work_per_second(self, search: LocalSearch) -> float:
        # The small terms give a search that has just begun the nominal speed.
        return (search.stats.work + 1e4) / (clock() - self.started + 1e-5)
