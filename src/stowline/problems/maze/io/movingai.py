"""The maps and scenarios of the MovingAI benchmarks."""

import re
from pathlib import Path

import numpy as np

from stowline.core.errors import InputError
from stowline.io.files import stem
from stowline.io.grids import Line, map_rows, read_lines
from stowline.problems.maze.instance import Maze
from stowline.problems.maze.io.grids import parse_grid

FREE_SYMBOLS = ".GSE"
BLOCKED_SYMBOLS = "@OTW"
NUM_SCENARIO_FIELDS = 6  # They are the width, the height, and x and y of the start and the goal.


def parse_map(lines: list[Line], path: Path) -> np.ndarray:
    """Return the map's walls, as a (height, width) array of bool."""
    rows, width = map_rows(lines, path)
    grid = parse_grid(rows, FREE_SYMBOLS + BLOCKED_SYMBOLS, width, path)
    return np.isin(grid, [symbol.encode() for symbol in BLOCKED_SYMBOLS])


def read_scenarios(path: Path, walls: np.ndarray, map_path: Path) -> list[Maze]:
    """Return a maze for each start and goal in a .scen file."""
    mazes: list[Maze] = []
    for number, text in read_lines(path):
        if text.lower().startswith("version"):
            continue
        name = f"{stem(map_path)}#{len(mazes) + 1}"
        try:
            mazes.append(_parse_scenario(text, walls, name, map_path))
        except InputError as error:
            raise error.within(path, number) from None
    if not mazes:
        raise InputError("there are no scenarios in it", path)
    return mazes


def _parse_scenario(text: str, walls: np.ndarray, name: str, map_path: Path) -> Maze:
    # The fields are counted from the right, because a map's name may hold spaces.
    *before_length, _ = text.split()
    fields = before_length[-NUM_SCENARIO_FIELDS:]
    are_integers = all(re.fullmatch(r"-?\d{1,9}", field) for field in fields)
    if len(fields) < NUM_SCENARIO_FIELDS or not are_integers:
        raise InputError(
            "expected bucket, map, width, height, start x and y, goal x and y, and length"
        )
    width, height, start_x, start_y, goal_x, goal_y = map(int, fields)
    if (height, width) != walls.shape:
        raise InputError(f"this is for a {width}×{height} map, which {map_path} is not")
    return Maze(walls, (start_x, start_y), (goal_x, goal_y), name)
