"""The maze's transition. The observation is drawn once an episode, and then only updated."""

import numpy as np

from stowline.core.env import Buffers
from stowline.jit.decorators import kernel
from stowline.policy.planner import PLANES
from stowline.problems.maze.kernels.records import (
    Pool,
    State,
    get_cell,
    is_free,
    neighbour,
    set_cell,
)

OBSTACLE_PLANE = PLANES.index("obstacles")
AGENT_PLANE = PLANES.index("agent")
GOAL_PLANE = PLANES.index("goal")

BUMP_REWARD = -3.0
GOAL_REWARD = 0.0
STEP_REWARD = -1.0


@kernel
def reset(pool: Pool, state: State, buffers: Buffers, rows: np.ndarray) -> None:
    """Put the agent on the start in each episode of `rows`, and draw the observation."""
    for row in rows:
        slot = buffers.instance[row]
        planes = buffers.obs[row]
        height, width, _ = planes.shape
        for y in range(height):
            for x in range(width):
                planes[y, x, OBSTACLE_PLANE] = pool.walls[slot, y, x]
                planes[y, x, AGENT_PLANE] = 0
                planes[y, x, GOAL_PLANE] = 0
        start_x, start_y = get_cell(pool.start, slot)
        goal_x, goal_y = get_cell(pool.goal, slot)
        planes[start_y, start_x, AGENT_PLANE] = 1
        planes[goal_y, goal_x, GOAL_PLANE] = 1
        set_cell(state.position, row, start_x, start_y)
        state.steps[row] = 0
        state.moved[row] = 0
        buffers.terminated[row] = start_x == goal_x and start_y == goal_y


@kernel
def step(pool: Pool, state: State, buffers: Buffers, actions: np.ndarray) -> None:
    """Take one of `actions` (episodes,) in each unfinished episode."""
    for row in range(len(actions)):
        buffers.reward[row] = 0.0
        if buffers.terminated[row] or buffers.truncated[row]:
            continue
        slot = buffers.instance[row]
        planes = buffers.obs[row]
        from_x, from_y = get_cell(state.position, row)
        x, y = neighbour(from_x, from_y, actions[row])
        if is_free(pool.walls[slot], x, y):
            planes[from_y, from_x, AGENT_PLANE] = 0
            planes[y, x, AGENT_PLANE] = 1
            set_cell(state.position, row, x, y)
            state.trail[row, state.moved[row]] = actions[row]
            state.moved[row] += 1
            is_goal = planes[y, x, GOAL_PLANE] != 0
            buffers.terminated[row] = is_goal
            buffers.reward[row] = GOAL_REWARD if is_goal else STEP_REWARD
        else:
            buffers.reward[row] = BUMP_REWARD
        state.steps[row] += 1
        is_out_of_steps = state.steps[row] >= pool.step_limit[slot]
        buffers.truncated[row] = is_out_of_steps and not buffers.terminated[row]
