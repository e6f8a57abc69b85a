"""What makes a floor, its robots or its tasks impossible to play."""

from collections.abc import Callable, Iterator
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from stowline.core.errors import InputError
from stowline.problems.fleet.connectivity import leads_to, part_with_most, reached_from
from stowline.problems.fleet.instance import (
    ARROWS,
    FREE,
    MAX_CELLS,
    MAX_HORIZON,
    MAX_ROBOT_STEPS,
    MAX_ROBOTS,
    SHELF,
    STATION,
    WALL,
    FleetInstance,
    Floor,
)

LETTERS = FREE + WALL + STATION + SHELF + ARROWS


class Flaw(NamedTuple):
    """One way in which the entries of a list can be wrong.

    Attributes:
        is_wrong: Whether each entry is wrong in this way.
        cause: What is wrong with all those entries.
        describe: Returns what is wrong with the entry at an index.
    """

    is_wrong: np.ndarray
    cause: str
    describe: Callable[[int], str]


def validate(instance: FleetInstance) -> None:
    """Raise `InputError` unless every robot can reach every goal, within the problem's limits."""
    floor = instance.floor
    validate_floor(floor)
    _validate_arrays(instance)
    _validate_rules(instance)
    check_run_size(instance.num_robots, instance.horizon)
    _refuse("starts", _cell_flaws(floor, instance.starts, "start"))
    _refuse("tasks", _cell_flaws(floor, instance.tasks, "goal"))
    _refuse("tasks", task_flaws(floor, instance.tasks))
    _refuse("starts", start_flaws(floor, instance.starts, int(instance.tasks[0])))
    cells, first_steps, end_steps = instance.blockages.T
    _refuse("blockages", _cell_flaws(floor, cells, "blockage"))
    _refuse("blockages", period_flaws(first_steps, end_steps))


def validate_floor(floor: Floor) -> None:
    """Raise `InputError` unless the floor is a rectangle of known letters, with a free cell."""
    rows = getattr(floor, "rows", None)
    if not isinstance(rows, tuple) or not all(isinstance(row, str) for row in rows):
        raise InputError("a floor is a Floor whose rows are a tuple of strings")
    check_floor_size(len(rows), len(rows[0]) if rows else 0)
    for index, row in enumerate(rows):
        if len(row) != floor.width:
            raise InputError(f"row {index} has {len(row)} cells instead of {floor.width}")
        if strays := set(row) - set(LETTERS):
            cause = f"row {index} has {min(strays)!r}, which is none of {' '.join(LETTERS)}"
            raise InputError(cause)
    if (floor.letters == WALL).all():
        raise InputError("the floor has no free cell")


def check_floor_size(height: int, width: int) -> None:
    """Refuse a floor that has no cells, or too many."""
    if not height * width:
        raise InputError("the floor has no cells")
    if height * width > MAX_CELLS:
        cause = f"a floor is limited to {MAX_CELLS:,} cells"
        raise InputError(f"{cause}, and this has {height:,} × {width:,}")


def check_run_size(num_robots: int, horizon: int) -> None:
    """Refuse a run with too many robots, or too many steps of them all."""
    if num_robots > MAX_ROBOTS:
        raise InputError(f"a floor is limited to {MAX_ROBOTS:,} robots, and has {num_robots:,}")
    if num_robots * int(horizon) > MAX_ROBOT_STEPS:
        cause = f"a run is limited to {MAX_ROBOT_STEPS:,} robot steps"
        advice = f"with {num_robots:,} robots, the horizon can be {MAX_ROBOT_STEPS // num_robots:,}"
        raise InputError(f"{cause}; {advice}")


def number_flaw(floor: Floor, cells: np.ndarray, noun: str) -> Flaw:
    """Return which cell numbers the floor does not have. The noun says what they are for."""
    size = floor.letters.size
    cause = f"is off the floor, whose cells are 0 to {size - 1}"
    return Flaw(
        (cells < 0) | (cells >= size),
        f"the {noun} {cause}",
        lambda index: f"the {noun} in cell {cells[index]} {cause}",
    )


def flaw_of(floor: Floor, cells: np.ndarray, is_wrong: np.ndarray, noun: str, cause: str) -> Flaw:
    """Return a flaw whose messages name the row and the column, as in "the goal at ... cause"."""

    def describe(index: int) -> str:
        return f"the {noun} at {place(floor, cells[index])} {cause}"

    return Flaw(is_wrong, f"the {noun} {cause}", describe)


def place(floor: Floor, cell: int) -> str:
    """Return a cell as messages name it."""
    row, column = divmod(int(cell), floor.width)
    return f"row {row}, column {column} (cell {cell})"


def wall_flaw(floor: Floor, cells: np.ndarray, noun: str) -> Flaw:
    """Return which of the floor's cells are walls."""
    return flaw_of(floor, cells, floor.letters[cells] == WALL, noun, "is in a wall")


def task_flaws(floor: Floor, tasks: np.ndarray) -> Iterator[Flaw]:
    """Yield what is wrong with goals in free cells. Robots must get from each to each other."""
    is_inside = np.isin(tasks, part_with_most(floor, tasks))
    is_reached = np.zeros_like(is_inside)
    if not is_inside.all():
        is_reached = reached_from(floor, int(tasks[is_inside.argmax()]))[tasks]
    trap = "has no way back to the other goals"
    yield flaw_of(floor, tasks, ~is_inside & is_reached, "goal", trap)
    yield flaw_of(floor, tasks, ~is_inside, "goal", "is unreachable from the other goals")


def start_flaws(floor: Floor, starts: np.ndarray, goal: int) -> Iterator[Flaw]:
    """Yield what is wrong with starts in free cells, given any one of the goals."""
    _, firsts, inverse = np.unique(starts, return_index=True, return_inverse=True)
    owners = firsts[inverse]
    yield Flaw(
        owners != np.arange(len(starts)),
        "two robots start in one cell",
        lambda robot: (
            f"robots {owners[robot]} and {robot} both start at {place(floor, starts[robot])}"
        ),
    )
    cause = f"is cut off: the goal at {place(floor, goal)} is unreachable from it"
    yield flaw_of(floor, starts, ~leads_to(floor, goal)[starts], "start", cause)


def period_flaws(first_steps: np.ndarray, end_steps: np.ndarray) -> Iterator[Flaw]:
    """Yield what is wrong with the times of blockages."""
    early = "the blockage begins before step 0"
    yield Flaw(first_steps < 0, early, lambda index: f"{early}, in step {first_steps[index]}")
    short = "the blockage must end after it begins"
    yield Flaw(
        end_steps <= first_steps,
        short,
        lambda index: f"{short}, but is from {first_steps[index]} until {end_steps[index]}",
    )


def _cell_flaws(floor: Floor, cells: np.ndarray, noun: str) -> Iterator[Flaw]:
    yield number_flaw(floor, cells, noun)
    yield wall_flaw(floor, cells, noun)


def _refuse(name: str, flaws: Iterator[Flaw]) -> None:
    """Raise the first flaw that any entry has. Each test may rely on those before it."""
    for flaw in flaws:
        if flaw.is_wrong.any():
            index = int(flaw.is_wrong.argmax())
            raise InputError(f"{name}[{index}]: {flaw.describe(index)}")


def _validate_arrays(instance: FleetInstance) -> None:
    for name in ("starts", "tasks"):
        cells = getattr(instance, name)
        if not _is_integer_array(cells) or cells.ndim != 1 or not len(cells):
            raise InputError(f"{name} must be an array of one or more cell numbers")
    blockages = instance.blockages
    if not _is_integer_array(blockages) or blockages.shape[1:] != (3,):
        raise InputError("blockages must be an array of whole numbers: cell, from and until")


def _is_integer_array(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "iu"


def _validate_rules(instance: FleetInstance) -> None:
    limits = {"horizon": (1, MAX_HORIZON), "service_time": (0, MAX_HORIZON), "seed": (0, 2**63 - 1)}
    for name, (least, most) in limits.items():
        value = getattr(instance, name)
        if not isinstance(value, Integral) or not least <= int(value) <= most:
            raise InputError(f"{name} must be a whole number from {least} to {most:,}")
    if not isinstance(instance.delay, Real) or not 0 <= float(instance.delay) < 1:
        raise InputError("delay must be a probability of at least 0 and less than 1")
