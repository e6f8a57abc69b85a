"""Drawing the starts, the tasks and the blockages on a floor."""

import dataclasses
import math

import numpy as np

from stowline.core.errors import InputError
from stowline.core.rng import stream
from stowline.core.words import counted
from stowline.problems.fleet.connectivity import main_part, parts
from stowline.problems.fleet.instance import SHELF, STATION, WALL, FleetInstance, Floor

MAX_DRAWN_TASKS = 4_000_000
MAX_BLOCKAGES = 5_000_000
PERSON_STEPS = (3, 15)
PALLET_STEPS = (30, 150)
PERSON_SHARE = 0.85  # Most blockages are people, though pallets block more cells at any time.
_TRIPS_IN_SAMPLE = 256
_SPARE_ROUNDS = 8


def draw_starts(
    floor: Floor, num_robots: int, rng: np.random.Generator, cells: np.ndarray | None = None
) -> np.ndarray:
    """Return a distinct cell for each robot, out of `cells` or else the floor's main part."""
    if cells is None:
        cells = main_part(floor)
    if num_robots > len(cells):
        room = counted(len(cells), "connected free cell")
        raise InputError(f"{num_robots:,} robots do not fit on a floor with {room}")
    return rng.choice(cells, num_robots, replace=False)


def draw_tasks(floor: Floor, num_robots: int, horizon: int, rng: np.random.Generator) -> np.ndarray:
    """Return tasks in the floor's main part, so that no robot has the same goal twice in a row.

    Each robot alternates between stations and shelves if the floor has both. If it has only one
    of these marks, robots go from one marked cell to another, or between the only marked cell and
    any other. Without marks, every cell is as likely as any other.
    """
    cells = main_part(floor)
    if len(cells) < 2:
        raise InputError("no tasks can be drawn, since no two free cells are connected both ways")
    stations = cells[floor.letters[cells] == STATION]
    shelves = cells[floor.letters[cells] == SHELF]
    marked = np.concatenate([stations, shelves])
    if len(stations) and len(shelves):
        return _alternating(floor, stations, shelves, num_robots, horizon, rng)
    if len(marked) == 1:
        return _alternating(floor, marked, cells[cells != marked[0]], num_robots, horizon, rng)
    return _uniform(floor, marked if len(marked) else cells, num_robots, horizon, rng)


def draw_blockages(
    floor: Floor, share: float, horizon: int, rng: np.random.Generator
) -> np.ndarray:
    """Return people and pallets that block about `share` of the free cells in every step."""
    if not share:
        return np.zeros((0, 3), np.int64)
    cells = np.flatnonzero(floor.letters != WALL)
    mean_steps = PERSON_SHARE * np.mean(PERSON_STEPS) + (1 - PERSON_SHARE) * np.mean(PALLET_STEPS)
    # Some begin before the run, so that its first steps are as disturbed as the others.
    lead = max(PALLET_STEPS)
    # The logarithm makes up for blockages that overlap in one cell.
    count = round(-math.log1p(-share) * len(cells) * (lead + horizon) / mean_steps)
    if count > MAX_BLOCKAGES:
        cause = f"this run would have more than {MAX_BLOCKAGES:,} blockages"
        raise InputError(f"{cause}; lower the blocked share or the horizon")
    person_steps = rng.integers(*PERSON_STEPS, count, endpoint=True)
    pallet_steps = rng.integers(*PALLET_STEPS, count, endpoint=True)
    first_steps = np.sort(rng.integers(-lead, horizon, count))
    end_steps = first_steps + np.where(rng.random(count) < PERSON_SHARE, person_steps, pallet_steps)
    blockages = np.column_stack([rng.choice(cells, count), first_steps.clip(0), end_steps])
    return blockages[end_steps > 0]


def with_robots(instance: FleetInstance, num_robots: int, seed: int) -> FleetInstance:
    """Return the same floor, rules and mix of tasks with another number of robots.

    Each new robot takes up an old robot's goals at a random place in their sequence. That keeps
    which goal follows which, as when a station follows a shelf.
    """
    rng = stream(seed, "robots", num_robots)
    floor = instance.floor
    tasks = instance.tasks
    labels = parts(floor)
    starts = draw_starts(floor, num_robots, rng, np.flatnonzero(labels == labels[tasks[0]]))
    following = np.roll(tasks, -instance.num_robots)
    num_rounds = _num_rounds(floor, tasks, following, num_robots, instance.horizon)
    firsts = np.resize(rng.permutation(len(tasks)), num_robots)
    numbers = firsts + instance.num_robots * np.arange(num_rounds)[:, None]
    return dataclasses.replace(instance, starts=starts, tasks=tasks[numbers.ravel() % len(tasks)])


def _uniform(
    floor: Floor, cells: np.ndarray, num_robots: int, horizon: int, rng: np.random.Generator
) -> np.ndarray:
    origins, targets = rng.choice(cells, (2, _TRIPS_IN_SAMPLE))
    num_rounds = _num_rounds(floor, origins, targets, num_robots, horizon)
    # A jump of less than a whole turn through the cells never lands where it began.
    jumps = rng.integers(1, len(cells), (num_rounds, num_robots))
    jumps[0] = rng.integers(len(cells), size=num_robots)
    return cells[jumps.cumsum(axis=0) % len(cells)].ravel()


def _alternating(
    floor: Floor,
    stations: np.ndarray,
    shelves: np.ndarray,
    num_robots: int,
    horizon: int,
    rng: np.random.Generator,
) -> np.ndarray:
    origins = rng.choice(stations, _TRIPS_IN_SAMPLE)
    targets = rng.choice(shelves, _TRIPS_IN_SAMPLE)
    shape = (_num_rounds(floor, origins, targets, num_robots, horizon), num_robots)
    rounds, robots = np.indices(shape, sparse=True)
    is_station = rounds % 2 == robots % 2
    return np.where(is_station, rng.choice(stations, shape), rng.choice(shelves, shape)).ravel()


def _num_rounds(
    floor: Floor, origins: np.ndarray, targets: np.ndarray, num_robots: int, horizon: int
) -> int:
    """Return an even number of goals that hardly any robot finishes, given some typical trips."""
    down = origins // floor.width - targets // floor.width
    right = origins % floor.width - targets % floor.width
    mean_steps = max(float(np.mean(abs(down) + abs(right))), 1.0)
    num_rounds = min(int(1.5 * horizon / mean_steps) + _SPARE_ROUNDS, MAX_DRAWN_TASKS // num_robots)
    return num_rounds - num_rounds % 2
