"""The periodic evaluation: greedy play on a fixed list, with its own random stream."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stowline.core.env import Env, Rule
from stowline.core.problem import Problem
from stowline.core.results import Answer, Instance
from stowline.solving import with_rules
from stowline.solving.decoding import batches, costs, log_softmax, play, single_pass
from stowline.training.threads import ParallelMap

SEED = 1
SAME_COST = 1e-9  # relative


class Validation:
    def __init__(self, problem: Problem, settings: Any, instances: Sequence[Instance]):
        self.problem, self.settings = problem, settings
        self.batches = [[instances[at] for at in batch] for batch in batches(instances)]
        self.instances = [instance for batch in self.batches for instance in batch]
        rivals = [
            self._costs(single_pass(problem, self.instances, rule, SEED))
            for rule in [
                *problem.rules.training_baselines(settings),
                *with_rules.baselines(problem, settings).values(),
            ]
        ]
        self.best_rule = np.min(rivals, axis=0) if rivals else None
        self.optimum = None
        reference = problem.evaluator.reference
        if reference and reference.is_quick:
            self.optimum = self._costs([reference.solve(each) for each in self.instances])

    def measure(self, rule: Rule, spread: ParallelMap) -> dict[str, float]:
        """The metrics, of which `reward` decides which weights are kept."""
        games = spread(lambda batch: _Game(self.problem, self.settings, batch, rule), self.batches)
        cost = self._costs([answer for game in games for answer in game.answers])
        solved = np.isfinite(cost)
        taken = sum(game.taken for game in games)
        decisions = max(1, int(np.sum(taken)))
        metrics = {
            "reward": np.concatenate([game.returns for game in games]).mean(),
            "cost": cost[solved].mean() if solved.any() else np.nan,
            "solved": solved.mean(),
            "confidence": sum(game.confidence for game in games) / decisions,
        }
        low, high = cost * (1 - SAME_COST), cost * (1 + SAME_COST)
        if self.optimum is not None:
            metrics["optimal"] = (solved & (low <= self.optimum)).mean()
        if self.best_rule is not None:
            metrics["as_good_as_rules"] = (solved & (low <= self.best_rule)).mean()
            metrics["better_than_rules"] = (high < self.best_rule).mean()
        for at, action in enumerate(games[0].actions):
            metrics[f"action/{action}"] = np.asarray(taken)[at] / decisions
        return {name: float(value) for name, value in metrics.items()}

    def _costs(self, answers: Sequence[Answer | None]) -> np.ndarray:
        return costs(self.problem, self.instances, answers)


class _Game:
    """One batch, played greedily, with a tally of the actions and their probabilities."""

    def __init__(self, problem: Problem, settings: Any, batch: Sequence[Instance], rule: Rule):
        env = with_rules.episodes(problem, settings, len(batch), SEED, batch)
        env.reset(np.arange(env.size), np.arange(env.size))
        self.actions = env.space.actions
        self.taken, self.confidence = np.zeros(len(self.actions)), 0.0
        self.returns = play(env, rule, watch=self._tally).returns
        self.answers = [
            Answer(problem.simulator.solution(it, env, row), "") for row, it in enumerate(batch)
        ]

    def _tally(self, env: Env, scores: np.ndarray, actions: np.ndarray) -> None:
        running = ~env.done
        self.taken += np.bincount(actions[running], minlength=len(self.actions))
        best = log_softmax(scores[running], env.buffers.mask[running]).max(1)
        self.confidence += float(np.exp(best).sum())
