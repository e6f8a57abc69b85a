"""What a comparison needs to know of mazes: its words, and its reference solver."""

from collections.abc import Sequence

from stowline.core.evaluator import Evaluator, Reference
from stowline.core.results import Answer
from stowline.policy.file import Policy
from stowline.policy.planner import Planner
from stowline.problems.maze import bfs
from stowline.problems.maze.instance import Maze

EXPLANATIONS = {
    "policy": "A trained network chooses each step.",
    "toward-goal": "It steps to the free neighbour that is nearest to the goal, and may get stuck.",
    "wall-follower": "It keeps its right hand on the wall, and may circle for ever.",
    "bfs": "Breadth-first search finds a shortest path, and is the method to use on a known maze.",
}
SEARCH_IS_BUILT_IN = (
    "Shortest-path search is built into this policy's network, so the paths come from that search. "
    "Training only taught it that obstacles block the way and that the goal attracts."
)


def shortest_answer(instance: Maze) -> Answer:
    """Return the path that breadth-first search finds, or the proof that there is none."""
    path = bfs.shortest_path(instance)
    return Answer(path, "bfs", len(path) - 1 if path else 0, optimal=True)


def _note(instances: Sequence[Maze], policy: Policy) -> str:
    networks = [part.record.network for part in policy.parts.values()]
    return SEARCH_IS_BUILT_IN if any(isinstance(each, Planner) for each in networks) else ""


EVALUATOR: Evaluator[Maze] = Evaluator(
    test_instances=2000,
    reference=Reference("bfs", shortest_answer, is_quick=True),
    instance_name="maze",
    unit=lambda maze: "steps",
    explanations=EXPLANATIONS,
    note=_note,
)
