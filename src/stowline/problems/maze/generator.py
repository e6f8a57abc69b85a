"""Random mazes, as instances or straight into an environment's pool."""

import numpy as np

from stowline.core.rng import seeds
from stowline.problems.maze.instance import Maze, MazeSettings
from stowline.problems.maze.kernels.generation import draw_mazes
from stowline.problems.maze.kernels.records import Pool


def generate(settings: MazeSettings, count: int, rng: np.random.Generator) -> list[Maze]:
    """Return `count` solvable mazes, all of the kind that `settings.generator` names."""
    pool = Pool.allocate(count, settings.size, settings.size, settings.steps)
    fill(pool, np.arange(count), settings, corridor_share=0.0, rng=rng)
    mazes = zip(pool.walls, pool.start.tolist(), pool.goal.tolist(), strict=True)
    return [
        Maze(walls, tuple(start), tuple(goal), f"generated-{number}", settings.steps)
        for number, (walls, start, goal) in enumerate(mazes, 1)
    ]


def fill(
    pool: Pool,
    slots: np.ndarray,
    settings: MazeSettings,
    corridor_share: float,
    rng: np.random.Generator,
) -> None:
    """Put a solvable maze in each slot, mixing in corridor mazes at the given share."""
    if settings.generator == "corridors":
        corridor_share = 1.0
    moves = np.empty(pool.walls.shape[1:], np.int8)
    cells = np.empty((moves.size, 2), np.int32)
    draw_mazes(pool, slots, settings.obstacles, corridor_share, seeds(rng, 1), moves, cells)
