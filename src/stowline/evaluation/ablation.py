"""Rule ablation: how often a policy agrees with each rule, and what it costs to drop that rule."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from stowline.core.env import Agent, Env, Rule, WithoutProposer
from stowline.core.evaluator import ReplayEvaluator
from stowline.core.problem import Problem
from stowline.core.results import Instance
from stowline.evaluation.statistics import Estimate, percent_above, plain_values
from stowline.evaluation.tasks import TaskRunner
from stowline.evaluation.text import Table, format_estimate
from stowline.solving.decoding import batches, costs, play, single_pass
from stowline.solving.with_rules import episodes

# Each rule takes a pass over the instances, so their sizes may only add up to this.
MAX_TOTAL_SIZE = 20_000


class RuleAblation(NamedTuple):
    """How much a policy depends on one rule."""

    rule: str
    agreement: float  # This is a share of the decisions in which the rule had a move.
    dropped: Estimate | None  # This is the cost without the rule, in per cent above the policy's.

    def to_dict(self) -> dict[str, Any]:
        """Return the ablation as plain values."""
        return plain_values(self._asdict())


def ablate_rules(
    problem: Problem,
    agent: Agent,
    baselines: Mapping[str, Agent],
    instances: Sequence[Instance],
    seed: int,
    runner: TaskRunner,
) -> list[RuleAblation]:
    """Return the ablation of each rule that proposes moves to the agent.

    Where every move is an action, no rule proposes and none can be dropped. The result then has
    only the agent's agreement with each of the `baselines`. Prices are no moves, so a policy that
    gives them has no ablation.
    """
    if problem.policies.is_priced:
        return []
    total_sizes = np.cumsum([instance.size for instance in instances])
    affordable = int(np.count_nonzero(total_sizes <= MAX_TOTAL_SIZE))
    instances = instances[: max(1, affordable)]
    if not affordable and isinstance(problem.evaluator, ReplayEvaluator):
        instances = [problem.evaluator.beginning(instances[0], MAX_TOTAL_SIZE)]
    agreements = _agreements(problem, agent, baselines, instances, seed)
    if not problem.rules.propose:
        return [RuleAblation(name, share, None) for name, share in agreements]

    def costs_with(scores: Rule) -> np.ndarray:
        answers = single_pass(problem, instances, agent._replace(scores=scores), seed)
        return costs(problem, instances, answers)

    ablated = [WithoutProposer(agent.scores, action) for action in range(len(agreements))]
    tasks = [partial(costs_with, scores) for scores in (agent.scores, *ablated)]
    policy_costs, *ablated_costs = runner.run("playing without each rule", tasks)
    return [
        RuleAblation(name, share, percent_above(rule_costs, policy_costs))
        for (name, share), rule_costs in zip(agreements, ablated_costs, strict=True)
    ]


def ablation_tables(ablation: Sequence[RuleAblation]) -> list[Table]:
    """Return a table with a row for each rule, or no table if there was no ablation."""
    if not ablation:
        return []
    rows = [
        [rule, f"{agreement:.0%}", format_estimate(dropped, signed=True)]
        for rule, agreement, dropped in ablation
    ]
    return [Table(["rule", "the policy agrees", "cost without it, %"], rows)]


def _agreements(
    problem: Problem,
    agent: Agent,
    baselines: Mapping[str, Agent],
    instances: Sequence[Instance],
    seed: int,
) -> list[tuple[str, float]]:
    """Return each rule's name, and the share of its moves that the agent makes too."""
    matches: list[np.ndarray] = []  # Both lists get a count for each rule at every step.
    chances: list[np.ndarray] = []

    def count_matches(env: Env, _scores: np.ndarray, actions: np.ndarray) -> None:
        moves = env.proposals()
        rule_moves = moves if problem.rules.propose else _greedy_actions(env, baselines)
        running = np.flatnonzero(~env.done)
        chosen_moves = moves[running, actions[running], None]
        matches.append((rule_moves[running] == chosen_moves).sum(axis=0))
        chances.append((rule_moves[running] >= 0).sum(axis=0))

    for batch in batches(instances):
        batch_instances = [instances[index] for index in batch]
        env = episodes(problem, agent.settings, len(batch), seed, batch_instances)
        env.reset(np.arange(env.size), np.arange(env.size))
        play(env, agent.scores, watch=count_matches)
    if not matches:
        return []
    names = env.space.actions if problem.rules.propose else baselines
    shares = np.sum(matches, axis=0) / np.maximum(np.sum(chances, axis=0), 1)
    return list(zip(names, shares.tolist(), strict=True))


def _greedy_actions(env: Env, agents: Mapping[str, Agent]) -> np.ndarray:
    """Return each agent's best legal action, with the shape (episodes, agents)."""
    actions = np.empty((env.size, len(agents)), int)
    for column, agent in enumerate(agents.values()):
        legal_scores = np.where(env.buffers.mask, agent.scores(env), -np.inf)
        actions[:, column] = legal_scores.argmax(axis=1)
    return actions
