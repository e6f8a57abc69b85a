"""Choosing the operator, strength and temperature of each burst of a search."""

import math
from collections.abc import Mapping
from typing import Protocol

import numpy as np

from stowline.core.env import Agent, Space
from stowline.policy.file import Part
from stowline.solving.local_search import (
    STATS,
    LocalSearch,
    OperatorSet,
)

BURSTS = 16
MOST_OPERATORS = 3
FEATURES = (
    "is the fixed setting",
    *(f"operator {at + 1}" for at in range(MOST_OPERATORS)),
    "strength",  # these two as logarithms, against the fixed setting's
    "heat",
    "operator's yield",  # improvements for its work, against the mean of all; likewise below
    "strength's yield",
    # The rest are the same for every candidate.
    "progress",
    "effort",  # the whole budget, for each item
    "size",
    "first trait",
    "second trait",
    "accepted",  # these three in the last burst
    "improved",
    "gain",
    "above the best",
)
YIELDS, SITUATION = FEATURES.index("operator's yield"), FEATURES.index("progress")


def space_of(menu: OperatorSet) -> Space:
    names = tuple(f"{menu.operators[it]} {size} ×{heat:g}" for it, size, heat in menu.settings)
    return Space("candidates", (len(names), len(FEATURES)), names, FEATURES)


class SearchHistory:
    """What the bursts of one search have achieved: all that any steering gets to see."""

    def __init__(self, walk: LocalSearch):
        self.operator_set, self.settings = walk.operator_set, walk.operator_set.settings
        self.size, self.unit, self.traits = walk.size, walk.unit, walk.traits
        self.chosen: list[int] = []
        self.stats = [walk.state.stats.copy()[0]]  # before the first burst, and after each
        self.effort = 1.0  # milliseconds of work for each item, as far as that is known

    def note(self, choice: int, walk: LocalSearch) -> None:
        self.chosen.append(choice)
        self.stats.append(walk.state.stats.copy()[0])

    def yields(self) -> np.ndarray:
        """Each burst's improvements for its work, against those of the bursts beside it.

        Improvements dry up as a search cools, whatever its settings.
        """
        improved = np.diff([stats.improved for stats in self.stats])
        work = np.diff([stats.work for stats in self.stats])
        rates = np.log((improved + 1) / (work + 1))
        return np.diff(rates, prepend=rates[:1]).clip(-2, 2) - np.diff(
            rates, append=rates[-1:]
        ).clip(-2, 2)

    def observe(self) -> np.ndarray:
        table, fixed = np.array(self.settings), self.operator_set.fixed
        obs = np.zeros((len(table), len(FEATURES)), np.float32)
        obs[self.settings.index(fixed), 0] = 1
        obs[np.arange(len(table)), 1 + table[:, 0].astype(int)] = 1
        obs[:, YIELDS - 2 : YIELDS] = np.log(table[:, 1:] / fixed[1:])
        if self.chosen:
            yields = self.yields()
            for column in range(2):
                alike = table[:, column, None] == table[self.chosen, column]
                obs[:, YIELDS + column] = alike @ yields / (1 + alike.sum(1))
        now = self.stats[-1]
        change = np.rec.array([tuple(np.subtract(now.item(), self.stats[-2:][0].item()))], STATS)[0]
        scale = self.unit * math.sqrt(self.size)
        obs[:, SITUATION:] = (
            2 * len(self.chosen) / BURSTS - 1,
            math.log(min(max(self.effort, 1e-3), 10.0) / 0.3) / 2,
            math.log(min(self.size, 2000) / 300),
            *self.traits,
            *(
                math.log((change[it] + 1) / (change.iterations + 20) * 20) / 2
                for it in ("accepted", "improved")
            ),
            math.tanh(-change.current_cost / scale),
            math.tanh((now.current_cost - now.best_cost) / scale),
        )
        return obs


class Steering(Protocol):
    def __call__(self, book: SearchHistory, rng: np.random.Generator, /) -> int:
        """The next setting, by its place in the menu."""


def fixed(book: SearchHistory, _: np.random.Generator) -> int:
    return book.settings.index(book.operator_set.fixed)


def uniform(book: SearchHistory, rng: np.random.Generator) -> int:
    return int(rng.integers(len(book.settings)))


def roulette(book: SearchHistory, rng: np.random.Generator) -> int:
    """ALNS's wheel (Ropke and Pisinger 2006): one for operators, strengths and heats each.

    A wheel over whole settings could not learn anything in so few bursts.
    """
    table, odds = np.array(book.settings), np.ones(len(book.settings))
    scores = np.exp(book.yields()) if book.chosen else ()
    for values in table.T:
        weights = np.ones(len(table))
        for choice, score in zip(book.chosen, scores, strict=True):
            weights += (values == values[choice]) * 0.4 * (score - weights)
        odds *= weights
    return int(rng.choice(len(odds), p=odds / odds.sum()))


RULES: Mapping[str, Steering] = {"fixed": fixed, "uniform": uniform, "roulette": roulette}


def by_network(agent: Agent, menu: OperatorSet) -> Steering:
    part = agent.scores
    assert isinstance(part, Part)
    part.check(space_of(menu))
    legal = np.ones((1, len(menu.settings)), np.bool_)
    return lambda book, _: int(part.logits(book.observe()[None], legal).argmax())
