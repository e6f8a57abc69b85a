"""Whether a route keeps its time windows and its shift.

A forward pass gives each node its earliest departure, and a backward pass gives each leg its latest
arrival. With these two, a change of one leg is checked in constant time (Savelsbergh 1992).

A change outdates the departures after it and the latest arrivals before it. Both are worked out
again only as far as the next question needs. A move changes one stretch of a route many times, so
most of a long route is then passed over at most once.

This module gives a client one window that spans all of its own, and knows no breaks or setups. So
where an instance has those, it is only a quick first test, and `breaks` has the last word.
"""

from typing import Any, NamedTuple

import numpy as np

from stowline.jit.decorators import inline, int64
from stowline.routing.vehicles.problem_data import DEPOT, ProblemData
from stowline.routing.vehicles.solution import (
    Solution,
    next_node,
    previous_node,
    unsigned,
    vehicle_of,
)

MIN_RANK_GAP = 1e-7  # Ranks that have come closer than this are spread out again.


class Prefix(NamedTuple):
    """The times of a route from its start up to a departure, which is infinite if it is late."""

    departure: float
    busy: float
    latest_start: float


@inline
def prefix_of(times: Any) -> Prefix:
    """Return the prefix that a node's record holds."""
    return Prefix(times.departure, times.busy, times.latest_start)


@inline
def store_prefix(times: Any, prefix: Prefix) -> None:
    """Write a prefix into a node's record."""
    times.departure = prefix.departure
    times.busy = prefix.busy
    times.latest_start = prefix.latest_start


@inline
def visit(prefix: Prefix, drive: float, stop: Any) -> Prefix:
    """Return a prefix after one more leg, and the service at the stop that it leads to."""
    begin = max(prefix.departure + drive, stop.earliest)
    busy = prefix.busy + drive
    return Prefix(
        begin + stop.service_duration if begin <= stop.latest else np.inf,
        busy + stop.service_duration,
        min(prefix.latest_start, stop.latest - busy),
    )


@inline
def waiting_time(
    data: ProblemData, vehicle: Any, prefix: Prefix, drive: float, suffix: Any
) -> float:
    """Return how long a route must wait, or infinity if it is late or longer than its shift.

    The route is a prefix, then a drive, and then all that follows the leg of the record `suffix`.
    Waiting counts as 0 where durations do not matter.
    """
    arrival = prefix.departure + drive
    if arrival > suffix.latest_arrival:
        return np.inf
    if not data.minds_duration:
        return 0.0
    busy_before = prefix.busy + drive
    latest_start = min(prefix.latest_start, suffix.latest_arrival - busy_before)
    earliest_end = max(suffix.earliest_end, arrival + suffix.busy_after)
    # Starting as late as possible saves waiting, but no route is shorter than its busy time.
    busy = busy_before + suffix.busy_after + vehicle.break_duration
    duration = max(busy, earliest_end - latest_start)
    return duration - busy if duration <= vehicle.shift_duration else np.inf


@inline
def route_waiting_time(data: ProblemData, solution: Solution, route: int) -> float:
    """Return the `waiting_time` of a route as it is."""
    node = int64(solution.routes[unsigned(route)].forward_until)
    update_backward(data, solution, route, node)
    times = solution.times[node]
    vehicle = vehicle_of(data, solution, route)
    return waiting_time(data, vehicle, prefix_of(times), times.drive, times)


@inline
def is_on_time(data: ProblemData, solution: Solution, route: int) -> bool:
    """Return whether a route keeps its windows and its shift."""
    return not data.is_timed or route_waiting_time(data, solution, route) < np.inf


@inline
def update_forward(solution: Solution, route: int, target: int) -> None:
    """Bring a route's departures up to date as far as the node `target`."""
    record = solution.routes[unsigned(route)]
    node = int64(record.forward_until)
    if solution.times[node].rank >= solution.times[unsigned(target)].rank:
        return
    prefix = prefix_of(solution.times[node])
    while node != target:
        drive = solution.times[node].drive
        node = next_node(solution, node)
        prefix = visit(prefix, drive, solution.times[node])
        store_prefix(solution.times[node], prefix)
    record.forward_until = target


@inline
def update_backward(data: ProblemData, solution: Solution, route: int, target: int) -> None:
    """Bring a route's latest arrivals up to date as far back as the leg that leaves `target`."""
    record = solution.routes[unsigned(route)]
    node = int64(record.backward_from)
    if solution.times[node].rank <= solution.times[unsigned(target)].rank:
        return
    latest = solution.times[node].latest_arrival
    while node != target:
        stop = solution.times[node]
        node = previous_node(solution, node)
        before = solution.times[node]
        busy = stop.service_duration + stop.drive
        latest = min(stop.latest, latest - busy)
        if latest < stop.earliest:
            latest = -np.inf
        before.latest_arrival = latest
        if data.minds_duration:
            before.busy_after = busy + stop.busy_after
            before.earliest_end = max(stop.earliest_end, stop.earliest + before.busy_after)
    record.backward_from = target


@inline
def reset_schedule(solution: Solution, route: int, vehicle: Any) -> None:
    """Mark all times of a route as outdated, but for those at its start and its end."""
    record = solution.routes[unsigned(route)]
    start = solution.times[unsigned(route)]
    store_prefix(start, visit(Prefix(0.0, 0.0, np.inf), 0.0, start))
    record.forward_until = route
    last = solution.times[record.last]
    last.latest_arrival = vehicle.latest_end
    last.busy_after = 0.0
    last.earliest_end = 0.0
    record.backward_from = record.last


@inline
def note_insertion(solution: Solution, route: int, node: int) -> None:
    """Give a node that has just been linked its rank, and mark the times that it outdates."""
    record = solution.routes[unsigned(route)]
    previous = previous_node(solution, node)
    following = next_node(solution, node)
    before = solution.times[previous]
    times = solution.times[unsigned(node)]
    _copy_suffix(before, times)
    if solution.times[record.forward_until].rank > before.rank:
        record.forward_until = previous
    if solution.times[record.backward_from].rank <= before.rank:
        record.backward_from = node
    gap = 1.0 if following == DEPOT else (solution.times[following].rank - before.rank) / 2
    times.rank = before.rank + gap
    if gap < MIN_RANK_GAP:
        _spread_ranks(solution, route)


@inline
def note_removal(solution: Solution, route: int, node: int, previous: int) -> None:
    """Mark the times that are outdated since a node has left its place after `previous`."""
    record = solution.routes[unsigned(route)]
    times = solution.times[unsigned(node)]
    _copy_suffix(times, solution.times[unsigned(previous)])
    if solution.times[record.forward_until].rank >= times.rank:
        record.forward_until = previous
    if solution.times[record.backward_from].rank <= times.rank:
        record.backward_from = previous


@inline
def _copy_suffix(source: Any, target: Any) -> None:
    target.latest_arrival = source.latest_arrival
    target.busy_after = source.busy_after
    target.earliest_end = source.earliest_end


@inline
def _spread_ranks(solution: Solution, route: int) -> None:
    rank = 0.0
    node = route
    while node != DEPOT:
        solution.times[unsigned(node)].rank = rank
        rank += 1
        node = next_node(solution, node)
