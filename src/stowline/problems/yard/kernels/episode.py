"""The arrays of the yard's episodes, and one episode's view of them."""

from typing import NamedTuple

import numpy as np

from stowline.jit.decorators import inline, inline_source
from stowline.policy.compiled import CompiledScorer
from stowline.problems.yard.events import Pool, Timeline
from stowline.problems.yard.kernels.records import (
    NONE,
    Record,
    Shortlist,
    Site,
    StackScores,
    Stock,
)

OVERFLOW = -2  # In place of a stack, it is the overflow area.

PROGRESS = np.dtype(
    [
        ("event", np.int64),  # It is the next event to handle.
        ("begin", np.int64),  # The episode covers the events from `begin` up to `end`.
        ("end", np.int64),
        ("num_moves", np.int64),
        ("num_decisions", np.int64),  # The agent has been asked this often.
        ("digging", np.int64),  # It is the stack that is being dug in, or restacked from.
        ("account", np.int64),  # See `YardEnv.ledger`.
        ("cost", np.float64),  # It includes the cost of the moves before the first decision.
    ]
)

# A move's stack is where the container goes, which is OVERFLOW or, for a retrieval, NONE.
# If a retrieval takes another member of a pool, `substitute` is that one's visit, and else NONE.
MOVE = np.dtype([(name, np.int32) for name in ("event", "visit", "stack", "tier", "substitute")])


class State(NamedTuple):
    """All that changes during episodes. Each array has the episodes as its first axis."""

    containers: np.ndarray  # Those up to `stack_of` make up a `Stock`.
    height: np.ndarray
    cranes: np.ndarray
    summaries: np.ndarray
    departures: np.ndarray
    calls: np.ndarray
    inbound: np.ndarray
    stack_of: np.ndarray  # (episodes, visits): a stack, OVERFLOW, or NONE if it is not there
    is_charged: np.ndarray  # (episodes, visits): whether its next relocation is paid for
    links: np.ndarray  # (episodes, links) of LINK: the index of the pools, which may be empty
    progress: np.ndarray  # (episodes,) of PROGRESS
    proposals: np.ndarray  # (episodes, actions): the stack of each action
    blocking_chances: np.ndarray  # (episodes, actions): the forecast for each of those stacks
    shared_stream: np.ndarray  # (episodes,): breaks ties in the warm-up, alike for every seed


class Workspace(NamedTuple):
    """Scratch space, constants and outputs. Unlike `State`, it is never cloned or stored."""

    scores: StackScores
    shortlist: Shortlist
    weights: np.ndarray  # (2,) of RISK_WEIGHTS; the second serves in the warm-up
    housekeepers: np.ndarray  # (2,) of HOUSEKEEPER; the second serves in the warm-up
    obs: np.ndarray  # (episodes, actions) of FEATURES: a view of the observations
    moves: np.ndarray  # (episodes, moves) of MOVE; it has no room in training
    max_scored: int  # A decision scores about this many stacks, or all of them if it is 0.
    network: CompiledScorer
    dropped: int = NONE  # The network avoids a stack that only this action proposes.


class Episode(NamedTuple):
    """One episode's view of the pool and the state."""

    timeline: Timeline
    site: Site
    stock: Stock
    stack_of: np.ndarray
    is_charged: np.ndarray
    links: np.ndarray
    progress: Record
    moves: np.ndarray
    row: int  # It is the episode's index in the state and the buffers.


@inline_source
def episode_of(pool: Pool, state: State, workspace: Workspace, log: int, row: int) -> Episode:
    """Return the view of episode `row`, which plays one of the pool's logs."""
    timelines = pool.timelines
    timeline = Timeline(
        timelines.extent[log],
        timelines.events[log],
        timelines.containers[log],
        timelines.plans[log],
        timelines.leaves[log],
    )
    sites = pool.sites
    site = Site(
        sites.blocks[log],
        sites.stacks[log],
        sites.accepts[log],
        sites.separations[log],
        sites.operation[log],
    )
    stock = Stock(
        state.containers[row],
        state.height[row],
        state.cranes[row],
        state.summaries[row],
        state.departures[row],
        state.calls[row],
        state.inbound[row],
    )
    return Episode(
        timeline,
        site,
        stock,
        state.stack_of[row],
        state.is_charged[row],
        state.links[row],
        state.progress[row],
        workspace.moves[row],
        row,
    )


@inline
def tier_of(episode: Episode, visit: int) -> int:
    """Return the tier, from 0, of a visit's container, which must stand in a stack."""
    tier = 0
    while episode.stock.containers[episode.stack_of[visit], tier].visit != visit:
        tier += 1
    return tier
