"""The stacks that the rules put forward, and the features that the policy sees of each."""

import math

import numpy as np

from stowline.core.env import Space
from stowline.core.kernels import inline, subroutine
from stowline.core.rng import uniform
from stowline.problems.yard.beliefs import FIRST_DELAY, Tables
from stowline.problems.yard.rules import (
    CATEGORY,
    LOWEST,
    MINMAX,
    RESHUFFLES,
    RISK_RULE,
    RULE_NAMES,
    SACRIFICE,
    TIE_BREAK,
    best_by,
    score,
)  # fmt: skip
from stowline.problems.yard.stock import (
    FIRST_STACK,
    HEAVINESS,
    NONE,
    PORT,
    RISK,
    ROWS,
    TIERS,
    WEIGHT,
    Site,
    Stock,
    crane_seconds,
    position,
)  # fmt: skip
from stowline.problems.yard.survey import (
    BAY_EMPTIES,
    BAY_ROOM,
    BLOCKED,
    CHANCE,
    SAMPLES,
    SLACK,
    SOON,
    Survey,
    belief,
    hours_left,
    same_call,
)  # fmt: skip

BY_RISK = 7  # the risk rule's best few; each other rule adds its one
PROPOSERS = (LOWEST, CATEGORY, MINMAX, RESHUFFLES, SACRIFICE)
ACTIONS = (*(f"risk-{rank + 1}" for rank in range(BY_RISK)), *(RULE_NAMES[it] for it in PROPOSERS))
FEATURES = (
    "risk score",  # against the best
    "chance of blocking",
    "expected blocked",
    "slack",  # the logarithm of the stack's time left over the container's
    "slack wasted",
    "tighter stacks",  # share of the legal stacks that outlast the container by less
    "longer stacks",  # and share of those that last longer than this one
    "height",
    "is ground",
    "fills the stack",
    "blockers there",  # expected relocations that already stand in the stack
    "top blocks",
    "own call there",
    "unplanned there",
    "top's loading place",  # in its call, if that is the container's own
    "bay's room",
    "bay's empties",
    "bay's blockers",
    "bay's refuge",  # the lowest chance of blocking on another stack of the bay
    "bay's longest slack",
    "crane cost",
    # The rest are the same for every candidate.
    "time left",
    "doubt",  # the spread of that time
    "is planned",
    "loading place",
    "is relocation",
    "safe stacks",
    "empty stacks",
    "free tiers",
)
(
    SCORE, BLOCKS, EXPECTED_BLOCKED, FIT, WASTED, TIGHTER, LONGER, HIGH, IS_GROUND, FILLS, BLOCKERS,
    TOP_BLOCKS, OWN_CALL, UNPLANNED, TOP_PLACE, ROOM, EMPTIES, BAY_BLOCKERS, REFUGE, BAY_SLACK,
    CRANE_COST, TIME_LEFT, DOUBT, IS_PLANNED, LOADING_PLACE, IS_RELOCATION, SAFE, EMPTY, FREE,
) = range(len(FEATURES))  # fmt: skip
SPACE = Space("candidates", (len(ACTIONS), len(FEATURES)), ACTIONS, FEATURES)
SAFE_CHANCE = 0.15
TWINS = 2  # stacks with one score that may be listed together, such as empty ones in two bays


@subroutine
def shortlist(
    site: Site,
    stock: Stock,
    box: np.ndarray,
    origin: int,
    weights: np.ndarray,
    survey: Survey,
    count: int,
    streams: np.ndarray,
    row: int,
    picks: np.ndarray,
    scores: np.ndarray,
    desks: np.ndarray,
    offers: np.ndarray,
) -> None:
    """Fill `picks` with places in the survey; `NONE` where a rule has nothing new to offer.

    `offers` gets the stacks, repeated ones included. The own rules of `desks` come last.
    """
    picks.fill(NONE)
    scores.fill(-np.inf)
    for at in range(count):
        value = score(RISK_RULE, site, stock, box, origin, weights, survey, at)
        if value + TIE_BREAK > scores[BY_RISK - 1]:
            _insert(at, value + TIE_BREAK * uniform(streams, row), picks, scores)
    for action in range(len(picks)):
        pick, number = picks[action], action - BY_RISK
        if number >= 0 and (count > TWINS or number >= len(PROPOSERS)):
            rule = PROPOSERS[number] if number < len(PROPOSERS) else desks[number - len(PROPOSERS)]
            pick = best_by(rule, site, stock, box, origin, weights, survey, count, streams, row)
        offers[action] = NONE if pick == NONE else survey.stacks[pick]
        for earlier in picks[: action if number >= 0 else 0]:
            pick = NONE if earlier == pick else pick
        picks[action] = pick


@inline
def _insert(at: int, value: float, picks: np.ndarray, scores: np.ndarray) -> None:
    """Keep the best few in order. The newcomer replaces the last one, or the last of its twins."""
    twins, last = 0, BY_RISK - 1
    for rank in range(BY_RISK):
        if abs(scores[rank] - value) <= TIE_BREAK:
            twins += 1
            last = rank if twins == TWINS else last
    if value > scores[last]:
        while last > 0 and scores[last - 1] < value:
            picks[last], scores[last] = picks[last - 1], scores[last - 1]
            last -= 1
        picks[last], scores[last] = at, value


@subroutine
def describe(
    site: Site,
    stock: Stock,
    tables: Tables,
    box: np.ndarray,
    origin: int,
    now: float,
    weights: np.ndarray,
    survey: Survey,
    count: int,
    picks: np.ndarray,
    obs: np.ndarray,
) -> None:
    """A row of features for each pick. The first pick is never `NONE`."""
    obs.fill(0)
    _describe_situation(site, stock, tables, box, origin, now, survey, count, obs[0])
    best = -np.inf
    for number, at in enumerate(picks):
        if at != NONE:
            features = obs[number]
            for feature in range(TIME_LEFT, len(FEATURES)):
                features[feature] = obs[0, feature]
            features[SCORE] = score(RISK_RULE, site, stock, box, origin, weights, survey, at)
            best = max(best, features[SCORE])
            _describe_stack(site, stock, tables, box, now, survey, at, features)
            _describe_surroundings(site, stock, survey, count, at, features)
            if site.crane[WEIGHT] > 0:
                seconds = crane_seconds(site, stock, origin, survey.stacks[at], False)
                features[CRANE_COST] = min(3.0, site.crane[WEIGHT] * seconds)
    for number, at in enumerate(picks):
        if at != NONE:
            obs[number, SCORE] = max(-3.0, obs[number, SCORE] - best)


@inline
def _loading_place(tables: Tables, facts: np.ndarray) -> float:
    """Roughly from -1, loaded first, to 1."""
    rank = tables.port_rank[int(facts[PORT])]
    by_weight = 0.0 if facts[HEAVINESS] == NONE else max(-0.6, 0.3 * (1 - facts[HEAVINESS]))
    return by_weight + (0.0 if rank < 0 else 2.5 * (rank - 0.5))


@inline
def _describe_situation(
    site: Site,
    stock: Stock,
    tables: Tables,
    box: np.ndarray,
    origin: int,
    now: float,
    survey: Survey,
    count: int,
    features: np.ndarray,
) -> None:
    table, anchor = belief(tables, box, now)
    early, late = survey.times[1] - now + SOON, survey.times[SAMPLES - 2] - now + SOON
    features[TIME_LEFT] = math.log(hours_left(tables, table, now - anchor) / 72) / 2
    features[DOUBT] = math.log(late / early) / 2
    features[IS_PLANNED] = table >= FIRST_DELAY
    features[LOADING_PLACE] = _loading_place(tables, box) if same_call(box, box) else 0
    features[IS_RELOCATION] = origin != NONE
    safe = empty = free = 0.0
    for at in range(count):
        stack = survey.stacks[at]
        safe += survey.findings[at, CHANCE] < SAFE_CHANCE
        empty += stock.height[stack] == 0
        free += 1 - stock.height[stack] / site.blocks[site.block_of[stack], TIERS]
    features[SAFE], features[EMPTY] = math.sqrt(safe / count), 2 * math.sqrt(empty / count)
    features[FREE] = 2 * free / count - 1


@inline
def _describe_stack(
    site: Site,
    stock: Stock,
    tables: Tables,
    box: np.ndarray,
    now: float,
    survey: Survey,
    at: int,
    features: np.ndarray,
) -> None:
    stack, found = survey.stacks[at], survey.findings[at]
    height, tiers = stock.height[stack], site.blocks[site.block_of[stack], TIERS]
    features[BLOCKS], features[EXPECTED_BLOCKED] = found[CHANCE], found[BLOCKED] / 2
    features[FIT] = max(-4.0, min(4.0, found[SLACK])) / 2
    features[WASTED] = math.sqrt(max(0.0, found[SLACK]))
    features[HIGH], features[IS_GROUND], features[FILLS] = (
        height / tiers,
        height == 0,
        height + 1 == tiers,
    )
    for tier in range(height):
        other = stock.facts[stack, tier]
        features[BLOCKERS] += other[RISK] / 2
        features[OWN_CALL] += same_call(box, other) / height
        features[UNPLANNED] += (belief(tables, other, now)[0] < FIRST_DELAY) / 3
    if height:
        top = stock.facts[stack, height - 1]
        features[TOP_BLOCKS] = top[RISK]
        features[TOP_PLACE] = (
            _loading_place(tables, top) - features[LOADING_PLACE] if same_call(box, top) else 0
        )


@inline
def _describe_surroundings(
    site: Site, stock: Stock, survey: Survey, count: int, at: int, features: np.ndarray
) -> None:
    found = survey.findings
    block, bay, _ = position(site, survey.stacks[at])
    rows, tiers = site.blocks[block, ROWS], site.blocks[block, TIERS]
    first = site.blocks[block, FIRST_STACK] + bay * rows
    tighter, longer, ours, slacks = 0, 0, found[at, SLACK], found[:, SLACK]
    for other in range(count):
        tighter += (slacks[other] >= 0) & (slacks[other] < ours)
        longer += slacks[other] > ours
    features[TIGHTER], features[LONGER] = math.sqrt(tighter / count), longer / count
    features[ROOM] = min(2.0, (found[at, BAY_ROOM] - 1) / (2 * tiers))
    features[EMPTIES] = min(3, found[at, BAY_EMPTIES] - features[IS_GROUND]) / 2
    refuge, slack = 1.0, -4.0
    for other in range(max(0, at - rows), min(count, at + rows)):
        if other != at and first <= survey.stacks[other] < first + rows:
            refuge, slack = min(refuge, found[other, CHANCE]), max(slack, found[other, SLACK])
    features[REFUGE], features[BAY_SLACK] = refuge, min(4.0, slack) / 2
    for stack in range(first, first + rows):
        for tier in range(stock.height[stack]):
            features[BAY_BLOCKERS] += stock.facts[stack, tier, RISK] / rows
