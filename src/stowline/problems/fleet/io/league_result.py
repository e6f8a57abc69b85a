"""A run in the result format of the League of Robot Runners 2023, which PlanViz plays."""

from collections.abc import Sequence

import msgspec

from stowline.problems.fleet.check import replay
from stowline.problems.fleet.instance import ARROWS, FleetInstance

# PlanViz counts rows upward in these moves, so its U leads to the next row.
_MOVES_WITHOUT_TURNING = str.maketrans(ARROWS, "RULD")

Event = tuple[int, int, str]  # It holds a task's id, a time, and what happened then.
Task = tuple[int, int, int]  # It holds the id, the row and the column.


def text(instance: FleetInstance, solution: Sequence[str]) -> str:
    """Return the JSON of a run. Its times count the steps that have been played."""
    events, tasks = _events_and_tasks(instance, solution)
    heading = "E" if instance.turning else "N/A"
    starts = [(*divmod(cell, instance.floor.width), heading) for cell in instance.starts.tolist()]
    paths = [",".join(letters.translate(_MOVES_WITHOUT_TURNING)) for letters in solution]
    document = {
        "actionModel": "MAPF_T" if instance.turning else "MAPF",
        "AllValid": "Yes",
        "teamSize": instance.num_robots,
        "start": starts,
        "numTaskFinished": len(tasks) - instance.num_robots,
        "sumOfCost": instance.num_robots * int(instance.horizon),
        "makespan": int(instance.horizon),
        "actualPaths": paths,
        "plannerPaths": paths,
        "plannerTimes": [],
        "errors": [],
        "events": events,
        "tasks": tasks,
    }
    return msgspec.json.encode(document).decode() + "\n"


def _events_and_tasks(
    instance: FleetInstance, solution: Sequence[str]
) -> tuple[list[list[Event]], list[Task]]:
    """Return each robot's events, and the tasks in the order in which they were assigned."""
    events: list[list[Event]] = [[] for _ in solution]
    tasks: list[Task] = []

    def assign(robot: int, time: int) -> None:
        num_finished = len(events[robot]) // 2
        number = (num_finished * instance.num_robots + robot) % len(instance.tasks)
        row, column = divmod(int(instance.tasks[number]), instance.floor.width)
        events[robot].append((len(tasks), time, "assigned"))
        tasks.append((len(tasks), row, column))

    for robot in range(instance.num_robots):
        assign(robot, 0)
    for time, frame in enumerate(replay(instance, solution), 1):
        for robot in frame.reached.nonzero()[0].tolist():
            task_id, _, _ = events[robot][-1]
            events[robot].append((task_id, time, "finished"))
            assign(robot, time)
    return events, tasks
