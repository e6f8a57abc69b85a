"""Playing one day with a time limit or a number of iterations for each wave."""

import math
from typing import Any

import numpy as np

from stowline.core.env import Agent
from stowline.core.errors import InputError
from stowline.core.problem import Problem
from stowline.core.results import Answer
from stowline.core.solver import Player, SearchLimits
from stowline.jit.timer import clock
from stowline.problems.dispatch.instance import Day
from stowline.solving.decoding import decode, play
from stowline.solving.solvers import OnlineSolver
from stowline.solving.with_rules import episodes


class DispatchSolver(OnlineSolver):
    """Makes one pass over the waves. The limits hold for the search of each."""

    timed_step = "wave"
    untimed_step = "the short search of training"
    can_stop_early = True

    def num_searches(self, instance: Day) -> int:
        """Return the number of waves."""
        return len(instance.waves)

    def solve(
        self, problem: Problem, instance: Day, player: Player, limits: SearchLimits
    ) -> Answer:
        """Return the routes of each wave, at the policy's prices."""
        return decode(problem, instance, player.agent(), limits)

    def decode(self, problem: Problem, instance: Day, agent: Agent, limits: SearchLimits) -> Answer:
        """Return the routes of each wave, at the prices of a rule or a network."""
        if limits.decoder or limits.width:
            raise InputError("dispatch is decided online: it cannot keep the best of several runs")
        seconds = limits.deadline - clock()
        env: Any = episodes(problem, agent.settings, 1, limits.seed, [instance])
        env.seconds = seconds
        env.iterations = limits.iterations or math.inf
        env.stop = limits.stop
        env.reset(np.arange(1), np.arange(1))
        [decisions] = play(env, agent.scores).decisions
        return Answer(env.days[0].solution, agent.name, int(decisions))
