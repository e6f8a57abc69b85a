"""The cheapest path of one robot through the window, which may run into others at a price.

It is a best-first search over states and times. An action costs its regret: what it adds to the
cost of the robot's cheapest route. Once the robot has reached its goal, nothing costs anything.
"""

from typing import Any, NamedTuple

import numpy as np

from stowline.jit.decorators import float32, inline, int32, int64, subroutine, uint32
from stowline.jit.random import scramble
from stowline.problems.fleet.kernels.records import (
    FORBIDDEN,
    NOBODY,
    NOT_ARRIVED,
    NUM_ACTIONS,
    WAIT,
    Planner,
    Search,
)
from stowline.problems.fleet.kernels.routes import cost_to_go

NO_PATH = -1
MAX_HITS = 2  # One path may run into this many robots.
DEPTH_BONUS = float32(0.02)  # Among equal paths, the longer ones are tried first.

# A key of the heap holds a node's priority, some random bits that break ties, and its index.
INDEX_BITS = 12
TIE_BITS = 4
MAX_NODES = 1 << INDEX_BITS
KEY_SCALE = float32(256)


class Request(NamedTuple):
    """What one path must meet."""

    robot: int
    max_cost: float
    max_hits: int
    hit_price: float


@inline
def regret(planner: Planner, robot: int, state: int, action: int, to_go: float) -> float:
    """Return what an action adds to a robot's cost, given its cost to go before that action."""
    if to_go == 0 and action == WAIT:
        return float32(0)  # A robot that is at its goal does best to stay.
    after = planner.graph.successors[state, action]
    added = planner.routes.costs[state, action] - to_go
    if (after ^ state) >> planner.graph.heading_bits == 0:  # It keeps its cell.
        added += float32(planner.params.stall)
    return max(added + cost_to_go(planner.graph, planner.routes, robot, after), float32(0))


@subroutine
def find_path(planner: Planner, search: Search, request: Request) -> int:
    """Return the last node of the best path of a robot that is out of the plan, or `NO_PATH`."""
    window = planner.plan.paths.shape[1] - 1
    progress = search.state[0]
    progress.stamp += 1
    progress.num_nodes = 1
    progress.heap_size = 1
    progress.random_bits = scramble(planner.streams[0] + np.uint64(progress.stamp))
    start = search.nodes[0]
    start.state = planner.plan.paths[request.robot, 0]
    start.time = 0
    start.arrival = NOT_ARRIVED
    start.num_hits = 0
    start.last_hit = NOBODY
    start.cost = 0
    search.heap[0] = 0
    while progress.heap_size > 0 and progress.num_nodes < MAX_NODES - NUM_ACTIONS:
        index = _pop(search) & (MAX_NODES - 1)
        node = search.nodes[index]
        if node.time == window:
            return index
        has_arrived = uint32(node.arrival != NOT_ARRIVED)
        if search.seen[has_arrived, node.time, node.state] != progress.stamp:
            search.seen[has_arrived, node.time, node.state] = progress.stamp
            progress.work += 1
            _expand(planner, search, request, index)
    return NO_PATH


@inline
def _expand(planner: Planner, search: Search, request: Request, index: int) -> None:
    """Add a node for each action after a node that is allowed and not too dear."""
    graph = planner.graph
    robot = request.robot
    node = search.nodes[index]
    time = int64(node.time)
    has_arrived = node.arrival != NOT_ARRIVED
    is_served = has_arrived and time < node.arrival + planner.params.service_time
    is_busy = is_served or time < planner.robots[robot].busy
    to_go = cost_to_go(graph, planner.routes, robot, node.state)
    for action in range(WAIT if is_busy else 0, NUM_ACTIONS):
        if planner.routes.costs[node.state, action] >= FORBIDDEN:
            continue
        cost = node.cost
        if not has_arrived:
            cost += search.weights[robot] * regret(planner, robot, node.state, action, to_go)
        if cost > request.max_cost:
            continue
        child = search.nodes[search.state[0].num_nodes]
        child.state = graph.successors[node.state, action]
        child.time = time + 1
        child.arrival = node.arrival
        if not has_arrived and child.state >> graph.heading_bits == planner.robots[robot].goal:
            child.arrival = time + 1
        has_child_arrived = uint32(child.arrival != NOT_ARRIVED)
        if search.seen[has_child_arrived, child.time, child.state] == search.state[0].stamp:
            continue
        child.parent = index
        child.cost = cost
        child.num_hits = node.num_hits
        child.last_hit = node.last_hit
        if _count_hits(planner, search, node, child) and child.num_hits <= request.max_hits:
            _push(search, cost + request.hit_price * child.num_hits - DEPTH_BONUS * child.time)


@inline
def conflicts(planner: Planner, time: int, cell: int, target: int) -> tuple[int, int, int]:
    """Return the robots, or `NOBODY`, that a step from a cell at a time to a target runs into."""
    occupants = planner.plan.occupants
    claimant = occupants[time + 1, target]
    if target == cell:
        return claimant, int32(NOBODY), int32(NOBODY)
    ahead = occupants[time, target]
    behind = occupants[time + 1, cell]
    if planner.params.following:
        return claimant, ahead if ahead == behind else int32(NOBODY), int32(NOBODY)
    return claimant, ahead, behind


@inline
def _count_hits(planner: Planner, search: Search, node: Any, child: Any) -> bool:
    """Add the robots that a step runs into to its node, and return whether it is allowed."""
    cell = uint32(node.state >> planner.graph.heading_bits)
    target = uint32(child.state >> planner.graph.heading_bits)
    if target != cell and planner.routes.is_blocked[target]:
        return False
    for other in conflicts(planner, int64(node.time), cell, target):
        if other == NOBODY:
            continue
        if search.is_replanned[other]:
            return False
        child.num_hits += other != child.last_hit
        child.last_hit = other
    return True


@inline
def _push(search: Search, priority: float) -> None:
    """Put the next node on the heap."""
    progress = search.state[0]
    heap = search.heap
    ties = progress.random_bits >> np.uint64(progress.num_nodes % 61)
    key = (int64(priority * KEY_SCALE) << TIE_BITS) + (int64(ties) & ((1 << TIE_BITS) - 1))
    key = (key << INDEX_BITS) + progress.num_nodes
    progress.num_nodes += 1
    position = uint32(progress.heap_size)
    progress.heap_size += 1
    while position > 0:
        parent = uint32((position - 1) >> 1)
        if heap[parent] <= key:
            break
        heap[position] = heap[parent]
        position = parent
    heap[position] = key


@inline
def _pop(search: Search) -> int:
    """Take the lowest key off the heap."""
    progress = search.state[0]
    heap = search.heap
    lowest = heap[0]
    progress.heap_size -= 1
    size = progress.heap_size
    key = heap[uint32(size)]
    position = uint32(0)
    while 2 * position + 1 < size:
        child = uint32(2 * position + 1)
        # The entry after the heap's last is the key itself, which is never preferred to it.
        child = uint32(child + (heap[uint32(child + 1)] < heap[child]))
        if heap[child] >= key:
            break
        heap[position] = heap[child]
        position = child
    heap[position] = key
    return lowest
