"""What a live fleet is told at each tick, checked and turned into the kernels' numbers."""

from collections.abc import Set
from typing import Any, NamedTuple

import numpy as np

from stowline.core.errors import InputError
from stowline.problems.fleet.graph import FloorGraph
from stowline.problems.fleet.instance import COMPASS, MAX_HORIZON, MAX_ROBOTS, NO_CELL, WALL, Floor
from stowline.problems.fleet.validation import place


class Sighting(NamedTuple):
    """The robots and the blocked cells at one tick. Cells are indices of the floor's graph."""

    states: np.ndarray
    goals: np.ndarray
    busy: np.ndarray
    blocked: np.ndarray


def read(
    floor_graph: FloorGraph, positions: Any, goals: Any, headings: Any, busy: Any, blocked: Any
) -> Sighting:
    """Return the arguments of `LiveFleet.step` as a sighting, or raise `InputError`."""
    if isinstance(positions, Set) or isinstance(goals, Set):
        raise InputError("positions and goals must be in the robots' order, which a set lacks")
    floor = floor_graph.floor
    cells = _cells(floor, positions, "positions")
    num_robots = len(cells)
    if not 1 <= num_robots <= MAX_ROBOTS:
        raise InputError(f"positions must hold from 1 to {MAX_ROBOTS:,} robots")
    _refuse_shared_cells(floor, cells)
    indices = floor_graph.indices(cells)
    _refuse(floor, cells, indices == NO_CELL, "positions", "has no way to the rest of the floor")

    goal_cells = _cells(floor, _without_none(goals, cells, floor), "goals")
    _check_length(goal_cells, num_robots, "goals")
    goal_indices = floor_graph.indices(goal_cells)
    is_usable = (goal_indices != NO_CELL) & floor_graph.can_be_goal[goal_indices]
    is_lost = ~is_usable & (goal_cells != cells)
    _refuse(floor, goal_cells, is_lost, "goals", "is unreachable, or has no way back")
    # A robot that is parked behind a one-way lane could never return, so it is kept there.
    steps_busy = np.maximum(_busy(busy, num_robots), ~is_usable * MAX_HORIZON)
    goal_indices = np.where(is_usable, goal_indices, floor_graph.can_be_goal.argmax())

    if isinstance(blocked, Set):  # Only these cells have no order that matters.
        blocked = list(blocked)
    blocked_indices = floor_graph.indices(_cells(floor, blocked, "blocked"))
    states = indices << floor_graph.graph.heading_bits
    if floor_graph.turning:
        states += _headings(headings, num_robots)
    return Sighting(states, goal_indices, steps_busy, blocked_indices[blocked_indices != NO_CELL])


def _whole_numbers(values: Any, message: str) -> np.ndarray:
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(message) from None
    if array.dtype.kind not in "iub" and not (array.dtype.kind == "f" and _is_whole(array)):
        raise InputError(message)
    return array.astype(np.int64)


def _is_whole(array: np.ndarray) -> bool:
    return bool(((array == array.round()) & (abs(array) < 2**53)).all())


def _cells(floor: Floor, places: Any, name: str) -> np.ndarray:
    """Return the numbers of the cells at some rows and columns."""
    message = f"{name} must be pairs of whole numbers, each a row and a column"
    pairs = _whole_numbers(places, message)
    if pairs.size == 0:
        return np.zeros(0, np.int64)
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise InputError(message)
    rows, columns = pairs.T
    is_off = (rows < 0) | (rows >= floor.height) | (columns < 0) | (columns >= floor.width)
    if is_off.any():
        index = is_off.argmax()
        size = f"{floor.height} rows and {floor.width} columns"
        cause = f"row {rows[index]}, column {columns[index]} is off the floor, which has {size}"
        raise InputError(f"{name}[{index}]: {cause}")
    return rows * floor.width + columns


def _without_none(goals: Any, cells: np.ndarray, floor: Floor) -> Any:
    """Return the goals with a robot's own place wherever it has none."""
    if not isinstance(goals, list | tuple):
        return goals
    _check_length(goals, len(cells), "goals")
    return [
        divmod(int(cells[robot]), floor.width) if goal is None else goal
        for robot, goal in enumerate(goals)
    ]


def _check_length(values: Any, num_robots: int, name: str) -> None:
    if len(values) != num_robots:
        raise InputError(f"there are {num_robots} positions, but {name} has {len(values)} entries")


def _refuse_shared_cells(floor: Floor, cells: np.ndarray) -> None:
    ordered = np.sort(cells)
    shared = ordered[1:][ordered[1:] == ordered[:-1]]
    if len(shared):
        first, second = np.flatnonzero(cells == shared[0])[:2]
        raise InputError(f"robots {first} and {second} are both at {place(floor, shared[0])}")


def _refuse(floor: Floor, cells: np.ndarray, is_wrong: np.ndarray, name: str, cause: str) -> None:
    if is_wrong.any():
        robot = is_wrong.argmax()
        if floor.letters[cells[robot]] == WALL:
            cause = "is a wall or a closed cell"
        raise InputError(f"{name}[{robot}]: {place(floor, cells[robot])} {cause}")


def _headings(headings: Any, num_robots: int) -> np.ndarray:
    message = "robots that turn need headings, each E, S, W or N, or a number from 0 to 3"
    is_single_number = getattr(headings, "ndim", 1) == 0 and not isinstance(headings, str)
    if not hasattr(headings, "__len__") or isinstance(headings, Set) or is_single_number:
        raise InputError(message)
    _check_length(headings, num_robots, "headings")
    if isinstance(next(iter(headings)), str):
        number_of = {letter: number for number, letter in enumerate(COMPASS)}
        headings = [number_of.get(str(letter).upper(), -1) for letter in headings]
    numbers = _whole_numbers(headings, message)
    if numbers.ndim != 1 or not ((numbers >= 0) & (numbers < len(COMPASS))).all():
        raise InputError(message)
    return numbers


def _busy(busy: Any, num_robots: int) -> np.ndarray:
    if busy is None:
        return np.zeros(num_robots, np.int64)
    message = "busy must hold a whole number of steps for each robot, from 0 up"
    steps = _whole_numbers(busy, message)
    if steps.shape != (num_robots,) or (steps < 0).any():
        raise InputError(message)
    return steps.clip(max=MAX_HORIZON)
