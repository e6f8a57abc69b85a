"""The rules that a policy is compared with. Each gives the waiting orders scores, as it does."""

import numpy as np

from stowline.core.env import Agent
from stowline.policy.networks import prior_rule
from stowline.problems.dispatch.env import DispatchEnv
from stowline.problems.dispatch.instance import DispatchSettings
from stowline.problems.dispatch.look_ahead import orders_to_send

LEAVES = np.inf
WAITS = -np.inf
HAND_MADE = "prize"
SAMPLING_SHARE = 0.8  # The look-ahead leaves the rest of a wave's time to the final routing.


def everything_now(env: DispatchEnv) -> np.ndarray:
    """Send every order with the first wave that it is known for."""
    return np.full(env.buffers.mask.shape, LEAVES)


def as_late_as_possible(env: DispatchEnv) -> np.ndarray:
    """Send every order with the last wave that can serve it."""
    return np.full(env.buffers.mask.shape, WAITS)


def urgent_routes(env: DispatchEnv) -> np.ndarray:
    """Route all open orders, and send only the routes that hold an urgent one."""
    scores = as_late_as_possible(env)
    for row in np.flatnonzero(~env.done).tolist():
        day = env.days[row]
        solved = day.route(np.full(len(day.waiting), np.inf), env.budget(0.5))
        for route in solved.routes:
            orders = day.orders_of([route])
            if np.isin(orders, day.urgent).any():
                scores[row, np.flatnonzero(np.isin(day.waiting, orders))] = LEAVES
    return scores


def look_ahead(env: DispatchEnv) -> np.ndarray:
    """Send the orders that leave now in most plans for sampled arrivals of the next wave."""
    scores = as_late_as_possible(env)
    for row in np.flatnonzero(~env.done).tolist():
        is_sent = orders_to_send(env.days[row], env.budget(SAMPLING_SHARE))
        scores[row, np.flatnonzero(is_sent)] = LEAVES
    return scores


_RULES = {
    "now": everything_now,
    "late": as_late_as_possible,
    "urgent-routes": urgent_routes,
    HAND_MADE: prior_rule,
    "look-ahead": look_ahead,
}
RULES = {name: Agent(name, rule, DispatchSettings()) for name, rule in _RULES.items()}
