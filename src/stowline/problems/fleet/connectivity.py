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
    labels = parts(floor)
    return np.flatnonzero(labels == commonest(labels[labels != NO_PART]))


def commonest(labels: np.ndarray) -> int:
    """Return the part that occurs most often. Of several such parts, it is the first to occur."""
    counts = np.bincount(labels)
    return int(labels[counts[labels].argmax()])


def leads_to(floor: Floor, cell: int) -> np.ndarray:
    """Return for each cell whether a robot can drive from it to the given one."""
    from scipy.sparse.csgraph import breadth_first_order

    found = breadth_first_order(_moves(floor).T, cell, return_predecessors=False)
    is_found = np.zeros(floor.letters.size, np.bool_)
    is_found[found] = True
    return is_found


def _moves(floor: Floor) -> Any:
    """Return the sparse matrix that has an entry for each move from one cell to another."""
    # SciPy is slow to import, and commands that only list the problems do not need it.
    from scipy.sparse import csr_matrix

    is_open = floor.neighbours != NO_CELL
    targets = floor.neighbours[is_open]
    offsets = np.concatenate([[0], is_open.sum(axis=1).cumsum()])
    return csr_matrix((np.ones(len(targets)), targets, offsets), shape=(len(is_open),) * 2)
