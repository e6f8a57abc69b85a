"""The planner's constants, which were tuned on generated floors.

Robots that must turn, or that may not follow each other, need several steps to let another pass.
They plan further ahead, and their search is more ready to push and less ready to stand still.
"""

import math

from stowline.problems.fleet.kernels.records import Params

MAX_GROUP = 7  # One attempt of the search replans at most this many robots.
MAX_WINDOW = 16
MIN_NODES_A_ROBOT = 0.5  # With fewer, a window would cost more than its search gains.

# Edge costs are scaled so that the average move costs 1.
TURN_COST = 1.3
WAIT_COST = 1.0
WAIT_COST_WITH_TURNING = 2.1


def window(nodes_a_robot: float, turning: bool, following: bool) -> int:
    """Return how many steps to plan ahead, if the search can expand so many nodes in a step."""
    if nodes_a_robot < MIN_NODES_A_ROBOT:
        return 1
    doublings = math.log2(min(nodes_a_robot, 1e9))
    steps = 3 + doublings if following and not turning else max(3, 1.5 + 1.4 * doublings)
    return min(round(steps), MAX_WINDOW)


def tuned(turning: bool, following: bool, service_time: int, window: int) -> Params:
    """Return the constants for robots that move by these rules."""
    params = Params(
        following=following,
        service_time=service_time,
        num_redone=int(window > 3),
        crowding=0.7,
        stall=0.0,
        push=2.8,
        temperature=0.3,
    )
    if turning:
        params = params._replace(num_redone=min(2, window // 4))
        params = params._replace(crowding=2.0, stall=1.2, push=10.0, temperature=0.5)
    if not following:
        params = params._replace(crowding=10.0, stall=2.0, push=25.0)
    return params
