"""Reading mazes from files and arrays, and writing mazes and their paths."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from stowline.core.errors import InputError
from stowline.core.results import Result
from stowline.core.settings import Settings
from stowline.io.files import csv_text, stem
from stowline.io.grids import is_map, read_lines
from stowline.problems.maze.instance import Cell, Maze
from stowline.problems.maze.io import movingai
from stowline.problems.maze.io.grids import parse_text_grid


class MazeOptions(Settings, frozen=True):
    """The options for reading a maze. They take precedence over the marks in its file."""

    scenarios: Annotated[Any, Meta(description="a MovingAI .scen file")] = None
    start: Annotated[str | Cell | None, Meta(description="X,Y: column and row, from 0")] = None
    goal: Annotated[str | Cell | None, Meta(description="X,Y: column and row, from 0")] = None


def read(path: Path, options: MazeOptions) -> list[Maze]:
    """Return the maze in a text grid or a MovingAI map, or one maze for each scenario."""
    lines = read_lines(path)
    marked: dict[str, Cell] = {}
    if is_map(lines):
        walls = movingai.parse_map(lines, path)
    else:
        walls, marked = parse_text_grid(lines, path)
    if options.scenarios is None:
        return [_build_maze(walls, marked, options, stem(path), path)]
    if options.start or options.goal:
        raise InputError("give --scenarios, or --start and --goal, but not both")
    return movingai.read_scenarios(Path(options.scenarios), walls, path)


def convert(data: Any, options: MazeOptions) -> Maze:
    """Return the maze of an array whose free cells are 0. The options give the start and goal."""
    if isinstance(data, Maze):
        return data
    try:
        grid = np.asarray(data, float)
    except (TypeError, ValueError):
        raise InputError("a maze array is a grid of numbers, with 0 for a free cell") from None
    return _build_maze(grid != 0, marked={}, options=options, name="maze", path=None)


def export(suffix: str, solved: Sequence[tuple[Maze, Result]]) -> str:
    """Return the paths as CSV text with a row for each cell, which is the only format."""
    rows = (
        (result.instance, step, *cell)
        for _, result in solved
        for step, cell in enumerate(result.solution or ())
    )
    return csv_text(("instance", "step", "x", "y"), rows)


def texts(maze: Maze) -> dict[str, str]:
    """Return the maze as a text grid, under its file name."""
    grid = np.where(maze.walls, "#", ".")
    for (x, y), symbol in ((maze.start, "S"), (maze.goal, "G")):
        grid[y, x] = symbol
    return {f"{maze.name}.txt": "".join("".join(row) + "\n" for row in grid)}


def _build_maze(
    walls: np.ndarray, marked: dict[str, Cell], options: MazeOptions, name: str, path: Path | None
) -> Maze:
    start = _choose_cell("start", options.start, marked, path)
    goal = _choose_cell("goal", options.goal, marked, path)
    try:
        return Maze(walls, start, goal, name)
    except InputError as error:
        raise error.within(path) from None


def _choose_cell(
    role: str, option: str | Cell | None, marked: dict[str, Cell], path: Path | None
) -> Cell:
    """Return the start or the goal: the cell in its option, or else the one marked in the file."""
    if isinstance(option, str):
        return _parse_cell(option, role)
    cell = option or marked.get(role)
    if cell is None:
        cause = f"the {role} is not marked; give --start X,Y and --goal X,Y, or --scenarios"
        raise InputError(cause, path)
    return cell


def _parse_cell(text: str, role: str) -> Cell:
    match = re.fullmatch(r"[\s(\[]*(?P<x>-?\d{1,9})\s*[,; ]\s*(?P<y>-?\d{1,9})[\s)\]]*", text)
    if not match:
        raise InputError(f"--{role} takes X,Y, as in 3,14; got {text!r}")
    return int(match["x"]), int(match["y"])
