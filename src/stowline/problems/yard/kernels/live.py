"""The kernels of a live yard. They judge stacks with the same code as a replay."""

from typing import NamedTuple

import numpy as np

from stowline.jit.decorators import inline, inline_source, kernel
from stowline.policy.compiled import CompiledScorer, best_action
from stowline.problems.yard.departures import DepartureModel
from stowline.problems.yard.kernels.calls import update_calls
from stowline.problems.yard.kernels.candidates import pick_proposals, propose_by_rules
from stowline.problems.yard.kernels.cranes import crane_seconds
from stowline.problems.yard.kernels.features import describe
from stowline.problems.yard.kernels.forecasts import float32
from stowline.problems.yard.kernels.housekeeping import choose_stack, score_worthwhile_stacks
from stowline.problems.yard.kernels.inbound import update_inbound
from stowline.problems.yard.kernels.pools import most_accessible, update_index
from stowline.problems.yard.kernels.records import (
    NONE,
    Decision,
    Record,
    Shortlist,
    Site,
    StackScores,
    Stock,
)
from stowline.problems.yard.kernels.risk import blocking_chance, score_listed, score_stacks
from stowline.problems.yard.kernels.sampling import list_legal_stacks

NOT_MOVED = -2  # In place of a target, it asks for advice alone.
UNJUDGED = -1.0  # In place of a chance of blocking, it asks for one to be worked out.


class LiveState(NamedTuple):
    """The parts of a `Decision` that a live yard keeps from one call to the next."""

    site: Site
    stock: Stock
    model: DepartureModel
    weights: np.ndarray  # (1,) of RISK_WEIGHTS
    scores: StackScores
    stream: np.ndarray
    max_scored: int
    housekeeper: np.ndarray  # (1,) of HOUSEKEEPER
    is_housekeeping: bool = False


class Candidates(NamedTuple):
    """The stacks that a decision puts before the policy."""

    wanted: np.ndarray  # These sorted stacks take the place of the rules' proposals, if any.
    shortlist: Shortlist
    features: np.ndarray  # (actions,) of FEATURES
    obs: np.ndarray  # (actions, features): the same memory as plain numbers
    mask: np.ndarray
    stacks: np.ndarray  # (actions,): the stack of each legal action
    network: CompiledScorer
    has_network: bool  # Without one, the caller works out the logits.


@kernel
def stack_all(state: LiveState, containers: np.ndarray, stacks: np.ndarray, now: float) -> None:
    """Stack containers from the ground up. Judge the UNJUDGED ones now, or on a later arrival."""
    stock = state.stock
    for container, stack in zip(containers, stacks):  # noqa: B905 (Numba has no `strict`)
        if container.blocking_chance == UNJUDGED:
            decision = _decision(state, container, NONE, max(now, container.arrival))
            container.blocking_chance = blocking_chance(decision, stack)
        if stock.height[stack] < stock.containers.shape[1]:
            stock.containers[stack, stock.height[stack]] = container
            stock.height[stack] += 1


@kernel
def decide(
    state: LiveState,
    candidates: Candidates,
    container: np.ndarray,
    origin: int,
    target: int,
    now: float,
) -> int:
    """Decide as a replay does for a container, (1,) of CONTAINER. Return the stack, or NONE.

    Without a network, the stack is only the first candidate. Unless `target` is NOT_MOVED, the
    cranes then take the container there, and its chance of blocking there is noted.
    """
    decision = _decision(state, container[0], origin, now)
    _update_tables(decision)
    choice = NONE
    if _propose(state, decision, candidates):
        action = 0
        if candidates.has_network:
            action = best_action(candidates.network, candidates.obs, candidates.mask, NONE)
        choice = candidates.stacks[action]
    if target != NOT_MOVED:
        crane_seconds(state.site, state.stock, origin, target, True)
        if target != NONE:
            container[0].blocking_chance = blocking_chance(decision, target)
    return choice


@kernel
def lift_out(site: Site, stock: Stock, origin: int) -> None:
    """Let a crane carry a container from a stack to a truck."""
    crane_seconds(site, stock, origin, np.int64(NONE), True)  # type: ignore[arg-type]


@kernel
def choose_restacking(state: LiveState, block: int, now: float) -> int:
    """Return the stack of a block whose top container is most worth moving, or NONE."""
    decision = _decision(state, state.stock.containers[0, 0], NONE, now)
    _update_tables(decision)
    return choose_stack(decision, state.housekeeper[0], block)


@kernel
def relist(links: np.ndarray, site: Site, stock: Stock, stack: int) -> None:
    """Bring the pools' index up to date after a change to a stack."""
    update_index(links, site, stock, stack)


@kernel
def find_member(
    links: np.ndarray, site: Site, stock: Stock, stack: int, tier: int
) -> tuple[int, int]:
    """Return the stack and the tier, from 0, of the member to take for the container in a slot."""
    return most_accessible(links, site, stock, stack, tier)


@inline_source
def _decision(state: LiveState, container: Record, origin: int, now: float) -> Decision:
    return Decision(
        state.site,
        state.stock,
        state.model,
        container,
        np.int64(origin),  # type: ignore[arg-type]
        float32(now),
        state.weights[0],
        state.scores,
        state.stream,
        state.is_housekeeping,
    )


@inline
def _update_tables(decision: Decision) -> None:
    update_calls(decision.model, decision.stock, decision.now)
    update_inbound(decision.model, decision.stock, decision.now)


@inline
def _propose(state: LiveState, decision: Decision, candidates: Candidates) -> bool:
    """Describe the legal candidates, and return whether there is any."""
    shortlist = candidates.shortlist
    if len(candidates.wanted) > 0:
        count = list_legal_stacks(decision, 0)
        score_listed(decision, count)
    elif state.is_housekeeping:
        count = score_worthwhile_stacks(decision, state.housekeeper[0])
    else:
        count = score_stacks(decision, state.max_scored)
    if count == 0:
        return False
    propose_by_rules(decision, count, shortlist)
    if len(candidates.wanted) > 0:
        _pick_wanted(decision, count, candidates.wanted, shortlist)
    else:
        pick_proposals(shortlist)
    if shortlist.picks[0] == NONE:
        return False
    describe(decision, count, shortlist, candidates.features)
    for action, index in enumerate(shortlist.picks):
        candidates.mask[action] = index != NONE
        candidates.stacks[action] = NONE if index == NONE else decision.scores.stack[index]
    return True


@inline
def _pick_wanted(decision: Decision, count: int, wanted: np.ndarray, shortlist: Shortlist) -> None:
    """List the wanted stacks that are legal."""
    legal = decision.scores.stack
    num_picks = 0
    index = 0
    for stack in wanted:
        while index < count and legal[index] < stack:
            index += 1
        if index < count and legal[index] == stack:
            shortlist.picks[num_picks] = index
            num_picks += 1
