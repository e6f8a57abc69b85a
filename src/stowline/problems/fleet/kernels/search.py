"""Improving the plan by a large neighbourhood search over chains of robots.

An attempt takes one robot out of the plan and finds it a better path, which may run into a few
others. Those are taken out and replanned in turn, but may not run into a robot that has been
replanned. The attempt is kept if the group's weighted regret has not grown by much, and is undone
otherwise. So the plan is free of collisions after every attempt.
"""

import numpy as np

from stowline.jit.decorators import float32, inline, int64, kernel, subroutine, uint32
from stowline.jit.random import uniform
from stowline.problems.fleet.kernels.path_search import (
    MAX_HITS,
    NO_PATH,
    Request,
    conflicts,
    find_path,
    regret,
)
from stowline.problems.fleet.kernels.records import NOBODY, Planner, Search
from stowline.problems.fleet.kernels.routes import action_between, cost_to_go

NEGLIGIBLE_COST = 0.05  # A path that costs less is not worth an attempt.
# A robot's weight is 1, and rises with the square of its priority. It is 2 at `PATIENCE` times the
# usual priority. The few with the highest priorities count for more still, so that a jam in which
# all have waited equally long does not stand for ever.
PATIENCE = 5.0
MIN_USUAL_PRIORITY = 5.0
MAX_URGENCY = 1000.0
LEADER_WEIGHT = 50.0
LATER_PUSH = 0.75  # The robots that were run into pay this share of `push` to run into others.


@kernel
def improve(planner: Planner, search: Search, is_new_step: bool, work: int) -> bool:
    """Make attempts for about so many expanded nodes. Return whether any path has a regret left."""
    progress = search.state[0]
    num_robots = len(planner.robots)
    if is_new_step:
        _weigh_paths(planner, search)
        progress.num_new_tried = 0
    progress.work = 0
    num_skipped = 0
    while progress.work < work:
        # The robots with a new goal go first, since their paths were made for the old one.
        if progress.num_new_tried < num_robots:
            robot = progress.num_new_tried
            progress.num_new_tried += 1
            is_due = planner.robots[robot].has_new_goal
        else:
            progress.cursor = progress.cursor + 1 if progress.cursor + 1 < num_robots else 0
            robot = progress.cursor
            is_due = search.path_costs[robot] >= NEGLIGIBLE_COST
            num_skipped = 0 if is_due else num_skipped + 1
        if is_due:
            _attempt(planner, search, robot)
        if num_skipped >= num_robots:
            return False
    return True


@subroutine
def _weigh_paths(planner: Planner, search: Search) -> None:
    """Set each robot's weight, and the cost of its path."""
    graph = planner.graph
    usual_priority = MIN_USUAL_PRIORITY
    for robot in planner.robots:
        usual_priority += robot.priority / len(planner.robots)
    for rank, index in enumerate(planner.plan.order):
        robot = planner.robots[index]
        path = planner.plan.paths[index]
        urgency = (robot.priority / (PATIENCE * usual_priority)) ** 2
        search.weights[index] = 1 + min(urgency, MAX_URGENCY) + LEADER_WEIGHT / (1 + rank) ** 2
        total = float32(0)
        for time in range(len(path) - 1):
            action = action_between(graph, path[time], path[time + 1])
            to_go = cost_to_go(graph, planner.routes, index, path[time])
            total += search.weights[index] * regret(planner, index, path[time], action, to_go)
            if path[time + 1] >> graph.heading_bits == robot.goal:
                break
        search.path_costs[index] = total


@subroutine
def _attempt(planner: Planner, search: Search, first: int) -> None:
    """Replan a robot and all that it runs into, and keep the result if it is good enough."""
    params = planner.params
    progress = search.state[0]
    full_price = params.push * search.weights[first]
    price = full_price * uniform(planner.streams, 0)
    slack = -params.temperature * np.log(uniform(planner.streams, 0) + 1e-9)
    progress.group_size = 0
    slack += _take_out(planner, search, first)
    num_replanned = 0
    while num_replanned < progress.group_size:
        robot = int64(search.group[num_replanned])
        max_hits = min(MAX_HITS, len(search.group) - progress.group_size)
        request = Request(robot, float32(slack), max_hits, float32(price))
        last_node = find_path(planner, search, request)
        if last_node == NO_PATH:
            break
        search.new_costs[num_replanned] = search.nodes[last_node].cost
        slack -= search.nodes[last_node].cost
        slack += _take_path(planner, search, robot, last_node)
        num_replanned += 1
        price = LATER_PUSH * full_price

    is_kept = num_replanned == progress.group_size
    for member in range(num_replanned):
        robot = int64(search.group[member])
        search.is_replanned[robot] = False
        if is_kept:
            search.path_costs[robot] = search.new_costs[member]
        else:
            _mark(planner, robot, NOBODY)
    if not is_kept:
        _restore_group(planner, search)


@inline
def _take_path(planner: Planner, search: Search, robot: int, last_node: int) -> float:
    """Give a robot a found path, take out the robots in its way, and return their paths' cost."""
    path = planner.plan.paths[robot]
    bits = planner.graph.heading_bits
    index = last_node
    for time in range(len(path) - 1, 0, -1):
        path[time] = search.nodes[index].state
        index = int64(search.nodes[index].parent)
    freed_cost = 0.0
    for time in range(len(path) - 1):
        cell = uint32(path[time] >> bits)
        target = uint32(path[time + 1] >> bits)
        for other in conflicts(planner, time, cell, target):
            if other != NOBODY and not _is_in_group(search, other):
                freed_cost += _take_out(planner, search, int64(other))
    _mark(planner, robot, robot)
    search.is_replanned[robot] = True
    return freed_cost


@inline
def _is_in_group(search: Search, robot: int) -> bool:
    for member in range(search.state[0].group_size):  # noqa: SIM110 (Numba has no generators.)
        if search.group[member] == robot:
            return True
    return False


@inline
def _take_out(planner: Planner, search: Search, robot: int) -> float:
    """Move a robot from the plan into the group, and return the cost of its path."""
    member = search.state[0].group_size
    search.state[0].group_size += 1
    search.group[member] = robot
    for time in range(planner.plan.paths.shape[1]):
        search.old_paths[member, time] = planner.plan.paths[robot, time]
    _mark(planner, robot, NOBODY)
    return search.path_costs[robot]


@inline
def _restore_group(planner: Planner, search: Search) -> None:
    """Put the group back on its old paths."""
    for member in range(search.state[0].group_size):
        robot = int64(search.group[member])
        for time in range(planner.plan.paths.shape[1]):
            planner.plan.paths[robot, time] = search.old_paths[member, time]
        _mark(planner, robot, robot)


@inline
def _mark(planner: Planner, robot: int, occupant: int) -> None:
    """Set the occupant of the cells on a robot's path. Its present cell stays its own."""
    plan = planner.plan
    for time in range(1, plan.paths.shape[1]):
        cell = uint32(plan.paths[robot, time] >> planner.graph.heading_bits)
        plan.occupants[time, cell] = occupant
