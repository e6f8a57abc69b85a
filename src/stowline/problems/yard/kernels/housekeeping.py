"""Which container an idle crane should restack, and onto which stacks that is worth a move.

A container's risk on a stack says how much it threatens to cause a relocation there. A move is
worthwhile if it lowers that risk by enough. Like all code that judges stacks, this is handed only a
`Decision`.
"""

import math
from enum import IntEnum

import numpy as np

from stowline.jit.decorators import inline, inline_source, subroutine
from stowline.problems.yard.kernels.forecasts import bin_of, forecast, hours_left
from stowline.problems.yard.kernels.masks import count_covered, covered_stack, next_to_lift
from stowline.problems.yard.kernels.records import NONE, Decision, Record, StackScores
from stowline.problems.yard.kernels.risk import blocking_chance, score_stacks

NUM_TRIED = 4  # Only this many of a block's riskiest top containers are tried.
ALL_STACKS = 0  # A sample of the block could miss its only good stack.
LATE_WEIGHT = 0.15  # Blocking that matters only beyond the horizon counts this much.


class Method(IntEnum):
    """The ways of judging a container's risk."""

    OFF = 0
    # It is at risk if it should outlast a container beneath that is due, and then moves to a stack
    # where it has no risk.
    DUE = 1
    SAVING = 2  # Its risk is its chance of blocking, weighted by how soon that would matter.


HOUSEKEEPER = np.dtype(
    [
        ("method", np.int64),
        ("idle_seconds", np.float64),
        ("min_saving", np.float64),  # Only SAVING uses it.
        ("horizon_hours", np.float64),  # A container that leaves within it is due.
        ("stacks", np.int64, NUM_TRIED),  # It is scratch space for ranking, as is the next.
        ("risks", np.float64, NUM_TRIED),
        ("risk", np.float64),  # It is the risk of the container that was chosen last.
    ]
)


@subroutine
def choose_stack(decision: Decision, housekeeper: Record, block: int) -> int:
    """Return the stack of a block whose top container is most worth moving, or NONE.

    That is the riskiest one that has somewhere better to go. The decision's container is ignored.
    """
    _rank_stacks(decision, housekeeper, block)
    for rank in range(NUM_TRIED):
        stack = housekeeper.stacks[rank]
        if stack == NONE:
            break
        housekeeper.risk = housekeeper.risks[rank]
        if score_worthwhile_stacks(lifting(decision, stack), housekeeper) > 0:
            return stack
    return NONE


@subroutine
def score_worthwhile_stacks(decision: Decision, housekeeper: Record) -> int:
    """Fill `decision.scores` with the stacks that save enough, and return how many there are.

    The decision's container is the one that `choose_stack` chose last.
    """
    highest_risk = 0.0
    if housekeeper.method == Method.SAVING:
        highest_risk = housekeeper.risk - housekeeper.min_saving
    kept = 0
    for index in range(score_stacks(decision, ALL_STACKS)):
        if _risk(decision, housekeeper, index) <= highest_risk:
            _copy_scores(decision.scores, index, kept)
            kept += 1
    return kept


@inline_source
def lifting(decision: Decision, stack: int) -> Decision:
    """Return the decision of where to restack the top container of a stack."""
    stock = decision.stock
    return Decision(
        decision.site,
        stock,
        decision.model,
        stock.containers[stack, stock.height[stack] - 1],
        stack,
        decision.now,
        decision.weights,
        decision.scores,
        decision.stream,
        decision.is_housekeeping,
    )


@inline
def _copy_scores(scores: StackScores, source: int, target: int) -> None:
    scores.stack[target] = scores.stack[source]
    scores.blocking_chance[target] = scores.blocking_chance[source]
    scores.expected_blocked[target] = scores.expected_blocked[source]
    scores.slack[target] = scores.slack[source]
    scores.bay_room[target] = scores.bay_room[source]
    scores.bay_empties[target] = scores.bay_empties[source]


@inline
def _rank_stacks(decision: Decision, housekeeper: Record, number: int) -> None:
    """List the stacks whose top containers have the highest risks, if a move could pay."""
    site = decision.site
    stock = decision.stock
    block = site.blocks[number]
    for rank in range(NUM_TRIED):
        housekeeper.stacks[rank] = NONE
        housekeeper.risks[rank] = housekeeper.min_saving * (housekeeper.method == Method.SAVING)
    for stack in range(block.start, block.stop):
        if stock.height[stack] == 0 or next_to_lift(site, stock, stack) != stack:
            continue
        risk = _present_risk(lifting(decision, stack), housekeeper)
        rank = NUM_TRIED - 1
        if risk <= housekeeper.risks[rank]:
            continue
        while rank > 0 and housekeeper.risks[rank - 1] < risk:
            housekeeper.stacks[rank] = housekeeper.stacks[rank - 1]
            housekeeper.risks[rank] = housekeeper.risks[rank - 1]
            rank -= 1
        housekeeper.stacks[rank] = stack
        housekeeper.risks[rank] = risk


@inline
def _present_risk(decision: Decision, housekeeper: Record) -> float:
    """Return a top container's risk where it stands, by judging its stack without it."""
    decision.stock.height[decision.origin] -= 1
    blocking_chance(decision, decision.origin)
    risk = _risk(decision, housekeeper, 0)
    decision.stock.height[decision.origin] += 1
    return risk


@subroutine
def _risk(decision: Decision, housekeeper: Record, index: int) -> float:
    """Return the container's risk, from 0 to 1, on the stack at `index` of the scores."""
    scores = decision.scores
    if housekeeper.method == Method.SAVING:
        soon = _chance_of_demand(decision, scores.stack[index], housekeeper.horizon_hours)
        return scores.blocking_chance[index] * (LATE_WEIGHT + (1 - LATE_WEIGHT) * soon)
    if scores.slack[index] >= 0:
        return 0.0
    number, anchor = forecast(decision.model, decision.stock, decision.container, decision.now)
    time_left = hours_left(decision.model.distributions[number], decision.now - anchor)
    hours_until_due = time_left * math.exp(scores.slack[index])
    return max(0.0, 1 - hours_until_due / housekeeper.horizon_hours)


@inline
def _chance_of_demand(decision: Decision, stack: int, hours: float) -> float:
    """Return the chance that a container that would be covered on a stack leaves so soon."""
    all_stay = 1.0
    for position in range(count_covered(decision.site, stack)):
        covered = covered_stack(decision.site, stack, position)
        for tier in range(0 if covered == NONE else decision.stock.height[covered]):
            other = decision.stock.containers[covered, tier]
            number, anchor = forecast(decision.model, decision.stock, other, decision.now)
            distribution = decision.model.distributions[number]
            age = decision.now - anchor
            all_stay *= distribution.survival[bin_of(distribution, age + hours)]
            all_stay /= distribution.survival[bin_of(distribution, age)]
    return 1 - all_stay
