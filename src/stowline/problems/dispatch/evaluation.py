"""What a comparison needs to know of dispatching: its words, its unit and its hindsight."""

from collections.abc import Sequence
from typing import Any

from stowline.core.evaluator import OnlineEvaluator
from stowline.problems.dispatch import days, hindsight, history, plot
from stowline.problems.dispatch.instance import Day

EXPLANATIONS = {
    "policy": "A network prices each order that may wait. It leaves if it adds less than that.",
    "now": "Every order leaves with the first wave that it is known for.",
    "late": "Every order waits for the last wave that can serve it.",
    "urgent-routes": "All open orders are routed, and only the routes with an urgent one leave.",
    "prize": "A fixed formula prices each order that may wait, in place of the network.",
    "look-ahead": "An order leaves if it does so in most plans for sampled future orders.",
    hindsight.NAME: "A search improves the day's best plan, with all orders known in advance.",
}


def cost_unit(day: Day) -> str:
    """Return the unit of a day's cost. It is one of distance if nothing else costs anything."""
    model = day.model
    for vehicle in model.vehicle_types:
        time_costs = vehicle.unit_duration_cost + vehicle.unit_travel_cost
        other_costs = vehicle.fixed_cost + time_costs + vehicle.unit_service_cost
        has_tolls = vehicle.profile and model.profiles[vehicle.profile].costs is not None
        if other_costs or has_tolls or vehicle.unit_distance_cost != 1:
            return "units of cost"
    if model.places.metric in ("great-circle", "GEO"):
        return "km"
    if model.time_unit == "s" and model.durations is None and not model.profiles:
        return "seconds of driving"
    return "units of distance"


def _unseen(given: Sequence[Day], policy: Any) -> tuple[Sequence[Day], Sequence[str]]:
    """Return the days that a verdict may rest on, and a note that names a user's own."""
    new, notes = days.unseen(given, policy)
    if notes:
        return (new if len(new) < len(given) else []), notes
    names = sorted(day.name for day in new)
    if all(map(history.date_of, names)):
        period = names[0] if len(names) == 1 else f"{names[0]} to {names[-1]}"
        notes = [f"All methods are compared on {period}, which the policy has not seen."]
    return new, notes


EVALUATOR: OnlineEvaluator[Day] = OnlineEvaluator(
    test_instances=30,
    instance_name="day",
    job_name="order",
    iterations=1000,
    unit=cost_unit,
    date_of=lambda day: history.date_of(day.name),
    explanations=EXPLANATIONS,
    unseen=_unseen,
    hindsight=hindsight.hindsight,
    frames=plot.frames,
)
