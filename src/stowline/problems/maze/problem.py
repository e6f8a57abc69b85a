"""The maze as a `Problem`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from stowline.core.env import Agent
from stowline.core.problem import Answer, Problem, Result, Search, Solution
from stowline.policy.decoding import single_pass
from stowline.policy.file import FILE_NAME, Part
from stowline.policy.networks import CNN
from stowline.policy.planner import Planner
from stowline.problems.maze import bfs, check, files, generator, plot
from stowline.problems.maze.env import MazeEnv
from stowline.problems.maze.instance import Maze, MazeSettings
from stowline.problems.maze.presets import PRESETS
from stowline.problems.maze.rules import RULES


class MazeProblem(Problem[Maze]):
    name = "maze"
    summary = "the shortest path through a grid"
    feature_version = 1
    settings_type = MazeSettings
    options_type = files.MazeOptions
    presets = PRESETS
    rules = RULES
    reference_name = "bfs"
    quick_reference = True
    proposes = False
    formats = (".csv",)
    test_instances = 2000
    screen_instances = 200_000
    shipped_policy = Path(__file__).with_name(FILE_NAME)

    read = staticmethod(files.read)
    convert = staticmethod(files.convert)
    texts = staticmethod(files.texts)
    generate = staticmethod(generator.generate)
    env = staticmethod(MazeEnv)
    check = staticmethod(check.check)
    plot = staticmethod(plot.plot)

    def solution(self, instance: Maze, env: MazeEnv, row: int) -> Solution:
        return env.path(row)

    def shortcut(self, instance: Maze, agent: Agent) -> Answer | None:
        part = agent.scores
        if not (isinstance(part, Part) and isinstance(part.record.network, Planner)):
            return None
        goal = np.zeros_like(instance.walls)
        goal[instance.goal[::-1]] = True
        planes = np.stack([instance.walls, np.zeros_like(goal), goal], axis=-1).view(np.uint8)
        moves = part.record.network.best_moves(part.weights, planes)
        path = bfs.follow(instance, moves)[: instance.step_limit + 1]
        return Answer(path, agent.name, len(path) - 1)

    def reference(self, instance: Maze) -> Answer:
        path = bfs.shortest_path(instance)
        return Answer(path, self.reference_name, len(path) - 1 if path else 0, optimal=True)

    def solve(self, instance: Maze, policy: Agent, search: Search) -> Answer:
        """Always a shortest path: the policy's if BFS finds none shorter."""
        shortest = self.reference(instance)
        if shortest.solution is None or not self._fits(instance, policy):
            return shortest
        [walked] = single_pass(self, [instance], policy, search.seed)
        if self.result(instance, walked).cost == shortest.decisions:
            return walked._replace(optimal=True)
        return shortest

    def export(self, suffix: str, solved: Sequence[tuple[Maze, Result]]) -> str:
        return files.export(solved)

    def _fits(self, instance: Maze, policy: Agent) -> bool:
        """A CNN reads only mazes of the size that it was trained on."""
        part = policy.scores
        if isinstance(part, Part) and isinstance(part.record.network, CNN):
            return instance.shape == (policy.settings.size,) * 2
        return True
