"""The methods that a comparison runs: the policy, the members of a pair, and the rules."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from stowline.core.env import Agent
from stowline.solving.players import Passes, PolicyPlayer, passes_of

Role = Literal["policy", "member", "rule", "present", "search", "reference"]


class Contender(NamedTuple):
    name: str
    role: Role
    passes: Passes


def contenders(player: PolicyPlayer, rules: Mapping[str, Agent]) -> list[Contender]:
    """Return the policy, any other ways to play it, and the rules."""
    methods = [Contender(player.agent().name, "policy", player.single_passes)]
    for name, passes in player.variants().items():
        methods.append(Contender(name, "member", passes))
    for name, rule in rules.items():
        methods.append(Contender(name, "rule", passes_of(player.problem, rule)))
    return methods
