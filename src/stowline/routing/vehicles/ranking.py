"""How plans compare that serve different jobs, as `Client.priority` defines it."""

from stowline.routing.vehicles.check import left_out
from stowline.routing.vehicles.model import Routes, RoutingModel


def shortfall(model: RoutingModel, routes: Routes) -> tuple[int, int, int, int]:
    """Return what a feasible plan leaves out, with the gravest first. Less is better.

    These are the promised stops, the priorities of required stops, the number of required stops,
    and the priorities of optional stops.
    """
    promised = 0
    required_priority = 0
    required = 0
    optional_priority = 0
    served = {name for route in routes for name in route}
    for job in left_out(model, routes):
        missing = sum(stop.id not in served for stop in job.stops)
        if any(stop.id in model.locked for stop in job.stops):
            promised += missing
        elif job.required:
            required_priority += missing * job.priority
            required += missing
        else:
            optional_priority += missing * job.priority
    return promised, required_priority, required, optional_priority
