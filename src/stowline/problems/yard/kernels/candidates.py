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
PROPOSERS = (
    *(Rule.LOWEST, Rule.CATEGORY, Rule.MINMAX, Rule.RESHUFFLES, Rule.SACRIFICE),
    *(Rule.SAFEST, Rule.TALLEST, Rule.REFUGE, Rule.SPOILED),
)
# A shortlist has all of these actions or only the first twelve, and then one for each user rule.
ACTIONS = (
    *(f"risk-{rank + 1}" for rank in range(NUM_BY_RISK)),
    *(rule.name.lower() for rule in PROPOSERS),
)
MAX_TIED = 2  # At most this many stacks with one score are listed, such as empty ones.


@inline
def is_full(shortlist: Shortlist) -> bool:
    """Return whether all of the built-in rules propose."""
    return len(shortlist.proposals) - len(shortlist.callbacks) == len(ACTIONS)


@subroutine
def propose_by_rules(decision: Decision, count: int, shortlist: Shortlist) -> None:
    """Let every rule propose among `count` scored stacks, of which there is at least one."""
    proposals = shortlist.proposals
    proposals.fill(NONE)
    _rank_by_risk(decision, count, shortlist)
    num_built_in = len(proposals) - len(shortlist.callbacks)
    # With fewer stacks the risk rule has listed them all, and only a full shortlist's policy
    # needs to know which of them each rule prefers.
    if count > MAX_TIED or is_full(shortlist):
        for action in range(NUM_BY_RISK, num_built_in):
            proposals[action] = best_by(PROPOSERS[action - NUM_BY_RISK].value, decision, count)
    for number, callback in enumerate(shortlist.callbacks):
        proposals[num_built_in + number] = best_by_user_rule(callback, decision, count)
    for action, index in enumerate(proposals):
        shortlist.stacks[action] = NONE if index == NONE else decision.scores.stack[index]


@inline
def pick_proposals(shortlist: Shortlist) -> None:
    """Make each proposal a candidate, unless an earlier one is the same."""
    for action, index in enumerate(shortlist.proposals):
        is_repeated = False
        for earlier in range(action):
            is_repeated |= shortlist.proposals[earlier] == index
        shortlist.picks[action] = NONE if is_repeated else index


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
    picks = shortlist.proposals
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
