"""The maze as a `Problem`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from stowline.core.checker import Checker
from stowline.core.env import Agent
from stowline.core.problem import Problem
from stowline.core.problem_io import Reader, Writer, one_by_one
from stowline.core.results import Answer, Solution
from stowline.core.simulator import PolicySpec, Rules, Simulator
from stowline.core.solver import Player, SearchLimits
from stowline.policy.file import FILE_NAME, Part
from stowline.policy.networks import CNN
from stowline.policy.planner import Planner
from stowline.problems.maze import bfs, check, generator, plot
from stowline.problems.maze.env import MazeEnv
from stowline.problems.maze.evaluation import EVALUATOR, shortest_answer
from stowline.problems.maze.instance import Maze, MazeSettings
from stowline.problems.maze.io import files
from stowline.problems.maze.presets import PRESETS
from stowline.problems.maze.rules import RULES
from stowline.solving.solvers import BeamSolver


class MazeSolver(BeamSolver):
    """A solver that returns the policy's path, unless breadth-first search finds a shorter one."""

    can_stop_early = False

    def single_passes(
        self, problem: Problem, instances: Sequence[Maze], agent: Agent, seed: int
    ) -> list[Answer]:
        """Return the agent's paths. A planner plans each maze once, instead of at every step."""
        part = agent.scores
        if not (isinstance(part, Part) and isinstance(part.record.network, Planner)):
            return super().single_passes(problem, instances, agent, seed)
        paths = [_planned_path(maze, part.record.network, part) for maze in instances]
        return [Answer(path, agent.name, len(path) - 1) for path in paths]

    def solve(
        self, problem: Problem, instance: Maze, player: Player, limits: SearchLimits
    ) -> Answer:
        """Return a shortest path."""
        agent = player.agent()
        shortest = shortest_answer(instance)
        if shortest.solution is None or not _fits(instance, agent):
            return shortest
        [walked] = self.single_passes(problem, [instance], agent, limits.seed)
        if problem.checker.result(instance, walked).cost == shortest.decisions:
            return walked._replace(optimal=True)
        return shortest


def _planned_path(maze: Maze, planner: Planner, part: Part) -> Solution:
    """Return the path along the planner's best move in each cell, up to the step limit."""
    goal_x, goal_y = maze.goal
    goal_plane = np.zeros_like(maze.walls)
    goal_plane[goal_y, goal_x] = True
    agent_plane = np.zeros_like(maze.walls)  # The plan is the same wherever the agent stands.
    planes = np.stack([maze.walls, agent_plane, goal_plane], axis=-1).view(np.uint8)
    moves = planner.best_moves(part.weights, planes)
    return bfs.follow(maze, moves)[: maze.step_limit + 1]


def _fits(instance: Maze, policy: Agent) -> bool:
    """Return whether the policy can read the maze. A CNN reads only the size it was trained on."""
    part = policy.scores
    if isinstance(part, Part) and isinstance(part.record.network, CNN):
        return instance.shape == (policy.settings.size, policy.settings.size)
    return True


def _solution(instance: Maze, env: MazeEnv, row: int) -> Solution:
    return env.path(row)


class MazeProblem(Problem[Maze]):
    """The problem of finding a shortest path through a grid."""

    name = "maze"
    summary = "the shortest path through a grid"

    reader = Reader(
        files.MazeOptions, one_by_one(files.read, files.convert), max_request_size=2**20
    )
    writer = Writer(files.export, files.texts, plot.plot)
    checker = Checker.from_cost(check.check)
    simulator = Simulator(MazeSettings, generator.generate, MazeEnv, _solution)
    rules = Rules(RULES, propose=False)
    policies = PolicySpec(PRESETS, Path(__file__).with_name(FILE_NAME))
    solver = MazeSolver()
    evaluator = EVALUATOR
