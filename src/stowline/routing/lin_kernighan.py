"""Lin–Kernighan moves, built from 3-opt steps as in Helsgaun (2000).

A step removes the edge t1–t2, adds t2–t3, removes t3–t4, adds t4–t5, removes t5–t6, and closes the
tour with t6–t1. The added edges t2–t3 and t4–t5 come from the candidate lists. The gains g0 to g4
are the length removed less the length added, after each of the first five of these changes. Each
must be positive, which is the rule that keeps the search small.

A step whose closed tour is shorter ends the move. If there is none, the step with the largest g4
is made all the same, and the next step begins by removing its closing edge. Such a chain is undone
if it has not gained after `MAX_DEPTH` steps.

If distances depend on the direction, only the segment swap is used, since it reverses nothing.
"""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from stowline.jit.decorators import inline, int64, subroutine
from stowline.routing.array_tour import ArrayTour, adjacent, enqueue, steps_between, two_opt, undo
from stowline.routing.candidates import Candidates, is_fixed
from stowline.routing.graphs import BACKWARD, FORWARD, Graph, directed_distance

MAX_DEPTH = 5
MAX_REVERSALS = 3 * MAX_DEPTH  # A move adds at most this many entries to the undo log.
MAX_TRIAL_REVERSAL = 1000  # A step that is not yet known to gain may reverse this many cities.

# Work is counted in about nanoseconds.
CANDIDATE_WORK = 9.0
STEP_WORK = 60
MOVED_CITY_WORK = 0.7

STEP = np.dtype([(name, np.int64) for name in ("t2", "t3", "t4", "t5", "t6")])


class StepKind(IntEnum):
    """How a step reconnects the tour. Each comment shows the old order, from t1 on."""

    NONE = -1
    TWO_OPT = 0  # t1 t2 … t4 t3: the segment from t2 to t4 is reversed.
    DOUBLE_TWO_OPT = 1  # The same reversal is followed by one from t4 to t6.
    SWAP_SEGMENTS = 2  # t1 t2 … t5 t6 … t3 t4: the two segments change places.
    REVERSE_SEGMENTS = 3  # t1 t2 … t6 t5 … t3 t4: each segment is reversed where it stands.


class SearchContext(NamedTuple):
    """All that the search's kernels work on."""

    graph: Graph
    candidates: Candidates
    tour: ArrayTour
    chain: np.ndarray  # (MAX_DEPTH,) of STEP: the steps of the move that is being built


class _Direction(NamedTuple):
    """The way that leads from t1 to t2."""

    step: int  # It is the direction in the tour's array.
    side: (
        int  # It is FORWARD if that is the direction of travel, or if the direction is immaterial.
    )
    candidate_side: int  # Added edges are listed from their far end, so it is the opposite side.


class _PartialStep(NamedTuple):
    """A step that has been chosen as far as t4."""

    depth: int
    t1: int
    t2: int
    t3: int
    t4: int
    g2: float
    is_beyond: bool  # It says that t4 comes after t3, so that joining t4 to t1 would give no tour.
    steps_to_t3: int  # They are counted from t2.


class _Choice(NamedTuple):
    """The best step so far. Its cities are in the chain."""

    kind: StepKind
    gain: float  # It includes the closing edge only if the step improves the tour.
    improves: bool
    tries: int  # This many candidates are charged as work.


@subroutine
def improve_from(context: SearchContext, t1: int) -> float:
    """Make the first improving move that starts with an edge of t1, and return its gain, or 0."""
    graph, candidates, tour, chain = context
    undo_length = tour.status[0].undo_length
    for step in (1, -1):
        t2 = adjacent(tour, t1, step)
        if is_fixed(candidates, t1, t2):
            continue
        gain = directed_distance(graph, _side_of_travel(tour, step), t1, t2)
        for depth in range(MAX_DEPTH):
            choice = _choose_step(context, depth, t1, t2, gain)
            tour.stats[0].work += CANDIDATE_WORK * choice.tries
            if choice.kind == StepKind.NONE:
                break
            _make_step(tour, choice.kind, t1, chain[depth])
            gain = choice.gain
            if choice.improves:
                _enqueue_chain(tour, t1, chain, depth)
                return gain
            t2 = chain[depth].t6
        undo(tour, undo_length)
    return 0.0


@inline
def _choose_step(context: SearchContext, depth: int, t1: int, t2: int, g0: float) -> _Choice:
    """Return the first step that improves the tour, or else the one with the largest g4."""
    graph, candidates, tour, chain = context
    direction = _direction(candidates, tour, t1, t2)
    best = _Choice(StepKind.NONE, 0.0, False, 2)
    for rank in range(candidates.cities.shape[2]):
        t3 = int64(candidates.cities[direction.candidate_side, t2, rank])
        g1 = g0 - candidates.costs[direction.candidate_side, t2, rank]
        if g1 <= candidates.tolerance:
            break  # Later candidates cost more still.
        steps_to_t3 = steps_between(tour, t2, t3, direction.step)
        if t3 == t1 or steps_to_t3 == 1:
            continue  # The tour has this edge already.
        for is_beyond in (False, True):
            if candidates.is_directed and not is_beyond:
                continue
            t4 = adjacent(tour, t3, direction.step if is_beyond else -direction.step)
            if _must_stay(candidates, chain, depth, t3, t4):
                continue
            g2 = g1 + directed_distance(graph, direction.side, t3, t4)
            partial = _PartialStep(depth, t1, t2, t3, t4, g2, is_beyond, steps_to_t3)
            if not is_beyond:
                closed_gain = g2 - directed_distance(graph, direction.side, t1, t4)
                if closed_gain > candidates.tolerance:
                    _record_step(chain, partial, t4, t4)
                    return _Choice(StepKind.TWO_OPT, closed_gain, True, 0)
            best = _complete_step(context, direction, partial, best)
            if best.improves:
                return best
    return best


@inline
def _complete_step(
    context: SearchContext, direction: _Direction, partial: _PartialStep, best: _Choice
) -> _Choice:
    """Try each t5 and t6 for a partial step, and return the best of those steps and `best`."""
    graph, candidates, tour, chain = context
    kind, gain, _, tries = best
    for rank in range(candidates.cities.shape[2]):
        t5 = int64(candidates.cities[direction.candidate_side, partial.t4, rank])
        g3 = partial.g2 - candidates.costs[direction.candidate_side, partial.t4, rank]
        if g3 <= candidates.tolerance:
            break
        tries += 1
        steps_to_t5 = steps_between(tour, partial.t2, t5, direction.step)
        if not _can_join(partial, t5, steps_to_t5):
            continue
        can_reverse = partial.is_beyond and not candidates.is_directed and t5 != partial.t2
        for option in range(2 if can_reverse else 1):
            reverses = option == 1
            t6_follows = steps_to_t5 < partial.steps_to_t3 and not reverses
            t6 = adjacent(tour, t5, direction.step if t6_follows else -direction.step)
            g4 = g3 + directed_distance(graph, direction.side, t5, t6)
            closed_gain = g4 - directed_distance(graph, direction.side, partial.t1, t6)
            improves = closed_gain > candidates.tolerance
            if not improves and (g4 <= gain or _is_too_long(graph.size, partial, steps_to_t5)):
                continue
            if _must_stay(candidates, chain, partial.depth, t5, t6):
                continue
            _record_step(chain, partial, t5, t6)
            kind = _three_opt_kind(partial, reverses)
            gain = g4
            if improves:
                return _Choice(kind, closed_gain, True, tries)
    return _Choice(kind, gain, False, tries)


@inline
def _side_of_travel(tour: ArrayTour, step: int) -> int:
    """Return FORWARD if that direction in the array is the direction of travel, else BACKWARD."""
    is_leftward = step < 0
    return FORWARD if is_leftward == tour.status[0].is_mirrored else BACKWARD


@inline
def _direction(candidates: Candidates, tour: ArrayTour, t1: int, t2: int) -> _Direction:
    step = 1 if adjacent(tour, t1, 1) == t2 else -1
    if not candidates.is_directed:
        return _Direction(step, FORWARD, FORWARD)
    side = _side_of_travel(tour, step)
    return _Direction(step, side, BACKWARD if side == FORWARD else FORWARD)


@inline
def _can_join(partial: _PartialStep, t5: int, steps_to_t5: int) -> bool:
    """Return whether t4–t5 is a new edge after which the tour can be closed."""
    if t5 == partial.t3:
        return False
    if partial.is_beyond:
        # The edge t2–t3 has closed the cities between them into a cycle, which must be broken.
        return steps_to_t5 < partial.steps_to_t3
    is_next_to_t4 = steps_to_t5 == partial.steps_to_t3 - 2
    return t5 != partial.t1 and not is_next_to_t4


@inline
def _is_too_long(size: int, partial: _PartialStep, steps_to_t5: int) -> bool:
    """Return whether a step would reverse too many cities to be made on trial."""
    first_reversal = min(partial.steps_to_t3, size - partial.steps_to_t3)
    second_reversal = min(steps_to_t5, size - steps_to_t5)
    return max(first_reversal, second_reversal) > MAX_TRIAL_REVERSAL


@inline
def _must_stay(candidates: Candidates, chain: np.ndarray, depth: int, a: int, b: int) -> bool:
    """Return whether the edge a–b is fixed, or was added by an earlier step of the chain."""
    must_stay = is_fixed(candidates, a, b)
    for earlier in range(depth):
        step = chain[earlier]
        must_stay |= (step.t2 == a and step.t3 == b) or (step.t2 == b and step.t3 == a)
        must_stay |= (step.t4 == a and step.t5 == b) or (step.t4 == b and step.t5 == a)
    return must_stay


@inline
def _three_opt_kind(partial: _PartialStep, reverses: bool) -> StepKind:
    if not partial.is_beyond:
        return StepKind.DOUBLE_TWO_OPT
    return StepKind.REVERSE_SEGMENTS if reverses else StepKind.SWAP_SEGMENTS


@inline
def _record_step(chain: np.ndarray, partial: _PartialStep, t5: int, t6: int) -> None:
    step = chain[partial.depth]
    step.t2 = partial.t2
    step.t3 = partial.t3
    step.t4 = partial.t4
    step.t5 = t5
    step.t6 = t6


@inline
def _make_step(tour: ArrayTour, kind: StepKind, t1: int, step: Any) -> None:
    """Change the tour by a record of STEP, as one to three 2-opt moves."""
    if kind == StepKind.SWAP_SEGMENTS:
        moved = two_opt(tour, t1, step.t2, step.t3)
        moved += two_opt(tour, t1, step.t3, step.t6)
        moved += two_opt(tour, step.t3, step.t5, step.t2)
    elif kind == StepKind.REVERSE_SEGMENTS:
        moved = two_opt(tour, t1, step.t2, step.t6)
        moved += two_opt(tour, step.t2, step.t5, step.t3)
    else:
        moved = two_opt(tour, t1, step.t2, step.t4)
        if kind == StepKind.DOUBLE_TWO_OPT:
            moved += two_opt(tour, t1, step.t4, step.t6)
    tour.stats[0].work += STEP_WORK + MOVED_CITY_WORK * moved


@inline
def _enqueue_chain(tour: ArrayTour, t1: int, chain: np.ndarray, last_depth: int) -> None:
    """Queue every city at which the move has changed an edge."""
    enqueue(tour, t1)
    for depth in range(last_depth + 1):
        step = chain[depth]
        for city in (step.t2, step.t3, step.t4, step.t5, step.t6):
            enqueue(tour, city)
