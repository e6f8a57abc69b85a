"""A policy, ready to answer the instances of its problem."""

from collections.abc import Callable, Sequence

from stowline.core.env import Agent
from stowline.core.problem import Problem
from stowline.core.results import Answer, Instance
from stowline.core.solver import CONSTRUCTOR
from stowline.policy.file import Policy

Passes = Callable[[Sequence[Instance], int], Sequence[Answer]]  # It takes instances and a seed.


def passes_of(problem: Problem, agent: Agent) -> Passes:
    """Return a function that makes the agent's single passes."""
    return lambda instances, seed: problem.solver.single_passes(problem, instances, agent, seed)


class PolicyPlayer:
    """Answers every instance with the policy's constructor."""

    def __init__(self, problem: Problem, policy: Policy):
        self.problem = problem
        self.policy = policy

    def agent(self, part: str = CONSTRUCTOR) -> Agent:
        """Return one of the policy's networks."""
        return self.policy.agent(self.problem, part)

    def guide(self, instance: Instance, seed: int) -> Agent:
        """Return the network that should guide a beam on this instance."""
        return self.agent()

    def single_passes(self, instances: Sequence[Instance], seed: int) -> list[Answer]:
        """Return the greedy answer to each instance."""
        return self.problem.solver.single_passes(self.problem, instances, self.agent(), seed)

    def variants(self) -> dict[str, Passes]:
        """Return other ways to play the same policy, by name, for a comparison to show."""
        return {}
