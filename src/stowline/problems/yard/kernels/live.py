"""The kernels of a live yard. They judge stacks with the same code as a replay."""

from typing import NamedTuple

import numpy as np

from stowline.jit.decorators import inline, inline_source, kernel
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
from stowline.problems.yard.kernels.summaries import touch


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


@kernel
def stack_all(state: LiveState, containers: np.ndarray, stacks: np.ndarray) -> None:
    """Stack containers from the ground up, and judge each as it would have been on arrival."""
    stock = state.stock
    for container, stack in zip(containers, stacks):  # noqa: B905 (Numba has no `strict`)
        decision = _decision(state, container, NONE, container.arrival)
        container.blocking_chance = blocking_chance(decision, stack)
        stock.containers[stack, stock.height[stack]] = container
        stock.height[stack] += 1
        touch(stock, stack)


@kernel
def propose(
    state: LiveState,
    container: np.ndarray,
    origin: int,
    now: float,
    wanted: np.ndarray,
    shortlist: Shortlist,
    obs: np.ndarray,
) -> bool:
    """Describe the candidates for a container, (1,) of CONTAINER. Return whether there is any.

    They are the legal ones among the sorted stacks in `wanted`, or the rules' if that is empty.
    """
    decision = _decision(state, container[0], origin, now)
    _update_tables(decision)
    if len(wanted) > 0:
        count = list_legal_stacks(decision, 0)
        score_listed(decision, count)
    elif state.is_housekeeping:
        count = score_worthwhile_stacks(decision, state.housekeeper[0])
    else:
        count = score_stacks(decision, state.max_scored)
    if count == 0:
        return False
    propose_by_rules(decision, count, shortlist)
    if len(wanted) > 0:
        _pick_wanted(decision, count, wanted, shortlist)
    else:
        pick_proposals(shortlist)
    if shortlist.picks[0] == NONE:
        return False
    describe(decision, count, shortlist, obs)
    return True


@kernel
def commit(state: LiveState, container: np.ndarray, origin: int, target: int, now: float) -> None:
    """Move the cranes, and note the container's chance of blocking if `target` is a stack."""
    crane_seconds(state.site, state.stock, origin, target, True)
    if target != NONE:
        decision = _decision(state, container[0], origin, now)
        _update_tables(decision)
        container[0].blocking_chance = blocking_chance(decision, target)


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
