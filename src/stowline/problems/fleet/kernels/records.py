"""The arrays that the kernels share.

Kernels number only the cells that robots can use. A state is such a cell and, if robots turn, a
heading: it is `cell << heading_bits | heading`. Without turning, the actions 0 to 3 are the moves
in the four directions. With turning, they are `FORWARD`, `CLOCKWISE`, `ANTICLOCKWISE` and one that
is never allowed. The action `WAIT` exists in both.
"""

from typing import Any, NamedTuple

import numpy as np

NUM_DIRECTIONS = 4
FORWARD = 0
CLOCKWISE = 1
ANTICLOCKWISE = 2
WAIT = 4
NUM_ACTIONS = 5

NOBODY = -1
NO_HUB = -1
NOT_ARRIVED = -1
FORBIDDEN: Any = np.float32(1e9)  # This is the cost of an action that is not allowed.


class Graph(NamedTuple):
    """The floor as states and actions. An action that is not allowed leads to its own state."""

    neighbours: np.ndarray  # (cells, 4): the cell in each direction, or the cell itself
    successors: np.ndarray  # (states, 5): the state after each action
    predecessors: np.ndarray  # (states, 4): the state from which each action leads here
    rows: np.ndarray  # (cells,)
    columns: np.ndarray  # (cells,)
    cell_at: np.ndarray  # (height, width): the cell at each place, or -1
    way_out: np.ndarray  # (cells,): in a dead end, the neighbour toward its mouth; else the cell
    heading_bits: int  # It is 2 with turning, and 0 without.


# A box is a square of cells in which a robot has costs to go of its own.
BOX = np.dtype([("top", np.int32), ("left", np.int32)], align=True)

ROUTE = np.dtype(
    [
        ("hub", np.uint32),  # This row of `to_hub` leads the robot toward its goal.
        ("from_hub", np.float32),  # It is the cost from that hub to the goal.
        ("has_boxes", np.bool_),  # If it is false, the hub's row alone gives the costs to go.
        ("has_detour", np.bool_),
        ("obstacle", np.uint32),  # The detour avoids this cell.
        ("past_obstacle", np.float32),  # It ends where the usual cost to go is no more than this.
    ],
    align=True,
)


class Boxes(NamedTuple):
    """One box for each robot."""

    radius: int  # A box reaches this many cells from its centre.
    corners: np.ndarray  # (robots,) of `BOX`
    values: np.ndarray  # (robots, states of a box): the costs to go


class Routes(NamedTuple):
    """What it costs each robot to reach its goal from any state."""

    costs: np.ndarray  # (states, 5): the cost of each action
    to_hub: np.ndarray  # (hubs, states): the cost to go to each hub
    hub_at: np.ndarray  # (cells,): the hub in each cell, or `NO_HUB`
    robots: np.ndarray  # (robots,) of `ROUTE`
    near_goal: Boxes  # Their radius is 0 if every goal is a hub.
    detours: Boxes
    is_blocked: np.ndarray  # (cells,)
    queue: np.ndarray  # This ring, whose length is a power of two, serves to fill a box.
    is_queued: np.ndarray  # (states,)


ROBOT = np.dtype(
    [
        ("state", np.uint32),
        ("goal", np.uint32),  # It is a cell.
        ("busy", np.int32),  # The robot must wait for this many more steps.
        ("has_new_goal", np.bool_),
        # It counts the steps since the goal was revealed, unless it was inherited from another.
        ("priority", np.float64),
    ],
    align=True,
)

# It is what PIBT knows of a robot while it decides one step.
MOVER = np.dtype(
    [
        ("scores", np.float32, (NUM_ACTIONS,)),  # It tries the directions from the lowest up.
        ("cell", np.uint32),
        ("direction", np.int32),  # It is a direction, `WAIT`, or `UNDECIDED`.
        ("target", np.uint32),  # This is the cell that the direction leads to.
        ("state_in_place", np.uint32),  # It takes this state if it keeps its cell.
        ("root", np.int32),  # The chain of pushes that moved it began with this robot.
        ("progress", np.uint32),  # It has come to this time of its earlier path.
        ("is_idle", np.bool_),  # It has reached its goal in the plan.
    ],
    align=True,
)
UNDECIDED = -1


class Plan(NamedTuple):
    """The next states of all robots, which never collide. Time 0 is now."""

    paths: np.ndarray  # (robots, window + 1)
    occupants: np.ndarray  # (window + 1, cells): the robot in each cell, or `NOBODY`
    earlier_paths: np.ndarray  # (robots, window + 1): the paths before a repair
    movers: np.ndarray  # (robots,) of `MOVER`
    order: np.ndarray  # (robots,): the robots by falling priority
    stack: np.ndarray  # (robots,): the chain of robots that push each other
    cornered: np.ndarray  # (robots,): the robots that such a chain could not move


NODE = np.dtype(
    [
        ("state", np.uint32),
        ("time", np.uint16),
        ("arrival", np.int16),  # The path reaches the goal at this time, or has `NOT_ARRIVED`.
        ("parent", np.uint16),
        ("num_hits", np.uint16),  # The path so far runs into this many robots.
        ("last_hit", np.int32),
        ("cost", np.float32),
    ],
    align=True,
)

SEARCH_STATE = np.dtype(
    [
        ("work", np.int64),  # It counts the nodes that the present call has expanded.
        ("stamp", np.uint32),  # It marks the nodes that the present path search has seen.
        ("cursor", np.int64),  # The next attempt begins with the robot after this one.
        ("num_new_tried", np.int64),  # So many robots were looked at for a new goal in this step.
        ("group_size", np.int64),
        ("num_nodes", np.int64),
        ("heap_size", np.int64),
        ("random_bits", np.uint64),  # They break the ties of the present path search.
    ],
    align=True,
)


class Search(NamedTuple):
    """The memory of the window search."""

    state: np.ndarray  # (1,) of `SEARCH_STATE`
    weights: np.ndarray  # (robots,): how much each robot's regret counts
    path_costs: np.ndarray  # (robots,): the weighted regret of each path
    is_replanned: np.ndarray  # (robots,)
    group: np.ndarray  # (largest group,): the robots that an attempt has taken out of the plan
    old_paths: np.ndarray  # (largest group, window + 1)
    new_costs: np.ndarray  # (largest group,)
    nodes: np.ndarray  # (nodes,) of `NODE`
    heap: np.ndarray  # (nodes,)
    seen: np.ndarray  # (2, window + 1, states): the stamps, before and after the goal


class Params(NamedTuple):
    """The rules of the floor, and the constants of PIBT and of the search.

    Attributes:
        following: Whether a robot may enter a cell in the step in which another leaves it.
        service_time: A robot waits for this many steps at each goal.
        num_redone: PIBT plans so many of the window's last steps anew in every step.
        crowding: A pushed robot adds this to the score of a cell that is occupied.
        stall: The search adds this to the regret of a step in which a turning robot keeps its cell.
        push: The search lets a path run into a robot for a random share of this cost.
        temperature: It accepts a plan that is worse by about this much.
    """

    following: bool
    service_time: int
    num_redone: int
    crowding: float
    stall: float
    push: float
    temperature: float


class Run(NamedTuple):
    """What the simulation of an instance keeps beside the planner, which never sees it."""

    tasks: np.ndarray  # (tasks,): cells
    num_reached: np.ndarray  # (robots,)
    is_held: np.ndarray  # (robots,)


class Planner(NamedTuple):
    """All that decides the robots' moves."""

    graph: Graph
    routes: Routes
    robots: np.ndarray  # (robots,) of `ROBOT`
    plan: Plan
    params: Params
    streams: np.ndarray  # (1,): the random state
