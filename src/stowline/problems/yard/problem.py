"""The yard as a `Problem`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from msgspec.structs import replace

from stowline.core.checker import Checker
from stowline.core.env import Agent
from stowline.core.evaluator import ReplayEvaluator
from stowline.core.problem import Problem
from stowline.core.problem_io import Reader, Writer
from stowline.core.results import Result, Solution
from stowline.core.simulator import Histories, PolicySpec, Rules, Simulator
from stowline.policy.file import FILE_NAME
from stowline.policy.networks import prior_rule
from stowline.problems.yard import check, evaluation, fitting, plot, simulator, slices
from stowline.problems.yard.dwell.calibration import calibration
from stowline.problems.yard.env import YardEnv
from stowline.problems.yard.instance import Log, RuleName, YardSettings
from stowline.problems.yard.io import features, files, writing
from stowline.problems.yard.io.options import YardOptions
from stowline.problems.yard.kernels.features import CHOICE_FEATURES, FEATURE_NAMES, PAIR_FEATURES
from stowline.problems.yard.kernels.outlook import OUTLOOK_FEATURES
from stowline.problems.yard.presets import PRESETS
from stowline.solving.solvers import OnlineSolver

SHIPPED_POLICY = Path(__file__).with_name(FILE_NAME)
# Policies from before version 3 of the features play with these settings.
EARLIER_SETTINGS: dict[str, Any] = {
    "dwell_by_attributes": False,
    "scored_stacks": 0,
    "candidates": 12,
    "slice_stacks": (),
    "shared_forecasts": False,
}
# Training may start from these rules. The first feature is the risk rule's score.
RULE_FEATURES = {"risk": FEATURE_NAMES[0]} | {
    name: f"choice of {name}" for name in ("minmax", "reshuffles", "category", "lowest")
}


def _rules(settings: YardSettings) -> dict[str, Agent]:
    """Return the rules with the fitted model and weights. The environment plays them itself."""
    settings = replace(settings, risk=settings.tuned_risk or settings.risk)
    return {
        name: Agent(name, prior_rule, replace(settings, rule=name, own=(), leader=None))
        for name in get_args(RuleName)
    }


def _solution(instance: Log, env: YardEnv, row: int) -> Solution:
    return env.moves(instance, row)


def _training_baselines(settings: YardSettings) -> Sequence[Agent]:
    return [_rules(settings)["risk"]]


def _export(suffix: str, solved: Sequence[tuple[Log, Result]]) -> str:
    return writing.export(solved)


class YardProblem(Problem[Log]):
    """Stacking containers as they arrive, without knowing when they will leave."""

    name = "yard"
    summary = "where to stack each container of a terminal's log"

    reader = Reader(
        YardOptions,
        files.read_all,
        max_request_size=30_000,
        for_policy=features.for_policy,
        unused=features.unused,
    )
    writer = Writer(_export, writing.texts, plot.plot)
    checker = Checker(check.audit)
    simulator = Simulator(
        YardSettings,
        simulator.generate,
        YardEnv,
        _solution,
        fitting.prepare,
        for_rollouts=slices.for_rollouts,
        warm_up_settings=({"slots": 300, "weeks": 1},),
        histories=Histories(
            fitting.split, fitting.count_retrievals, fitting.variants, RULE_FEATURES
        ),
    )
    rules = Rules(_rules(YardSettings()), for_settings=_rules, for_training=_training_baselines)
    policies = PolicySpec(
        PRESETS,
        SHIPPED_POLICY,
        feature_version=3,
        added_features={
            2: tuple(PAIR_FEATURES.values()),
            3: (*CHOICE_FEATURES.values(), *OUTLOOK_FEATURES.values()),
        },
        earlier_settings={3: EARLIER_SETTINGS},
    )
    solver = OnlineSolver()
    evaluator = ReplayEvaluator(
        test_instances=1,
        cost_name="relocations",
        job_name="retrieval",
        explanations=evaluation.EXPLANATIONS,
        about_moves=evaluation.about_moves,
        about_frames=plot.ABOUT_FRAMES,
        verdict=evaluation.verdict,
        tally=evaluation.tally,
        recorded=evaluation.recorded,
        hindsight=evaluation.hindsight,
        stresses=evaluation.stresses,
        frames=plot.frames,
        beginning=evaluation.beginning,
        allows_threads=True,
        calibration=calibration,
    )
