"""Steering a problem's search, as a problem of its own that PPO can train on."""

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
from stowline.solving.cooling import WorkBudget, run_burst
from stowline.solving.local_search import LocalSearch, SearchSettings
from stowline.solving.steering import NUM_BURSTS, SearchHistory, space_of

if TYPE_CHECKING:
    from stowline.solving.solvers import LocalSearchSolver

POOL_SIZE = 400  # Training generates this many instances.
STEERER_SETUP: dict[str, Any] = {
    "network": {"kind": "scorer", "units": 16, "prior": 0.0},
    "ppo": {
        "envs": 64,
        "memory": 64 * NUM_BURSTS,  # It holds one whole search for each environment.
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
    """All that is stored of the episodes. Their searches can be run again from it."""

    taken: np.ndarray  # (episodes, bursts): the setting of each burst
    burst: np.ndarray  # (episodes,): the number of bursts so far


class Episode(NamedTuple):
    """One search that is under way."""

    search: LocalSearch
    history: SearchHistory

    def run_burst(self, choice: int) -> None:
        """Run the next burst with the setting of this index."""
        run_burst([self.search], self.history, choice, WorkBudget(self.history.effort))

    def percent_saved(self) -> float:
        """Return how far the best solution's cost is below the first one's."""
        first_cost = self.history.stats[0].best_cost
        best_cost = self.history.stats[-1].best_cost
        return 100 * (first_cost - best_cost) / (first_cost or 1)


class SteeringEnv(Env):
    """Runs searches, one burst a step.

    Observation: (settings, features), as `steering.FEATURES` lists them.

    Action: the setting of the next burst.

    Reward: at the end, the per cent by which the best solution is below the first one.

    Ending: an episode terminates after the last burst. Its budget is work, so it repeats exactly.
    """

    state: Choices

    def __init__(
        self,
        solver: "LocalSearchSolver",
        settings: SearchSettings,
        size: int,
        seed: int,
        instances: Sequence[Instance],
    ):
        super().__init__(space_of(solver.operator_set), size, seed, len(instances))
        self.solver = solver
        self.settings = settings
        self.pool = instances
        self.state = Choices(np.zeros((size, NUM_BURSTS), np.int64), np.zeros(size, np.int64))
        self._episodes: dict[int, Episode] = {}

    def step(self, actions: np.ndarray) -> None:
        """Run one burst of each unfinished search."""
        self.buffers.reward[:] = 0
        for row in np.flatnonzero(~self.done).tolist():
            episode = self.episode(row)
            episode.run_burst(int(actions[row]))
            self.state.taken[row, self.state.burst[row]] = actions[row]
            self.state.burst[row] += 1
            self.buffers.obs[row] = episode.history.observe()
            if self.state.burst[row] == NUM_BURSTS:
                self.buffers.reward[row] = episode.percent_saved()
                self.buffers.terminated[row] = True

    def clone(self, sources: np.ndarray) -> None:
        """Make episode i a copy of episode `sources[i]`, with a search of its own."""
        super().clone(sources)
        for row, source in enumerate(sources.tolist()):
            if row != source:
                search, history = self.episode(source)
                self._episodes[row] = Episode(search.fork(), copy.deepcopy(history))

    def episode(self, row: int) -> Episode:
        """Return a row's search. After a checkpoint is loaded, this runs its bursts again."""
        if row not in self._episodes:
            instance = self.pool[self.buffers.instance[row]]
            search = self.solver.local_search(instance, int(self.buffers.streams[row]), math.inf)
            episode = Episode(search, SearchHistory(search))
            episode.history.effort = self._milliseconds(instance) / search.size
            for choice in self.state.taken[row, : self.state.burst[row]].tolist():
                episode.run_burst(choice)
            self._episodes[row] = episode
        return self._episodes[row]

    def _begin(self, rows: np.ndarray) -> None:
        self.state.burst[rows] = 0
        for row in rows.tolist():
            self._episodes.pop(row, None)
            self.buffers.obs[row] = self.episode(row).history.observe()

    def _milliseconds(self, instance: Instance) -> float:
        """Return an instance's budget. It is always the same, so that methods can be compared."""
        least, most = self.settings.search_ms
        quantile = zlib.crc32(instance.fingerprint()) / 2**32
        return least * (most / least) ** quantile


def steering_of(problem: Problem, solver: "LocalSearchSolver") -> Problem:
    """Return the problem with searches as its episodes, and the fixed schedule as its rule."""

    def make_env(settings: Any, size: int, seed: int, instances: Sequence[Instance] = ()) -> Env:
        pool = instances or problem.simulator.generate(
            settings, POOL_SIZE, stream(seed, "searches")
        )
        return SteeringEnv(solver, settings, size, seed, pool)

    def solution(instance: Instance, env: SteeringEnv, row: int) -> Solution:
        return env.episode(row).search.solution()

    def fixed_schedule(settings: Any) -> Sequence[Agent]:
        return [Agent("fixed", prior_rule, settings)]

    steered = copy.copy(problem)
    steered.simulator = replace(problem.simulator, make_env=make_env, solution=solution)
    steered.rules = replace(problem.rules, for_training=fixed_schedule)
    steered.evaluator = replace(problem.evaluator, reference=None)
    return steered
