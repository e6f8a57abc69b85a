"""Container relocation as a `Problem`."""

from pathlib import Path
from typing import get_args

import numpy as np

from stowline.core.env import Agent
from stowline.core.problem import Answer, Problem, Search, Solution
from stowline.policy.decoding import log_softmax, single_pass
from stowline.policy.file import FILE_NAME, Part
from stowline.policy.networks import prior_rule
from stowline.problems.relocation import check, files, generator, plot, yards
from stowline.problems.relocation.candidates import SPACE
from stowline.problems.relocation.env import RelocationEnv
from stowline.problems.relocation.instance import Bay, RelocationSettings, RuleName
from stowline.problems.relocation.presets import PRESETS

RULES = {it: Agent(it, prior_rule, RelocationSettings(rule=it)) for it in get_args(RuleName)} | {
    "look-ahead": Agent("look-ahead", prior_rule, RelocationSettings())
}
SURPRISE_WEIGHT = 0.3  # relocations that the beam adds for each unit of a move's -log probability


class RelocationProblem(Problem[Bay]):
    name = "relocation"
    summary = "the fewest moves that empty a bay of containers in a known order"
    feature_version = 1
    settings_type = RelocationSettings
    options_type = files.RelocationOptions
    presets = PRESETS
    rules = RULES
    formats = (".csv", ".txt")
    test_instances = 500
    screen_instances = 10_000
    shipped_policy = Path(__file__).with_name(FILE_NAME)

    read = staticmethod(files.read)
    convert = staticmethod(files.convert)
    export = staticmethod(files.export)
    texts = staticmethod(files.texts)
    generate = staticmethod(generator.generate)
    env = staticmethod(RelocationEnv)
    audit = staticmethod(check.audit)
    plot = staticmethod(plot.plot)

    def solution(self, instance: Bay, env: RelocationEnv, row: int) -> Solution:
        return env.moves(instance, row)

    def check(self, instance: Bay, solution: Solution) -> float:
        return self.audit(instance, solution)[0]

    def beam(self, instance: Bay, agent: Agent, search: Search) -> Answer | None:
        """MinMax completes every state, and a network adds its opinion of each move."""
        part, guide = agent.scores, None
        if agent.settings.own:
            return None
        if isinstance(part, Part):
            part.check(SPACE)

            def guide(obs: np.ndarray, mask: np.ndarray) -> np.ndarray:
                return -SURPRISE_WEIGHT * log_softmax(part.logits(obs, mask), mask)

        elif agent.name not in ("minmax", "look-ahead"):
            return None
        [quick] = single_pass(self, [instance], RULES["minmax"], 0)
        return yards.search(instance, quick.solution or [], guide, agent.name, search)
