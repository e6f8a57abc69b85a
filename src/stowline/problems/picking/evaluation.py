"""What a comparison needs to know of picking: its words, and the parts of its saving."""

import math
import re
from collections.abc import Sequence
from datetime import date
from typing import Any

from stowline.core.evaluator import Evaluator, Reference
from stowline.core.results import Result
from stowline.problems.picking import exact
from stowline.problems.picking.instance import Wave

EXPLANATIONS = {
    "policy": "In each round, a trained network adopts the fullest carts of one rule's plan.",
    "fcfs": "First come, first served: carts are filled in the order of the file.",
    "seed": "A cart starts with the order that has the longest walk, and adds what saves most.",
    "seed-far": "It works like seed, but a cart starts with the farthest order.",
    "seed-large": "It works like seed, but a cart starts with the largest order.",
    "savings": "The two carts whose joining saves most are joined, again and again.",
    "savings-large": "It works like savings, but prefers to join large loads.",
    "savings-small": "It works like savings, but prefers to join small loads.",
    "look-ahead": "In each round it adopts the shortest plan. It is the policy without learning.",
    "set-partitioning": "An exact solver chooses among all possible carts, if a wave is small.",
}
ABOUT_PARTS = (
    "Routing's part is what your present carts save when they are walked by the new routes. "
    "Batching's part is what the new carts save on top of that. If your pickers walk in another "
    "way than the one named above, say so with --present."
)
ONLY_BATCHING = "All methods route their carts in the same way, so they differ only in batching."
# The name of a wave ends in its day or its release time, if the waves are those of a date column.
_DATED_NAME = re.compile(r".* (\d{4}-\d\d-\d\d)(T\d\d:\d\d)?")


def _incumbent(wave: Wave) -> tuple[str, float] | None:
    """Return the name and the cost of the site's present method, if the wave has one."""
    if wave.present is None:
        return None
    # Like every other method, the present one has no cost where it leaves orders out.
    cost = math.inf if wave.unassigned else wave.present.cost
    return wave.present.method, cost


def _saving_parts(wave: Wave, result: Result) -> dict[str, float]:
    """Return the saving by batching and by routing, and by less lateness if that has a cost."""
    if wave.present is None or result.cost is None:
        return {}
    details = result.details
    parts = {"batching": details["saved_by_batching"], "routing": details["saved_by_routing"]}
    if _has_lateness_cost(wave):
        parts["less lateness"] = wave.present.cost - result.cost - details["saved"]
    return parts


def _has_lateness_cost(wave: Wave) -> bool:
    return wave.shift is not None and wave.shift.weight != 0


def _cost_unit(wave: Wave) -> str:
    return "units of cost" if _has_lateness_cost(wave) else "units of distance"


def _date(wave: Wave) -> date | None:
    match = _DATED_NAME.fullmatch(wave.name)
    try:
        return date.fromisoformat(match[1]) if match else None
    except ValueError:
        return None


def _note(waves: Sequence[Wave], policy: Any) -> str:
    return ABOUT_PARTS if all(wave.present for wave in waves) else ONLY_BATCHING


EVALUATOR: Evaluator[Wave] = Evaluator(
    test_instances=50,
    reference=Reference("set-partitioning", exact.set_partitioning),
    incumbent=_incumbent,
    saving_parts=_saving_parts,
    instance_name="wave",
    unit=_cost_unit,
    date_of=_date,
    explanations=EXPLANATIONS,
    note=_note,
)
