"""The periodic validation: greedy play on fixed instances, with a random stream of its own."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from stowline.core.env import Env, Rule
from stowline.core.problem import Problem
from stowline.core.results import Answer, Instance
from stowline.solving import with_rules
from stowline.solving.decoding import batches, costs, log_softmax, play, single_pass
from stowline.training.threads import ParallelMap

SEED = 1
PRICED_BATCH = 4  # Priced episodes gain nothing from a batch, so threads share them in small ones.
COST_TOLERANCE = 1e-9  # Costs that differ by less than this share count as equal.


class _BatchResult(NamedTuple):
    """The outcome of playing one batch of instances."""

    answers: list[Answer]
    returns: np.ndarray  # It has the shape (instances,).
    action_counts: dict[str, int]
    confidence_sum: float  # The probabilities of the chosen actions add up to this.


class Validation:
    """Measures a model on fixed instances, against the rules and, where it is quick, the optimum.

    Args:
        problem: The problem.
        settings: The settings of its environment.
        instances: The instances to play.
    """

    def __init__(self, problem: Problem, settings: Any, instances: Sequence[Instance]):
        self.problem = problem
        self.settings = settings
        self.batches = [[instances[index] for index in batch] for batch in batches(instances)]
        if problem.policies.is_priced:
            self.batches = [
                batch[start : start + PRICED_BATCH]
                for batch in self.batches
                for start in range(0, len(batch), PRICED_BATCH)
            ]
        self.instances = [instance for batch in self.batches for instance in batch]

        baselines = [
            *problem.rules.training_baselines(settings),
            *with_rules.baselines(problem, settings).values(),
        ]
        baseline_costs = [
            self._costs(single_pass(problem, self.instances, agent, SEED)) for agent in baselines
        ]
        self.best_rule_costs = np.min(baseline_costs, axis=0) if baselines else None

        self.optimal_costs = None
        reference = problem.evaluator.reference
        if reference and reference.is_quick:
            answers = [reference.solve(instance) for instance in self.instances]
            self.optimal_costs = self._costs(answers)

    def measure(self, model: Rule, parallel_map: ParallelMap) -> dict[str, float]:
        """Return the model's metrics, of which `reward` decides which weights a run keeps."""
        results = parallel_map(lambda batch: self._play(batch, model), self.batches)
        cost = self._costs([answer for result in results for answer in result.answers])
        solved = np.isfinite(cost)
        action_counts = {
            action: sum(result.action_counts[action] for result in results)
            for action in results[0].action_counts
        }
        num_decisions = max(1, sum(action_counts.values()))
        metrics = {
            "reward": np.concatenate([result.returns for result in results]).mean(),
            "cost": cost[solved].mean() if solved.any() else np.nan,
            "solved": solved.mean(),
        }
        if action_counts:  # Prices are no choice among actions.
            metrics["confidence"] = sum(result.confidence_sum for result in results) / num_decisions
        cost_at_best = cost * (1 - COST_TOLERANCE)
        cost_at_worst = cost * (1 + COST_TOLERANCE)
        if self.optimal_costs is not None:
            metrics["optimal"] = (solved & (cost_at_best <= self.optimal_costs)).mean()
        if self.best_rule_costs is not None:
            metrics["as_good_as_rules"] = (solved & (cost_at_best <= self.best_rule_costs)).mean()
            metrics["better_than_rules"] = (cost_at_worst < self.best_rule_costs).mean()
        for action, count in action_counts.items():
            metrics[f"action/{action}"] = count / num_decisions
        return {name: float(value) for name, value in metrics.items()}

    def _play(self, batch: Sequence[Instance], model: Rule) -> _BatchResult:
        """Play one batch greedily, and count the actions and their probabilities."""
        env = with_rules.episodes(self.problem, self.settings, len(batch), SEED, batch)
        env.reset(np.arange(env.size), np.arange(env.size))
        counts = np.zeros(len(env.space.actions), np.int64)
        confidence_sum = 0.0

        def count_decisions(env: Env, scores: np.ndarray, actions: np.ndarray) -> None:
            nonlocal counts, confidence_sum
            active = ~env.done
            counts += np.bincount(actions[active], minlength=len(counts))
            log_probs = log_softmax(scores[active], env.buffers.mask[active])
            confidence_sum += float(np.exp(log_probs.max(axis=1)).sum())

        returns = play(env, model, watch=count_decisions).returns
        answers = [
            Answer(self.problem.simulator.solution(instance, env, row), "")
            for row, instance in enumerate(batch)
        ]
        action_counts = dict(zip(env.space.actions, counts.tolist(), strict=True))
        return _BatchResult(answers, returns, action_counts, confidence_sum)

    def _costs(self, answers: Sequence[Answer | None]) -> np.ndarray:
        return costs(self.problem, self.instances, answers)
