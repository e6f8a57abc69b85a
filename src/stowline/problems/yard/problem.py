"""The yard as a `Problem`."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, get_args

from msgspec.structs import replace

from stowline.core.env import Agent
from stowline.core.problem import Result, Solution
from stowline.core.replay import ReplayProblem
from stowline.policy.file import FILE_NAME
from stowline.policy.networks import prior_rule
from stowline.problems.yard import check, evidence, fitting, plot, simulator
from stowline.problems.yard.env import YardEnv
from stowline.problems.yard.instance import Log, RuleName, YardSettings
from stowline.problems.yard.io import files, writing
from stowline.problems.yard.io.options import YardOptions
from stowline.problems.yard.kernels.features import PAIR_FEATURES
from stowline.problems.yard.presets import PRESETS


def _rules(settings: YardSettings) -> dict[str, Agent]:
    """With the beliefs and the tuned weights of `settings`. The environment plays them itself."""
    return {
        name: Agent(name, prior_rule, replace(settings, rule=name, own=(), leader=None))
        for name in get_args(RuleName)
    }


class YardProblem(ReplayProblem[Log]):
    name = "yard"
    summary = "where to stack each container of a terminal's log"
    feature_version = 2
    added_features: ClassVar = {2: tuple(PAIR_FEATURES.values())}
    cost_name, job_name = "relocations", "retrieval"
    settings_type = YardSettings
    options_type = YardOptions
    presets = PRESETS
    rules = _rules(YardSettings())
    formats = (".csv",)
    test_instances = 1
    screen_instances = 40
    shipped_policy = Path(__file__).with_name(FILE_NAME)

    read = staticmethod(files.read)
    read_all = staticmethod(files.read_all)
    convert = staticmethod(files.convert)
    texts = staticmethod(writing.texts)
    generate = staticmethod(simulator.generate)
    env = staticmethod(YardEnv)
    audit = staticmethod(check.audit)
    frames = staticmethod(plot.frames)
    plot = staticmethod(plot.plot)
    prepare = staticmethod(fitting.prepare)
    baselines = staticmethod(_rules)
    verdict = staticmethod(evidence.verdict)
    tally = staticmethod(evidence.tally)
    recorded = staticmethod(evidence.recorded)
    hindsight = staticmethod(evidence.hindsight)
    stresses = staticmethod(evidence.stresses)

    def solution(self, instance: Log, env: YardEnv, row: int) -> Solution:
        return env.moves(instance, row)

    def check(self, instance: Log, solution: Solution) -> float:
        return self.audit(instance, solution)[0]

    def rivals(self, settings: YardSettings) -> Sequence[Agent]:
        return [_rules(settings)["risk"]]

    def export(self, suffix: str, solved: Sequence[tuple[Log, Result]]) -> str:
        return writing.export(solved)
