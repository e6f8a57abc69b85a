"""Expectimax: the best expected tour that a set of rules can reach, when ties are drawn at random.

In a node, the best action is taken. An action has an edge for each city that its rule ties on, and
is worth their mean. A node is a set of visited cities with two ends. Many orders of actions lead to
the same node, so a transposition table merges them. Nodes are expanded breadth first, and then
valued in reverse.

A search to the end is exact. A search to a limited depth estimates its leaves, in several ways
side by side. Values are changes in the length of the planned tour, so lower is better, and the
closing edge needs no special case.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from stowline.jit.decorators import inline, subroutine
from stowline.jit.random import scramble
from stowline.problems.tsp.kernels.rules import propose, propose_by_regret
from stowline.problems.tsp.kernels.tour import NUM_SIDES, Tour, extend, opposite, retract
from stowline.problems.tsp.kernels.window import Window, load_window, reinserted_length
from stowline.routing.graphs import BACKWARD, FORWARD, NEIGHBOURS, Graph, directed_distance


class Estimate(IntEnum):
    """The values that every node has. They differ only in how leaves and ties count."""

    BLEND = 0  # A leaf is worth the mean of the next two.
    INSERTION = 1  # A leaf's tour is finished by farthest insertion, which no rule need follow.
    REGRET = 2  # A leaf's tour is finished by the regret rule, on the better side.
    BEST_TIES = 3  # It is BLEND, if every tie falls the best way.


NUM_ESTIMATES = len(Estimate)
NO_NODE = -1
ROOT = 0

# A node's key is a Zobrist hash of the roles that cities have. The two sides are roles as well.
VISITED = 2
NUM_ROLES = 3

# A move leads from the parent to a node, by adding the city on that side.
MOVE = np.dtype([("parent", np.int32), ("side", np.int32), ("city", np.int32)])

# The predecessor is the city that the added one followed in the plan.
UNDO = np.dtype([("side", np.int32), ("predecessor", np.int32)])


class Tree(NamedTuple):
    """The nodes and edges of a search."""

    key: np.ndarray  # (nodes,)
    move: np.ndarray  # (nodes,) of MOVE
    first_edge: np.ndarray  # (nodes, actions + 1): an action's edges run up to the next one's first
    value: np.ndarray  # (nodes, estimates)
    child: np.ndarray  # (edges,)
    change: np.ndarray  # (edges,): how much longer the plan becomes along the edge
    table: np.ndarray  # It holds the nodes by key, with linear probing.
    path: np.ndarray  # (cities,): scratch space for the nodes from one node up to the root
    undo: np.ndarray  # (cities,) of UNDO: the moves that the tour has made since the root


class Search(NamedTuple):
    """The settings and the scratch space of a search."""

    rules: np.ndarray  # (actions,) of RULE
    max_depth: int
    tree: Tree
    window: Window
    ties: np.ndarray

    @classmethod
    def allocate(
        cls, rules: np.ndarray, max_depth: int, max_nodes: int, num_cities: int
    ) -> "Search":
        """Return an empty search. `max_nodes` must be a power of two."""
        max_edges = 2 * len(rules) * max_nodes
        tree = Tree(
            key=np.empty(max_nodes, np.uint64),
            move=np.empty(max_nodes, MOVE),
            first_edge=np.empty((max_nodes, len(rules) + 1), np.int32),
            value=np.empty((max_nodes, NUM_ESTIMATES)),
            child=np.empty(max_edges, np.int32),
            change=np.empty(max_edges),
            table=np.empty(2 * max_nodes, np.int32),
            path=np.empty(num_cities, np.int32),
            undo=np.empty(num_cities, UNDO),
        )
        return cls(rules, max_depth, tree, Window.allocate(), np.zeros(NEIGHBOURS, np.int32))


@subroutine
def expectimax(graph: Graph, tour: Tour, search: Search) -> bool:
    """Build and value the tree whose root is `tour`, and leave `tour` as it was.

    Return False if the tree ran out of room, so that some nodes became leaves too early.
    """
    tree = search.tree
    tree.table.fill(NO_NODE)
    tree.key[ROOT] = _hash(FORWARD, tour.ends[FORWARD]) ^ _hash(BACKWARD, tour.ends[BACKWARD])
    max_children = len(search.rules) * NEIGHBOURS
    num_nodes = 1
    num_edges = 0
    is_complete = True
    node = ROOT
    while node < num_nodes:
        depth = _descend(tour, tree, node)
        tree.first_edge[node].fill(num_edges)
        is_leaf = tour.num_unvisited[0] == 0 or depth >= search.max_depth
        nodes_fit = num_nodes + max_children <= len(tree.key)
        edges_fit = num_edges + max_children <= len(tree.child)
        if not is_leaf and nodes_fit and edges_fit:
            num_nodes, num_edges = _expand(graph, tour, search, node, num_nodes)
        else:
            if not is_leaf:
                is_complete = False
            _estimate_leaf(graph, tour, search, depth, tree.value[node])
        _ascend(tour, tree, depth, 0)
        node += 1
    _back_up(tree, num_nodes, len(search.rules))
    return is_complete


@inline
def action_value(tree: Tree, node: int, action: int, estimate: int) -> float:
    """Return the expected change in the plan's length, if `action` is taken in an expanded node."""
    start = tree.first_edge[node, action]
    stop = tree.first_edge[node, action + 1]
    total = 0.0
    best = np.inf
    for edge in range(start, stop):
        value = tree.change[edge] + tree.value[tree.child[edge], estimate]
        total += value
        best = min(best, value)
    return best if estimate == Estimate.BEST_TIES else total / (stop - start)


@inline
def _back_up(tree: Tree, num_nodes: int, num_actions: int) -> None:
    """Value each expanded node by its best action. Children have higher numbers than parents."""
    for node in range(num_nodes - 1, -1, -1):
        if tree.first_edge[node, 0] == tree.first_edge[node, num_actions]:
            continue
        for estimate in range(NUM_ESTIMATES):
            best = np.inf
            for action in range(num_actions):
                best = min(best, action_value(tree, node, action, estimate))
            tree.value[node, estimate] = best


@inline
def _hash(role: int, city: int) -> np.uint64:
    return scramble(np.uint64(NUM_ROLES * city + role + 1))


@subroutine
def _expand(graph: Graph, tour: Tour, search: Search, node: int, num_nodes: int) -> tuple[int, int]:
    """Add an edge for each city that a rule proposes. Return the numbers of nodes and edges."""
    tree = search.tree
    edge = tree.first_edge[node, 0]
    for action in range(len(search.rules)):
        rule = search.rules[action]
        side = rule.side
        for tie in range(propose(graph, tour, rule, search.ties)):
            city = search.ties[tie]
            # The city replaces the end on that side, and becomes visited.
            key = tree.key[node] ^ _hash(side, tour.ends[side]) ^ _hash(side, city)
            key ^= _hash(VISITED, city)
            bucket = _find_bucket(tree, key)
            if tree.table[bucket] == NO_NODE:
                tree.table[bucket] = num_nodes
                tree.key[num_nodes] = key
                move = tree.move[num_nodes]
                move.parent = node
                move.side = side
                move.city = city
                num_nodes += 1
            tree.child[edge] = tree.table[bucket]
            tree.change[edge] = _length_change(graph, tour, side, city)
            edge += 1
        tree.first_edge[node, action + 1] = edge
    return num_nodes, edge


@inline
def _find_bucket(tree: Tree, key: np.uint64) -> int:
    """Return the place in the table that holds the node with this key, or else a free one."""
    mask = len(tree.table) - 1
    bucket = np.int64(key >> np.uint64(1)) & mask
    while tree.table[bucket] != NO_NODE and tree.key[tree.table[bucket]] != key:
        bucket = (bucket + 1) & mask
    return bucket  # type: ignore[return-value]


@inline
def _length_change(graph: Graph, tour: Tour, side: int, city: int) -> float:
    """Return how much longer the planned tour becomes if `city` is added on that side."""
    end = tour.ends[side]
    before = tour.links[opposite(side), city]
    after = tour.links[side, city]
    if before == end:
        return 0.0
    first_planned = tour.links[side, end]
    return (
        directed_distance(graph, side, end, city)
        + directed_distance(graph, side, city, first_planned)
        + directed_distance(graph, side, before, after)
        - directed_distance(graph, side, end, first_planned)
        - directed_distance(graph, side, before, city)
        - directed_distance(graph, side, city, after)
    )


@subroutine
def _estimate_leaf(graph: Graph, tour: Tour, search: Search, depth: int, value: np.ndarray) -> None:
    """Fill in `value` (estimates,) for the leaf that `tour` has reached after `depth` moves."""
    value.fill(0)
    if tour.num_unvisited[0] == 0:
        return
    planned_length = load_window(graph, tour, FORWARD, search.window)
    by_insertion = min(0.0, reinserted_length(tour, search.window) - planned_length)

    by_regret = np.inf
    for side in range(NUM_SIDES):
        rollout_depth = depth
        change = 0.0
        while tour.num_unvisited[0] > 0:
            propose_by_regret(graph, tour, side, search.ties)
            city = search.ties[0]
            change += _length_change(graph, tour, side, city)
            _make_move(tour, search.tree, rollout_depth, side, city)
            rollout_depth += 1
        _ascend(tour, search.tree, rollout_depth, depth)
        by_regret = min(by_regret, change)

    blend = (by_insertion + by_regret) / 2
    value[Estimate.BLEND.value] = blend
    value[Estimate.INSERTION.value] = by_insertion
    value[Estimate.REGRET.value] = by_regret
    value[Estimate.BEST_TIES.value] = blend


@inline
def _make_move(tour: Tour, tree: Tree, depth: int, side: int, city: int) -> None:
    """Extend the tour, and note how to take the move back."""
    undo = tree.undo[depth]
    undo.side = side
    undo.predecessor = tour.links[opposite(side), city]
    extend(tour, side, city)


@subroutine
def _descend(tour: Tour, tree: Tree, node: int) -> int:
    """Make the moves that lead from the root to `node`, and return their number."""
    num_moves = 0
    while node != ROOT:
        tree.path[num_moves] = node
        node = tree.move[node].parent
        num_moves += 1
    for depth in range(num_moves):
        move = tree.move[tree.path[num_moves - 1 - depth]]
        _make_move(tour, tree, depth, move.side, move.city)
    return num_moves


@subroutine
def _ascend(tour: Tour, tree: Tree, from_depth: int, to_depth: int) -> None:
    """Take back the last moves, until `to_depth` of them remain."""
    for depth in range(from_depth - 1, to_depth - 1, -1):
        undo = tree.undo[depth]
        retract(tour, undo.side, undo.predecessor)
