"""The built-in rules as agents.

A simple rule is named in the settings, and plays inside the environment. The look-ahead rule takes
the candidate whose rollout costs least, which the first feature says.
"""

from typing import get_args

from stowline.core.env import Agent
from stowline.policy.networks import prior_rule
from stowline.problems.relocation.instance import RelocationSettings, RuleName

RULES = {
    **{name: Agent(name, prior_rule, RelocationSettings(rule=name)) for name in get_args(RuleName)},
    "look-ahead": Agent("look-ahead", prior_rule, RelocationSettings()),
}
EXPLANATIONS = {
    "policy": "A trained network chooses the stack, and sees what look-ahead expects of each.",
    "lowest": "A container in the way goes to the stack with the fewest containers.",
    "reshuffle-index": "It goes to the stack with the fewest containers that leave before it.",
    "minmax": "It goes where it blocks nothing and fits most tightly, or else blocks latest.",
    "look-ahead": "It goes where minmax then finishes most cheaply. Nothing is learned.",
    "minmax-1": "The rule minmax-1 proposes minmax's best stack, minmax-2 its second, and so on.",
}
