"""The three usual ways to solve a problem: online, with a beam, and with a local search."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar, get_args

from stowline.core.env import Agent
from stowline.core.errors import InputError
from stowline.core.problem import Problem
from stowline.core.results import Answer
from stowline.core.solver import CONSTRUCTOR, STEERER, Player, SearchLimits, Solver
from stowline.solving import annealing, decoding, steering
from stowline.solving.incumbent import PassTimes, find_incumbent, search_or_incumbent
from stowline.solving.local_search import LocalSearch, OperatorSet
from stowline.solving.options import SteeringName
from stowline.solving.steering_env import steering_of


class BeamSolver(Solver):
    """Plays the problem's environment. Its best method is a beam that widens while time lasts."""

    def single_passes(
        self, problem: Problem, instances: Sequence[Any], agent: Agent, seed: int
    ) -> list[Answer]:
        """Return the agent's greedy answer to each instance, with no search and no fallback."""
        return decoding.greedy_answers(problem, instances, agent, seed)

    def decode(self, problem: Problem, instance: Any, agent: Agent, limits: SearchLimits) -> Answer:
        """Return the best answer of sampling, or of a beam that the agent guides."""
        return decoding.best_of_rounds(problem, instance, agent, limits)

    def solve(
        self, problem: Problem, instance: Any, player: Player, limits: SearchLimits
    ) -> Answer:
        """Return the answer of the beam."""
        return decoding.decode(problem, instance, player.guide(instance, limits.seed), limits)


class OnlineSolver(BeamSolver):
    """Makes one pass, since keeping the best of several would use knowledge of the future."""

    is_online = True
    can_stop_early = False

    def decode(self, problem: Problem, instance: Any, agent: Agent, limits: SearchLimits) -> Answer:
        """Refuse to sample or to run a beam."""
        cause = "it cannot keep the best of several runs"
        raise InputError(f"{problem.name} is decided online: {cause}")

    def solve(
        self, problem: Problem, instance: Any, player: Player, limits: SearchLimits
    ) -> Answer:
        """Return the single pass."""
        return player.single_passes([instance], limits.seed)[0]


class LocalSearchSolver(BeamSolver):
    """Anneals with the problem's local search, whose operators a policy may steer."""

    parts = (CONSTRUCTOR, STEERER)
    steerings = get_args(SteeringName)
    operator_set: ClassVar[OperatorSet]

    @abstractmethod
    def local_search(self, instance: Any, seed: int, deadline: float) -> LocalSearch:
        """Return a search from a quick solution, or from the user's own if that is better."""

    @abstractmethod
    def exact(self, instance: Any, deadline: float) -> Answer | None:
        """Return a proven answer if the instance is small enough to find it by the deadline."""

    def solve(
        self, problem: Problem, instance: Any, player: Player, limits: SearchLimits
    ) -> Answer:
        """Return the search's answer, unless a single pass does better.

        By default the fixed schedule steers, since it measures best.
        """
        name = limits.steering or "fixed"
        if name == "policy":
            agent = player.agent(STEERER)
            method = f"steered by the {agent.name}"
            steer = steering.by_network(agent, self.operator_set)
        else:
            method = f"{name} steering"
            steer = steering.RULES[name]
        if answer := self.exact(instance, limits.deadline):
            return answer
        incumbent = None
        if self.has_single_pass(instance):
            policy = partial(player.guide, instance, limits.seed)
            incumbent = find_incumbent(problem, instance, policy, self.pass_times(instance), limits)
        search = partial(annealing.anneal, self, instance, method, steer)
        return search_or_incumbent(problem, instance, search, incumbent, limits)

    def pass_times(self, instance: Any) -> PassTimes:
        """Return how long the single passes take. These figures suit vehicle routing."""
        policy = 2e-3 + 6e-5 * instance.size + 2e-8 * instance.size**2
        return PassTimes(policy, rule=policy / 4, catch_up=0.02 + 1e-5 * instance.size)

    def problem_to_train(self, problem: Problem, part: str) -> Problem:
        """Return the problem itself, or for the steerer one whose episodes are searches."""
        return steering_of(problem, self) if part == STEERER else problem
