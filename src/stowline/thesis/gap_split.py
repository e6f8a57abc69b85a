"""Split a policy's gap into what its rules cannot reach and what it has not learned.

The ceiling of a set of rules is the best expected cost that any choice among them can reach. The
gap from the optimum to the ceiling is the rules' fault, and the rest is the policy's.
"""

from typing import NamedTuple

import numpy as np

from stowline.evaluation.comparison import Comparison, Section
from stowline.evaluation.statistics import Estimate, mean_of, plain_values
from stowline.evaluation.text import format_estimate
from stowline.solving.decoding import costs
from stowline.solving.players import PolicyPlayer

# A run's number goes this far up in its seed, where no seed that a user gives will meet it.
RUN_SEED_SHIFT = 128


class GapSplit(NamedTuple):
    """Gaps in per cent of the optimum, over several single passes with different tie-breaks."""

    instances: int
    runs: int
    gap: Estimate | None
    rules: Estimate | None  # This is the ceiling's own gap.
    learning: Estimate | None  # This is the rest of the gap.
    lowest: Estimate | None  # This is the gap of each instance's best run.
    highest: Estimate | None  # This is the gap of each instance's worst run.


def gap_split_section(comparison: Comparison, player: PolicyPlayer, runs: int) -> Section:
    """Return the split as a finding, or an empty section if no ceiling is known."""
    split = split_gap(comparison, player, runs)
    if split is None:
        return Section({"gap_split": None})
    finding = (
        f"Over {split.runs} runs on {split.instances:,} instances the gap is "
        f"{format_estimate(split.gap)}%: "
        f"{format_estimate(split.rules)} points that no choice among its rules can avoid, "
        f"and {format_estimate(split.learning)} that the policy has not learned."
    )
    return Section({"gap_split": plain_values(split._asdict())}, findings=[finding])


def split_gap(comparison: Comparison, player: PolicyPlayer, runs: int) -> GapSplit | None:
    """Return the split over the instances that have both a proven optimum and a ceiling."""
    ceilings = _ceilings(comparison, player)
    if not ceilings:
        return None
    instances = [comparison.instances[index] for index in ceilings]
    optima = comparison.optima[list(ceilings)]
    run_costs = []
    for run in range(runs):
        answers = player.single_passes(instances, comparison.seed + (run << RUN_SEED_SHIFT))
        run_costs.append(costs(player.problem, instances, answers))

    run_gaps = 100 * (np.array(run_costs) / optima - 1)
    ceiling_gaps = 100 * (np.array(list(ceilings.values())) / optima - 1)
    mean_gaps = run_gaps.mean(axis=0)
    return GapSplit(
        instances=len(instances),
        runs=runs,
        gap=mean_of(mean_gaps),
        rules=mean_of(ceiling_gaps),
        learning=mean_of(mean_gaps - ceiling_gaps),
        lowest=mean_of(run_gaps.min(axis=0)),
        highest=mean_of(run_gaps.max(axis=0)),
    )


def _ceilings(comparison: Comparison, player: PolicyPlayer) -> dict[int, float]:
    """Return the ceilings that can be computed, by the index of the instance."""
    settings = player.agent().settings
    # Only the thesis's TSP has a ceiling, and other problems should not wait for its imports.
    if getattr(settings, "environment", None) != "thesis":
        return {}
    from stowline.thesis.ceiling import known_ceiling

    ceilings = {}
    for index in np.flatnonzero(comparison.optima > 0).tolist():
        ceiling = known_ceiling(comparison.instances[index], settings)
        if ceiling is not None:
            ceilings[index] = ceiling
    return ceilings
