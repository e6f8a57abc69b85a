"""A floor, the robots and the tasks on it, and the settings of the problem.

A cell's number is row × width + column, as in the League of Robot Runners. Directions are numbered
clockwise from east.
"""

import hashlib
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta

from stowline.core.env import EnvSettings
from stowline.core.rng import stream
from stowline.core.settings import Count

FREE = "."
WALL = "@"
STATION = "E"
SHELF = "S"  # A robot can drive on such a cell, and is served from the shelf there.
ARROWS = ">v<^"  # They name the directions, the one-way cells, and the moves without turning.

FORWARD = "F"
CLOCKWISE = "R"
ANTICLOCKWISE = "C"
WAIT = "W"

COMPASS = "ESWN"  # They name the headings.
EAST = 0  # Robots start facing this way.
ROW_STEPS = (0, 1, 0, -1)
COLUMN_STEPS = (1, 0, -1, 0)
NO_CELL = -1

MAX_CELLS = 1_100_000
MAX_ROBOTS = 100_000
MAX_HORIZON = 1_000_000
MAX_ROBOT_STEPS = 200_000_000
ROBOT_STEPS_A_UNIT = 500  # So many take about as much time and memory as one cell.


@dataclass(frozen=True)
class Floor:
    """A grid of cells, with one letter for each.

    The letters are `FREE`, `WALL`, `STATION`, `SHELF` and `ARROWS`. A robot may neither enter nor
    leave an arrow's cell against the arrow, but it may cross that cell sideways.
    """

    rows: tuple[str, ...]

    @classmethod
    def from_letters(cls, letters: np.ndarray) -> "Floor":
        """Return the floor of a (height, width) array of letters."""
        return cls(tuple(map("".join, letters.tolist())))

    @property
    def height(self) -> int:
        """The number of rows."""
        return len(self.rows)

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self.rows[0])

    @cached_property
    def letters(self) -> np.ndarray:
        """Each cell's letter, by its number."""
        return np.array(self.rows).view("U1")

    @cached_property
    def neighbours(self) -> np.ndarray:
        """The cell that a move in each direction leads to, as (cells, 4), or `NO_CELL`."""
        letters = self.letters.reshape(self.height, self.width)
        walled = np.pad(letters, 1, constant_values=WALL)
        cells = np.arange(letters.size).reshape(letters.shape)
        columns = []
        for direction, (down, right) in enumerate(zip(ROW_STEPS, COLUMN_STEPS, strict=True)):
            ahead = walled[1 + down : 1 + down + self.height, 1 + right : 1 + right + self.width]
            forbidden = (WALL, ARROWS[(direction + 2) % 4])
            is_open = ~np.isin(letters, forbidden) & ~np.isin(ahead, forbidden)
            columns.append(np.where(is_open, cells + down * self.width + right, NO_CELL).ravel())
        return np.stack(columns, axis=1)

    def fingerprint(self) -> str:
        """Return a short text that is equal for equal floors."""
        return hashlib.sha256("\n".join(self.rows).encode()).hexdigest()[:16]


def _no_blockages() -> np.ndarray:
    return np.zeros((0, 3), np.int64)


@dataclass(frozen=True, eq=False)
class FleetInstance:
    """Robots on a floor, which get a new goal whenever they reach one. Steps count from 0.

    Attributes:
        name: The name that results use.
        floor: The floor.
        starts: The cell that each robot starts in.
        tasks: The cells of the goals. Of n robots, robot k's j-th goal is task j × n + k, modulo
            the number of tasks. It is revealed when the one before is reached.
        horizon: The number of steps to play.
        turning: Whether a robot moves only forward, and takes a step for a quarter turn.
        following: Whether a robot may enter a cell in the step in which another leaves it.
        service_time: A robot waits for this many steps after it has reached a goal.
        delay: The probability that a robot fails to act in a step.
        blockages: A row for each time that a person or a pallet blocks a cell. It holds the cell,
            the first step in which no robot may enter it, and the first in which one may again.
            A robot that is in the cell may stay or leave.
        seed: The seed of the delays.
    """

    name: str
    floor: Floor
    starts: np.ndarray
    tasks: np.ndarray
    horizon: int = 1000
    turning: bool = True
    following: bool = True
    service_time: int = 0
    delay: float = 0.0
    blockages: np.ndarray = field(default_factory=_no_blockages)
    seed: int = 0

    @property
    def num_robots(self) -> int:
        """The number of robots."""
        return len(self.starts)

    @property
    def size(self) -> int:
        """The number of cells and robots, and a share for each step that a robot takes."""
        robot_steps = self.num_robots * self.horizon
        return self.floor.letters.size + self.num_robots + robot_steps // ROBOT_STEPS_A_UNIT

    @property
    def shape(self) -> Hashable:
        """A value of its own, since instances gain nothing from being played in one batch."""
        return id(self)

    def delayed(self, step: int) -> np.ndarray:
        """Return which robots fail to act in a step. No planner knows this in advance."""
        if not self.delay:
            return np.zeros(self.num_robots, np.bool_)
        return stream(self.seed, "delays", step).random(self.num_robots) < self.delay

    def blocked(self, step: int) -> np.ndarray:
        """Return the cells that no robot may enter in a step."""
        cells, first_steps, end_steps = self.blockages.T
        return cells[(first_steps <= step) & (step < end_steps)]

    def fingerprint(self) -> bytes:
        """Return bytes that are equal for the same run under any name."""
        rules = (self.horizon, self.turning, self.following, self.service_time, self.delay)
        arrays = (self.starts, self.tasks, self.blockages)
        parts = [repr((self.floor.fingerprint(), *rules)).encode()]
        return b"|".join(parts + [array.astype(np.int64).tobytes() for array in arrays])


class FleetSettings(EnvSettings, frozen=True):
    """The settings of the generator and of training. What is None varies between instances.

    Attributes:
        horizon: The number of steps in a generated instance.
        floor: The kind of generated floors.
        size: Their height and width in cells.
        robots: The number of robots on them.
        turning: Whether those robots need a step to turn.
        service_time: They wait for this many steps at each goal.
        delay: The probability that one of them fails to act in a step.
        blocked: The share of the free cells that is blocked at any time.
        rounds: The edges of a floor are priced so many times. Training takes fewer.
        episode_steps: The number of steps in an episode of training.
        goal_counts: How often each cell was a goal in training, by the fingerprint of the floor.
            Each entry holds the cells and their counts. Training fills it in.
    """

    horizon: Annotated[int, Meta(ge=1, le=MAX_HORIZON)] = 1000
    floor: Literal["random", "rooms", "warehouse", "maze"] | None = None
    size: Annotated[int, Meta(ge=8, le=1000)] | None = None
    robots: Annotated[int, Meta(ge=1, le=MAX_ROBOTS)] | None = None
    turning: bool | None = None
    service_time: Annotated[int, Meta(ge=0, le=10_000)] = 0
    delay: Annotated[float, Meta(ge=0, lt=1)] = 0.0
    blocked: Annotated[float, Meta(ge=0, le=0.5)] = 0.0
    rounds: Annotated[int, Meta(ge=1, le=10_000)] = 150
    episode_steps: Count = 300
    goal_counts: dict[str, tuple[tuple[int, ...], tuple[int, ...]]] = msgspec.field(
        default_factory=dict
    )
