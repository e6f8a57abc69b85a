"""Stacking rules. All of them get the same beliefs as the policy, loading order included."""

from typing import get_args

import numpy as np

from stowline.core.kernels import inline, subroutine
from stowline.core.rng import uniform
from stowline.problems.yard.instance import RuleName
from stowline.problems.yard.stock import (
    DWELL,
    HEAVINESS,
    NONE,
    PORT,
    TABLE,
    TIERS,
    WEIGHT,
    Site,
    Stock,
    crane_seconds,
)  # fmt: skip
from stowline.problems.yard.survey import BAY_ROOM, BLOCKED, CHANCE, SLACK, Survey, same_call

# `sacrifice` only proposes: it spoils the stack that is of least use to others.
RULE_NAMES: tuple[str, ...] = (*get_args(RuleName), "sacrifice")
RANDOM, LOWEST, CATEGORY, MINMAX, RESHUFFLES, RISK_RULE, SACRIFICE = range(len(RULE_NAMES))
WASTE, HASTE, HEIGHT, ROOM = range(4)  # the fields of `RiskWeights`
TIE_BREAK = 1e-6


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
    best, top = 0, -np.inf
    for at in range(count):
        value = score(rule, site, stock, box, origin, weights, survey, at)
        if value + TIE_BREAK > top:
            value += TIE_BREAK * uniform(streams, row)
            if value > top:
                best, top = at, value
    return best
