"""Which cells of a floor can be reached from which."""

from functools import lru_cache

import numpy as np

from stowline.problems.fleet.instance import NO_CELL, WALL, Floor
from stowline.problems.fleet.kernels.reach import mark_reached

NO_PART = -1


@lru_cache(maxsize=4)
def parts(floor: Floor) -> np.ndarray:
    """Return the number of each cell's strongly connected part, or `NO_PART` for a wall.

    Within such a part, a robot can drive from every cell to every other.
    """
    is_free = floor.letters != WALL
    first = int(is_free.argmax())
    is_one_part = np.array_equal(reached_from(floor, first) & leads_to(floor, first), is_free)
    labels = np.zeros(len(is_free), np.int32) if is_one_part else _strong_components(floor)
    labels[~is_free] = NO_PART
    labels.setflags(write=False)
    return labels


def main_part(floor: Floor) -> np.ndarray:
    """Return the cells of the largest strongly connected part. The floor must have a free cell."""
    return part_with_most(floor, np.flatnonzero(floor.letters != WALL))


def part_with_most(floor: Floor, cells: np.ndarray) -> np.ndarray:
    """Return all the cells of the part that holds the most of these. The larger wins a tie."""
    labels = parts(floor)
    sizes = np.bincount(labels[labels != NO_PART])
    counts = np.bincount(labels[cells], minlength=len(sizes))
    return np.flatnonzero(labels == np.lexsort((sizes, counts))[-1])


def leads_to(floor: Floor, cell: int) -> np.ndarray:
    """Return for each cell whether a robot can drive from it to the given one."""
    origins = np.full_like(floor.neighbours, NO_CELL)
    starts, directions = np.nonzero(floor.neighbours != NO_CELL)
    origins[floor.neighbours[starts, directions], directions] = starts
    return _search(origins, cell)


def reached_from(floor: Floor, cell: int) -> np.ndarray:
    """Return for each cell whether a robot can drive to it from the given one."""
    return _search(floor.neighbours, cell)


def _search(neighbours: np.ndarray, cell: int) -> np.ndarray:
    is_reached = np.zeros(len(neighbours), np.bool_)
    mark_reached(neighbours, int(cell), is_reached, np.empty(len(neighbours), np.int64))
    return is_reached


def _strong_components(floor: Floor) -> np.ndarray:
    # SciPy is slow to import, and most floors are one part and do not need it.
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import connected_components

    is_open = floor.neighbours != NO_CELL
    targets = floor.neighbours[is_open]
    offsets = np.concatenate([[0], is_open.sum(axis=1).cumsum()])
    moves = csr_matrix((np.ones(len(targets)), targets, offsets), shape=(len(is_open),) * 2)
    _, labels = connected_components(moves, connection="strong")
    return labels
