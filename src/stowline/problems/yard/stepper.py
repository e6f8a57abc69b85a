"""Walking through a log's events, up to each decision.

This is the only kernel code that holds both the future and the stock. What it passes on to
`survey`, `rules` and `candidates` is the stock, the present time and the container in hand.
"""

from typing import NamedTuple

import numpy as np

from stowline.core.env import Buffers
from stowline.core.kernels import inline, kernel, subroutine
from stowline.problems.yard.beliefs import Tables
from stowline.problems.yard.candidates import describe, shortlist
from stowline.problems.yard.events import ARRIVAL_EVENT, NEWS, RETRIEVAL, STOCK, Events
from stowline.problems.yard.rules import RISK_RULE, best_by
from stowline.problems.yard.stock import (
    FACTS,
    KIND,
    NONE,
    PLAN_FACTS,
    RISK,
    VISIT,
    WEIGHT,
    Site,
    Stock,
    crane_seconds,
)  # fmt: skip
from stowline.problems.yard.survey import CHANCE, Survey, spare_digging_room, take_survey

# An episode's counters.
CURSOR, BEGIN, END, MOVES, ZONE = range(5)
COUNTERS = 5
RESTART = -1  # in place of an action
DEAD_END_COST = 0.5  # for each event left: more than going on would cost


class Yards(NamedTuple):
    """The state of each episode."""

    facts: np.ndarray
    height: np.ndarray
    cranes: np.ndarray
    stack_of: np.ndarray  # by visit
    counters: np.ndarray
    spent: np.ndarray  # the cost so far
    offers: np.ndarray  # by action, the stack
    chances: np.ndarray  # by action, the chance of blocking
    shared_stream: np.ndarray  # breaks ties before the take-over, alike for every seed


class Scratch(NamedTuple):
    survey: Survey
    picks: np.ndarray
    scores: np.ndarray
    weights: np.ndarray  # of the risk rule
    desks: np.ndarray
    record: np.ndarray  # (episodes, moves, 4): event, visit, stack and tier; empty in training


@kernel
def step(
    events: Events,
    sites: Site,
    tables: Tables,
    yards: Yards,
    buffers: Buffers,
    scratch: Scratch,
    rule: int,
    rows: np.ndarray,
    actions: np.ndarray,
) -> None:
    for at, row in enumerate(rows):
        log, action = buffers.instance[row], actions[at]
        site = Site(
            sites.blocks[log], sites.block_of[log], sites.closed[log], sites.accepts[log],
            sites.within_bay[log], sites.crane[log],
        )  # fmt: skip
        stock = Stock(yards.facts[row], yards.height[row], yards.cranes[row])
        reward = 0.0
        if not (buffers.terminated[row] or buffers.truncated[row]):
            if action != RESTART:
                stack, chance = yards.offers[row, action], yards.chances[row, action]
                reward -= _put(events, log, site, stock, yards, scratch.record, row, stack, chance)
            reward -= _advance(events, log, site, tables, stock, yards, buffers, scratch, rule, row)
        yards.spent[row] -= reward
        if action != RESTART:
            buffers.reward[row] = reward


@inline
def _in_hand(
    events: Events, log: int, stock: Stock, yards: Yards, row: int
) -> tuple[np.ndarray, int]:
    """The container that needs a slot, and the stack that it leaves."""
    event = yards.counters[row, CURSOR]
    visit = events.visit[log, event]
    if events.kind[log, event] != RETRIEVAL:
        return events.facts[log, visit], NONE
    origin = yards.stack_of[row, visit] + 0  # widened, like `NONE`
    return stock.facts[origin, stock.height[origin] - 1], origin


@inline
def _note(yards: Yards, record: np.ndarray, row: int, visit: int, stack: int, tier: int) -> None:
    if record.shape[1]:
        move = record[row, yards.counters[row, MOVES]]
        move[0], move[1], move[2], move[3] = yards.counters[row, CURSOR], visit, stack, tier
        yards.counters[row, MOVES] += 1


@subroutine
def _put(
    events: Events,
    log: int,
    site: Site,
    stock: Stock,
    yards: Yards,
    record: np.ndarray,
    row: int,
    stack: int,
    chance: float,
) -> float:
    """Stack the container in hand. It costs a relocation now if, in hindsight, it will need one."""
    box, origin = _in_hand(events, log, stock, yards, row)
    visit, height, blocks = int(box[VISIT]), stock.height[stack], False
    for tier in range(height):
        blocks |= (
            events.leaves[log, int(stock.facts[stack, tier, VISIT])] < events.leaves[log, visit]
        )
    for fact in range(FACTS):
        stock.facts[stack, height, fact] = box[fact]
    stock.facts[stack, height, RISK] = chance
    stock.height[stack], yards.stack_of[row, visit] = height + 1, stack
    seconds = 0.0
    if events.kind[log, yards.counters[row, CURSOR]] != STOCK:
        _note(yards, record, row, visit, stack, height + 1)
        seconds = crane_seconds(site, stock, origin, stack, True)
    if origin == NONE:
        yards.counters[row, CURSOR] += 1
    else:
        stock.height[origin] -= 1
    return blocks + site.crane[WEIGHT] * seconds


@inline
def _revise(events: Events, log: int, event: int, stock: Stock, stack: int) -> None:
    for tier in range(stock.height[stack]):
        if stock.facts[stack, tier, VISIT] == events.visit[log, event]:
            for fact in range(PLAN_FACTS):
                stock.facts[stack, tier, fact] = events.plans[log, events.source[log, event], fact]


@subroutine
def _advance(
    events: Events,
    log: int,
    site: Site,
    fits: Tables,
    stock: Stock,
    yards: Yards,
    buffers: Buffers,
    scratch: Scratch,
    rule: int,
    row: int,
) -> float:
    """Go on until the agent must decide, or the episode ends. Returns the cost on the way."""
    counters, survey, weights, cost = yards.counters[row], scratch.survey, scratch.weights, 0.0
    while counters[CURSOR] < counters[END]:
        event = counters[CURSOR]
        kind, visit = events.kind[log, event], events.visit[log, event]
        stack = yards.stack_of[row, visit]
        # An episode that begins in mid-log first stacks the containers that are there by then.
        if events.leaves[log, visit] < counters[BEGIN] or kind == NEWS:
            if stack != NONE:
                _revise(events, log, event, stock, stack)
            counters[CURSOR] += 1
            continue
        if kind == STOCK:
            cost += _put(
                events, log, site, stock, yards, scratch.record, row, events.stack[log, visit], 0.0
            )
            continue
        box, origin = _in_hand(events, log, stock, yards, row)
        if kind != ARRIVAL_EVENT and box[VISIT] == visit:
            _note(yards, scratch.record, row, visit, NONE, 0)
            cost += site.crane[WEIGHT] * crane_seconds(site, stock, origin, NONE, True)
            stock.height[origin] -= 1
            yards.stack_of[row, visit], counters[CURSOR] = NONE, event + 1
            continue

        fit, now = events.refit[log, event], events.hour[log, event]
        tables = Tables(
            fits.span[log, fit], fits.survival[log, fit], fits.median[log, fit],
            fits.quantiles[log, fit], fits.port_rank[log, fit], fits.order[log, fit],
        )  # fmt: skip
        count = take_survey(site, stock, tables, box, int(box[KIND]), origin, now, survey)
        if count == 0:
            buffers.terminated[row] = True
            return cost + DEAD_END_COST * (counters[END] - event)
        if origin == NONE:
            count = spare_digging_room(site, stock, survey, count)
        early = event < max(counters[BEGIN], events.take_over[log, 0])
        if early or rule != NONE:
            streams = yards.shared_stream if early else buffers.streams
            at = best_by(
                RISK_RULE if early else rule,
                site,
                stock,
                box,
                origin,
                weights,
                survey,
                count,
                streams,
                row,
            )
            cost += _put(
                events,
                log,
                site,
                stock,
                yards,
                scratch.record,
                row,
                survey.stacks[at],
                survey.findings[at, CHANCE],
            )
            continue

        picks = scratch.picks
        shortlist(
            site,
            stock,
            box,
            origin,
            weights,
            survey,
            count,
            buffers.streams,
            row,
            picks,
            scratch.scores,
            scratch.desks,
            yards.offers[row],
        )
        describe(
            site, stock, tables, box, origin, now, weights, survey, count, picks, buffers.obs[row]
        )
        for action, at in enumerate(picks):
            buffers.mask[row, action] = at != NONE
            yards.chances[row, action] = survey.findings[max(at, 0), CHANCE]
        counters[ZONE] = 0
        while not site.accepts[int(box[KIND]), counters[ZONE]]:
            counters[ZONE] += 1
        return cost
    buffers.terminated[row] = counters[END] == events.total[log, 0]
    buffers.truncated[row] = not buffers.terminated[row]
    return cost
