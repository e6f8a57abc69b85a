"""The features that the policy sees of each candidate stack."""

import math

import numpy as np

from stowline.jit.decorators import inline, subroutine, vectorised
from stowline.problems.yard.departures import FIRST_CLASS, FIRST_DELAY
from stowline.problems.yard.kernels.candidates import ACTIONS, is_full
from stowline.problems.yard.kernels.cranes import crane_seconds
from stowline.problems.yard.kernels.forecasts import (
    MIN_HOURS,
    float32,
    forecast,
    hours_left,
    same_call,
)
from stowline.problems.yard.kernels.masks import is_occupied, splits_pair
from stowline.problems.yard.kernels.outlook import (
    OUTLOOK_FEATURES,
    SAFE_CHANCE,
    describe_outlook,
    describe_supply,
)
from stowline.problems.yard.kernels.records import (
    NONE,
    NUM_SAMPLES,
    ONLY_LONG,
    Decision,
    Record,
    Shortlist,
)
from stowline.problems.yard.kernels.rules import risk_score
from stowline.problems.yard.kernels.summaries import loading_place, refresh

# Each key is a field of the kernels' record, and each value is its name in policy files.
_CANDIDATE_FEATURES = {
    "risk_score": "risk score",  # It is counted from the best candidate's.
    "blocking_chance": "chance of blocking",
    "expected_blocked": "expected blocked",
    "slack": "slack",
    "slack_wasted": "slack wasted",
    "tighter_stacks": "tighter stacks",  # Legal stacks that outlast the container by less.
    "longer_stacks": "longer stacks",  # Legal stacks that last longer than this one.
    "height": "height",
    "is_ground": "is ground",
    "fills_stack": "fills the stack",
    "blockers": "blockers there",  # The relocations that are already expected in the stack.
    "top_blocks": "top blocks",
    "own_call": "own call there",
    "unplanned": "unplanned there",
    "top_loading_place": "top's loading place",  # It is 0 unless the call is the container's.
    "bay_room": "bay's room",
    "bay_empties": "bay's empties",
    "bay_blockers": "bay's blockers",
    "bay_refuge": "bay's refuge",  # The lowest chance of blocking elsewhere in the bay.
    "bay_slack": "bay's longest slack",
    "crane_cost": "crane cost",
}
# These are the same for every candidate.
_SITUATION_FEATURES = {
    "time_left": "time left",
    "doubt": "doubt",  # The spread of the time left.
    "is_planned": "is planned",
    "loading_place": "loading place",
    "is_relocation": "is relocation",
    "safe_stacks": "safe stacks",
    "empty_stacks": "empty stacks",
    "free_tiers": "free tiers",
}
# These are 0 outside paired blocks.
PAIR_FEATURES = {
    "length": "length in a paired block",  # It is 1 for a long container and -1 for a short one.
    "splits_pair": "splits a pair",
    "takes_free_pair": "takes a free pair",
    "is_alone_in_pair": "alone in its pair",
    "partner_height": "partner's height",
    "free_pairs": "block's free pairs",
    "own_length_room": "block's room for its length",  # Free slots outside the free pairs.
    "other_length_room": "block's room for the other length",
}
# Each of these is 1 on the candidate that its rule would choose.
CHOICE_FEATURES = {
    f"by_{rule}": f"choice of {rule}"
    for rule in ("risk", "lowest", "category", "minmax", "reshuffles")
}
_ALL_FEATURES = (
    _CANDIDATE_FEATURES | _SITUATION_FEATURES | PAIR_FEATURES | CHOICE_FEATURES | OUTLOOK_FEATURES
)
FEATURE_NAMES = tuple(_ALL_FEATURES.values())
FEATURES = np.dtype([(field, np.float32) for field in _ALL_FEATURES])
_BLANK = np.zeros(1, FEATURES)
_LOWEST = ACTIONS.index("lowest")
_CATEGORY = ACTIONS.index("category")
_MINMAX = ACTIONS.index("minmax")
_RESHUFFLES = ACTIONS.index("reshuffles")


def as_records(obs: np.ndarray) -> np.ndarray:
    """View float32 observations, whose last axis holds the features, as an array of FEATURES."""
    return obs.view(FEATURES)[..., 0]


@subroutine
def describe(decision: Decision, count: int, shortlist: Shortlist, obs: np.ndarray) -> None:
    """Fill `obs`, (actions,) of FEATURES, for the picks among `count` scored stacks.

    The first pick is never NONE. The row of any other that is NONE is all zeros.
    """
    picks = shortlist.picks
    obs[0] = _BLANK[0]
    _describe_situation(decision, count, obs[0])
    # A policy with the short list has no weights on the outlook, and scores all of a bay's stacks.
    looks_ahead = is_full(shortlist)
    if looks_ahead:
        describe_supply(decision, count, obs[0])
    for action in range(1, len(picks)):
        obs[action] = _BLANK[0] if picks[action] == NONE else obs[0]

    best_score = -np.inf
    for action, index in enumerate(picks):
        if index != NONE:
            features = obs[action]
            _describe_scores(decision, count, index, features)
            _describe_stack(decision, decision.scores.stack[index], features)
            _describe_bay(decision, index, features)
            _describe_pair(decision, picks, action, obs)
            if looks_ahead:
                _describe_choices(shortlist.proposals, index, features)
                describe_outlook(decision, index, features)
            else:
                _describe_scored_neighbours(decision, count, index, features)
            best_score = max(best_score, features.risk_score)
    for action, index in enumerate(picks):
        if index != NONE:
            obs[action].risk_score = max(-3.0, obs[action].risk_score - best_score)


@inline
def _describe_situation(decision: Decision, count: int, features: Record) -> None:
    site = decision.site
    scores = decision.scores
    container = decision.container
    number, anchor = forecast(decision.model, decision.stock, container, decision.now)
    time_left = hours_left(decision.model.distributions[number], decision.now - anchor)
    early = scores.departures[1] - decision.now + MIN_HOURS
    late = scores.departures[NUM_SAMPLES - 2] - decision.now + MIN_HOURS
    features.time_left = math.log(time_left / 72) / 2
    features.doubt = math.log(late / early) / 2
    features.is_planned = FIRST_DELAY <= number < FIRST_CLASS
    features.is_relocation = decision.origin != NONE
    if same_call(container, container):
        features.loading_place = loading_place(decision.model, container)

    num_safe = 0.0
    num_empty = 0.0
    free_share = 0.0
    num_legal = 0.0
    for index in range(count):
        stack = scores.stack[index]
        height = decision.stock.height[stack]
        weight = scores.weight[index]
        num_legal += weight
        num_safe += weight * (scores.blocking_chance[index] < SAFE_CHANCE)
        num_empty += weight * (height == 0)
        free_share += weight * (1 - height / site.blocks[site.stacks[stack].block].tiers)
    features.safe_stacks = math.sqrt(num_safe / num_legal)
    features.empty_stacks = 2 * math.sqrt(num_empty / num_legal)
    features.free_tiers = 2 * free_share / num_legal - 1


@inline
def _describe_scores(decision: Decision, count: int, index: int, features: Record) -> None:
    scores = decision.scores
    slack = scores.slack[index]
    features.risk_score = risk_score(decision, index)
    features.blocking_chance = scores.blocking_chance[index]
    features.expected_blocked = scores.expected_blocked[index] / 2
    features.slack = max(-4.0, min(4.0, slack)) / 2
    features.slack_wasted = math.sqrt(max(0.0, slack))

    tighter, longer = _compare_slack(scores.slack[:count], scores.weight, slack)
    features.tighter_stacks = math.sqrt(tighter)
    features.longer_stacks = longer


@vectorised
def _compare_slack(slacks: np.ndarray, weights: np.ndarray, slack: float) -> tuple[float, float]:
    """Return the shares of the stacks with less slack, but not below 0, and with more."""
    total = float32(0)
    tighter = float32(0)
    longer = float32(0)
    for index in range(len(slacks)):
        total += weights[index]
        tighter += weights[index] * float32((slacks[index] >= 0) & (slacks[index] < slack))
        longer += weights[index] * float32(slacks[index] > slack)
    return tighter / total, longer / total


@inline
def _describe_choices(proposals: np.ndarray, index: int, features: Record) -> None:
    features.by_risk = proposals[0] == index
    features.by_lowest = proposals[_LOWEST] == index
    features.by_category = proposals[_CATEGORY] == index
    features.by_minmax = proposals[_MINMAX] == index
    features.by_reshuffles = proposals[_RESHUFFLES] == index


@inline
def _describe_stack(decision: Decision, stack: int, features: Record) -> None:
    site = decision.site
    stock = decision.stock
    height = stock.height[stack]
    tiers = site.blocks[site.stacks[stack].block].tiers
    features.height = height / tiers
    features.is_ground = height == 0
    features.fills_stack = height + 1 == tiers
    for tier in range(height):
        other = stock.containers[stack, tier]
        number, _ = forecast(decision.model, decision.stock, other, decision.now)
        features.blockers += other.blocking_chance / 2
        features.own_call += same_call(decision.container, other) / height
        features.unplanned += (not FIRST_DELAY <= number < FIRST_CLASS) / 3
    if height > 0:
        top = stock.containers[stack, height - 1]
        features.top_blocks = top.blocking_chance
        if same_call(decision.container, top):
            top_place = loading_place(decision.model, top)
            features.top_loading_place = top_place - features.loading_place

    cost_per_second = site.operation[0].cost_per_second
    if cost_per_second > 0:
        seconds = crane_seconds(site, stock, decision.origin, stack, False)
        features.crane_cost = min(3.0, cost_per_second * seconds)


@inline
def _describe_bay(decision: Decision, index: int, features: Record) -> None:
    scores = decision.scores
    place = decision.site.stacks[scores.stack[index]]
    block = decision.site.blocks[place.block]
    bay_stop = place.bay_start + block.rows
    features.bay_room = min(2.0, (scores.bay_room[index] - 1) / (2 * block.tiers))
    features.bay_empties = min(3, scores.bay_empties[index] - features.is_ground) / 2
    for stack in range(place.bay_start, bay_stop):
        refresh(decision, stack)
        features.bay_blockers += decision.stock.summaries[stack].blockers / block.rows


@inline
def _describe_scored_neighbours(
    decision: Decision, count: int, index: int, features: Record
) -> None:
    scores = decision.scores
    place = decision.site.stacks[scores.stack[index]]
    block = decision.site.blocks[place.block]
    bay_stop = place.bay_start + block.rows
    refuge = 1.0
    longest_slack = -4.0
    for other in range(max(0, index - block.rows), min(count, index + block.rows)):
        if other != index and place.bay_start <= scores.stack[other] < bay_stop:
            refuge = min(refuge, scores.blocking_chance[other])
            longest_slack = max(longest_slack, scores.slack[other])
    features.bay_refuge = refuge
    features.bay_slack = min(4.0, longest_slack) / 2


@inline
def _describe_pair(decision: Decision, picks: np.ndarray, action: int, obs: np.ndarray) -> None:
    site = decision.site
    stock = decision.stock
    stack = decision.scores.stack[picks[action]]
    place = site.stacks[stack]
    block = site.blocks[place.block]
    if not block.is_paired:
        return
    features = obs[action]
    is_long = place.lengths == ONLY_LONG
    features.length = 1 if is_long else -1
    features.splits_pair = splits_pair(site, stock, stack)
    features.takes_free_pair = features.splits_pair > 0 or (is_long and stock.height[stack] == 0)
    if place.partner != NONE:
        features.is_alone_in_pair = stock.height[place.partner] == 0
        features.partner_height = stock.height[place.partner] / block.tiers

    # Counting a block's room is slow, so an earlier candidate in that block lends its figures.
    for earlier in range(action):
        index = picks[earlier]
        if index != NONE and block.start <= decision.scores.stack[index] < block.stop:
            features.free_pairs = obs[earlier].free_pairs
            features.own_length_room = obs[earlier].own_length_room
            features.other_length_room = obs[earlier].other_length_room
            return
    _describe_paired_block(decision, block, features)


@inline
def _describe_paired_block(decision: Decision, block: Record, features: Record) -> None:
    stock = decision.stock
    num_pairs = 0
    free_pairs = 0
    short_room = 0
    long_room = 0
    for stack in range(block.start, block.stop):
        place = decision.site.stacks[stack]
        if place.lengths != ONLY_LONG:
            continue
        num_pairs += 1
        if stock.height[stack] > 0:
            long_room += max(0, block.tiers - stock.height[stack])
        elif is_occupied(stock, place.left_overlap) or is_occupied(stock, place.right_overlap):
            short_height = stock.height[place.left_overlap] + stock.height[place.right_overlap]
            short_room += max(0, 2 * block.tiers - short_height)
        else:
            free_pairs += 1

    num_slots = max(1, num_pairs * block.tiers)
    short_share = 2 * math.sqrt(short_room / (2 * num_slots))
    long_share = 2 * math.sqrt(long_room / num_slots)
    features.free_pairs = 2 * math.sqrt(free_pairs / max(1, num_pairs))
    features.own_length_room = short_share if decision.container.is_short else long_share
    features.other_length_room = long_share if decision.container.is_short else short_share
