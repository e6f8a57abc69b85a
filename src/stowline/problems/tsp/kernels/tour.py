"""A partial tour that grows at both ends.

All cities are linked in one cycle. The stretch from the head to the tail is final. The rest is the
plan: a provisional order of the unvisited cities, which starts out as the farthest-insertion tour.
So the cycle is a whole tour at every moment.

A `side` is FORWARD, where the tail grows, or BACKWARD, where the head grows. Words such as "next"
and "after" are meant in the direction of that side.
"""

from typing import NamedTuple

import numpy as np

from stowline.jit.decorators import inline, subroutine
from stowline.routing.graphs import BACKWARD, FORWARD, Graph, Graphs, distance, graph_of

NO_CITY = -1
NUM_SIDES = 2


class State(NamedTuple):
    """All that changes during episodes. Checkpoints store these arrays by name."""

    links: np.ndarray  # (episodes, sides, cities): the next city on each side
    visited: np.ndarray  # (episodes, cities) of bool
    ends: np.ndarray  # (episodes, sides): the tail and the head
    left: np.ndarray  # (episodes, 1): the number of unvisited cities
    proposals: np.ndarray  # (episodes, actions, stops): each action's city and plan, then NO_CITY
    gains: np.ndarray  # (episodes, actions): how much each action would shorten the tour
    unit: np.ndarray  # (episodes,): the mean edge of the first plan, which scales the rewards
    outlook: np.ndarray  # (episodes,): the length that expectimax expects is still to come

    @classmethod
    def allocate(
        cls, num_episodes: int, num_cities: int, num_actions: int, num_stops: int
    ) -> "State":
        """Return the state of episodes that have not begun."""
        return cls(
            links=np.zeros((num_episodes, NUM_SIDES, num_cities), np.int32),
            visited=np.zeros((num_episodes, num_cities), np.bool_),
            ends=np.zeros((num_episodes, NUM_SIDES), np.int64),
            left=np.zeros((num_episodes, 1), np.int64),
            proposals=np.zeros((num_episodes, num_actions, num_stops), np.int32),
            gains=np.zeros((num_episodes, num_actions)),
            unit=np.ones(num_episodes),
            outlook=np.zeros(num_episodes),
        )


class Tour(NamedTuple):
    """One episode's view of the state."""

    links: np.ndarray  # (sides, cities)
    visited: np.ndarray  # (cities,)
    ends: np.ndarray  # (sides,)
    num_unvisited: np.ndarray  # (1,): an array, so that kernels can change it


@inline
def tour_of(state: State, row: int) -> Tour:
    """Return the tour of one episode."""
    return Tour(state.links[row], state.visited[row], state.ends[row], state.left[row])


@inline
def opposite(side: int) -> int:
    """Return the other side."""
    return 1 - side


@subroutine
def start_tour(graphs: Graphs, slot: int, state: State, row: int) -> None:
    """Load the first plan. Only the first city is visited, and the last one of an open route."""
    graph = graph_of(graphs, slot)
    tour = tour_of(state, row)
    first = graphs.ends[slot, FORWARD]
    last = graphs.ends[slot, BACKWARD]
    length = 0.0
    for city in range(graph.size):
        successor = graphs.plan[slot, city]
        length += distance(graph, city, successor)
        link(tour, FORWARD, city, successor)
        tour.visited[city] = city in (first, last)
    tour.ends[FORWARD] = first
    tour.ends[BACKWARD] = last
    num_visited = 1 if first == last else 2
    tour.num_unvisited[0] = graph.size - num_visited
    state.unit[row] = length / graph.size if length > 0 else 1.0


@subroutine
def plan_length(graph: Graph, tour: Tour) -> float:
    """Return the length from the tail, through the unvisited cities, to the head."""
    city = tour.ends[FORWARD]
    length = 0.0
    for _ in range(tour.num_unvisited[0] + 1):
        successor = tour.links[FORWARD, city]
        length += distance(graph, city, successor)
        city = successor
    return length


@inline
def link(tour: Tour, side: int, city: int, successor: int) -> None:
    """Make `successor` the next city after `city`."""
    tour.links[side, city] = successor
    tour.links[opposite(side), successor] = city


@subroutine
def extend(tour: Tour, side: int, city: int) -> None:
    """Take `city` out of the plan and make it the end on that side."""
    end = tour.ends[side]
    link(tour, side, tour.links[opposite(side), city], tour.links[side, city])
    link(tour, side, city, tour.links[side, end])
    link(tour, side, end, city)
    tour.visited[city] = True
    tour.ends[side] = city
    tour.num_unvisited[0] -= 1


@inline
def retract(tour: Tour, side: int, predecessor: int) -> None:
    """Undo `extend`: put the end on that side back into the plan, after `predecessor`."""
    city = tour.ends[side]
    previous_end = tour.links[opposite(side), city]
    link(tour, side, previous_end, tour.links[side, city])
    link(tour, side, city, tour.links[side, predecessor])
    link(tour, side, predecessor, city)
    tour.visited[city] = False
    tour.ends[side] = previous_end
    tour.num_unvisited[0] += 1
