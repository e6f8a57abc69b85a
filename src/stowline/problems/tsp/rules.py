"""The baselines: each construction rule on its own, and the look-ahead without a network."""

from collections.abc import Mapping, Sequence

import numpy as np

from stowline.core.env import Agent, Env
from stowline.policy.networks import prior_rule
from stowline.problems.tsp.env import THESIS_RULES
from stowline.problems.tsp.settings import RuleName, TspSettings

PRIOR_ALONE = "policy's prior alone"


def _score_only_action(env: Env) -> np.ndarray:
    return np.zeros((env.size, 1))


def _single_rule(name: RuleName) -> Agent:
    """Return an agent whose environment has this rule as its only action."""
    settings = TspSettings(environment="thesis", heuristics=(name,), observation="none")
    return Agent(name, _score_only_action, settings)


RULES = {
    "nn": _single_rule("nn"),
    "mr": _single_rule("mr"),
    "nn2": _single_rule("nn2"),
    "mr2": _single_rule("mr2"),
    "insertion": _single_rule("insertion"),
    "look-ahead": Agent("look-ahead", prior_rule, TspSettings()),
}


def baselines(settings: TspSettings) -> Mapping[str, Agent]:
    """Return the rules, and a policy's look-ahead without its network if no rule equals that."""
    if settings.environment == "thesis":
        has_other_lookahead = settings.observation == "candidates"
    else:
        has_other_lookahead = bool(settings.heuristics)
    agents = dict(RULES)
    if has_other_lookahead:
        agents[PRIOR_ALONE] = Agent(PRIOR_ALONE, prior_rule, settings)
    return agents


def training_baselines(settings: TspSettings) -> Sequence[Agent]:
    """Return the rules that a policy is compared with while it trains."""
    if settings.environment == "thesis":
        return [RULES[name] for name in settings.heuristics or THESIS_RULES if name in RULES]
    return list(RULES.values())


EXPLANATIONS = {
    "policy": "At each step, a trained network chooses whose city to add among several rules.",
    "nn": "The tour's end goes on to the nearest unvisited city.",
    "mr": "The tour's end goes on to the city that would be dearest to reach later.",
    "nn2": "It works like nn, but grows the tour at its start.",
    "mr2": "It works like mr, but grows the tour at its start.",
    "insertion": "In turn, the city farthest from the tour is inserted where it adds least.",
    "look-ahead": "It adds the city after which the planned tour is shortest, and learns nothing.",
    PRIOR_ALONE: "This is the policy's own look-ahead, without its network.",
    "nn-2nd": "A name such as nn-2nd stands for the second nearest city.",
    "insertion2": "The rule insertion2 works like insertion, but grows the tour at its start.",
    "or-tools": "The solver CP-SAT looks for the shortest tour, and for a proof of that.",
}
