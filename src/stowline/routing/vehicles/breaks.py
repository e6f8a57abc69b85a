"""The exact times of a route with breaks, setups, or clients that have several windows.

Breaks are not nodes. Instead, each node has an earliest and a latest departure for each number of
breaks that have been taken by then. So a route is on time if any placing of its breaks is, and a
change to it moves the breaks at no further cost.

The functions pass one such row of times along the route, in `solution.extras.moments`.
"""

from typing import Any

import numpy as np

from stowline.jit.decorators import inline, int64
from stowline.routing.vehicles.problem_data import DEPOT, ProblemData
from stowline.routing.vehicles.solution import (
    Solution,
    is_client,
    last_node,
    next_node,
    previous_node,
    vehicle_of,
)

# A time that is worked out backward is made earlier by this share, so that rounding errors on the
# way forward cannot make the route late. It is far below the slack that the windows have.
ROUNDING_MARGIN = 1e-12


@inline
def update_departures(data: ProblemData, solution: Solution, route: int, busy: float) -> float:
    """Set a route's departures, and return its shortest duration, or infinity if it is late.

    `busy` is the route's duration without any waiting, which is returned if durations do not
    matter. Otherwise, starting as late as possible is best for any one choice of windows. Choices
    that end earlier may be shorter still, so they are tried in turn until one has no waiting.
    """
    vehicle = vehicle_of(data, solution, route)
    earliest_start = solution.times[route].earliest
    latest_end = vehicle.latest_end
    shortest = np.inf
    is_first_round = True
    while True:
        start = _pass_backward(data, solution, route, latest_end, is_first_round)
        start = max(earliest_start, start * (1 - ROUNDING_MARGIN))
        if is_first_round:
            start = earliest_start
        end = _pass_forward(data, solution, route, start, is_first_round)
        if end > latest_end:
            return shortest
        shortest = min(shortest, end - start)
        if not data.minds_duration or shortest <= busy + 100 * ROUNDING_MARGIN * end:
            return busy
        if not is_first_round:
            latest_end = end * (1 - 10 * ROUNDING_MARGIN)
        is_first_round = False


@inline
def leave(solution: Solution, vehicle: Any, node: int) -> None:
    """Set the moments to a node's earliest departures."""
    for taken in range(_num_breaks(vehicle) + 1):
        solution.extras.moments[taken] = solution.extras.departures[node, taken].earliest


@inline
def drive(data: ProblemData, solution: Solution, vehicle: Any, duration: float, like: int) -> None:
    """Turn the moments from departures into arrivals, with any breaks on the way.

    The load on the way is that after the node `like`. With DEPOT, no load prevents a break.
    """
    moments = solution.extras.moments
    num_breaks = _num_breaks(vehicle)
    # Going down leaves each departure as it is until all that follows from it is worked out.
    for taken in range(num_breaks, -1, -1):
        free = moments[taken]
        arrival = free + duration
        moments[taken] = arrival
        for index in range(taken, num_breaks):
            number = vehicle.first_break + index
            rest = data.extras.breaks[number]
            begin = _first_moment(data, rest, free)
            if begin == np.inf or not _allows_load(data, solution, number, like):
                break
            free = begin + rest.duration
            arrival = max(arrival, begin) + rest.duration
            moments[index + 1] = min(moments[index + 1], arrival)


@inline
def serve(data: ProblemData, solution: Solution, vehicle: Any, node: int, origin: int) -> None:
    """Turn the moments from arrivals at a node, by way of the location `origin`, to departures."""
    moments = solution.extras.moments
    times = solution.times[node]
    work = work_duration(data, solution, vehicle, node, origin)
    for taken in range(_num_breaks(vehicle) + 1):
        begin = max(moments[taken], times.earliest)
        if begin > times.latest:
            begin = np.inf
        elif is_client(data, node):
            begin = _first_moment(data, data.clients[node], begin)
        moments[taken] = begin + work


@inline
def can_go_on(solution: Solution, vehicle: Any, node: int) -> bool:
    """Return whether the rest of a route can be made from the moments, which are at a node."""
    num_breaks = _num_breaks(vehicle)
    moments = solution.extras.moments
    if node == DEPOT:
        return moments[num_breaks] <= vehicle.latest_end
    for taken in range(num_breaks + 1):
        if moments[taken] <= solution.extras.departures[node, taken].latest:
            return True
    return False


@inline
def work_duration(
    data: ProblemData, solution: Solution, vehicle: Any, node: int, origin: int
) -> float:
    """Return how long a vehicle that comes from the location `origin` is busy at a node."""
    duration = solution.times[node].service_duration
    if is_client(data, node) and origin != solution.nodes[node].location:
        duration += data.extras.work[vehicle.category, node].setup_duration
    return duration


@inline
def _pass_forward(
    data: ProblemData, solution: Solution, route: int, start: float, keeps_times: bool
) -> float:
    """Return the earliest end of a route that starts then. `keeps_times` stores the departures."""
    vehicle = vehicle_of(data, solution, route)
    num_breaks = _num_breaks(vehicle)
    moments = solution.extras.moments
    for taken in range(num_breaks + 1):
        moments[taken] = start if taken == 0 else np.inf
    origin = data.anywhere
    node = route
    while node != DEPOT:
        serve(data, solution, vehicle, node, origin)
        if keeps_times:
            for taken in range(num_breaks + 1):
                solution.extras.departures[node, taken].earliest = moments[taken]
        drive(data, solution, vehicle, solution.times[node].drive, node)
        origin = int64(solution.nodes[node].location)
        node = next_node(solution, node)
    return moments[num_breaks]


@inline
def _pass_backward(
    data: ProblemData, solution: Solution, route: int, end: float, keeps_times: bool
) -> float:
    """Return the latest start of a route that ends by then. `keeps_times` stores the departures."""
    vehicle = vehicle_of(data, solution, route)
    num_breaks = _num_breaks(vehicle)
    moments = solution.extras.moments
    for taken in range(num_breaks + 1):
        moments[taken] = end if taken == num_breaks else -np.inf
    node = last_node(solution, route)
    while node != DEPOT:
        _drive_backward(data, solution, vehicle, node)
        previous = previous_node(solution, node)
        times = solution.times[node]
        origin = int64(solution.nodes[previous].location)
        work = work_duration(data, solution, vehicle, node, origin)
        for taken in range(num_breaks + 1):
            if keeps_times:
                solution.extras.departures[node, taken].latest = moments[taken]
            begin = min(moments[taken] - work, times.latest)
            if begin < times.earliest:
                begin = -np.inf
            elif is_client(data, node):
                begin = _last_moment(data, data.clients[node], begin)
            moments[taken] = begin
        node = previous
    return moments[0]


@inline
def _drive_backward(data: ProblemData, solution: Solution, vehicle: Any, node: int) -> None:
    """Turn the moments from latest arrivals after the leg of a node into its latest departures."""
    moments = solution.extras.moments
    duration = solution.times[node].drive
    for taken in range(_num_breaks(vehicle) + 1):
        arrival = moments[taken]
        free = arrival
        moments[taken] = arrival - duration
        for index in range(taken - 1, -1, -1):
            number = vehicle.first_break + index
            rest = data.extras.breaks[number]
            free = _last_moment(data, rest, free - rest.duration)
            if free == -np.inf or not _allows_load(data, solution, number, node):
                break
            arrival -= rest.duration
            moments[index] = max(moments[index], min(free, arrival - duration))


@inline
def _num_breaks(vehicle: Any) -> int:
    return vehicle.end_break - vehicle.first_break


@inline
def _allows_load(data: ProblemData, solution: Solution, number: int, node: int) -> bool:
    """Return whether a break may be taken with the load that is on board after a node."""
    for dimension in range(data.extras.break_loads.shape[1]):
        load = solution.extras.loads[node, dimension]
        if load.to_deliver + load.picked_up > data.extras.break_loads[number, dimension]:
            return False
    return True


@inline
def _first_moment(data: ProblemData, owner: Any, now: float) -> float:
    """Return the first moment from now on in the windows of a client or a break, or infinity."""
    for index in range(owner.first_window, owner.end_window):
        window = data.extras.windows[index]
        if now <= window.latest:
            return max(now, window.earliest)
    return np.inf


@inline
def _last_moment(data: ProblemData, owner: Any, now: float) -> float:
    """Return the last such moment up to now, or minus infinity."""
    for index in range(int64(owner.end_window) - 1, int64(owner.first_window) - 1, -1):
        window = data.extras.windows[index]
        if now >= window.earliest:
            return min(now, window.latest)
    return -np.inf
