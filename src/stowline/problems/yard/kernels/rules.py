"""The stacking rules. All of them get the same departure model as the policy."""

import math
from enum import IntEnum

import numpy as np

from stowline.jit.callbacks import call_rule, write_candidate
from stowline.jit.decorators import inline, subroutine
from stowline.jit.random import uniform
from stowline.problems.yard.kernels.bays import count_refuges
from stowline.problems.yard.kernels.cranes import crane_seconds
from stowline.problems.yard.kernels.forecasts import same_call
from stowline.problems.yard.kernels.masks import splits_pair
from stowline.problems.yard.kernels.records import NONE, Decision

LIKELY_CHANCE = 0.5  # From this chance on, a container is taken to block.
MAX_REFUGES = 3  # More safe stacks in a bay are no better.
TIE_BREAK = 1e-6  # Scores get random noise of this size.

# A user's rule sees these fields of each legal stack.
FIELDS = (
    "block", "bay", "row", "height", "tiers",
    "chance_of_blocking", "expected_blocked", "slack", "bay_room",
    "same_call", "same_port",
    "top_weight_class", "weight_class", "mode",
    "is_relocation", "crane_seconds", "splits_pair",
)  # fmt: skip


class Rule(IntEnum):
    """The built-in rules, and the other kinds of decision maker."""

    RANDOM = 0
    LOWEST = 1
    CATEGORY = 2
    MINMAX = 3
    RESHUFFLES = 4
    RISK = 5
    # These five only propose.
    SACRIFICE = 6  # It spoils the stack that is of least use to others.
    SAFEST = 7  # It takes the least chance of blocking, but leaves the ground free.
    TALLEST = 8  # It fills up a safe stack.
    REFUGE = 9  # It blocks where the bay will have a safe stack to relocate to.
    SPOILED = 10  # It blocks on a tall stack that must be dug up anyway.
    USER = 11  # The first of the user's rules decides.
    AGENT = 12  # The transition stops at each decision, and waits for an action.
    NETWORK = 13  # A policy's network decides inside the kernel.


@subroutine
def best_by(rule: int, decision: Decision, count: int) -> int:
    """Return the index of a built-in rule's choice among `count` scored stacks."""
    best = 0
    best_score = -np.inf
    for index in range(count):
        # Counting refuges is slow, so a stack that could not win even with many is passed over.
        if rule == Rule.REFUGE and MAX_REFUGES + _tidiness(decision, index) < best_score - 0.01:
            continue
        score = _score(rule, decision, index)
        if score + TIE_BREAK > best_score:
            score += TIE_BREAK * uniform(decision.stream, 0)
            if score > best_score:
                best = index
                best_score = score
    return best


@subroutine
def best_by_user_rule(callback: int, decision: Decision, count: int) -> int:
    """Return the index of the choice of the user's rule at the address `callback`."""
    site = decision.site
    stock = decision.stock
    scores = decision.scores
    container = decision.container
    for index in range(count):
        stack = scores.stack[index]
        place = site.stacks[stack]
        height = stock.height[stack]
        top = stock.containers[stack, max(height - 1, 0)]
        values = (
            1.0 + place.block,
            1.0 * place.bay,
            1.0 * place.row,
            1.0 * height,
            1.0 * site.blocks[place.block].tiers,
            1.0 * scores.blocking_chance[index],
            1.0 * scores.expected_blocked[index],
            1.0 * scores.slack[index],
            1.0 * scores.bay_room[index],
            1.0 * (height > 0 and same_call(container, top)),
            1.0 * (height > 0 and top.port == container.port > 0),
            1.0 * top.weight_class if height > 0 else -1.0,
            1.0 * container.weight_class,
            1.0 * container.mode,
            1.0 * (decision.origin != NONE),
            crane_seconds(site, stock, decision.origin, stack, False),
            1.0 * splits_pair(site, stock, stack),
        )
        write_candidate(callback, index, values)
    return call_rule(callback, count)


@inline
def risk_score(decision: Decision, index: int) -> float:
    """Return minus the chance of blocking, with penalties for what the stack could do better."""
    site = decision.site
    scores = decision.scores
    weights = decision.weights
    stack = scores.stack[index]
    slack = float(scores.slack[index])
    misfit = weights.waste * slack if slack > 0 else -weights.haste * slack
    tiers = site.blocks[site.stacks[stack].block].tiers

    cost = scores.blocking_chance[index] + misfit
    cost += weights.height * decision.stock.height[stack] / tiers
    cost += weights.room / scores.bay_room[index]
    if splits_pair(site, decision.stock, stack):
        cost += weights.split
    cost_per_second = site.operation[0].cost_per_second
    if cost_per_second > 0:
        cost += cost_per_second * crane_seconds(site, decision.stock, decision.origin, stack, False)
    return -cost


@inline
def _score(rule: int, decision: Decision, index: int) -> float:
    """Return a rule's score of one stack. Higher is better."""
    scores = decision.scores
    slack = float(scores.slack[index])
    if rule == Rule.RISK:
        return risk_score(decision, index)
    if rule == Rule.LOWEST:
        return -float(decision.stock.height[scores.stack[index]])
    if rule == Rule.MINMAX:
        # It takes the tightest stack that outlasts the container, or else the longest-lasting.
        return 100 - slack if slack >= 0 else slack
    if rule == Rule.RESHUFFLES:
        return -scores.expected_blocked[index] - 0.2 * abs(slack)
    if rule == Rule.CATEGORY:
        return _category_score(decision, index)
    if rule == Rule.SACRIFICE:
        return scores.blocking_chance[index] - slack
    if rule == Rule.RANDOM:
        # Under Gumbel noise, each entry wins as often as all the stacks that it stands for would.
        weight = scores.weight[index]
        return math.log(weight / -math.log(uniform(decision.stream, 0)))
    return _proposer_score(rule, decision, index)


@inline
def _proposer_score(rule: int, decision: Decision, index: int) -> float:
    scores = decision.scores
    stack = scores.stack[index]
    chance = float(scores.blocking_chance[index])
    slack = float(scores.slack[index])
    height = decision.stock.height[stack]
    if height == 0:
        return -10.0
    if rule == Rule.SAFEST:
        return -chance - 0.02 * slack
    if rule == Rule.TALLEST:
        return 0.2 * height - 2 * chance - 0.1 * abs(slack)
    if chance < LIKELY_CHANCE:
        return -5.0 + chance
    if rule == Rule.SPOILED:
        return decision.stock.summaries[stack].blockers + 0.5 * height + 0.1 * slack
    _, refuges = count_refuges(decision, stack, decision.scores.census[0].departure)
    return min(refuges, MAX_REFUGES) + _tidiness(decision, index)


@inline
def _tidiness(decision: Decision, index: int) -> float:
    """Prefer a tall stack from which few containers must be relocated."""
    stack = decision.scores.stack[index]
    return 0.1 * decision.stock.height[stack] - 0.5 * decision.stock.summaries[stack].blockers


@inline
def _category_score(decision: Decision, index: int) -> float:
    """Prefer its own category, its own call in loading order, the ground, its like, a low stack."""
    container = decision.container
    stack = decision.scores.stack[index]
    height = decision.stock.height[stack]
    if height == 0:
        return 2.0
    top = decision.stock.containers[stack, height - 1]
    if same_call(container, top):
        if top.port == container.port and top.weight_class == container.weight_class:
            return 4.0
        return 3.0 if decision.scores.blocking_chance[index] < 0.5 else 1.0
    are_unplanned = container.delay_distribution == top.delay_distribution == NONE
    are_alike = are_unplanned and container.dwell_distribution == top.dwell_distribution
    return (0.5 if are_alike else 0.0) - height
