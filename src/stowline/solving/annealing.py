"""Solving one instance by simulated annealing, with a steering that chooses each burst's setting.

`local_search` defines bursts, settings and steering. Workers are threads.

Several workers run the same bursts with different random numbers. A few times in a search, they
all go on from the best current solution among them.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import TYPE_CHECKING

import numpy as np

from stowline.core.results import Answer, Instance
from stowline.core.rng import seeds, stream
from stowline.core.solver import SearchLimits
from stowline.jit.timer import clock
from stowline.solving.cooling import TimeBudget, run_burst
from stowline.solving.local_search import LocalSearch
from stowline.solving.steering import NUM_BURSTS, SearchHistory, Steering

if TYPE_CHECKING:
    from stowline.solving.solvers import LocalSearchSolver

BURSTS_BETWEEN_SYNCS = 4
CHECK_SECONDS = 2.5e-6  # Reading out and checking the answer takes this long for each item.
# A merged instance gets at least this share of the first solution's time, even past the deadline.
MIN_MERGED_SHARE = 0.2


def anneal(
    solver: "LocalSearchSolver",
    instance: Instance,
    steering_name: str,
    steering: Steering,
    limits: SearchLimits,
) -> Answer:
    """Return a proven answer if the instance is small enough, or else the search's best."""
    started = clock()
    if answer := solver.exact(instance, limits.deadline):
        return answer
    deadline = limits.deadline - CHECK_SECONDS * instance.size
    best = solver.local_search(instance, limits.seed, deadline)
    if best.merged is not None:
        first_limits = _limits_of_merged(best, limits._replace(deadline=deadline), started)
        best.expand(anneal(solver, best.merged, steering_name, steering, first_limits).solution)
    searches = [best]
    history = SearchHistory(best)
    rng = stream(limits.seed, "steering")
    # Without a given limit, this one lets a tiny instance stop long before its deadline.
    max_iterations = limits.iterations or 30 * best.size**3
    budget = TimeBudget(deadline - best.closing_seconds, max_iterations, limits.stop)
    trace = [(clock() - started, best.stats.best_cost)]

    with ThreadPoolExecutor(limits.workers) if limits.workers > 1 else nullcontext() as executor:
        for burst in range(NUM_BURSTS):
            if executor and burst % BURSTS_BETWEEN_SYNCS == 0:
                searches = _forks_of_best(searches, limits.workers, rng)
            history.effort = budget.effort(searches[0])
            run_burst(searches, history, steering(history, rng), budget, executor)
            # Forking may drop the search that holds the best solution, so `best` keeps hold of it.
            best = min(best, *searches, key=lambda search: search.stats.best_cost)
            trace.append((clock() - started, best.stats.best_cost))

    method = f"{best.name}, {steering_name}"
    if limits.stop.is_set():
        method += ", interrupted"
    return Answer(best.solution(), method, len(history.choices), trace=trace)


def _limits_of_merged(search: LocalSearch, limits: SearchLimits, started: float) -> SearchLimits:
    """Return the limits for the search's merged instance, which ends early if it is small."""
    now = clock()
    seconds = max(search.merged_share * (limits.deadline - now), MIN_MERGED_SHARE * (now - started))
    ample = search.merged_effort * search.merged.size**2
    return limits._replace(
        deadline=now + seconds, iterations=min(limits.iterations or ample, ample)
    )


def _forks_of_best(
    searches: list[LocalSearch], count: int, rng: np.random.Generator
) -> list[LocalSearch]:
    """Return copies of the search with the lowest current cost, each with a seed of its own."""
    leader = min(searches, key=lambda search: search.stats.current_cost)
    forks = [leader.fork() for _ in range(count)]
    for fork, seed in zip(forks, seeds(rng, count), strict=True):
        fork.state.streams[:] = seed
    return forks
