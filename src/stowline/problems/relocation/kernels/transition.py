"""The environment's transition: relocate a blocker, then retrieve all that is free to leave."""

from typing import NamedTuple

import numpy as np

from stowline.jit.decorators import kernel
from stowline.problems.relocation.kernels.stacks import (
    ORIGIN,
    TARGET,
    all_stacks,
    relocate,
    retrieve_due,
)

MINMAX_ACTION = 0  # The candidates are in MinMax's order.


class State(NamedTuple):
    """All that changes during episodes. Checkpoints store the arrays under these names."""

    cells: np.ndarray  # (episodes, lines, stacks)
    sizes: np.ndarray  # (episodes, 6): the `Dimensions`
    origins: np.ndarray  # (episodes,): the stack with the next blocker on top, or NONE
    retrieved: np.ndarray  # (episodes,): the number of containers that have left
    moves: np.ndarray  # (episodes, moves, 2)
    moved: np.ndarray  # (episodes,): the number of moves
    offers: np.ndarray  # (episodes, actions): the candidates' targets
    totals: np.ndarray  # (episodes, actions): the candidates' costs


@kernel
def first_origin(cells: np.ndarray, sizes: np.ndarray) -> tuple[int, int]:
    """Make the retrievals that need no relocation. Return the first origin and their number."""
    return retrieve_due(all_stacks(cells, sizes))


@kernel
def step(state: State, terminated: np.ndarray, actions: np.ndarray, reward: np.ndarray) -> None:
    """Take an action in each unfinished episode. The arrays are (episodes,)."""
    for row, action in enumerate(actions):
        reward[row] = 0.0
        if terminated[row]:
            continue
        stacks = all_stacks(state.cells[row], state.sizes[row])
        origin = state.origins[row]
        target = state.offers[row, action]
        relocate(stacks, origin, target)
        state.moves[row, state.moved[row], ORIGIN] = origin
        state.moves[row, state.moved[row], TARGET] = target
        state.moved[row] += 1

        next_origin, retrieved = retrieve_due(stacks)
        state.origins[row] = next_origin
        state.retrieved[row] += retrieved
        reward[row] = state.totals[row, MINMAX_ACTION] - state.totals[row, action]
