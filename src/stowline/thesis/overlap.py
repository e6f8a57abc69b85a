"""Table 6.1 of the thesis: on what share of the instances each member of a pair succeeds."""

import numpy as np

from stowline.evaluation.comparison import Comparison, Section
from stowline.evaluation.statistics import SAME_COST
from stowline.evaluation.text import Table
from stowline.thesis.pairs import FIRST_ALONE, SPECIALIST_ALONE


def overlap_section(comparison: Comparison) -> Section:
    """Return the table for a policy with a specialist, and an empty section for any other."""
    if not any(trial.name == FIRST_ALONE for trial in comparison.trials):
        return Section({"overlap": None})
    test, (first, specialist) = _successes(comparison)
    cells = {
        "both": first & specialist,
        "specialist only": ~first & specialist,
        "first only": first & ~specialist,
        "neither": ~first & ~specialist,
    }
    shares = {name: float(instances.mean()) for name, instances in cells.items()}
    percents = {name: f"{share:.2%}" for name, share in shares.items()}
    rows = [
        ["specialist: yes", percents["both"], percents["specialist only"]],
        ["specialist: no", percents["first only"], percents["neither"]],
    ]
    table = Table([test, "first: yes", "first: no"], rows)
    return Section({"overlap": {"test": test, **shares}}, tables=[table])


def _successes(comparison: Comparison) -> tuple[str, np.ndarray]:
    """Return the name of a test, and where it is passed, with the shape (members, instances)."""
    costs = {trial.name: trial.costs for trial in comparison.trials}
    member_costs = np.array([costs[FIRST_ALONE], costs[SPECIALIST_ALONE]])
    rule_costs = [trial.costs for trial in comparison.trials if trial.role == "rule"]
    solved = np.isfinite(member_costs)
    # Where both members solve everything, only a harder test tells them apart.
    if solved.all() and rule_costs:
        best_rule_costs = np.min(rule_costs, axis=0)
        return "As good as every rule", member_costs <= best_rule_costs * (1 + SAME_COST)
    return "Solved", solved
