"""The ceiling of a set of rules: the best expected tour that any choice among them can reach."""

import numpy as np

from stowline.jit.decorators import kernel
from stowline.problems.tsp.check import check
from stowline.problems.tsp.env import ConstructionEnv
from stowline.problems.tsp.kernels.expectimax import ROOT, Estimate, Search, expectimax
from stowline.problems.tsp.kernels.tour import State, tour_of
from stowline.problems.tsp.settings import TspSettings
from stowline.routing.cities import Cities
from stowline.routing.graphs import Graphs, graph_of

MAX_CITIES = 40
# These numbers of nodes are tried in turn. Most instances of 20 cities fit in the first.
TREE_SIZES = (2**15, 2**18, 2**21)


def known_ceiling(instance: object, settings: TspSettings) -> float | None:
    """Return the best expected cost that these settings' actions allow, if it can be computed."""
    if not isinstance(instance, Cities):
        return None
    # In the extended environment actions also rewrite the plan, so states hardly ever merge.
    if settings.environment != "thesis" or instance.has_free_end:
        return None
    return ceiling(instance, settings) if np.isfinite(instance.data).all() else None


def ceiling(cities: Cities, settings: TspSettings) -> float | None:
    """Return the ceiling by an expectimax search to the end, or None if it has too many nodes."""
    if cities.size > MAX_CITIES:
        return None
    rules_only = TspSettings(
        environment="thesis", heuristics=settings.heuristics, observation="none"
    )
    env = ConstructionEnv(rules_only, size=1, seed=0, instances=[cities])
    env.reset(np.arange(1), np.arange(1))
    planned_length = check(cities, [cities.ids[position] for position in env.order(0)])
    for max_nodes in TREE_SIZES:
        search = Search.allocate(
            env.rules, max_depth=cities.size, max_nodes=max_nodes, num_cities=cities.size
        )
        if _search_first_episode(env.pool, env.state, search):
            return planned_length + float(search.tree.value[ROOT, Estimate.BLEND])
    return None


@kernel
def _search_first_episode(graphs: Graphs, state: State, search: Search) -> bool:
    return expectimax(graph_of(graphs, 0), tour_of(state, 0), search)
