"""The edge costs that a policy or a rule gives a floor."""

import threading
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from stowline.core.env import Agent
from stowline.core.problem import Problem
from stowline.problems.fleet.env import FleetEnv
from stowline.problems.fleet.instance import FleetInstance
from stowline.problems.fleet.traffic import TrafficAssignment
from stowline.solving.with_rules import episodes

# The rounds of a large floor are cut so that they route at most this many states in all.
MAX_ROUTED_STATES = 8_000_000
MIN_ROUNDS = 12

_BLAS_LOCK = threading.Lock()


def priced_floor(
    problem: Problem, instance: FleetInstance, agent: Agent, seed: int
) -> TrafficAssignment:
    """Return the finished traffic assignment of an agent. No step of the instance is played."""
    env = episodes(problem, agent.settings, 1, seed, [instance])
    assert isinstance(env, FleetEnv)
    num_states = (instance.floor.neighbours >= 0).any(axis=1).sum() * (4 if instance.turning else 1)
    affordable = max(MIN_ROUNDS, MAX_ROUTED_STATES // max(num_states, 1))
    env.num_rounds = min(agent.settings.rounds, int(affordable))
    env.plays = False
    env.reset(np.arange(1), np.arange(1))
    while not env.done.all():
        # A matrix product rounds differently with each number of threads, and the rounds magnify
        # that until a seed no longer repeats. The lock is needed as the limit is process-wide.
        with _BLAS_LOCK, _blas().limit(limits=1):
            scores = agent.scores(env)
        env.step(scores)
    return env.traffic[0]


def edge_costs(problem: Problem, instance: FleetInstance, agent: Agent, seed: int) -> np.ndarray:
    """Return the cost of each move as (height, width, 4), with infinity where there is none."""
    traffic = priced_floor(problem, instance, agent, seed)
    return traffic.floor_graph.on_floor(traffic.edge_costs)


@cache
def _blas() -> Any:
    """Return the controller of the matrix libraries, which takes some milliseconds to find them."""
    return ThreadpoolController().select(user_api="blas")
