"""The shortlist: the few stacks that the rules put forward for the policy to choose among."""

import numpy as np

from stowline.jit.decorators import inline, subroutine
from stowline.jit.random import uniform
from stowline.problems.yard.kernels.records import NONE, Decision, Shortlist
from stowline.problems.yard.kernels.rules import (
    TIE_BREAK,
    Rule,
    best_by,
    best_by_user_rule,
    risk_score,
)

NUM_BY_RISK = 7  # The risk rule proposes its best few stacks, and each other rule its best one.
PROPOSERS = (Rule.LOWEST, Rule.CATEGORY, Rule.MINMAX, Rule.RESHUFFLES, Rule.SACRIFICE)
ACTIONS = (
    *(f"risk-{rank + 1}" for rank in range(NUM_BY_RISK)),
    *(rule.name.lower() for rule in PROPOSERS),
)
MAX_TIED = 2  # At most this many stacks with one score are listed, such as empty ones.


@subroutine
def fill_shortlist(decision: Decision, count: int, shortlist: Shortlist) -> None:
    """Let every rule propose among `count` scored stacks, of which there is at least one."""
    picks = shortlist.picks
    picks.fill(NONE)
    _rank_by_risk(decision, count, shortlist)
    # With fewer stacks, the risk rule has listed them all.
    if count > MAX_TIED:
        for number, rule in enumerate(PROPOSERS):
            picks[NUM_BY_RISK + number] = best_by(rule, decision, count)
    for number, callback in enumerate(shortlist.callbacks):
        picks[len(ACTIONS) + number] = best_by_user_rule(callback, decision, count)

    for action, pick in enumerate(picks):
        shortlist.stacks[action] = NONE if pick == NONE else decision.scores.stack[pick]
        for earlier in range(action):
            if picks[earlier] == pick:
                picks[action] = NONE


@inline
def _rank_by_risk(decision: Decision, count: int, shortlist: Shortlist) -> None:
    shortlist.risk_scores.fill(-np.inf)
    for index in range(count):
        score = risk_score(decision, index)
        if score + TIE_BREAK > shortlist.risk_scores[NUM_BY_RISK - 1]:
            _insert(shortlist, index, score + TIE_BREAK * uniform(decision.stream, 0))


@inline
def _insert(shortlist: Shortlist, index: int, score: float) -> None:
    """Keep the best few in order. A newcomer replaces the last one, or the last that it ties."""
    picks = shortlist.picks
    scores = shortlist.risk_scores
    num_tied = 0
    rank = NUM_BY_RISK - 1
    for other in range(NUM_BY_RISK):
        if abs(scores[other] - score) <= TIE_BREAK:
            num_tied += 1
            if num_tied == MAX_TIED:
                rank = other
    if score <= scores[rank]:
        return
    while rank > 0 and scores[rank - 1] < score:
        picks[rank] = picks[rank - 1]
        scores[rank] = scores[rank - 1]
        rank -= 1
    picks[rank] = index
    scores[rank] = score
