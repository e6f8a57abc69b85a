"""The rules that a policy is compared with. Each gives the edges scores, as it does."""

import numpy as np

from stowline.core.env import Agent
from stowline.policy.networks import prior_rule
from stowline.problems.fleet.env import FleetEnv
from stowline.problems.fleet.instance import FleetSettings
from stowline.problems.fleet.traffic import follows_lane

TUNED = "traffic"
AGAINST_LANE = 2.0  # A move against its lane costs so many times as much as one with it.


def equal_costs(env: FleetEnv) -> np.ndarray:
    """Let every move cost the same, so that robots take their shortest routes."""
    return np.zeros(env.buffers.mask.shape)


def alternating_lanes(env: FleetEnv) -> np.ndarray:
    """Make rows and columns one-way in turn. A robot may go against a lane, at a higher cost."""
    scores = equal_costs(env)
    for row, traffic in env.traffic.items():
        scores[row, np.flatnonzero(~follows_lane(traffic.floor_graph))] = np.log(AGAINST_LANE)
    return scores


_IGNORING_TRAFFIC = FleetSettings(rounds=1)
RULES = {
    "pibt": Agent("pibt", equal_costs, _IGNORING_TRAFFIC),
    "lanes": Agent("lanes", alternating_lanes, _IGNORING_TRAFFIC),
    TUNED: Agent(TUNED, prior_rule, FleetSettings()),
}


def rules_for(settings: FleetSettings) -> dict[str, Agent]:
    """Return the rules, of which the tuned one expects the same goals as a policy with settings."""
    informed = FleetSettings(rounds=settings.rounds, goal_counts=settings.goal_counts)
    return RULES | {TUNED: RULES[TUNED]._replace(settings=informed)}
