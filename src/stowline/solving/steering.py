"""Operator selection: choosing the operator, strength and heat of each burst of a search.

A burst's yield is the logarithm of its improvements for its work, compared with the bursts before
and after it. The comparison is needed because improvements dry up as a search cools, whatever its
settings.
"""

import math
from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from stowline.core.env import Agent, Space
from stowline.policy.file import Part
from stowline.solving.local_search import LocalSearch, OperatorSet

NUM_BURSTS = 16
MAX_OPERATORS = 3
REACTION_FACTOR = 0.4  # A roulette weight moves this far toward a burst's score.

# The steerer sees these features of each setting. Policy files store the names.
FEATURES = (
    "is the fixed setting",
    *(f"operator {number}" for number in range(1, MAX_OPERATORS + 1)),
    "strength",  # This and the heat are logarithms of the ratio to the fixed setting's.
    "heat",
    "operator's yield",  # It averages the bursts with the same operator.
    "strength's yield",
    # The rest are the same for every setting.
    "progress",
    "effort",
    "size",
    "first trait",
    "second trait",
    "accepted",  # This and the next two describe the last burst.
    "improved",
    "gain",
    "above the best",
)


def space_of(operator_set: OperatorSet) -> Space:
    """Return the steerer's space, which has a candidate for each setting."""
    actions = tuple(
        f"{operator_set.operators[setting.operator]} {setting.strength} ×{setting.heat:g}"
        for setting in operator_set.settings
    )
    return Space("candidates", (len(actions), len(FEATURES)), actions, FEATURES)


class SearchHistory:
    """What the bursts of one search have achieved. It is all that any steering gets to see."""

    def __init__(self, search: LocalSearch):
        self.settings = search.operator_set.settings
        self.fixed_choice = self.settings.index(search.operator_set.fixed)
        self.size = search.size
        self.unit = search.unit
        self.traits = search.traits
        self.choices: list[int] = []  # It holds each burst's index into `settings`.
        self.stats = [search.stats]  # They are taken before the first burst, and after each.
        self.effort = 1.0  # It is the whole search's milliseconds of work for each item, if known.

    def record(self, choice: int, search: LocalSearch) -> None:
        """Add a burst that has just ended."""
        self.choices.append(choice)
        self.stats.append(search.stats)

    def yields(self) -> np.ndarray:
        """Return the yield of each burst so far, as (bursts,)."""
        improved = np.diff([stats.improved for stats in self.stats])
        work = np.diff([stats.work for stats in self.stats])
        rates = np.log((improved + 1) / (work + 1))
        rise_from_previous = np.diff(rates, prepend=rates[:1]).clip(-2, 2)
        rise_to_next = np.diff(rates, append=rates[-1:]).clip(-2, 2)
        return rise_from_previous - rise_to_next

    def observe(self) -> np.ndarray:
        """Return the steerer's observation, as (settings, FEATURES) of float32."""
        values = self._setting_features() | self._search_features()
        obs = np.zeros((len(self.settings), len(FEATURES)), np.float32)
        for column, name in enumerate(FEATURES):
            obs[:, column] = values[name]
        return obs

    def _setting_features(self) -> dict[str, Any]:
        operators, strengths, heats = np.array(self.settings).T
        fixed_setting = self.settings[self.fixed_choice]
        yields = self.yields() if self.choices else np.zeros(0)
        return {
            "is the fixed setting": np.arange(len(self.settings)) == self.fixed_choice,
            **{f"operator {index + 1}": operators == index for index in range(MAX_OPERATORS)},
            "strength": np.log(strengths / fixed_setting.strength),
            "heat": np.log(heats / fixed_setting.heat),
            "operator's yield": self._mean_yields(operators, yields),
            "strength's yield": self._mean_yields(strengths, yields),
        }

    def _mean_yields(self, values: np.ndarray, yields: np.ndarray) -> np.ndarray:
        """Return, for each setting, the mean yield of the bursts with its entry of `values`."""
        is_alike = values[:, None] == values[self.choices]
        # One more burst with a yield of 0 keeps a mean of few bursts modest.
        return is_alike @ yields / (1 + is_alike.sum(1))

    def _search_features(self) -> dict[str, float]:
        now = self.stats[-1]
        before = self.stats[-2] if self.choices else now
        iterations = now.iterations - before.iterations
        cost_scale = self.unit * math.sqrt(self.size)
        first_trait, second_trait = self.traits
        return {
            "progress": 2 * len(self.choices) / NUM_BURSTS - 1,
            "effort": math.log(min(max(self.effort, 1e-3), 10.0) / 0.3) / 2,
            "size": math.log(min(self.size, 2000) / 300),
            "first trait": first_trait,
            "second trait": second_trait,
            "accepted": _log_rate(now.accepted - before.accepted, iterations),
            "improved": _log_rate(now.improved - before.improved, iterations),
            "gain": math.tanh((before.current_cost - now.current_cost) / cost_scale),
            "above the best": math.tanh((now.current_cost - now.best_cost) / cost_scale),
        }


def _log_rate(count: float, iterations: float) -> float:
    """Return a feature that is 0 for once in 20 iterations, and also before the first burst."""
    return math.log((count + 1) / (iterations + 20) * 20) / 2


class Steering(Protocol):
    """Chooses the setting of each burst."""

    def __call__(self, history: SearchHistory, rng: np.random.Generator, /) -> int:
        """Return the next setting's index into `history.settings`."""


def fixed(history: SearchHistory, _: np.random.Generator) -> int:
    """Always choose the setting that was tuned for the problem."""
    return history.fixed_choice


def uniform(history: SearchHistory, rng: np.random.Generator) -> int:
    """Choose any setting with the same chance."""
    return int(rng.integers(len(history.settings)))


def roulette(history: SearchHistory, rng: np.random.Generator) -> int:
    """Choose by the roulette wheel of ALNS (Ropke and Pisinger 2006).

    Operators, strengths and heats each have a wheel, since one over whole settings could not learn
    anything in so few bursts.
    """
    scores = np.exp(history.yields()) if history.choices else ()
    odds = np.ones(len(history.settings))
    for values in np.array(history.settings).T:
        weights = np.ones(len(values))
        for choice, score in zip(history.choices, scores, strict=True):
            is_alike = values == values[choice]
            weights[is_alike] += REACTION_FACTOR * (score - weights[choice])
        odds *= weights
    return int(rng.choice(len(odds), p=odds / odds.sum()))


RULES: Mapping[str, Steering] = {"fixed": fixed, "uniform": uniform, "roulette": roulette}


def by_network(agent: Agent, operator_set: OperatorSet) -> Steering:
    """Return the steering that takes the setting which a policy's steerer scores highest."""
    part = agent.scores
    assert isinstance(part, Part)
    part.check(space_of(operator_set))
    mask = np.ones((1, len(operator_set.settings)), np.bool_)

    def steer(history: SearchHistory, _: np.random.Generator) -> int:
        return int(part.logits(history.observe()[None], mask).argmax())

    return steer
