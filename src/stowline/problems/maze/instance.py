"""A maze, and the settings of its generator and environment."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from stowline.core.env import EnvSettings
from stowline.core.errors import InputError
from stowline.core.settings import Share

MAX_SIDE = 4096

Cell = tuple[int, int]  # (x, y): the column and the row, from 0


class MazeSettings(EnvSettings, frozen=True):
    """The settings of generated mazes.

    A maze has `size` × `size` cells, and an episode has at most `steps` actions. The "thesis"
    generator makes each cell an obstacle with the chance `obstacles`. Training mixes in corridor
    mazes at `corridor_share`, and evaluation does not.
    """

    size: Annotated[int, Meta(ge=3, le=256)] = 10
    obstacles: Annotated[float, Meta(ge=0, le=0.8)] = 0.5
    steps: Annotated[int, Meta(ge=1, le=100_000)] = 50
    generator: Literal["thesis", "corridors"] = "thesis"
    corridor_share: Share = 0.0


@dataclass(frozen=True, eq=False)
class Maze:
    """A grid with a start and a goal, each given as (x, y).

    `walls[y, x]` is true where a cell is blocked. `steps` limits the actions of an episode.
    """

    walls: np.ndarray = field(repr=False)
    start: Cell
    goal: Cell
    name: str = "maze"
    steps: int | None = None

    def __post_init__(self) -> None:
        walls = np.ascontiguousarray(self.walls, np.bool_)
        object.__setattr__(self, "walls", walls)
        if walls.ndim != 2 or not 0 < min(walls.shape) <= max(walls.shape) <= MAX_SIDE:
            raise InputError(f"a maze is a grid of at most {MAX_SIDE}×{MAX_SIDE} cells")
        height, width = walls.shape
        for role, (x, y) in (("start", self.start), ("goal", self.goal)):
            if not (0 <= x < width and 0 <= y < height):
                raise InputError(f"the {role} {x},{y} is outside the {width}×{height} grid")
            if walls[y, x]:
                raise InputError(f"the {role} {x},{y} is on an obstacle")

    @property
    def size(self) -> int:
        """Return the number of cells."""
        return self.walls.size

    @property
    def shape(self) -> tuple[int, ...]:
        """Return the height and the width."""
        return self.walls.shape

    @property
    def step_limit(self) -> int:
        """Return `steps`, or else a limit that is enough to walk every corridor."""
        if self.steps:
            return self.steps
        num_free_cells = self.size - int(np.count_nonzero(self.walls))
        return 4 * num_free_cells

    def fingerprint(self) -> bytes:
        """Return bytes that are equal for mazes with the same walls, start and goal."""
        return np.array([self.shape, self.start, self.goal]).tobytes() + self.walls.tobytes()
