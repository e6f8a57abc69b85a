"""The short runs that a policy trains on, made from a user's instances."""

import dataclasses
import math
from collections.abc import Sequence

from msgspec.structs import replace

from stowline.problems.fleet.demand import count_goals
from stowline.problems.fleet.instance import FleetInstance, FleetSettings
from stowline.problems.fleet.tasks import with_robots

NUM_TRAINING = 64
NUM_VALIDATION = 16
MAX_ROBOTS_IN_ALL = 200_000  # Very large fleets get fewer runs, which saves memory and time.


def prepare(
    settings: FleetSettings, instances: Sequence[FleetInstance]
) -> tuple[FleetSettings, list[FleetInstance], list[FleetInstance]]:
    """Return settings that remember the goals, and the runs to train and to validate on.

    Each run has an instance's floor, rules and number of robots. Its robots start elsewhere, and
    take up the tasks at other places of their list.
    """
    goal_counts = settings.goal_counts | count_goals(instances)
    num_robots = max(instance.num_robots for instance in instances)
    share = min(1.0, MAX_ROBOTS_IN_ALL / (NUM_TRAINING * num_robots) / 10)
    num_training = max(len(instances), math.ceil(share * NUM_TRAINING))
    num_validation = max(len(instances), math.ceil(share * NUM_VALIDATION))
    runs = []
    for number in range(num_training + num_validation):
        instance = instances[number % len(instances)]
        short = dataclasses.replace(instance, horizon=settings.episode_steps, seed=number)
        runs.append(with_robots(short, instance.num_robots, number))
    return replace(settings, goal_counts=goal_counts), runs[:num_training], runs[num_training:]
