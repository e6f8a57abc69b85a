"""The kernels of a live yard. They judge stacks exactly as a replay does."""

import numpy as np

from stowline.core.kernels import kernel
from stowline.problems.yard import candidates as seen
from stowline.problems.yard.beliefs import Tables
from stowline.problems.yard.rules import best_by
from stowline.problems.yard.stock import (
    ARRIVAL,
    FACTS,
    KIND,
    NONE,
    RISK,
    Site,
    Stock,
    crane_seconds,
)  # fmt: skip
from stowline.problems.yard.survey import (
    CHANCE,
    Survey,
    judge_stack,
    single,
    spare_digging_room,
    take_survey,
)


@kernel
def stack_all(
    stock: Stock, tables: Tables, facts: np.ndarray, stacks: np.ndarray, survey: Survey
) -> None:
    """From the ground up. Each container's chance of blocking is judged as on its arrival."""
    for at, stack in enumerate(stacks):
        judge_stack(stock, tables, facts[at], stack, facts[at, ARRIVAL], survey)
        facts[at, RISK] = survey.findings[0, CHANCE]
        for fact in range(FACTS):
            stock.facts[stack, stock.height[stack], fact] = facts[at, fact]
        stock.height[stack] += 1


@kernel
def consider(
    site: Site,
    stock: Stock,
    tables: Tables,
    box: np.ndarray,
    origin: int,
    hours: float,
    weights: np.ndarray,
    survey: Survey,
    streams: np.ndarray,
    wanted: np.ndarray,
    picks: np.ndarray,
    scores: np.ndarray,
    desks: np.ndarray,
    offers: np.ndarray,
    obs: np.ndarray,
) -> bool:
    """Pick the legal ones among the `wanted` stacks, which are sorted, or else the rules' own."""
    now = single(hours)
    count = take_survey(site, stock, tables, box, int(box[KIND]), origin, now, survey)
    if len(wanted):
        found = cursor = 0
        for stack in wanted:
            while cursor < count and survey.stacks[cursor] < stack:
                cursor += 1
            if cursor < count and survey.stacks[cursor] == stack:
                picks[found] = cursor
                found += 1
        for at in range(len(desks) if count else 0):
            pick = best_by(desks[at], site, stock, box, origin, weights, survey, count, streams, 0)
            offers[at - len(desks)] = survey.stacks[pick]
    elif count:
        count = spare_digging_room(site, stock, survey, count) if origin == NONE else count
        seen.shortlist(
            site,
            stock,
            box,
            origin,
            weights,
            survey,
            count,
            streams,
            0,
            picks,
            scores,
            desks,
            offers,
        )
    if picks[0] != NONE:
        seen.describe(site, stock, tables, box, origin, now, weights, survey, count, picks, obs)
    return picks[0] != NONE


@kernel
def commit(
    site: Site,
    stock: Stock,
    tables: Tables,
    box: np.ndarray,
    origin: int,
    target: int,
    hours: float,
    survey: Survey,
) -> float:
    """Move the crane, and return the chance that the container blocks on `target`."""
    crane_seconds(site, stock, origin, target, True)
    if target == NONE:
        return 0.0
    judge_stack(stock, tables, box, target, single(hours), survey)
    return survey.findings[0, CHANCE]
