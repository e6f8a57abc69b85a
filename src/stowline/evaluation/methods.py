"""The methods that a comparison runs: the policy, other ways to play it, and the rules."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from stowline.core.env import Agent
from stowline.solving.players import Passes, PolicyPlayer, passes_of

# A "member" is another way to play the policy, and "present" is what the user does today.
Role = Literal["policy", "member", "rule", "present", "search", "reference"]


class Method(NamedTuple):
    """A named way to answer instances in a single pass."""

    name: str
    role: Role
    passes: Passes


def list_methods(player: PolicyPlayer, rules: Mapping[str, Agent]) -> list[Method]:
    """Return the policy, any other ways to play it, and the rules, in that order."""
    methods = [Method(player.agent().name, "policy", player.single_passes)]
    for name, passes in player.variants().items():
        methods.append(Method(name, "member", passes))
    for name, rule in rules.items():
        methods.append(Method(name, "rule", passes_of(player.problem, rule)))
    return methods
