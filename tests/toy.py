"""A problem from outside the package, in plain NumPy: name the lit lamp, a few times in a row."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stowline.core.checker import Checker
from stowline.core.env import Agent, Env, Space
from stowline.core.evaluator import Evaluator
from stowline.core.problem import Problem
from stowline.core.problem_io import Reader, Writer
from stowline.core.settings import Settings
from stowline.core.simulator import PolicySpec, Rules, Simulator
from stowline.solving.solvers import BeamSolver

LAMPS = 3
NAMES = tuple("abc")


class LampSettings(Settings, frozen=True):
    rounds: int = 4
    truncate: bool = False
    legal: int = LAMPS
    prize: float = 1.0


@dataclass(frozen=True)
class Lamps:
    lit: tuple
    name: str = "lamps"
    size: int = 1
    shape: int = 1

    def fingerprint(self):
        return bytes(self.lit)


class Pool(NamedTuple):
    lit: np.ndarray


class State(NamedTuple):
    round: np.ndarray
    guesses: np.ndarray


class LampEnv(Env):
    def __init__(self, settings, size, seed, instances=()):
        super().__init__(
            Space("vector", (LAMPS + 1,), NAMES, (*NAMES, "round")), size, seed, len(instances)
        )
        self.settings = settings
        lit = [each.lit for each in instances] or np.zeros((size, settings.rounds + 1), int)
        self.pool = Pool(np.array(lit))
        self.state = State(np.zeros(size, int), np.zeros((size, settings.rounds), int))
        self.buffers.mask[:, settings.legal :] = False

    def _generate(self, slots, rng):
        self.pool.lit[slots] = rng.integers(LAMPS, size=self.pool.lit[slots].shape)

    def _begin(self, rows):
        self.state.round[rows] = 0
        self._observe(rows)

    def _lit(self, rows):
        return self.pool.lit[self.buffers.instance[rows], self.state.round[rows]]

    def _observe(self, rows):
        self.buffers.obs[rows, :LAMPS] = np.eye(LAMPS)[self._lit(rows)]
        self.buffers.obs[rows, LAMPS] = self.state.round[rows]

    def step(self, actions):
        rows = np.flatnonzero(~self.done)
        assert self.buffers.mask[rows, actions[rows]].all()
        self.buffers.reward[:] = 0
        self.buffers.reward[rows] = self.settings.prize * (actions[rows] == self._lit(rows))
        self.state.guesses[rows, self.state.round[rows]] = actions[rows]
        self.state.round[rows] += 1
        ending = self.buffers.truncated if self.settings.truncate else self.buffers.terminated
        ending[rows] = self.state.round[rows] == self.settings.rounds
        self._observe(rows)


def generate(settings, count, rng):
    rows = rng.integers(LAMPS, size=(count, settings.rounds + 1)).tolist()
    return [Lamps(tuple(lit)) for lit in rows]


def guesses(instance, env, row):
    return env.state.guesses[row].tolist()


def cost(instance, solution):
    return 1 + sum(guess != lit for guess, lit in zip(solution, instance.lit, strict=False))


PRESET = {
    "threads": 2,
    "network": {"kind": "mlp", "units": 16},
    "ppo": {"envs": 32, "memory": 256, "minibatch": 128, "learning_rate": 0.01},
    "evaluation": {"every": 1024, "instances": 50},
}
FIRST = Agent("first", lambda env: np.zeros((env.size, LAMPS)), LampSettings())


class LampProblem(Problem):
    name = "lamps"
    summary = "name the lit lamp"

    reader = Reader(Settings, lambda sources, options: list(sources))
    writer = Writer(export=None, texts=None, plot=None, formats=())
    checker = Checker.from_cost(cost)
    simulator = Simulator(LampSettings, generate, LampEnv, guesses)
    rules = Rules({"first": FIRST})
    policies = PolicySpec({"default": PRESET})
    solver = BeamSolver()
    evaluator = Evaluator(test_instances=50)
