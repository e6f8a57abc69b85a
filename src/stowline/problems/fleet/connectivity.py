"""Which cells of a floor can be reached from which."""

from functools import lru_cache
from typing import Any

import numpy as np

from stowline.problems.fleet.instance import NO_CELL, WALL, Floor

NO_PART = -1


@lru_cache(maxsize=4)
def parts(floor: Floor) -> np.ndarray:
    """Return the number of each cell's strongly connected part, or `NO_PART` for a wall.

    Within such a part, a robot can drive from every cell to every other.
    """
    from scipy.sparse.csgraph import connected_components

    _, labels = connected_components(_moves(floor), connection="strong")
    labels[floor.letters == WALL] = NO_PART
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
    return _search(_moves(floor).T, cell)


def reached_from(floor: Floor, cell: int) -> np.ndarray:
    """Return for each cell whether a robot can drive to it from the given one."""
    return _search(_moves(floor), cell)


def _search(moves: Any, cell: int) -> np.ndarray:
    from scipy.sparse.csgraph import breadth_first_order

    is_found = np.zeros(moves.shape[0], np.bool_)
    is_found[breadth_first_order(moves, cell, return_predecessors=False)] = True
    return is_found


def _moves(floor: Floor) -> Any:
    """Return the sparse matrix that has an entry for each move from one cell to another."""
    # SciPy is slow to import, and commands that only list the problems do not need it.
    from scipy.sparse import csr_matrix

    is_open = floor.neighbours != NO_CELL
    targets = floor.neighbours[is_open]
    offsets = np.concatenate([[0], is_open.sum(axis=1).cumsum()])
    return csr_matrix((np.ones(len(targets)), targets, offsets), shape=(len(is_open),) * 2)
