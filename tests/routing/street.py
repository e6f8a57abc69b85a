"""Models on one straight street, where the location of a stop is its distance from the depot."""

from stowline import Cities, Depot, RoutingModel, VehicleType
from stowline.core.errors import Infeasible
from stowline.routing.vehicles import check

PLACES = Cities([[x, 0] for x in range(41)])


def street(clients=(), shipments=(), depot=None, model=None, **vehicle):
    """Return a model with one vehicle, a `depot` at 0 and another, `far`, at 40."""
    depots = [Depot("depot", 0, **(depot or {})), Depot("far", 40)]
    vehicle_type = VehicleType(**{"start_depot": "depot", "end_depot": "depot"} | vehicle)
    return RoutingModel(PLACES, depots, [vehicle_type], clients, shipments, **(model or {}))


def fault(model, route):
    """Return why the first vehicle cannot drive a route, or else an empty text."""
    try:
        check.audit(model, [route])
    except Infeasible as reason:
        return str(reason)
    return ""


def times(model, route):
    """Return when each step of the first vehicle's route begins."""
    (timetable,) = check.timetables(model, [route])
    return [step.arrival + step.waiting for step in timetable.steps]
