"""Turning bays into the arrays that `kernels.stacks` describes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stowline.problems.relocation.instance import Bay
from stowline.problems.relocation.kernels.stacks import LABEL, LINES_PER_TIER, Dimensions


class Pool(NamedTuple):
    """Several instances as arrays, padded to the largest."""

    cells: np.ndarray  # (instances, lines, stacks) of int32
    sizes: np.ndarray  # (instances, 6) of int64: the `Dimensions`


def encode(bays: Sequence[Bay]) -> Pool:
    """Return the bays as the kernels take them."""
    num_lines = LABEL + LINES_PER_TIER * max(bay.limit for bay in bays)
    num_stacks = max(len(bay.stacks) for bay in bays)
    cells = np.zeros((len(bays), num_lines, num_stacks), np.int32)
    dimensions = []
    for index, bay in enumerate(bays):
        labels = sorted(label for stack in bay.stacks for label in stack)
        ranks: dict[float, int] = {}
        for rank, label in enumerate(labels):
            ranks.setdefault(label, rank)
        stacks = [[ranks[label] for label in bay.stacks[number - 1]] for number in numbers(bay)]
        columns = [_column(stack, len(labels), num_lines) for stack in stacks]
        cells[index, :, : len(columns)] = np.transpose(columns)
        dimensions.append(
            Dimensions(
                num_stacks=len(stacks),
                rows=bay.rows,
                tiers=bay.limit,
                num_containers=len(labels),
                has_ties=len(ranks) < len(labels),
                has_crane=bool(bay.places),
            )
        )
    return Pool(cells, np.array(dimensions, np.int64))


def numbers(bay: Bay) -> list[int]:
    """Return the user's number, from 1, of each stack in the kernels' order."""
    listed = range(1, len(bay.stacks) + 1)
    if not bay.places:
        return list(listed)
    return sorted(listed, key=lambda number: bay.places[number - 1])


def _column(stack: list[int], num_containers: int, num_lines: int) -> list[int]:
    """Return one stack's entry in each line of `cells`."""
    earliest = num_containers
    tiers = []
    for label in stack:
        tiers += [label, earliest]
        earliest = min(earliest, label)
    column = [len(stack), earliest, *tiers]
    return column + [0] * (num_lines - len(column))


def max_moves(bay: Bay) -> int:
    """Return more than the number of relocations in any plan: each retrieval digs in one stack."""
    return sum(map(len, bay.stacks)) * bay.limit + 1
