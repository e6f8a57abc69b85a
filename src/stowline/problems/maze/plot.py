"""A picture of a maze and its path."""

from typing import Any

from stowline.problems.maze.instance import Maze


def plot(axes: Any, maze: Maze, path: list[list[int]] | None) -> None:
    """Draw the maze on Matplotlib axes, with its path if there is one."""
    axes.imshow(maze.walls, cmap="Greys", vmin=0, vmax=1.4, interpolation="nearest")
    if path:
        axes.plot(*zip(*path, strict=True), color="tab:orange", linewidth=2)
    axes.plot(*maze.start, "o", color="tab:red", label="start")
    axes.plot(*maze.goal, "*", color="tab:green", markersize=12, label="goal")
    axes.set(xticks=[], yticks=[])
