"""A run as CSV or as the League's result, and a generated instance as the League's files."""

from collections.abc import Iterator, Sequence
from itertools import repeat

import numpy as np

from stowline.core.errors import InputError
from stowline.core.results import Result
from stowline.io.files import csv_text
from stowline.problems.fleet.check import replay
from stowline.problems.fleet.instance import COMPASS, EAST, FleetInstance
from stowline.problems.fleet.io import floors, league, league_result

CSV = ".csv"
LEAGUE = ".league.json"
COSTS = ".costs.csv"
FORMATS = (CSV, LEAGUE, COSTS)
MAX_ROBOT_STEPS = {CSV: 10_000_000, LEAGUE: 50_000_000}  # Either file then has about 250 MB.
COLUMNS = ("step", "robot", "row", "column", "heading", "action", "goal")
_HEADINGS = np.array(list(COMPASS))


def export(suffix: str, solved: Sequence[tuple[FleetInstance, Result]]) -> str:
    """Return the text of a file with that suffix. Only CSV holds several runs, and names them."""
    if len(solved) > 1:
        rows = ((run.instance, *row) for instance, run in solved for row in _rows(instance, run))
        return csv_text(("instance", *COLUMNS), rows)
    [(instance, result)] = solved
    if suffix == CSV:
        return csv_text(COLUMNS, _rows(instance, result))
    if result.solution is None:
        raise InputError(f"{instance.name} has no run to write")
    if suffix == COSTS:
        return edge_costs_text(result.prices)
    return league_result.text(instance, result.solution)


def edge_costs_text(costs: np.ndarray) -> str:
    """Return a row for each cell that has a move, given the (rows, columns, 4) costs of moves."""
    rows = (
        (row, column, *(f"{cost:.5g}" if cost < np.inf else "" for cost in costs[row, column]))
        for row, column in np.argwhere(np.isfinite(costs).any(axis=2)).tolist()
    )
    return csv_text(("row", "column", "east", "south", "west", "north"), rows)


def check_export(suffix: str, instance: FleetInstance) -> None:
    """Refuse, before any solving, a format in which the run would be too large."""
    limit = MAX_ROBOT_STEPS.get(suffix)
    robot_steps = instance.num_robots * instance.horizon
    if limit and robot_steps > limit:
        cause = f"a {suffix} file is limited to {limit:,} robot steps"
        advice = "lower --horizon, or write a .json file"
        raise InputError(f"{cause}, and {instance.name} has {robot_steps:,}; {advice}")


def texts(instance: FleetInstance) -> dict[str, str]:
    """Return the League's files by their names, and a table of the blockages if there are any.

    The format has no place for the horizon and the rules, which are options when it is read.
    """
    name = instance.name
    names = {"map": f"{name}.map", "starts": f"{name}.agents", "tasks": f"{name}.tasks"}
    files = {
        f"{name}.json": league.setup_text(names, instance.num_robots),
        names["map"]: floors.map_text(instance.floor),
        names["starts"]: league.list_text(instance.starts.tolist()),
        names["tasks"]: league.list_text(instance.tasks.tolist()),
    }
    if len(instance.blockages):
        rows = (
            (*divmod(cell, instance.floor.width), first_step, end_step)
            for cell, first_step, end_step in instance.blockages.tolist()
        )
        files[f"{name}-blockages.csv"] = csv_text(("row", "column", "from", "until"), rows)
    return files


def _rows(instance: FleetInstance, result: Result) -> Iterator[tuple]:
    """Yield where each robot is when a step begins, what it does then, and its goal's cell."""
    if result.solution is None:
        return
    cells = instance.starts
    headings = np.full(instance.num_robots, EAST)
    for step, frame in enumerate(replay(instance, result.solution)):
        rows, columns = np.divmod(cells, instance.floor.width)
        yield from zip(
            repeat(step),
            range(instance.num_robots),
            rows.tolist(),
            columns.tolist(),
            _HEADINGS[headings].tolist() if instance.turning else repeat(""),
            [letters[step] for letters in result.solution],
            frame.goals.tolist(),
        )
        cells = frame.cells
        headings = frame.headings
