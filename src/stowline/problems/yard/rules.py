"""Stacking rules. All of them get the same beliefs as the policy, loading order included."""

from typing import get_args

import numpy as np

from stowline.core.kernels import inline, subroutine
from stowline.core.own import ask, offer
from stowline.core.rng import uniform
from stowline.problems.yard.instance import RuleName
from stowline.problems.yard.stock import (
    DWELL,
    HEAVINESS,
    MODE,
    NONE,
    PORT,
    TABLE,
    TIERS,
    WEIGHT,
    Site,
    Stock,
    crane_seconds,
    position,
)  # fmt: skip
from stowline.problems.yard.survey import BAY_ROOM, BLOCKED, CHANCE, SLACK, Survey, same_call

# `sacrifice` only proposes: it spoils the stack that is of least use to others.
RULE_NAMES: tuple[str, ...] = (*get_args(RuleName), "sacrifice")
RANDOM, LOWEST, CATEGORY, MINMAX, RESHUFFLES, RISK_RULE, SACRIFICE = range(len(RULE_NAMES))
WASTE, HASTE, HEIGHT, ROOM = range(4)  # the fields of `RiskWeights`
TIE_BREAK = 1e-6
FIELDS = (
    "block", "bay", "row", "height", "tiers",
    "chance_of_blocking", "expected_blocked", "slack", "bay_room",
    "same_call", "same_port",
    "top_weight_class", "weight_class", "mode",
    "is_relocation", "crane_seconds",
)  # fmt: skip


@inline
def score(
    rule: int,
    site: Site,
    stock: Stock,
    box: np.ndarray,
    origin: int,
    weights: np.ndarray,
    survey: Survey,
    at: int,
) -> float:
    """Higher is better."""
    stack, found = survey.stacks[at], survey.findings[at]
    height, slack = stock.height[stack], float(found[SLACK])
    if rule == RISK_RULE:
        cost = found[CHANCE] + (weights[WASTE] * slack if slack > 0 else -weights[HASTE] * slack)
        cost += weights[HEIGHT] * height / site.blocks[site.block_of[stack], TIERS]
        cost += weights[ROOM] / found[BAY_ROOM]
        if site.crane[WEIGHT] > 0:
            cost += site.crane[WEIGHT] * crane_seconds(site, stock, origin, stack, False)
        return -cost
    if rule == LOWEST:
        return -float(height)
    if rule == MINMAX:  # the tightest stack that outlasts it, or else the one that lasts longest
        return 100 - slack if slack >= 0 else slack
    if rule == RESHUFFLES:  # the fewest expected to leave before it, then the tightest fit
        return -found[BLOCKED] - 0.2 * abs(slack)
    if rule == CATEGORY:
        return _category(stock, box, stack, found)
    return found[CHANCE] - slack if rule == SACRIFICE else 0.0


@inline
def _category(stock: Stock, box: np.ndarray, stack: int, found: np.ndarray) -> float:
    """On its own category; on its own call, in loading order; on the ground; on its like; low."""
    height = stock.height[stack]
    if height == 0:
        return 2.0
    top = stock.facts[stack, height - 1]
    if same_call(box, top):
        if top[PORT] == box[PORT] and top[HEAVINESS] == box[HEAVINESS]:
            return 4.0
        return 3.0 if found[CHANCE] < 0.5 else 1.0
    alike = box[TABLE] == top[TABLE] == NONE and box[DWELL] == top[DWELL]
    return (0.5 if alike else 0.0) - height


@subroutine
def _own(
    desk: int, site: Site, stock: Stock, box: np.ndarray, origin: int, survey: Survey, count: int
) -> int:
    """An own rule's number is its desk's address."""
    for at in range(count):
        stack, found = survey.stacks[at], survey.findings[at]
        (block, bay, row), height = position(site, stack), stock.height[stack]
        top, stands = stock.facts[stack, max(height - 1, 0)], height > 0
        values = (
            block + 1.0, bay + 1.0, 1.0 * row, 1.0 * height, 1.0 * site.blocks[block, TIERS],
            1.0 * found[CHANCE], 1.0 * found[BLOCKED], 1.0 * found[SLACK], 1.0 * found[BAY_ROOM],
            1.0 * (stands and same_call(box, top)), 1.0 * (stands and top[PORT] == box[PORT] > 0),
            1.0 * top[HEAVINESS] if stands else -1.0, 1.0 * box[HEAVINESS], 1.0 * box[MODE],
            1.0 * (origin != NONE), crane_seconds(site, stock, origin, stack, False),
        )  # fmt: skip
        offer(desk, at, values)
    return ask(desk, count)


@subroutine
def best_by(
    rule: int,
    site: Site,
    stock: Stock,
    box: np.ndarray,
    origin: int,
    weights: np.ndarray,
    survey: Survey,
    count: int,
    streams: np.ndarray,
    row: int,
) -> int:
    """The rule's place in the survey. Ties are drawn at random."""
    if rule > SACRIFICE:
        return _own(rule, site, stock, box, origin, survey, count)
    best, top = 0, -np.inf
    for at in range(count):
        value = score(rule, site, stock, box, origin, weights, survey, at)
        if value + TIE_BREAK > top:
            value += TIE_BREAK * uniform(streams, row)
            if value > top:
                best, top = at, value
    return best
