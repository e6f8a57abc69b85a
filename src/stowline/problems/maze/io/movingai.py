"""The maps and scenarios of the MovingAI benchmarks."""

import re
from pathlib import Path

import numpy as np

from stowline.core.errors import InputError
from stowline.io.files import stem
from stowline.problems.maze.instance import Maze
from stowline.problems.maze.io.grids import Line, parse_characters, read_lines

FREE_SYMBOLS = ".GSE"
BLOCKED_SYMBOLS = "@OTW"
MAX_HEADER_LINES = 10
NUM_SCENARIO_FIELDS = 6  # They are the width, the height, and x and y of the start and the goal.


def is_map(lines: list[Line]) -> bool:
    """Return whether the lines begin with a map's header."""
    return lines[0].text.lower().startswith(("type", "height", "width"))


def parse_map(lines: list[Line], path: Path) -> np.ndarray:
    """Return the map's walls, as a (height, width) array of bool."""
    first_lines = [line.text.lower().split() for line in lines[:MAX_HEADER_LINES]]
    if ["map"] not in first_lines:
        raise InputError("the header has no line 'map'", path)
    header_end = first_lines.index(["map"])
    header = {words[0]: words[-1] for words in first_lines[:header_end]}
    for key in ("height", "width"):
        if not re.fullmatch(r"[1-9]\d{0,17}", header.get(key, "")):
            raise InputError(f"the header needs '{key}' and a whole number", path)
    rows = lines[header_end + 1 :]
    if len(rows) != int(header["height"]):
        cause = f"the map has {len(rows)} rows, but its height is {header['height']}"
        raise InputError(cause, path, lines[-1].number)
    grid = parse_characters(rows, FREE_SYMBOLS + BLOCKED_SYMBOLS, int(header["width"]), path)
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
