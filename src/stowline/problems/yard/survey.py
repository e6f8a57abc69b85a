"""For one container, every legal stack: the chance of blocking there, and how well times fit.

The container's own departure is stood for by a few equally likely times. Given one of them, the
containers in a stack outlast it independently, except those of its own call, whose order follows
from port and weight.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from stowline.core.kernels import inline, subroutine
from stowline.problems.yard.beliefs import BINS, EXACT, LEVELS, Tables
from stowline.problems.yard.stock import (
    ANCHOR,
    ARRIVAL,
    BAYS,
    CALL,
    DWELL,
    FIRST_STACK,
    HEAVINESS,
    MODE,
    NONE,
    PORT,
    ROWS,
    TABLE,
    TIERS,
    Site,
    Stock,
    is_legal,
    position,
)  # fmt: skip

single: Any = np.float32  # the inner loops stay in single precision, which is twice as wide

SAMPLES = 12
DIGGING_STACKS = 2  # stacks' worth of free slots that arrivals leave in a block
SOON = 0.5  # hours added to every time left, so that its logarithm is tame
EMPTY_STACK_HOURS = 720.0  # how long the ground is taken to stay
SAME_CALL_HOURS = 36.0  # plans farther apart are different calls under one name
LOWEST_LEVEL, LEVEL_STEP = float(LEVELS[0]), float(LEVELS[1] - LEVELS[0])

# What is found for each stack.
CHANCE, BLOCKED, SLACK, BAY_ROOM, BAY_EMPTIES = range(5)
FINDINGS = 5


class Survey(NamedTuple):
    stacks: np.ndarray  # the legal ones, bay by bay
    # The chance of blocking; the expected number blocked; the logarithm of the stack's time left
    # over the container's; and its bay's free slots and empty stacks.
    findings: np.ndarray
    times: np.ndarray  # the container's own departures
    outlast: np.ndarray  # scratch: for each of those, the chance that a whole stack outlasts it


def blank_survey(stacks: int) -> Survey:
    samples = np.zeros((2, SAMPLES), np.float32)
    return Survey(
        np.zeros(stacks, np.int64), np.zeros((stacks, FINDINGS), np.float32, order="F"), *samples
    )


@inline
def belief(tables: Tables, facts: np.ndarray, now: float) -> tuple[int, float]:
    """The table and the anchor. A plan that is long overdue counts as a new stay."""
    table, anchor = int(facts[TABLE]), single(facts[ANCHOR])
    if table == NONE:
        table = int(facts[DWELL])
        return table, max(facts[ARRIVAL], single(now) - tables.span[table, 2])
    if now - anchor > tables.span[table, 2] + 2 * SOON:
        return int(facts[DWELL]), single(now)
    return table, max(anchor, single(now) - tables.span[table, 2])


@inline
def _bin(tables: Tables, table: int, hours: float) -> int:
    place = (single(hours) - tables.span[table, 0]) * tables.span[table, 1]
    return int(min(max(place, single(0)), single(BINS - 1)))


@inline
def hours_left(tables: Tables, table: int, age: float) -> float:
    """The median."""
    early = max(tables.span[table, 0] - age, 0.0)
    return early + tables.median[table, _bin(tables, table, age)] + SOON


@inline
def same_call(box: np.ndarray, other: np.ndarray) -> bool:
    known = box[CALL] != NONE and box[CALL] == other[CALL] and box[TABLE] != EXACT
    return (
        known and box[TABLE] == other[TABLE] and abs(box[ANCHOR] - other[ANCHOR]) < SAME_CALL_HOURS
    )


@inline
def leaves_first(tables: Tables, box: np.ndarray, other: np.ndarray) -> float:
    """The chance that `box` is loaded before `other`, of the same call."""
    if box[PORT] != other[PORT]:
        ours, theirs = tables.port_rank[int(box[PORT])], tables.port_rank[int(other[PORT])]
        reason, lead = 0, 0.0 if min(ours, theirs) < 0 else theirs - ours
    elif box[HEAVINESS] != other[HEAVINESS] and min(box[HEAVINESS], other[HEAVINESS]) >= 0:
        reason, lead = 1, box[HEAVINESS] - other[HEAVINESS]
    else:
        reason, lead = 2, other[ARRIVAL] - box[ARRIVAL]
    chance = tables.order[int(box[MODE]), reason]
    return chance if lead > 0 else 1 - chance if lead < 0 else 0.5


@subroutine
def take_survey(
    site: Site,
    stock: Stock,
    tables: Tables,
    box: np.ndarray,
    kind: int,
    origin: int,
    now: float,
    survey: Survey,
) -> int:
    """Count and judge the legal stacks, for an arrival or for a container that leaves `origin`."""
    own, count = _foresee(tables, box, now, survey.times), 0
    home, home_bay, _ = position(site, max(origin, 0))
    if origin != NONE and site.within_bay[0] and site.accepts[kind, home]:
        count = _survey_bay(site, stock, tables, box, origin, home, home_bay, now, own, survey, 0)
        if count:
            return count
    for block in range(len(site.blocks)):
        if site.accepts[kind, block] and (origin == NONE or block == home):
            for bay in range(site.blocks[block, BAYS]):
                count = _survey_bay(
                    site, stock, tables, box, origin, block, bay, now, own, survey, count
                )
    return count


@subroutine
def spare_digging_room(site: Site, stock: Stock, survey: Survey, count: int) -> int:
    """Drop the blocks that an arrival would leave without room to dig, unless all are that full.

    A container in the way must stay in its block, so a full block is a dead end.
    """
    kept = start = 0
    while start < count:
        block, stop, room = site.block_of[survey.stacks[start]], start, 0
        tiers = site.blocks[block, TIERS]
        while stop < count and site.block_of[survey.stacks[stop]] == block:
            room, stop = room + tiers - stock.height[survey.stacks[stop]], stop + 1
        if room > DIGGING_STACKS * tiers:
            for at in range(start if kept < start else stop, stop):
                survey.stacks[kept + at - start] = survey.stacks[at]
                for finding in range(FINDINGS):
                    survey.findings[kept + at - start, finding] = survey.findings[at, finding]
            kept += stop - start
        start = stop
    return kept if kept else count


@subroutine
def judge_stack(
    stock: Stock, tables: Tables, box: np.ndarray, stack: int, now: float, survey: Survey
) -> None:
    """The findings for one stack, legal or not, as the survey's first."""
    _judge(
        stock,
        tables,
        box,
        stack,
        now,
        _foresee(tables, box, now, survey.times),
        survey,
        survey.findings[0],
    )


@inline
def _foresee(tables: Tables, box: np.ndarray, now: float, times: np.ndarray) -> float:
    """Fill in the container's equally likely departures, and return its median time left."""
    table, anchor = belief(tables, box, now)
    still, quantiles = (
        tables.survival[table, _bin(tables, table, now - anchor)],
        tables.quantiles[table],
    )
    for sample in range(SAMPLES):
        level = 1 - still * (1 - (sample + 0.5) / SAMPLES)
        place = min(max((level - LOWEST_LEVEL) / LEVEL_STEP, 0.0), len(quantiles) - 1.001)
        below = int(place)
        hours = quantiles[below] + (place - below) * (quantiles[below + 1] - quantiles[below])
        times[sample] = max(now, anchor + hours)
    return hours_left(tables, table, now - anchor)


@subroutine
def _survey_bay(
    site: Site,
    stock: Stock,
    tables: Tables,
    box: np.ndarray,
    origin: int,
    block: int,
    bay: int,
    now: float,
    own: float,
    survey: Survey,
    count: int,
) -> int:
    rows, tiers = site.blocks[block, ROWS], site.blocks[block, TIERS]
    first, start, room, empties = site.blocks[block, FIRST_STACK] + bay * rows, count, 0, 0
    for stack in range(first, first + rows):
        if stack != origin and is_legal(site, stock, stack, tiers, box):
            room, empties = room + tiers - stock.height[stack], empties + (stock.height[stack] == 0)
            survey.stacks[count] = stack
            _judge(stock, tables, box, stack, now, own, survey, survey.findings[count])
            count += 1
    for at in range(start, count):
        survey.findings[at, BAY_ROOM], survey.findings[at, BAY_EMPTIES] = room, empties
    return count


@inline
def _judge(
    stock: Stock,
    tables: Tables,
    box: np.ndarray,
    stack: int,
    now: float,
    own: float,
    survey: Survey,
    findings: np.ndarray,
) -> None:
    times, outlast = survey.times, survey.outlast
    for sample in range(SAMPLES):
        outlast[sample] = 1
    odds, blocked, earliest = 0.0, 0.0, max(EMPTY_STACK_HOURS, 1.2 * own)
    for tier in range(stock.height[stack]):
        other = stock.facts[stack, tier]
        if same_call(box, other):
            first = leaves_first(tables, box, other)
            odds, blocked = odds + (1 - first) / first, blocked + 1 - first
            earliest = min(earliest, own * (1 + 0.01 * (first - 0.5)))
            continue
        table, anchor = belief(tables, other, now)
        earliest = min(earliest, hours_left(tables, table, now - anchor))
        if times[SAMPLES - 1] - anchor <= tables.span[table, 0]:
            continue  # it is sure to stay longer
        survival, stays = tables.survival[table], single(0)
        scale = single(1) / survival[_bin(tables, table, now - anchor)]
        for sample in range(SAMPLES):
            chance = scale * survival[_bin(tables, table, times[sample] - anchor)]
            outlast[sample] *= chance
            stays += chance
        blocked += 1 - stays / SAMPLES
    clear = 0.0
    for sample in range(SAMPLES):
        clear += outlast[sample]
    # Odds within its own call add up: on top of k equals, it leaves first 1 time in k + 1.
    findings[CHANCE] = 1 - clear / SAMPLES / (1 + odds)
    findings[BLOCKED], findings[SLACK] = blocked, math.log(single(earliest / own))
