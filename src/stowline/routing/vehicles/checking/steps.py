"""A checked route, step by step."""

from itertools import accumulate

from stowline.routing.vehicles.checking.nodes import NO_PLACE
from stowline.routing.vehicles.checking.route import Route
from stowline.routing.vehicles.checking.timing import Rest
from stowline.routing.vehicles.timetable import Step, StepKind


def steps_of(route: Route) -> list[Step]:
    """Return a route's steps, with its breaks among them."""
    nodes = route.nodes
    locations = nodes.model.places.ids
    arrivals, begins, rests = route.schedule()
    setups, services = route.work()
    # Rounding removes the noise that unloading leaves, and adding 0 turns -0.0 into 0.0.
    rounded = ([round(load, 9) + 0.0 for load in loads] for loads in route.loads)
    loads = list(zip(*rounded, strict=True))
    distances = list(accumulate(route.legs.distances, initial=0.0))
    travel_durations = list(accumulate(route.legs.durations, initial=0.0))
    steps = []
    for position, (node, place) in enumerate(zip(route.path, route.places, strict=True)):
        step = Step(
            _kind(route, position),
            nodes.ids[node],
            None if place == NO_PLACE else locations[place],
            arrivals[position],
            begins[position] - arrivals[position],
            setups[position],
            services[position],
            loads[position],
            distances[position],
            travel_durations[position],
        )
        steps.append(step)
        steps += [_break_step(route, rest, step) for rest in rests if rest.leg == position]
    return steps


def _kind(route: Route, position: int) -> StepKind:
    node = route.path[position]
    if position == 0:
        return "start"
    if position == route.end:
        return "end"
    if node < route.nodes.num_clients:
        return "client"
    if node >= route.nodes.first_depot:
        return "reload"
    pickup, _ = route.nodes.job_nodes(node)
    return "pickup" if node == pickup else "delivery"


def _break_step(route: Route, rest: Rest, previous: Step) -> Step:
    share = rest.driven / route.legs.durations[rest.leg] if rest.driven else 0.0
    return Step(
        kind="break",
        id=rest.taken.id,
        location=None,
        arrival=rest.arrival,
        waiting=rest.begin - rest.arrival,
        setup=0.0,
        service=rest.taken.duration,
        load=previous.load,
        distance=previous.distance + share * route.legs.distances[rest.leg],
        travel_duration=previous.travel_duration + rest.driven,
    )
