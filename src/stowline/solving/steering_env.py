"""Steering a problem's search, as a problem of its own that PPO can train on.

Observation: a row for each setting of the menu; see `steering.FEATURES`.
Actions: the setting of the next burst.
Reward: at the end, the per cent by which the best solution is below the first one.
Ending: terminated after the last burst. The budget is work, so an episode repeats exactly.
"""

import copy
import math
import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from stowline.core.env import Agent, Env
from stowline.core.problem import Problem
from stowline.core.results import Instance, Solution
from stowline.core.rng import stream
from stowline.policy.networks import prior_rule
from stowline.solving.annealing import SLICES
from stowline.solving.local_search import LocalSearch, SearchSettings, Segment
from stowline.solving.steering import BURSTS, SearchHistory, space_of

if TYPE_CHECKING:
    from stowline.solving.solvers import LocalSearchSolver

POOL = 400  # generated instances to train on
STEERER_SETUP: dict[str, Any] = {
    "network": {"kind": "scorer", "units": 16, "prior": 0.0},
    "ppo": {
        "envs": 64,
        "memory": 64 * BURSTS,  # one whole search in each environment
        "minibatch": 512,
        "epochs": 3,
        "advantage": "paired",
        "discount": 1.0,
        "learning_rate": {"start": 4e-3, "end": 1e-3, "over": 60_000, "unit": "steps"},
        "entropy": 0.005,
    },
    "evaluation": {"every": 20_000, "instances": 150},
}


class Choices(NamedTuple):
    """All that is stored of an episode: its walk can be played again from these."""

    taken: np.ndarray  # (episodes, bursts)
    burst: np.ndarray


class SteeringEnv(Env):
    state: Choices

    def __init__(
        self,
        solver: "LocalSearchSolver",
        settings: SearchSettings,
        size: int,
        seed: int,
        instances: Sequence[Instance],
    ):
        self.solver = solver
        self.settings = settings
        self.pool = instances
        super().__init__(space_of(solver.operator_set), size, seed, len(self.pool))
        self.state = Choices(np.zeros((size, BURSTS), np.int64), np.zeros(size, np.int64))
        self.searches: dict[int, tuple[LocalSearch, SearchHistory]] = {}

    def step(self, actions: np.ndarray) -> None:
        self.buffers.reward[:] = 0
        for row in np.flatnonzero(~self.done).tolist():
            walk, book = self._search(row)
            _burst(walk, book, actions[row])
            self.state.taken[row, self.state.burst[row]] = actions[row]
            self.state.burst[row] += 1
            self.buffers.obs[row] = book.observe()
            if self.state.burst[row] == BURSTS:
                first, last = book.stats[0].best_cost, book.stats[-1].best_cost
                self.buffers.reward[row] = 100 * (first - last) / (first or 1)
                self.buffers.terminated[row] = True

    def clone(self, sources: np.ndarray) -> None:
        super().clone(sources)
        for row, source in enumerate(sources.tolist()):
            if row != source:
                walk, book = self._search(source)
                self.searches[row] = walk.fork(), copy.deepcopy(book)

    def _begin(self, rows: np.ndarray) -> None:
        self.state.burst[rows] = 0
        for row in rows.tolist():
            self.searches.pop(row, None)
            self.buffers.obs[row] = self._search(row)[1].observe()

    def _search(self, row: int) -> tuple[LocalSearch, SearchHistory]:
        if row not in self.searches:
            instance = self.pool[self.buffers.instance[row]]
            walk = self.solver.local_search(instance, int(self.buffers.streams[row]), math.inf)
            book = SearchHistory(walk)
            # An instance always gets the same budget, so that methods can be compared on it.
            (least, most), share = (
                self.settings.search_ms,
                zlib.crc32(instance.fingerprint()) / 2**32,
            )
            book.effort = least * (most / least) ** share / walk.size
            for choice in self.state.taken[row, : self.state.burst[row]]:
                _burst(walk, book, choice)
            self.searches[row] = walk, book
        return self.searches[row]


def _burst(walk: LocalSearch, book: SearchHistory, choice: int) -> None:
    setting = book.settings[choice]
    for step in range(1, SLICES + 1):
        progress = (len(book.chosen) + step / SLICES) / BURSTS
        heat = setting.heat * book.unit * book.operator_set.temperature(progress, book.effort)
        walk.run(Segment.of(setting, heat, math.inf, progress * book.effort * book.size * 1e6))
    book.note(int(choice), walk)


def steering_of(problem: Problem, solver: "LocalSearchSolver") -> Problem:
    """Return the problem with searches as its episodes, and the fixed schedule as its rule."""

    def make_env(settings: Any, size: int, seed: int, instances: Sequence[Instance] = ()) -> Env:
        pool = instances or problem.simulator.generate(settings, POOL, stream(seed, "searches"))
        return SteeringEnv(solver, settings, size, seed, pool)

    def solution(instance: Instance, env: SteeringEnv, row: int) -> Solution:
        return env.searches[row][0].solution()

    def fixed_schedule(settings: Any) -> Sequence[Agent]:
        return [Agent("fixed", prior_rule, settings)]

    steered = copy.copy(problem)
    steered.simulator = replace(problem.simulator, make_env=make_env, solution=solution)
    steered.rules = replace(problem.rules, for_training=fixed_schedule)
    steered.evaluator = replace(problem.evaluator, reference=None)
    return steered
