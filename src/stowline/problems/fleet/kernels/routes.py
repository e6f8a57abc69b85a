"""Each robot's cost to go, from a shared table and from two boxes of its own.

On a small floor every cell is a hub, and the table is exact. On a large one, a robot heads for a
hub near its goal until it enters the box around that goal. Both costs belong to real routes, so
their minimum has no dip in which a robot could be caught.

The table knows nothing of blocked cells. A robot that is about to meet one gets a detour in a box
around that cell, which leads it to where the table can take over again.
"""

from stowline.jit.decorators import float32, inline, int64, outlined, subroutine
from stowline.problems.fleet.kernels.records import (
    FORBIDDEN,
    NO_HUB,
    NUM_DIRECTIONS,
    WAIT,
    Boxes,
    Graph,
    Routes,
)

OUTSIDE = -1
NO_OBSTACLE = -1
LOOK_AHEAD = 5  # A robot looks for blocked cells along this many of its next actions.
OBSTACLE_COST = float32(40)  # It waits for a cell to clear if a detour would add more than this.


@inline
def action_between(graph: Graph, state: int, after: int) -> int:
    """Return the action that leads from one state to the next."""
    action = WAIT
    for other in range(NUM_DIRECTIONS):
        action = other if graph.successors[state, other] == after else action
    return WAIT if after == state else action


@inline
def cost_to_go(graph: Graph, routes: Routes, robot: int, state: int) -> float:
    """Return what it costs a robot to reach its goal from a state."""
    route = routes.robots[robot]
    if route.has_boxes:
        return _cost_in_boxes(graph, routes, robot, state)
    return routes.to_hub[route.hub, state]


@inline
def _cost_in_boxes(graph: Graph, routes: Routes, robot: int, state: int) -> float:
    if not routes.robots[robot].has_detour:
        return _usual_cost(graph, routes, robot, state)
    index = _index_in(graph, routes.detours, robot, state)
    if index != OUTSIDE:
        return routes.detours.values[robot, index]
    return _cost_beyond_detour(graph, routes, robot, state)


@inline
def _usual_cost(graph: Graph, routes: Routes, robot: int, state: int) -> float:
    """Return the cost to go if no cell were blocked."""
    route = routes.robots[robot]
    cost = routes.to_hub[route.hub, state] + route.from_hub
    if routes.near_goal.radius:
        index = _index_in(graph, routes.near_goal, robot, state)
        if index != OUTSIDE:
            cost = min(cost, routes.near_goal.values[robot, index])
    return cost


@inline
def _cost_beyond_detour(graph: Graph, routes: Routes, robot: int, state: int) -> float:
    """Return the usual cost, with the obstacle's added where the usual route may still meet it."""
    cost = _usual_cost(graph, routes, robot, state)
    return cost + OBSTACLE_COST if cost >= routes.robots[robot].past_obstacle else cost


@inline
def _index_in(graph: Graph, boxes: Boxes, robot: int, state: int) -> int:
    """Return the index of a state in a robot's box, or `OUTSIDE`."""
    side = 2 * boxes.radius + 1
    cell = int64(state) >> graph.heading_bits
    row = graph.rows[cell] - boxes.corners[robot].top
    column = graph.columns[cell] - boxes.corners[robot].left
    if not (0 <= row < side and 0 <= column < side):
        return OUTSIDE
    heading = int64(state) - (cell << graph.heading_bits)
    return ((row * side + column) << graph.heading_bits) + heading


@subroutine
def set_goal(graph: Graph, routes: Routes, robot: int, goal: int) -> None:
    """Let a robot's costs to go lead to another cell."""
    route = routes.robots[robot]
    route.has_detour = False
    route.has_boxes = routes.near_goal.radius > 0
    if not route.has_boxes:
        route.hub = routes.hub_at[goal]
        return
    boxes = routes.near_goal
    _centre(graph, boxes, robot, goal)
    num_queued = _seed_cell(graph, routes, boxes, robot, goal, 0)
    _spread(graph, routes, boxes, robot, num_queued, float32(0))
    route.from_hub = FORBIDDEN
    for row in range(2 * boxes.radius + 1):
        for column in range(2 * boxes.radius + 1):
            cell = _cell_of_box(graph, boxes, robot, row, column)
            if cell == OUTSIDE or routes.hub_at[cell] == NO_HUB:
                continue
            # The robot may reach the hub with any heading, so the worst of them counts.
            first = _index_in(graph, boxes, robot, cell << graph.heading_bits)
            cost = float32(0)
            for heading in range(1 << graph.heading_bits):
                cost = max(cost, boxes.values[robot, first + heading])
            if cost < route.from_hub:
                route.from_hub = cost
                route.hub = routes.hub_at[cell]


@subroutine
def update_detour(graph: Graph, routes: Routes, robot: int, state: int, goal: int) -> None:
    """End a robot's detour if it is no longer needed, and plan one if a blocked cell lies ahead."""
    route = routes.robots[robot]
    if route.has_detour:
        is_away = _index_in(graph, routes.detours, robot, state) == OUTSIDE
        if is_away or not routes.is_blocked[route.obstacle]:
            route.has_detour = False
            route.has_boxes = routes.near_goal.radius > 0
    ahead = _obstacle_ahead(graph, routes, robot, state)
    if ahead == NO_OBSTACLE:
        return
    is_known = route.has_detour and ahead >> graph.heading_bits == route.obstacle
    if not is_known:
        _plan_detour(graph, routes, robot, ahead, goal)


@inline
def _obstacle_ahead(graph: Graph, routes: Routes, robot: int, start: int) -> int:
    """Return the state in which a robot's route first enters a blocked cell, or `NO_OBSTACLE`."""
    state = int64(start)
    for _ in range(LOOK_AHEAD):
        if cost_to_go(graph, routes, robot, state) == 0:
            break
        best_state = state
        best_cost = FORBIDDEN
        for action in range(NUM_DIRECTIONS):
            after = int64(graph.successors[state, action])
            cost = _entry_cost(graph, routes, state, after, OBSTACLE_COST)
            if not routes.robots[robot].has_detour:
                cost = float32(0)
            cost += routes.costs[state, action] + cost_to_go(graph, routes, robot, after)
            if cost < best_cost:
                best_state = after
                best_cost = cost
        if _entry_cost(graph, routes, state, best_state, OBSTACLE_COST) > 0:
            return best_state
        state = best_state
    return NO_OBSTACLE


@inline
def _entry_cost(graph: Graph, routes: Routes, state: int, after: int, cost: float) -> float:
    """Return `cost` if the step from one state to another enters a blocked cell, and else 0."""
    cell = int64(after) >> graph.heading_bits
    enters = routes.is_blocked[cell] and cell != int64(state) >> graph.heading_bits
    return float32(cost if enters else 0)


@subroutine
def _plan_detour(graph: Graph, routes: Routes, robot: int, blocked_state: int, goal: int) -> None:
    """Fill a robot's box around a blocked cell, inward from its border and from the goal."""
    route = routes.robots[robot]
    route.obstacle = blocked_state >> graph.heading_bits
    route.past_obstacle = _usual_cost(graph, routes, robot, blocked_state)
    route.has_detour = True
    route.has_boxes = True
    boxes = routes.detours
    _centre(graph, boxes, robot, int64(route.obstacle))
    num_queued = 0
    last = 2 * boxes.radius
    for row in range(last + 1):
        stride = 1 if row in (0, last) else last
        for column in range(0, last + 1, stride):
            cell = _cell_of_box(graph, boxes, robot, row, column)
            if cell in (OUTSIDE, goal):
                continue
            for state in range(cell << graph.heading_bits, (cell + 1) << graph.heading_bits):
                index = _index_in(graph, boxes, robot, state)
                boxes.values[robot, index] = _cost_beyond_detour(graph, routes, robot, state)
                num_queued = _enqueue(routes, state, num_queued)
    if _index_in(graph, boxes, robot, goal << graph.heading_bits) != OUTSIDE:
        num_queued = _seed_cell(graph, routes, boxes, robot, goal, num_queued)
    _spread(graph, routes, boxes, robot, num_queued, OBSTACLE_COST)


@inline
def _centre(graph: Graph, boxes: Boxes, robot: int, cell: int) -> None:
    """Put a robot's box around a cell, with no route in it yet."""
    boxes.corners[robot].top = graph.rows[cell] - boxes.radius
    boxes.corners[robot].left = graph.columns[cell] - boxes.radius
    boxes.values[robot, :] = FORBIDDEN


@inline
def _cell_of_box(graph: Graph, boxes: Boxes, robot: int, row: int, column: int) -> int:
    """Return the cell at a place in a robot's box, or `OUTSIDE` if robots use none there."""
    height, width = graph.cell_at.shape
    row += boxes.corners[robot].top
    column += boxes.corners[robot].left
    is_on_floor = 0 <= row < height and 0 <= column < width
    return int64(graph.cell_at[row, column]) if is_on_floor else OUTSIDE


@inline
def _seed_cell(
    graph: Graph, routes: Routes, boxes: Boxes, robot: int, goal: int, num_queued: int
) -> int:
    """Give a goal's states the cost 0, queue them, and return the new length of the queue."""
    for state in range(goal << graph.heading_bits, (goal + 1) << graph.heading_bits):
        boxes.values[robot, _index_in(graph, boxes, robot, state)] = 0
        num_queued = _enqueue(routes, state, num_queued)
    return num_queued


@inline
def _enqueue(routes: Routes, state: int, num_queued: int) -> int:
    """Queue a state unless it waits already, and return how many have been queued in all."""
    if routes.is_queued[state]:
        return num_queued
    routes.is_queued[state] = True
    routes.queue[num_queued & (len(routes.queue) - 1)] = state
    return num_queued + 1


@outlined
def _spread(
    graph: Graph, routes: Routes, boxes: Boxes, robot: int, num_queued: int, obstacle_cost: float
) -> None:
    """Pass the costs to go of the queued states backward through a robot's box."""
    values = boxes.values[robot]
    num_done = 0
    while num_done < num_queued:
        state = int64(routes.queue[num_done & (len(routes.queue) - 1)])
        num_done += 1
        routes.is_queued[state] = False
        to_go = values[_index_in(graph, boxes, robot, state)]
        for action in range(NUM_DIRECTIONS):
            before = int64(graph.predecessors[state, action])
            index = _index_in(graph, boxes, robot, before)
            if before == state or index == OUTSIDE:
                continue
            cost = to_go + routes.costs[before, action]
            cost += _entry_cost(graph, routes, before, state, obstacle_cost)
            if cost < values[index]:
                values[index] = cost
                num_queued = _enqueue(routes, before, num_queued)
