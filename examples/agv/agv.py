"""Dispatching automated guided vehicles (AGVs) to container jobs that arrive over time.

A job takes a container from a quay crane to a yard block, or back. Whenever a vehicle is free and
a job waits, the dispatcher pairs one of each. The cost is empty travel, plus a little for waiting,
in minutes a job. A decision sees only the jobs that have been announced.
"""

import numpy as np

import stowline

QUAY = [(x, 0.0) for x in (0.5, 1.5, 2.5, 3.5)]  # places, in minutes of driving
YARD = [(x, 1.0) for x in (0.0, 0.8, 1.6, 2.4, 3.2, 4.0)]
PLACES = QUAY + YARD
DRIVE = [[abs(a[0] - b[0]) + abs(a[1] - b[1]) for b in PLACES] for a in PLACES]
VEHICLES, JOBS, HANDLING, WAITING_WEIGHT = 6, 60, 1.0, 0.2
OLDEST = 6  # jobs that are considered at a time


@stowline.rule("agv", "nearest-vehicle")
def nearest_vehicle(moves):
    """The closest pair of a free vehicle and a job."""
    return np.where(moves.delay == 0, moves.closeness, -np.inf)


@stowline.rule("agv", "first-come")
def first_come(moves):
    """The oldest job, for the nearest free vehicle."""
    return np.where(moves.delay == 0, 1000 * moves.waited + moves.closeness, -np.inf)


class Dispatching(stowline.PlainProblem):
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
        """Jobs as [announced, origin, destination]."""
        times = rng.exponential(rng.uniform(0.7, 1.1), JOBS).cumsum().round(2).tolist()
        quays = rng.integers(len(QUAY), size=JOBS).tolist()
        blocks = rng.integers(len(QUAY), len(PLACES), size=JOBS).tolist()
        ends = (
            pair if rng.random() < 0.5 else pair[::-1] for pair in zip(quays, blocks, strict=True)
        )
        return {"jobs": [[time, *pair] for time, pair in zip(times, ends, strict=True)]}

    def episode(self, data):
        waiting, cost, now = list(data["jobs"]), 0.0, 0.0
        free, place = [0.0] * VEHICLES, list(range(VEHICLES))  # when, and where
        while waiting:
            now = max(now, min(free), waiting[0][0])
            jobs = [job for job in waiting[:OLDEST] if job[0] <= now]
            pairs = [(vehicle, job) for job in jobs for vehicle in range(VEHICLES)]
            moves = [describe(vehicle, job, jobs, now, free, place) for vehicle, job in pairs]
            vehicle, job = pairs[(yield stowline.Decision(moves, cost))]

            announced, origin, destination = job
            empty = DRIVE[place[vehicle]][origin]
            reached = max(now, free[vehicle]) + empty
            cost = (empty + WAITING_WEIGHT * (reached - announced)) / len(data["jobs"])
            free[vehicle] = reached + DRIVE[origin][destination] + HANDLING
            place[vehicle] = destination
            waiting.remove(job)
        return cost


def describe(vehicle, job, jobs, now, free, place):
    """A job may also be promised to a vehicle that is still busy."""
    announced, origin, destination = job
    delay, others = max(0.0, free[vehicle] - now), [it[1] for it in jobs if it is not job]
    return (
        -DRIVE[place[vehicle]][origin] - delay,
        delay,
        (now - announced) / 5,
        DRIVE[origin][destination] / 2,
        min([DRIVE[destination][it] for it in others], default=2),
        min([DRIVE[at][origin] for other, at in enumerate(place) if other != vehicle]),
        min([DRIVE[place[vehicle]][it] for it in others], default=2),
        len(jobs) / 3,
    )
