"""A priced problem in plain NumPy: name the worth of each parcel, whose best price is known.

A parcel has a guess and two traits. The logarithm of its worth is the guess plus `BEST_HEAD` times
its features, plus `bend` times the absolute value of the first trait, which no linear head can fit.
"""

from dataclasses import dataclass

import numpy as np

from stowline.core.checker import Checker
from stowline.core.env import Agent, EnvSettings, PricedEnv, Space
from stowline.core.evaluator import Evaluator
from stowline.core.problem import Problem
from stowline.core.problem_io import Reader, Writer
from stowline.core.rng import stream
from stowline.core.settings import Settings
from stowline.core.simulator import Lesson, PolicySpec, Rules, Simulator
from stowline.policy.networks import prior_rule
from stowline.solving.solvers import OnlineSolver

FEATURES = ("guess", "weight", "volume")
BEST_HEAD = np.array([0.0, 0.6, -0.4])
ROUND_SIZES = (12, 0, 20)  # The number of candidates changes, and may be 0.
BASE_COST = 20.0


class ParcelSettings(EnvSettings, frozen=True):
    bend: float = 0.0


@dataclass(frozen=True, eq=False)
class Parcels:
    features: np.ndarray
    worth: np.ndarray
    name: str = "parcels"
    size: int = 1
    shape: int = 1

    def fingerprint(self):
        return self.features.tobytes()


def generate(settings, count, rng):
    instances = []
    for features in rng.normal(size=(count, sum(ROUND_SIZES), len(FEATURES))).astype(np.float32):
        worth = features[:, 0] + features @ BEST_HEAD + settings.bend * abs(features[:, 1])
        instances.append(Parcels(features, worth))
    return instances


class ParcelEnv(PricedEnv):
    def __init__(self, settings, size, seed, instances=()):
        self.pool = instances or generate(settings, 50, stream(seed, "parcels"))
        super().__init__(Space("candidates", (0, 3), (), FEATURES), size, seed, len(self.pool))
        self.rounds = np.full(size, len(ROUND_SIZES))
        self.scores = [[] for _ in range(size)]

    def _shown(self, row):
        """Return the features and the worth of the parcels of an episode's present round."""
        parcels = self.pool[self.buffers.instance[row]]
        chosen = slice(len(self.scores[row]), sum(ROUND_SIZES[: self.rounds[row] + 1]))
        return parcels.features[chosen], parcels.worth[chosen]

    def _begin(self, rows):
        self.rounds[rows] = 0
        for row in rows:
            self.scores[row] = []
        self.show([self._shown(row)[0] for row in range(self.size)])

    def step(self, actions):
        self.buffers.reward[:] = 0
        for row in np.flatnonzero(~self.done):
            _, worth = self._shown(row)
            scores = actions[row, : len(worth)]
            self.buffers.reward[row] = -BASE_COST / len(ROUND_SIZES) - ((scores - worth) ** 2).sum()
            self.scores[row] += scores.tolist()
            self.rounds[row] += 1
            self.buffers.terminated[row] = self.rounds[row] == len(ROUND_SIZES)
        self.show([self._shown(row)[0] for row in range(self.size)])

    def describe(self, row):
        return dict(zip(FEATURES, self._shown(row)[0].T, strict=True))


def cost(parcels, scores):
    if len(scores) != len(parcels.worth):
        return np.inf
    return BASE_COST + float(((scores - parcels.worth) ** 2).sum())


def teach_worth(settings, instances, scores, rng):
    """Return the slopes of the mean squared error."""
    parcels = instances[rng.integers(len(instances))]
    errors = scores(parcels.features) - parcels.worth
    return Lesson(parcels.features, 2 * errors / len(errors))


PRESET = {
    "threads": 2,
    "network": {"kind": "pricer", "units": 16},
    "ppo": {"learning_rate": {"start": 0.1, "end": 0.0}},
    "exploration": {"pairs": 4, "max_advantage": 1.0, "lessons": 4, "teaching_rate": 0.02},
    "evaluation": {"every": 80, "unit": "episodes", "instances": 10},
}


class ParcelProblem(Problem):
    name = "parcels"
    summary = "name the worth of each parcel"

    reader = Reader(Settings, lambda sources, options: list(sources))
    writer = Writer(export=None, texts=None, plot=None, formats=())
    checker = Checker.from_cost(cost)
    simulator = Simulator(
        ParcelSettings,
        generate,
        ParcelEnv,
        lambda parcels, env, row: env.scores[row],
        teachers={"worth": teach_worth},
    )
    rules = Rules({"guess": Agent("guess", prior_rule, ParcelSettings())}, propose=False)
    policies = PolicySpec({"default": PRESET})
    solver = OnlineSolver()
    evaluator = Evaluator(test_instances=10)
