"""Text grids, MovingAI maps and scenarios in; CSV paths out."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from stowline.core.errors import InputError
from stowline.core.results import Result
from stowline.core.settings import Settings
from stowline.io.files import csv_text, read_text, stem
from stowline.problems.maze.instance import MAX_SIDE, Cell, Maze

Lines = list[tuple[int, str]]  # (line number, text), without the empty ones

MOVINGAI_FREE = ".GSE"
MOVINGAI_BLOCKED = "@OTW"


class MazeOptions(Settings, frozen=True):
    scenarios: Annotated[Any, Meta(description="a MovingAI .scen file")] = None
    start: Annotated[str | Cell | None, Meta(description="X,Y: column and row, from 0")] = None
    goal: Annotated[str | Cell | None, Meta(description="X,Y: column and row, from 0")] = None


def read(path: Path, options: MazeOptions) -> list[Maze]:
    lines = _lines(path)
    marked: dict[str, Cell] = {}
    if lines[0][1].lower().startswith(("type", "height", "width")):
        walls = _movingai(lines, path)
    else:
        walls, marked = _text_grid(lines, path)
    if options.scenarios is None:
        return [_maze(walls, marked, options, stem(path), path)]
    if options.start or options.goal:
        raise InputError("give --scenarios, or --start and --goal, but not both")
    return _scenarios(Path(options.scenarios), walls, path)


def convert(data: Any, options: MazeOptions) -> Maze:
    """An array in which obstacles are not zero, with the options `start` and `goal`."""
    if isinstance(data, Maze):
        return data
    try:
        walls = np.asarray(data, float)
    except (TypeError, ValueError):
        raise InputError("a maze array is a grid of numbers, with 0 for a free cell") from None
    return _maze(walls != 0, {}, options, "maze", None)


def export(solved: Sequence[tuple[Maze, Result]]) -> str:
    return csv_text(
        ("instance", "step", "x", "y"),
        (
            (result.instance, step, *cell)
            for _, result in solved
            for step, cell in enumerate(result.solution or ())
        ),
    )


def texts(maze: Maze) -> dict[str, str]:
    grid = np.where(maze.walls, "#", ".")
    grid[maze.start[::-1]], grid[maze.goal[::-1]] = "S", "G"
    return {f"{maze.name}.txt": "".join("".join(row) + "\n" for row in grid)}


def _lines(path: Path) -> Lines:
    numbered = enumerate(read_text(path).split("\n"), 1)
    return [(number, line.strip()) for number, line in numbered if line.strip()]


def _maze(
    walls: np.ndarray, marked: dict[str, Cell], options: MazeOptions, name: str, path: Path | None
) -> Maze:
    ends = []
    for role, given in (("start", options.start), ("goal", options.goal)):
        cell = _cell(given, role) if isinstance(given, str) else given or marked.get(role)
        if cell is None:
            cause = f"the {role} is not marked; give --start X,Y and --goal X,Y, or --scenarios"
            raise InputError(cause, path)
        ends.append(cell)
    try:
        return Maze(walls, ends[0], ends[1], name)
    except InputError as error:
        raise error.within(path) from None


def _cell(text: str, role: str) -> Cell:
    match = re.fullmatch(r"[\s(\[]*(-?\d{1,9})\s*[,; ]\s*(-?\d{1,9})[\s)\]]*", text)
    if not match:
        raise InputError(f"--{role} takes X,Y, as in 3,14; got {text!r}")
    return int(match[1]), int(match[2])


def _grid(lines: Lines, symbols: str, width: int, path: Path) -> np.ndarray:
    """The characters of a rectangular grid, as bytes."""
    if max(len(lines), width) > MAX_SIDE:
        raise InputError(f"a maze is limited to {MAX_SIDE}×{MAX_SIDE} cells", path)
    for number, line in lines:
        if stray := re.search(f"[^{re.escape(symbols)}]", line):
            cause = f"{stray[0]!r} in column {stray.start() + 1} is none of {' '.join(symbols)}"
            raise InputError(cause, path, number)
        if len(line) != width:
            raise InputError(f"this row has {len(line)} cells instead of {width}", path, number)
    text = "".join(line for _, line in lines)
    return np.frombuffer(text.encode(), "S1").reshape(len(lines), width)


def _text_grid(lines: Lines, path: Path) -> tuple[np.ndarray, dict[str, Cell]]:
    # People space cells out to make them square, and spreadsheets put a delimiter between them.
    lines = [(number, re.sub(r'[\s,;"]', "", line).upper()) for number, line in lines]
    lines = [(number, line) for number, line in lines if line] or lines
    grid = _grid(lines, ".#SG", len(lines[0][1]), path)
    marked = {}
    for role, symbol in (("start", b"S"), ("goal", b"G")):
        cells = np.argwhere(grid == symbol)[:2].tolist()
        if len(cells) > 1:
            raise InputError(f"a second {role}", path, lines[cells[1][0]][0])
        if cells:
            marked[role] = (cells[0][1], cells[0][0])
    return grid == b"#", marked


def _movingai(lines: Lines, path: Path) -> np.ndarray:
    words = [line.lower().split() for _, line in lines[:10]]
    if ["map"] not in words:
        raise InputError("the header has no line 'map'", path)
    rows = lines[words.index(["map"]) + 1 :]
    header = {line[0]: line[-1] for line in words[: words.index(["map"])]}
    for key in ("height", "width"):
        if not re.fullmatch(r"[1-9]\d{0,17}", header.get(key, "")):
            raise InputError(f"the header needs '{key}' and a whole number", path)
    if len(rows) != int(header["height"]):
        cause = f"the map has {len(rows)} rows, but its height is {header['height']}"
        raise InputError(cause, path, lines[-1][0])
    grid = _grid(rows, MOVINGAI_FREE + MOVINGAI_BLOCKED, int(header["width"]), path)
    return np.isin(grid, [symbol.encode() for symbol in MOVINGAI_BLOCKED])


def _scenarios(path: Path, walls: np.ndarray, map_path: Path) -> list[Maze]:
    mazes: list[Maze] = []
    for number, line in _lines(path):
        if line.lower().startswith("version"):
            continue
        # Counted from the right, because a map's name may hold spaces.
        fields = line.split()[-7:-1]
        try:
            if len(fields) < 6 or not all(re.fullmatch(r"-?\d{1,9}", text) for text in fields):
                raise InputError(
                    "expected bucket, map, width, height, start x and y, goal x and y, and length"
                )
            width, height, x, y, goal_x, goal_y = map(int, fields)
            if (height, width) != walls.shape:
                raise InputError(f"this is for a {width}×{height} map, which {map_path} is not")
            name = f"{stem(map_path)}#{len(mazes) + 1}"
            mazes.append(Maze(walls, (x, y), (goal_x, goal_y), name))
        except InputError as error:
            raise error.within(path, number) from None
    if not mazes:
        raise InputError("there are no scenarios in it", path)
    return mazes
