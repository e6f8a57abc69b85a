"""Random floors of four kinds. Each function returns the letters as a (height, width) array."""

import numpy as np

from stowline.problems.fleet.instance import COLUMN_STEPS, FREE, ROW_STEPS, SHELF, STATION, WALL

Room = tuple[int, int]  # It is a row and a column in a lattice of rooms.


def obstacles(height: int, width: int, rng: np.random.Generator) -> np.ndarray:
    """Return a floor on which 10 to 25% of the cells are obstacles."""
    share = rng.uniform(0.10, 0.25)
    return np.where(rng.random((height, width)) < share, WALL, FREE)


def rooms(height: int, width: int, rng: np.random.Generator) -> np.ndarray:
    """Return rooms of 3 to 7 cells a side. Most of the walls between them have a narrow door."""
    # Small rooms are the commonest, since their many doors make the hardest traffic.
    side = int(rng.choice([3, 4, 5, 6, 7], p=[0.35, 0.2, 0.15, 0.1, 0.2]))
    side = min(side, (min(height, width) - 1) // 2)
    return _lattice((height, width), side, door_width=1, loops=rng.uniform(0.4, 0.9), rng=rng)


def maze(height: int, width: int, rng: np.random.Generator) -> np.ndarray:
    """Return winding corridors that are one or two cells wide, with some loops."""
    side = int(rng.integers(1, 3))
    return _lattice((height, width), side, door_width=side, loops=rng.uniform(0.05, 0.3), rng=rng)


def warehouse(height: int, width: int, rng: np.random.Generator) -> np.ndarray:
    """Return rows of racks that are served from the aisles, and stations at the edges."""
    grid = np.full((height, width), FREE)
    aisle = int(rng.integers(1, 3))
    depth = int(rng.integers(1, 3))
    margin = min(int(rng.integers(2, 5)), min(height, width) // 4)
    length = min(int(rng.integers(3, 11)), width - 2 * margin)
    for top in _centred(height, margin, depth, aisle):
        for left in _centred(width, margin, length, aisle):
            grid[top - 1 : top + depth + 1, left : left + length] = SHELF
            grid[top : top + depth, left : left + length] = WALL
    spacing = int(rng.integers(2, 5))
    grid[1:-1:spacing, [0, -1]] = STATION
    if rng.random() < 0.5:
        grid[[0, -1], 1:-1:spacing] = STATION
    return grid


def _centred(size: int, margin: int, length: int, gap: int) -> range:
    """Return where racks begin along one axis, so that as many as fit lie in its middle."""
    count = (size - 2 * margin + gap) // (length + gap)
    first = (size - count * (length + gap) + gap) // 2
    return range(first, first + count * (length + gap), length + gap)


def _lattice(
    shape: tuple[int, int], side: int, door_width: int, loops: float, rng: np.random.Generator
) -> np.ndarray:
    """Return square rooms that doors connect. `loops` is the chance of a door that is not needed.

    The rooms at the far edges may be cut short.
    """
    height, width = shape
    pitch = side + 1
    grid = np.full(shape, FREE)
    grid[side::pitch] = WALL
    grid[:, side::pitch] = WALL
    num_rows = -(-height // pitch)
    num_columns = -(-width // pitch)
    needed = _spanning_tree(num_rows, num_columns, rng)
    for row, column in np.ndindex(num_rows, num_columns):
        top = row * pitch
        left = column * pitch
        walls = {}
        if column + 1 < num_columns:
            walls[row, column + 1] = grid[top : top + side, left + side]
        if row + 1 < num_rows:
            walls[row + 1, column] = grid[top + side, left : left + side]
        for neighbour, wall in walls.items():
            if ((row, column), neighbour) in needed or rng.random() < loops:
                door = int(rng.random() * max(len(wall) - door_width + 1, 1))
                wall[door : door + door_width] = FREE
    return grid


def _spanning_tree(
    num_rows: int, num_columns: int, rng: np.random.Generator
) -> set[tuple[Room, Room]]:
    """Return the ordered pairs of rooms between which a random depth-first walk passes."""
    path = [(int(rng.integers(num_rows)), int(rng.integers(num_columns)))]
    unvisited = set(np.ndindex(num_rows, num_columns)) - set(path)
    doors = set()
    while unvisited:
        row, column = room = path[-1]
        steps = zip(ROW_STEPS, COLUMN_STEPS, strict=True)
        around = [(row + down, column + right) for down, right in steps]
        choices = [neighbour for neighbour in around if neighbour in unvisited]
        if not choices:
            path.pop()
            continue
        chosen = choices[int(rng.random() * len(choices))]
        doors.add((min(room, chosen), max(room, chosen)))
        unvisited.remove(chosen)
        path.append(chosen)
    return doors
