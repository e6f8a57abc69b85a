"""Dispatching automated guided vehicles (AGVs) to container jobs that arrive over time.

A job takes a container from a quay crane to a yard block, or back. Whenever a vehicle is free and
a job waits, the dispatcher pairs one of each. The cost is empty travel, plus a little for waiting,
in minutes a job. A decision sees only the jobs that have been announced.
"""

from typing import NamedTuple

import numpy as np

import stowline

QUAY = [(x, 0.0) for x in (0.5, 1.5, 2.5, 3.5)]  # Coordinates are in minutes of driving.
YARD = [(x, 1.0) for x in (0.0, 0.8, 1.6, 2.4, 3.2, 4.0)]
PLACES = QUAY + YARD
DRIVE = [[abs(x - to_x) + abs(y - to_y) for to_x, to_y in PLACES] for x, y in PLACES]
VEHICLES = 6
JOBS = 60
HANDLING_MINUTES = 1.0
WAITING_WEIGHT = 0.2
OLDEST = 6  # A decision considers only this many of the waiting jobs.


class Job(NamedTuple):
    """A container to move. Its origin and destination are indices into PLACES."""

    announced: float
    origin: int
    destination: int


@stowline.rule("agv", "nearest-vehicle")
def nearest_vehicle(moves):
    """Choose the closest pair of a free vehicle and a job."""
    return np.where(moves.delay == 0, moves.closeness, -np.inf)


@stowline.rule("agv", "first-come")
def first_come(moves):
    """Give the oldest job to the nearest free vehicle."""
    return np.where(moves.delay == 0, 1000 * moves.waited + moves.closeness, -np.inf)


class Dispatching(stowline.PlainProblem):
    """A move pairs a vehicle with a job."""

    name = "agv"
    summary = "which vehicle takes which container job"
    online = True
    standard_rules = (nearest_vehicle, first_come)
    most_moves = VEHICLES * OLDEST
    features = (
        "closeness",  # minus the minutes until the vehicle is there
        "delay",  # until the vehicle is free
        "waited",
        "loaded travel",
        "next empty travel",  # from the job's end to the nearest other job
        "other vehicle",  # the empty travel of the best other vehicle, for this job
        "other job",  # and of this vehicle, to the nearest other job
        "queue",
    )

    def make(self, rng):
        """Return the jobs of a shift, each as [announced, origin, destination]."""
        times = rng.exponential(rng.uniform(0.7, 1.1), JOBS).cumsum().round(2).tolist()
        quays = rng.integers(len(QUAY), size=JOBS).tolist()
        blocks = rng.integers(len(QUAY), len(PLACES), size=JOBS).tolist()
        jobs = []
        for time, quay, block in zip(times, quays, blocks, strict=True):
            is_discharge = rng.random() < 0.5
            jobs.append([time, quay, block] if is_discharge else [time, block, quay])
        return {"jobs": jobs}

    def episode(self, data):
        """Yield a decision whenever a vehicle is free and a job waits."""
        waiting = [Job(*job) for job in data["jobs"]]
        free_time = [0.0] * VEHICLES
        free_place = list(range(VEHICLES))
        now = 0.0
        cost = 0.0
        while waiting:
            now = max(now, min(free_time), waiting[0].announced)
            jobs = [job for job in waiting[:OLDEST] if job.announced <= now]
            pairs = [(vehicle, job) for job in jobs for vehicle in range(VEHICLES)]
            moves = [describe(*pair, jobs, now, free_time, free_place) for pair in pairs]
            chosen = yield stowline.Decision(moves, cost)

            vehicle, job = pairs[chosen]
            empty_travel = DRIVE[free_place[vehicle]][job.origin]
            reached = max(now, free_time[vehicle]) + empty_travel
            cost = (empty_travel + WAITING_WEIGHT * (reached - job.announced)) / len(data["jobs"])
            free_time[vehicle] = reached + DRIVE[job.origin][job.destination] + HANDLING_MINUTES
            free_place[vehicle] = job.destination
            waiting.remove(job)
        return cost


def describe(vehicle, job, jobs, now, free_time, free_place):
    """Return the features of a move. A job may also be promised to a vehicle that is still busy."""
    announced, origin, destination = job
    delay = max(0.0, free_time[vehicle] - now)
    from_vehicle = DRIVE[free_place[vehicle]]
    other_origins = [other.origin for other in jobs if other is not job]
    return (
        -from_vehicle[origin] - delay,
        delay,
        (now - announced) / 5,
        DRIVE[origin][destination] / 2,
        min([DRIVE[destination][place] for place in other_origins], default=2),
        min([DRIVE[place][origin] for other, place in enumerate(free_place) if other != vehicle]),
        min([from_vehicle[place] for place in other_origins], default=2),
        len(jobs) / 3,
    )
