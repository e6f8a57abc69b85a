"""A policy, ready to answer the instances of its problem."""

from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any

from stowline.core.env import Agent
from stowline.core.errors import InputError
from stowline.core.problem import Problem
from stowline.core.results import Answer, Instance
from stowline.core.solver import CONSTRUCTOR
from stowline.core.user_rules import UserRule
from stowline.policy.file import Policy
from stowline.solving.with_rules import baselines

Passes = Callable[[Sequence[Instance], int], Sequence[Answer]]  # It takes instances and a seed.


def agent_of(
    problem: Problem, policy: Policy | str | PathLike | None, rule: str | UserRule | None
) -> Agent:
    """Return the agent of a rule, or else of a policy, which by default is the shipped one."""
    if rule is None:
        if isinstance(policy, Policy):
            return policy.for_problem(problem).agent(problem)
        path: Any = policy or problem.policies.shipped
        return Policy.load(path).for_problem(problem, path).agent(problem)
    if policy is not None:
        raise InputError("give a policy or a rule, not both")
    settings = problem.simulator.settings_type()
    if isinstance(rule, UserRule):
        return baselines(problem, settings, [rule.name])[rule.name]
    agents = {**problem.rules.built_in, **baselines(problem, settings)}
    if rule not in agents:
        raise InputError(f"there is no rule {rule!r}; choose from {', '.join(agents)}")
    return agents[rule]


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
