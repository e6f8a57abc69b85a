"""The checker of dispatching. Each wave's routes are judged by the routing checker."""

import dataclasses
from typing import Any

from stowline.core.results import Solution
from stowline.problems.dispatch.instance import Day
from stowline.routing.vehicles import check


def audit(day: Day, solution: Solution) -> tuple[float, dict[str, Any]]:
    """Return the cost of a day's routes."""
    cost = 0.0
    for wave in day.waves:
        model = dataclasses.replace(day.model, now=wave.departure, validate=False)
        cost += sum(timetable.cost for timetable in check.timetables(model, solution[wave.number]))
    return cost, {}
