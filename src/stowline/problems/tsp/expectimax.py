"""The best expected tour that a set of rules can reach, when ties are drawn after each action.

States are (visited cities, two ends); many orders of actions lead to the same one, so they are
expanded breadth first through a hash table, and valued in reverse. Expanded to the end, that is
exact: the rules' ceiling. Cut off at a depth, with estimates at the leaves, it is a look-ahead.

Values are changes in the length of the planned tour, so the closing edge needs no special case.
"""

from typing import NamedTuple

import numpy as np

from stowline.jit.decorators import inline, subroutine
from stowline.jit.random import scramble
from stowline.problems.tsp.lookahead import Window, open_window, reinserted_length
from stowline.problems.tsp.tour import REGRET, RULES_A_SIDE, Tour, extend, join, propose
from stowline.routing.graphs import BACKWARD, FORWARD, NEIGHBOURS, Graph, directed_distance

# What a node is valued by: how leaves are estimated, and whether ties are drawn or chosen.
BLEND, BY_INSERTION, BY_REGRET, LUCKY = range(4)
OUTLOOKS = 4
NO_NODE = -1
ROOT = 0


class Tree(NamedTuple):
    key: np.ndarray  # (nodes,): a hash of the state
    move: np.ndarray  # (nodes, 3): the parent, and the side and city that lead from it
    edges: np.ndarray  # (nodes, rules + 1): where each rule's outcomes start in `child`
    child: np.ndarray
    change: np.ndarray  # in the plan's length, along each edge
    value: np.ndarray  # (nodes, outlooks)
    table: np.ndarray  # node numbers by key
    path: np.ndarray  # scratch: nodes from one up to the root
    undo: np.ndarray  # scratch: for each move made, its side and the city's place in the plan


def blank_tree(nodes: int, rules: int, cities: int) -> Tree:
    """`nodes` is a power of two."""
    return Tree(
        key=np.empty(nodes, np.uint64),
        move=np.empty((nodes, 3), np.int32),
        edges=np.empty((nodes, rules + 1), np.int32),
        child=np.empty(2 * rules * nodes, np.int32),
        change=np.empty(2 * rules * nodes),
        value=np.empty((nodes, OUTLOOKS)),
        table=np.empty(2 * nodes, np.int32),
        path=np.empty(cities, np.int32),
        undo=np.empty((cities, 2), np.int32),
    )


@subroutine
def search(
    graph: Graph,
    tour: Tour,
    rules: np.ndarray,
    depth: int,
    tree: Tree,
    window: Window,
    ties: np.ndarray,
) -> bool:
    """Value the tree below `tour`, and leave `tour` as it was. False if the tree was too small."""
    tree.table.fill(NO_NODE)
    tree.key[ROOT] = _end_key(FORWARD, tour.ends[FORWARD]) ^ _end_key(BACKWARD, tour.ends[BACKWARD])
    nodes, edges, node, complete = 1, 0, 0, True
    most = len(rules) * NEIGHBOURS
    while node < nodes:
        moves = _descend(tour, tree, node)
        room = nodes + most <= len(tree.key) and edges + most <= len(tree.child)
        tree.edges[node].fill(edges)
        if tour.left[0] and moves < depth and room:
            nodes, edges = _expand(graph, tour, rules, tree, node, nodes, ties)
        else:
            complete &= tour.left[0] == 0 or moves == depth
            _estimate(graph, tour, tree, moves, window, ties, tree.value[node])
        _ascend(tour, tree, moves, 0)
        node += 1
    for node in range(nodes - 1, -1, -1):
        if tree.edges[node, 0] < tree.edges[node, len(rules)]:
            for outlook in range(OUTLOOKS):
                best = np.inf
                for action in range(len(rules)):
                    best = min(best, action_value(tree, node, action, outlook))
                tree.value[node, outlook] = best
    return complete


@inline
def action_value(tree: Tree, node: int, action: int, outlook: int) -> float:
    first, last = tree.edges[node, action], tree.edges[node, action + 1]
    total, least = 0.0, np.inf
    for edge in range(first, last):
        value = tree.change[edge] + tree.value[tree.child[edge], outlook]
        total, least = total + value, min(least, value)
    return least if outlook == LUCKY else total / (last - first)


@inline
def change_of(graph: Graph, tour: Tour, side: int, city: int) -> float:
    """How much longer the plan becomes if `city` is added on that side."""
    end, before, after = tour.ends[side], tour.links[1 - side, city], tour.links[side, city]
    if before == end:
        return 0.0
    first = tour.links[side, end]
    added = (
        directed_distance(graph, side, end, city)
        + directed_distance(graph, side, city, first)
        + directed_distance(graph, side, before, after)
    )
    return (
        added
        - directed_distance(graph, side, end, first)
        - directed_distance(graph, side, before, city)
        - directed_distance(graph, side, city, after)
    )


@inline
def _end_key(side: int, city: int) -> np.uint64:
    return scramble(np.uint64(3 * city + side + 1))


@subroutine
def _expand(
    graph: Graph, tour: Tour, rules: np.ndarray, tree: Tree, node: int, nodes: int, ties: np.ndarray
) -> tuple[int, int]:
    """Add each rule's outcomes as edges. Returns the new counts of nodes and edges."""
    edge = tree.edges[node, 0]
    for action, rule in enumerate(rules):
        side = rule // RULES_A_SIDE
        for tie in range(propose(graph, tour, rule, ties)):
            city = ties[tie]
            key = tree.key[node] ^ _end_key(side, tour.ends[side]) ^ _end_key(side, city)
            key ^= _end_key(2, city)  # and it is visited
            slot = np.int64(key >> np.uint64(1)) & (len(tree.table) - 1)
            while tree.table[slot] != NO_NODE and tree.key[tree.table[slot]] != key:
                slot = (slot + 1) & (len(tree.table) - 1)
            if tree.table[slot] == NO_NODE:
                tree.table[slot], tree.key[nodes] = nodes, key
                tree.move[nodes, 0], tree.move[nodes, 1], tree.move[nodes, 2] = node, side, city
                nodes += 1
            tree.child[edge], tree.change[edge] = (
                tree.table[slot],
                change_of(graph, tour, side, city),
            )
            edge += 1
        tree.edges[node, action + 1] = edge
    return nodes, edge


@subroutine
def _estimate(
    graph: Graph,
    tour: Tour,
    tree: Tree,
    moves: int,
    window: Window,
    ties: np.ndarray,
    value: np.ndarray,
) -> None:
    """Finish by farthest insertion, which the rules cannot always follow, and by regret."""
    value.fill(0)
    if not tour.left[0]:
        return
    planned = open_window(graph, tour, FORWARD, window)
    value[BY_INSERTION] = min(0.0, reinserted_length(tour, window) - planned)
    value[BY_REGRET] = np.inf
    for side in range(2):
        made, change = moves, 0.0
        while tour.left[0]:
            propose(graph, tour, side * RULES_A_SIDE + REGRET, ties)
            change += change_of(graph, tour, side, ties[0])
            _make(tour, tree, made, side, ties[0])
            made += 1
        _ascend(tour, tree, made, moves)
        value[BY_REGRET] = min(value[BY_REGRET], change)
    value[BLEND] = value[LUCKY] = (value[BY_INSERTION] + value[BY_REGRET]) / 2


@inline
def _make(tour: Tour, tree: Tree, made: int, side: int, city: int) -> None:
    tree.undo[made, 0], tree.undo[made, 1] = side, tour.links[1 - side, city]
    extend(tour, side, city)


@subroutine
def _descend(tour: Tour, tree: Tree, node: int) -> int:
    """Make the moves that lead from the root to `node`, and count them."""
    moves = 0
    while node != ROOT:
        tree.path[moves], node = node, tree.move[node, 0]
        moves += 1
    for made in range(moves):
        move = tree.move[tree.path[moves - 1 - made]]
        _make(tour, tree, made, move[1], move[2])
    return moves


@subroutine
def _ascend(tour: Tour, tree: Tree, made: int, kept: int) -> None:
    """Take back moves until only `kept` remain."""
    for at in range(made - 1, kept - 1, -1):
        side, before = tree.undo[at, 0], tree.undo[at, 1]
        city = tour.ends[side]
        end = tour.links[1 - side, city]
        join(tour, side, end, tour.links[side, city])
        join(tour, side, city, tour.links[side, before])
        join(tour, side, before, city)
        tour.visited[city], tour.ends[side] = False, end
        tour.left[0] += 1
