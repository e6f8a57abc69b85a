"""The user's rules where a decision is a price for each candidate.

A rule returns prices, or booleans that take each candidate or leave it. As a baseline it sets the
prices. A policy sees its price, as a score, in one more feature after the problem's own. The
leader's is also put before them all, which is where a `Pricer` takes its prior from.
"""

from typing import Any

import numpy as np

from stowline.core import user_rules
from stowline.core.env import PricedEnv
from stowline.core.errors import InputError
from stowline.core.user_rules import UserRule
from stowline.jit.callbacks import move_type
from stowline.policy.migration import FLAG

MAX_FEATURE = 5.0  # A network cannot read the infinite scores of the prices 0 and infinity.


def scores(rule: UserRule, env: PricedEnv) -> np.ndarray:
    """Return a rule's prices as scores, of the shape (episodes, candidates)."""
    table = np.zeros(env.buffers.mask.shape)
    for row in np.flatnonzero(env.buffers.mask.any(axis=1)).tolist():
        values = _row_scores(rule, env, row)
        table[row, : len(values)] = values
    return table


def add_features(env: PricedEnv, problem: str, settings: Any) -> None:
    """Let an environment that is not yet reset show the prices of the rules in the settings."""
    rules = [user_rules.find(problem, name) for name in settings.own]
    leader = [settings.own.index(settings.leader)] if settings.leader else []
    first = [f"follows {settings.leader}"] if settings.leader else []
    features = (*first, *env.space.features, *(f"{FLAG}{name}" for name in settings.own))
    env.space = env.space._replace(shape=(0, len(features)), features=features)

    def extend(env: PricedEnv, row: int, obs: np.ndarray) -> np.ndarray:
        advice = np.column_stack([_row_scores(rule, env, row) for rule in rules])
        advice = advice.clip(-MAX_FEATURE, MAX_FEATURE)
        return np.hstack([advice[:, leader], obs, advice])

    env.extend = extend


def num_added(settings: Any) -> tuple[int, int]:
    """Return how many features `add_features` puts before the problem's own, and how many after."""
    return int(bool(getattr(settings, "leader", None))), len(getattr(settings, "own", ()))


def _row_scores(rule: UserRule, env: PricedEnv, row: int) -> np.ndarray:
    """Show a rule the candidates of one episode, and return its prices as scores."""
    fields = env.describe(row)
    columns = np.broadcast_arrays(*fields.values())
    candidates = np.rec.fromarrays(columns, move_type(list(fields)))
    candidates.flags.writeable = False
    try:
        answer = rule(candidates)
    except Exception as error:
        raise rule.failure(error) from error
    prices = _as_prices(answer, len(candidates))
    if prices is None:
        raise InputError(
            f"the rule {rule.name!r} must return a price that is not NaN, or a boolean, for each "
            f"of the {len(candidates)} candidates that it is given"
        )
    with np.errstate(divide="ignore"):
        return np.log(prices.clip(0) / env.price_unit(row))


def _as_prices(answer: Any, count: int) -> np.ndarray | None:
    """Return the prices that a rule's answer stands for, or None if it is no valid answer."""
    try:
        values = np.asarray(answer)
        prices = np.where(values, np.inf, 0.0) if values.dtype == bool else values.astype(float)
    except (TypeError, ValueError):
        return None
    return prices if prices.shape == (count,) and not np.isnan(prices).any() else None
