"""How often a policy does what each rule would, and what it costs to take that rule away."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from stowline.core.env import Agent, Env, Rule
from stowline.core.problem import Problem
from stowline.core.results import Instance
from stowline.evaluation.statistics import Estimate, percent_above
from stowline.solving.decoding import batches, costs, play, single_pass
from stowline.solving.with_rules import episodes

MOST_SIZE = 20_000  # of the instances together; each rule takes a pass over them
SHUNNED = -1e30  # finite, so that the move is still taken if there is no other


class Reliance(NamedTuple):
    rule: str
    agreement: float  # the share of decisions, of those for which the rule had a move
    dropped: Estimate | None  # the cost without it, in per cent above the policy's

    def to_dict(self) -> dict[str, object]:
        return self._asdict() | {"dropped": self.dropped and self.dropped._asdict()}


def measure(
    problem: Problem,
    agent: Agent,
    rules: Mapping[str, Agent],
    instances: Sequence[Instance],
    seed: int,
) -> list[Reliance]:
    """Of the rules that propose. Where every move is an action, it is of the baselines instead."""
    instances = instances[
        : max(1, int((np.cumsum([it.size for it in instances]) <= MOST_SIZE).sum()))
    ]
    agreed: list[np.ndarray] = []

    def watch(env: Env, _: np.ndarray, actions: np.ndarray) -> None:
        moves, rows = env.proposals(), np.flatnonzero(~env.done)
        theirs = moves
        if not problem.rules.propose:
            picks = [
                np.where(env.buffers.mask, it.scores(env), -np.inf).argmax(1)
                for it in rules.values()
            ]
            theirs = np.array(picks, int).reshape(len(picks), env.size).T
        same = theirs[rows] == moves[rows, actions[rows], None]
        agreed.append(np.array([same.sum(0), (theirs[rows] >= 0).sum(0)]))

    for batch in batches(instances):
        env = episodes(problem, agent.settings, len(batch), seed, [instances[at] for at in batch])
        env.reset(np.arange(env.size), np.arange(env.size))
        play(env, agent.scores, watch=watch)
    if not agreed:
        return []
    hits, chances = np.sum(agreed, axis=0)
    shares = (hits / np.maximum(chances, 1)).tolist()
    if not problem.rules.propose:
        return [Reliance(name, share, None) for name, share in zip(rules, shares, strict=True)]

    def cost(scores: Rule) -> np.ndarray:
        return costs(
            problem, instances, single_pass(problem, instances, agent._replace(scores=scores), seed)
        )

    whole = cost(agent.scores)
    return [
        Reliance(name, shares[at], percent_above(cost(_without(agent.scores, at)), whole))
        for at, name in enumerate(env.space.actions)
    ]


def _without(rule: Rule, dropped: int) -> Rule:
    """A move stays open if another rule proposes it too."""

    def scores(env: Env) -> np.ndarray:
        moves = env.proposals()
        offered = (moves[:, :, None] == np.delete(moves, dropped, axis=1)[:, None]).any(2)
        return np.where(offered, rule(env), SHUNNED)

    return scores
