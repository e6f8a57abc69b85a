"""The ceiling of a set of rules: the best expected tour that any choice among them can reach."""

import numpy as np

from stowline.jit.decorators import kernel
from stowline.problems.tsp.check import check
from stowline.problems.tsp.expectimax import BLEND, ROOT, Tree, blank_tree, search
from stowline.problems.tsp.lookahead import Window, blank_window
from stowline.problems.tsp.settings import TspSettings
from stowline.problems.tsp.thesis import ThesisEnv
from stowline.problems.tsp.tour import Tours, tour_of
from stowline.routing.cities import Cities
from stowline.routing.graphs import Graphs, graph_of

MAX_CITIES = 40
TREE_SIZES = (2**15, 2**18, 2**21)  # states; most instances of 20 cities fit in the first


def ceiling(cities: Cities, settings: TspSettings) -> float | None:
    """None if there are too many states."""
    if cities.size > MAX_CITIES:
        return None
    blind = TspSettings(environment="thesis", heuristics=settings.heuristics, observation="none")
    env = ThesisEnv(blind, 1, 0, [cities])
    env.reset(np.arange(1), np.arange(1))
    planned = check(cities, [cities.ids[at] for at in env.order(0)])
    for nodes in TREE_SIZES:
        tree = blank_tree(nodes, len(env.rules), cities.size)
        if _solve(env.pool, env.state, env.rules, cities.size, tree, blank_window(), env.ties):
            return planned + float(tree.value[ROOT, BLEND])
    return None


@kernel
def _solve(
    graphs: Graphs,
    tours: Tours,
    rules: np.ndarray,
    depth: int,
    tree: Tree,
    window: Window,
    ties: np.ndarray,
) -> bool:
    return search(graph_of(graphs, 0), tour_of(tours, 0), rules, depth, tree, window, ties)


def known_ceiling(instance: object, settings: TspSettings) -> float | None:
    """Return the best expected cost that these settings' actions allow, if it can be computed."""
    if not isinstance(instance, Cities):
        return None
    # In the extended environment actions also rewrite the plan, so states hardly ever merge.
    if settings.environment != "thesis" or instance.has_free_end:
        return None
    return ceiling(instance, settings) if np.isfinite(instance.data).all() else None
