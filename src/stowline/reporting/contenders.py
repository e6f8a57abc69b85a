"""The methods that a comparison runs: the policy, the members of a pair, and the rules."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

from stowline.core.env import Agent
from stowline.core.problem import Answer, Instance, Problem
from stowline.policy.decoding import single_pass
from stowline.policy.file import Policy
from stowline.policy.pair import CONTROL, Mode, Pair

FIRST_ALONE, SPECIALIST_ALONE = "first alone", "specialist alone"
SAME_STEPS = "one policy, same steps"
MODES: dict[Mode, str] = {"both": "run both", "select": "selector"}

Passes = Callable[[Sequence[Instance], int], Sequence[Answer]]  # from instances and a seed
Role = Literal["policy", "member", "rule", "present", "search", "reference"]


class Contender(NamedTuple):
    name: str
    role: Role
    passes: Passes


def contenders(
    problem: Problem, policy: Policy, pair: Pair | None, rules: Mapping[str, Agent]
) -> list[Contender]:
    """The policy comes first."""
    agent = policy.agent(problem)

    def alone(agent: Agent) -> Passes:
        return lambda instances, seed: single_pass(problem, instances, agent, seed)

    def together(pair: Pair) -> Passes:
        return lambda instances, seed: [it for _, it in pair.play(problem, instances, seed)]

    methods = [Contender(agent.name, "policy", together(pair) if pair else alone(agent))]
    if pair:
        other: Mode = "select" if pair.mode == "both" else "both"
        if not problem.online:
            methods.append(Contender(MODES[other], "member", together(pair._replace(mode=other))))
        singles = (*pair.members, policy.agent(problem, CONTROL))
        for name, single in zip((FIRST_ALONE, SPECIALIST_ALONE, SAME_STEPS), singles, strict=True):
            methods.append(Contender(name, "member", alone(single)))
    return methods + [Contender(name, "rule", alone(rule)) for name, rule in rules.items()]
