"""The arrays that the yard's kernels work on.

`Decision` holds all that a decision may know. It has no true departure and no later arrival, and
the kernels that judge stacks are given nothing else. Times are hours from the log's start.

A yard has blocks, a block has bays, and a bay has a stack in each row. Tiers are a stack's levels.
"""

from typing import Any, NamedTuple

import numpy as np

from stowline.problems.yard.departures import DepartureModel

Record = Any  # One element of an array with named fields.

NONE = -1
NUM_SAMPLES = 12  # This many equally likely times stand for a container's departure.

# Stacks are sampled by their height and by how well their time left fits the container's.
NUM_HEIGHTS = 6
NUM_FITS = 15

# These are the lengths of container that a stack's bay number allows.
ANY_LENGTH = 0
ONLY_SHORT = 1
ONLY_LONG = 2

PLAN = np.dtype(
    [
        ("planned", np.float32),
        ("delay_distribution", np.int32),  # It is NONE if the container has no plan.
        ("call", np.int32),  # It numbers the vessel's or the train's call that takes the container.
        ("pool", np.int32),  # It numbers the interchangeable containers, and may be NO_POOL.
    ],
    align=True,
)

CONTAINER = np.dtype(
    [
        *PLAN.descr,
        ("arrival", np.float32),
        ("port", np.int32),
        ("kind", np.int32),  # It is the container's row of `Site.accepts`.
        ("weight_kg", np.int32),
        ("imo_divisions", np.int32),  # It has a bit for each of `imo.DIVISIONS`.
        ("weight_class", np.int8),
        ("mode", np.int8),
        ("dwell_distribution", np.int8),
        ("is_short", np.bool_),
        ("visit", np.int32),
        ("blocking_chance", np.float32),  # It was judged when the container was stacked.
        ("inbound_call", np.int32),
    ],
    align=True,
)

BLOCK = np.dtype(
    [
        ("start", np.int64),  # The block's stacks are numbered from `start` up to `stop`.
        ("stop", np.int64),
        ("rows", np.int64),
        ("tiers", np.int64),
        ("max_weight_above_kg", np.float64),
        ("aisle_step", np.int64),  # Adding it to a stack's number leads toward the aisle.
        ("is_paired", np.bool_),
        ("has_reach_stacker", np.bool_),
    ],
    align=True,
)

STACK = np.dtype(
    [
        ("block", np.int32),
        ("bay", np.int32),
        ("row", np.int32),
        ("bay_position", np.float32),
        ("row_position", np.int32),
        ("bay_start", np.int32),  # It is the first stack of the bay.
        ("pair_start", np.int32),  # It is the first stack of the pair of bays, or else of the bay.
        ("left_overlap", np.int32),  # These stacks share its ground in a paired block.
        ("right_overlap", np.int32),
        ("partner", np.int32),  # It is the other 20 ft stack of the pair.
        ("lengths", np.int8),
        ("is_closed", np.bool_),
    ],
    align=True,
)

SUMMARY = np.dtype(
    [
        ("weight_above_kg", np.int64),  # This much stands on the bottom container.
        ("period", np.float32),  # The summary holds for the hours that begin then. NaN is stale.
        ("first_departure", np.float32),  # It is infinite for an empty stack.
        ("last_departure", np.float32),
        ("first_call", np.int32),  # It is the call of the container that should leave first.
        ("blockers", np.float32),  # It adds up the containers' chances of blocking.
        ("has_short", np.bool_),
        ("has_long", np.bool_),
    ],
    align=True,
)

CALL = np.dtype(
    [
        ("call", np.int32),  # It is NONE in a free row.
        ("distribution", np.int32),  # It is NONE if the containers are forecast one by one.
        ("anchor", np.float32),
        ("period", np.float32),  # The row was worked out for the hours that begin then.
        ("mode", np.int32),
        ("present", np.int32),  # It counts the call's containers in the yard.
        ("waiting", np.int32),  # It counts those of them that came before the period.
        ("last_waiting", np.int32),  # So many were waiting in the survey before.
        ("stayed", np.int32),  # So many of those are still there.
        ("age_effects", np.float64),  # It adds up the containers' entries of `by_age`.
        ("last_arrival", np.float32),
        ("first_loading", np.float32),  # The call was seen to be loading between these hours.
        ("last_loading", np.float32),
    ],
    align=True,
)

INBOUND_CALL = np.dtype(
    [
        ("call", np.int32),  # It is NONE in a free row.
        ("shift", np.float32),  # Its containers should stay this many hours longer than usual.
        ("period", np.float32),
        ("waiting", np.int32),  # It counts those that came before the period and wait for a truck.
        ("left", np.int32),
        ("expected", np.float64),  # At the usual pace, so many would have left.
    ],
    align=True,
)

STRATUM = np.dtype([(name, np.int32) for name in ("size", "unseen", "wanted")])

CENSUS = np.dtype(
    [
        ("slots", np.int64),  # The bays that were searched for legal stacks have this many.
        ("departure", np.float32),  # It is the container's expected one, as in a summary.
    ],
    align=True,
)

SEPARATION = np.dtype(
    [("classes", np.int64), ("away_from", np.int64), ("bays", np.int64), ("rows", np.int64)]
)

OPERATION = np.dtype(
    [
        ("lift_seconds", np.float64),
        ("row_seconds", np.float64),
        ("bay_seconds", np.float64),
        ("gantry_seconds", np.float64),
        ("cost_per_second", np.float64),
        ("relocate_within_bay", np.bool_),
    ],
    align=True,
)

CRANE = np.dtype(
    [
        ("bay_position", np.float64),
        ("row_position", np.float64),
        ("last_work", np.float64),  # It is the time of its last move other than housekeeping.
        ("next_turn", np.float64),  # It looks for no housekeeping move before this time.
    ]
)

RISK_WEIGHTS = np.dtype(
    [(name, np.float64) for name in ("waste", "haste", "height", "room", "split")]
)


class Site(NamedTuple):
    """The layout as arrays. In a pool, each array has the logs as its first axis."""

    blocks: np.ndarray  # (blocks,) of BLOCK
    stacks: np.ndarray  # (stacks,) of STACK
    accepts: np.ndarray  # (kinds of container, blocks) of bool
    separations: np.ndarray  # (rules,) of SEPARATION
    operation: np.ndarray  # (1,) of OPERATION


class Stock(NamedTuple):
    """The containers that stand in the yard, and where its cranes are."""

    containers: np.ndarray  # (stacks, tiers) of CONTAINER
    height: np.ndarray  # (stacks,)
    cranes: np.ndarray  # (blocks,) of CRANE
    summaries: np.ndarray  # (stacks,) of SUMMARY
    departures: np.ndarray  # (stacks, tiers): the expected ones, which go with the summaries
    calls: np.ndarray  # (rows,) of CALL; it has none if containers are forecast one by one
    inbound: np.ndarray  # (rows,) of INBOUND_CALL; it has as many


class StackScores(NamedTuple):
    """Legal stacks for one container, bay by bay, with what is known of each.

    The arrays have room for every stack. A separate count says how many entries are filled.
    """

    stack: np.ndarray
    weight: np.ndarray  # In a sample, the entry stands for this many legal stacks.
    stratum: np.ndarray
    blocking_chance: np.ndarray
    expected_blocked: np.ndarray
    slack: np.ndarray  # It is the logarithm of the stack's time left over the container's.
    bay_room: np.ndarray  # It counts the free slots of the bay's legal stacks.
    bay_empties: np.ndarray  # It counts the empty ones among those stacks.
    block_room: np.ndarray  # (blocks,): the free slots of each block's legal stacks
    strata: np.ndarray  # (NUM_HEIGHTS * NUM_FITS,) of STRATUM
    census: np.ndarray  # (1,) of CENSUS
    departures: np.ndarray  # (NUM_SAMPLES,): the container's equally likely departures
    outlast: np.ndarray  # (NUM_SAMPLES,): the chance that one stack outlasts each of them

    @classmethod
    def allocate(cls, num_stacks: int, num_blocks: int) -> "StackScores":
        """Return empty scores for a yard of this size."""
        return cls(
            stack=np.zeros(num_stacks, np.int64),
            weight=np.zeros(num_stacks, np.float32),
            stratum=np.zeros(num_stacks, np.int64),
            blocking_chance=np.zeros(num_stacks, np.float32),
            expected_blocked=np.zeros(num_stacks, np.float32),
            slack=np.zeros(num_stacks, np.float32),
            bay_room=np.zeros(num_stacks, np.float32),
            bay_empties=np.zeros(num_stacks, np.float32),
            block_room=np.zeros(num_blocks, np.int64),
            strata=np.zeros(NUM_HEIGHTS * NUM_FITS, STRATUM),
            census=np.zeros(1, CENSUS),
            departures=np.zeros(NUM_SAMPLES, np.float32),
            outlast=np.zeros(NUM_SAMPLES, np.float32),
        )


class Shortlist(NamedTuple):
    """The candidates of one decision, with an entry for each action."""

    picks: np.ndarray  # It holds indices into `StackScores`, or NONE for a repeated or missing one.
    proposals: np.ndarray  # It holds each rule's index, even if an earlier action has the same.
    stacks: np.ndarray  # It holds each rule's stack, even if an earlier action has the same.
    risk_scores: np.ndarray  # It is scratch space for ranking.
    callbacks: np.ndarray  # (user rules,): their addresses. They propose the last actions.

    @classmethod
    def allocate(cls, num_actions: int, callbacks: np.ndarray) -> "Shortlist":
        """Return an empty shortlist."""
        picks = np.full(num_actions, NONE)
        return cls(picks, picks.copy(), picks.copy(), np.zeros(num_actions), callbacks)


class Decision(NamedTuple):
    """The context of choosing a stack for one container."""

    site: Site
    stock: Stock
    model: DepartureModel
    container: Record
    origin: int  # It is the stack that the container leaves, or NONE for an arrival.
    now: float
    weights: Record  # These are the risk rule's.
    scores: StackScores
    stream: np.ndarray  # (1,): the random state that breaks ties
    is_housekeeping: bool  # Nobody has asked for this move, and it may leave its bay.
