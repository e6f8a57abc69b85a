"""Scoring legal stacks for one container: its chance of blocking, and how well times fit.

A few equally likely times stand for the container's own departure. Given one of them, the
containers that it would cover outlast it independently. Those of its own call are the exception,
since their order follows from port and weight.
"""

import math

from stowline.jit.decorators import inline, subroutine
from stowline.problems.yard.instance import TRUCK
from stowline.problems.yard.kernels.forecasts import (
    bin_of,
    float32,
    forecast,
    hours_left,
    leaves_first,
    same_call,
    same_pool,
    sample_departures,
)
from stowline.problems.yard.kernels.masks import count_covered, covered_stack
from stowline.problems.yard.kernels.records import (
    NONE,
    NUM_SAMPLES,
    Decision,
    Record,
    StackScores,
    Stock,
)
from stowline.problems.yard.kernels.sampling import (
    drop_wasteful_stacks,
    list_legal_stacks,
    thin_out,
)

EMPTY_STACK_HOURS = 720.0  # The ground is taken to stay this long.


@inline
def score_stacks(decision: Decision, max_scored: int) -> int:
    """Fill `decision.scores` with the stacks that rules choose among, and return their number.

    They are a sample of about `max_scored` legal stacks, or all of them if that is 0.
    """
    count = list_legal_stacks(decision, max_scored)
    count = drop_wasteful_stacks(decision, count)
    count = thin_out(decision, count, max_scored)
    score_listed(decision, count)
    return count


@subroutine
def score_listed(decision: Decision, count: int) -> None:
    """Score the first `count` stacks of `decision.scores`."""
    scores = decision.scores
    time_left = sample_departures(
        decision.model, decision.stock, decision.container, decision.now, scores.departures
    )
    for index in range(count):
        _score_stack(decision, scores.stack[index], time_left, index)


@subroutine
def blocking_chance(decision: Decision, stack: int) -> float:
    """Return the container's chance of blocking on one stack, whether that is legal or not."""
    decision.scores.stack[0] = stack
    score_listed(decision, 1)
    return decision.scores.blocking_chance[0]


@inline
def _score_stack(decision: Decision, stack: int, time_left: float, index: int) -> None:
    """Write the scores of one stack at `index`. The container has `time_left` hours to stay."""
    model = decision.model
    scores = decision.scores
    for sample in range(NUM_SAMPLES):
        scores.outlast[sample] = 1
    odds = 0.0
    blocked = 0.0
    earlier = 0.0
    earliest = max(EMPTY_STACK_HOURS, 1.2 * time_left)
    for position in range(count_covered(decision.site, stack)):
        covered = covered_stack(decision.site, stack, position)
        for tier in range(0 if covered == NONE else decision.stock.height[covered]):
            other = decision.stock.containers[covered, tier]
            if same_pool(decision.container, other):
                earliest = min(earliest, time_left)
            elif same_call(decision.container, other):
                first = leaves_first(model, decision.container, other)
                odds += (1 - first) / first
                blocked = blocked + 1 - first
                earliest = min(earliest, time_left * (1 + 0.01 * (first - 0.5)))
            else:
                number, anchor = forecast(model, decision.stock, other, decision.now)
                distribution = model.distributions[number]
                earliest = min(earliest, hours_left(distribution, decision.now - anchor))
                if not _leaves_with_one_below(decision.stock, covered, tier):
                    earlier = _chance_of_leaving_earlier(scores, distribution, anchor, decision.now)
                blocked += earlier

    clear = 0.0
    for sample in range(NUM_SAMPLES):
        clear += scores.outlast[sample]
    # Odds within its own call add up: on top of k equals, it leaves first 1 time in k + 1.
    scores.blocking_chance[index] = 1 - clear / NUM_SAMPLES / (1 + odds)
    scores.expected_blocked[index] = blocked
    scores.slack[index] = math.log(float32(earliest / time_left))


@inline
def _leaves_with_one_below(stock: Stock, stack: int, tier: int) -> bool:
    """Return whether a container shares the call of the one below, and so adds no risk."""
    if len(stock.calls) == 0 or tier == 0:
        return False
    container = stock.containers[stack, tier]
    return container.mode != TRUCK and same_call(container, stock.containers[stack, tier - 1])


@inline
def _chance_of_leaving_earlier(
    scores: StackScores, distribution: Record, anchor: float, now: float
) -> float:
    """Return the chance that a covered container leaves first, and lower `outlast` by it."""
    if scores.departures[NUM_SAMPLES - 1] - anchor <= distribution.start:
        return 0.0
    survival = distribution.survival
    scale = float32(1) / survival[bin_of(distribution, now - anchor)]
    stays = float32(0)
    for sample in range(NUM_SAMPLES):
        chance = scale * survival[bin_of(distribution, scores.departures[sample] - anchor)]
        scores.outlast[sample] *= chance
        stays += chance
    return 1 - stays / NUM_SAMPLES
