"""Rule ablation: how often a policy agrees with each rule, and what it costs to drop that rule."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from stowline.core.env import Agent, Env, WithoutProposer
from stowline.core.errors import Infeasible
from stowline.core.evaluator import ReplayEvaluator, Tally
from stowline.core.problem import Problem
from stowline.core.results import Instance
from stowline.core.rng import stream
from stowline.core.words import counted
from stowline.evaluation.statistics import (
    Z_95,
    Estimate,
    block_bootstrap,
    consecutive_days,
    percent_above,
    plain_values,
)
from stowline.evaluation.tasks import TaskRunner
from stowline.evaluation.text import Table, format_estimate
from stowline.solving.decoding import batches, costs, play, single_pass
from stowline.solving.with_rules import episodes

# Each rule takes a pass over the instances, so their sizes may only add up to this.
MAX_TOTAL_SIZE = 20_000
NO_EFFECT = "no effect shown"


class RuleAblation(NamedTuple):
    """How much a policy depends on one rule."""

    rule: str
    agreement: float  # This is a share of the decisions in which the rule had a move.
    dropped: Estimate | None  # This is the cost without the rule, in per cent above the policy's.
    is_own: bool = False  # The user wrote this rule.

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
    changes: list[Estimate | None] = [None] * len(agreements)
    if problem.rules.propose:
        ablated = [WithoutProposer(agent.scores, action) for action in range(len(agreements))]
        agents = [agent._replace(scores=scores) for scores in (agent.scores, *ablated)]
        changes = _cost_changes(problem, agents, instances, seed, runner)
    own_rules = getattr(agent.settings, "own", ())
    return [
        RuleAblation(name, share, change, name in own_rules)
        for (name, share), change in zip(agreements, changes, strict=True)
    ]


def ablation_tables(ablation: Sequence[RuleAblation]) -> list[Table]:
    """Return the table of the ablation, or no table if there was none.

    The built-in rules whose effect could be chance share one last row.
    """
    if not ablation:
        return []
    header = ["rule", "the policy agrees", "cost without it, %"]
    if not any(row.dropped for row in ablation):
        return [Table(header[:2], [[row.rule, f"{row.agreement:.0%}"] for row in ablation])]
    rows = []
    for row in ablation:
        if _is_beyond_chance(row.dropped, len(ablation)):
            rows.append([row.rule, f"{row.agreement:.0%}", format_estimate(row.dropped, True)])
        elif row.is_own:
            rows.append([row.rule, f"{row.agreement:.0%}", NO_EFFECT])
    if left_out := len(ablation) - len(rows):
        rules = counted(left_out, "other rule" if rows else "rule")
        rows.append([rules if left_out == 1 else f"each of {rules}", "", NO_EFFECT])
    return [Table(header, rows)]


def _is_beyond_chance(change: Estimate | None, rule_count: int) -> bool:
    """Return whether the change's interval excludes zero, once widened for the number of rules.

    One in twenty 95% intervals excludes zero by chance, so Bonferroni's correction is applied.
    """
    if change is None or change.high is None:
        return False
    widening = ndtri(1 - 0.025 / rule_count) / Z_95
    return abs(change.mean) > widening * (change.high - change.mean)


def _cost_changes(
    problem: Problem,
    agents: Sequence[Agent],
    instances: Sequence[Instance],
    seed: int,
    runner: TaskRunner,
) -> list[Estimate | None]:
    """Return by how many per cent each further agent's cost exceeds that of the first."""
    evaluator = problem.evaluator

    def costs_of(agent: Agent) -> np.ndarray:
        return costs(problem, instances, single_pass(problem, instances, agent, seed))

    def tallies_of(agent: Agent) -> list[Tally]:
        assert isinstance(evaluator, ReplayEvaluator)
        solutions = [answer.solution for answer in single_pass(problem, instances, agent, seed)]
        try:
            return list(map(evaluator.tally, instances, solutions))
        except Infeasible:
            return []

    label = "playing without each rule"
    if isinstance(evaluator, ReplayEvaluator):
        base, *others = runner.run(label, [partial(tallies_of, agent) for agent in agents])
        return [_percent_over_days(tallies, base, seed) for tallies in others]
    base_costs, *other_costs = runner.run(label, [partial(costs_of, agent) for agent in agents])
    return [percent_above(each, base_costs) for each in other_costs]


def _percent_over_days(
    tallies: Sequence[Tally], base: Sequence[Tally], seed: int
) -> Estimate | None:
    """Return by how many per cent one replay's cost exceeds another's, paired by day."""
    if not (tallies and any(tally.costs.any() for tally in base)):
        return None
    days = consecutive_days([tally.days for tally in base])
    job_costs = np.concatenate([tally.costs for tally in tallies])[None]
    base_costs = np.concatenate([tally.costs for tally in base])[None]
    change = block_bootstrap(days, job_costs, base_costs, stream(seed, "bootstrap"))
    return change.times(100 / float(base_costs.mean()))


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
