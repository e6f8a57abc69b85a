"""How often each cell is expected to be a goal. A run's own later tasks are never looked at."""

from collections.abc import Sequence

import numpy as np

from stowline.problems.fleet.graph import FloorGraph
from stowline.problems.fleet.instance import SHELF, STATION, FleetInstance, FleetSettings

PRIOR_TASKS = 20  # The floor's marks count for as much as this many remembered tasks.


def expected_demand(floor_graph: FloorGraph, settings: FleetSettings) -> np.ndarray:
    """Return each cell's share of the goals, from the tasks of training or else from the floor.

    Stations share one half of the goals and shelves the other. Without both, all cells are alike.
    """
    letters = floor_graph.floor.letters[floor_graph.cells]
    groups = [floor_graph.can_be_goal & (letters == letter) for letter in (STATION, SHELF)]
    if not all(group.any() for group in groups):
        groups = [floor_graph.can_be_goal]
    demand = PRIOR_TASKS * np.mean([group / group.sum() for group in groups], axis=0)
    cells, counts = settings.goal_counts.get(floor_graph.floor.fingerprint(), ((), ()))
    remembered = np.zeros(floor_graph.floor.letters.size)
    remembered[list(cells)] = counts
    demand += remembered[floor_graph.cells] * floor_graph.can_be_goal
    return demand / demand.sum()


def count_goals(
    instances: Sequence[FleetInstance],
) -> dict[str, tuple[tuple[int, ...], tuple[int, ...]]]:
    """Return `FleetSettings.goal_counts` for the tasks of these instances."""
    tasks: dict[str, list[np.ndarray]] = {}
    for instance in instances:
        tasks.setdefault(instance.floor.fingerprint(), []).append(instance.tasks)
    goal_counts = {}
    for fingerprint, arrays in tasks.items():
        cells, counts = np.unique(np.concatenate(arrays), return_counts=True)
        goal_counts[fingerprint] = (tuple(cells.tolist()), tuple(counts.tolist()))
    return goal_counts
