"""An instance as the kernels see it. Customers are renumbered by their angle round the depot."""

import functools
from typing import NamedTuple

import numpy as np

from stowline.core.kernels import inline, kernel
from stowline.problems.tsp import maps
from stowline.problems.tsp.instance import Cities, Id
from stowline.problems.tsp.metrics import CODES, MATRIX, embed, measure, measure_from
from stowline.problems.vrp.instance import TOLERANCE, Customers

NEIGHBOURS = 48
TABULATED = 1500  # beyond it, a distance is computed sooner than it is fetched
SAVINGS_NEIGHBOURS = 24
DEMAND, OPENS, CLOSES, SERVICE, OUTWARD, HOMEWARD = range(6)  # the last two are distances


class Roads(NamedTuple):
    size: int  # places; the depot is 0
    metric: int
    points: np.ndarray
    out: np.ndarray  # [i, j] from i to j
    into: np.ndarray  # [j, i] from i to j, so that a customer's distances lie side by side
    durations: np.ndarray  # empty where `pace` holds
    near: np.ndarray  # (places, neighbours)
    facts: np.ndarray  # (places, 6)
    pace: float
    capacity: float
    shift: float
    fleet: int
    timed: bool
    is_open: bool
    reversible: bool  # a route is as good backward


class Prepared:
    """The roads of an instance, and the way back to its own ids."""

    def __init__(self, customers: Customers):
        places, count = customers.places, customers.size
        self.ids = places.ids
        self.origin = order = np.append(0, 1 + _angles(places)[1:].argsort(kind="stable"))
        self.number = order.argsort()
        near = self.number[maps.neighbours(places, NEIGHBOURS)[order]].astype(np.uint32)
        none, metric = np.zeros((0, 0)), CODES[places.metric]
        if places.matrix is None:
            points = embed(places)[order]
            out = into = none
            outward = homeward = _from(places, 0)[order]
            if count <= TABULATED:
                out = into = np.empty((count, count))
                _tabulate(metric, points, out)
        else:
            points, out = none, np.ascontiguousarray(places.matrix[np.ix_(order, order)])
            into = out if np.array_equal(out, out.T) else out.T.copy()
            outward, homeward = out[0].copy(), into[0].copy()
        durations = customers.durations
        durations = (
            none if durations is None else np.ascontiguousarray(durations[np.ix_(order, order)])
        )
        slack, columns = (
            1 + TOLERANCE,
            (customers.demand, customers.opens, customers.closes, customers.service),
        )
        facts = np.column_stack([*(it[order] for it in columns), outward, homeward])
        facts[:, CLOSES] *= slack
        if customers.is_open:
            facts[:, HOMEWARD] = out[:, :1] = durations[:, :1] = 0
        self.roads = Roads(
            count,
            MATRIX if len(out) else metric,
            points,
            out,
            into,
            durations,
            near,
            facts,
            float(customers.pace),
            customers.capacity * slack,
            customers.shift * slack,
            min(customers.vehicles or count, count),
            customers.is_timed,
            bool(customers.is_open),
            into is out and not customers.is_timed and not customers.is_open,
        )
        # More than one vehicle's detour could ever save.
        self.penalty = 4 * float(facts[:, OUTWARD:].max()) + 1e-9
        self.savings = functools.cache(self._savings)

    def routes(self, tour: np.ndarray) -> list[list[Id]]:
        """From customers with a 0 after each route."""
        routes: list[list[Id]] = [[]]
        for at in self.origin[tour].tolist():
            if at:
                routes[-1].append(self.ids[at])
            elif routes[-1]:
                routes.append([])
        return [route for route in routes if route]

    def _savings(self, shape: float) -> np.ndarray:
        """Pairs of neighbours, by what joining them saves (Clarke and Wright 1964)."""
        roads = self.roads
        near = roads.near[1:, :SAVINGS_NEIGHBOURS]
        pairs = np.column_stack([np.arange(1, roads.size).repeat(near.shape[1]), near.ravel()])
        pairs = pairs if roads.reversible else np.concatenate([pairs, pairs[:, ::-1]])
        saved = np.empty(len(pairs))
        _rate(roads, pairs, shape, saved)
        useful = np.flatnonzero(saved >= 0)
        return pairs[useful[(-saved[useful]).argsort()]]


def _from(places: Cities, at: int) -> np.ndarray:
    if places.matrix is not None:
        return places.matrix[at]
    lengths = np.empty(places.size)
    measure_from(CODES[places.metric], embed(places), at, lengths)
    return lengths


def _angles(places: Cities) -> np.ndarray:
    """From distances to the depot and two landmarks, so that it works for a matrix too."""
    depot = _from(places, 0) ** 2

    def along(landmark: int) -> np.ndarray:
        return (depot + depot[landmark] - _from(places, landmark) ** 2) / (
            2 * depot[landmark] ** 0.5 or 1
        )

    x = along(int(depot.argmax()))
    return np.arctan2(along(int((depot - x**2).argmax())), x)


@kernel
def _tabulate(metric: int, points: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        for j in range(len(out)):
            out[i, j] = measure(metric, points, i, j)


@kernel
def _rate(roads: Roads, pairs: np.ndarray, shape: float, saved: np.ndarray) -> None:
    for at in range(len(pairs)):
        i, j = pairs[at, 0], pairs[at, 1]
        apart = roads.facts[i, HOMEWARD] + roads.facts[j, OUTWARD]
        saved[at] = apart - shape * leg(roads, i, j) if i and j else -1.0


@inline
def leg(roads: Roads, i: int, j: int) -> float:
    if roads.metric == MATRIX:
        return roads.out[i, j]
    return measure(roads.metric, roads.points, i, j) if j else roads.facts[i, HOMEWARD]


@inline
def leg_into(roads: Roads, j: int, i: int) -> float:
    """From customer i to customer j, for a scan that keeps j fixed."""
    return roads.into[j, i] if roads.metric == MATRIX else measure(roads.metric, roads.points, j, i)


@inline
def drive(roads: Roads, i: int, j: int, distance: float) -> float:
    return roads.durations[i, j] if len(roads.durations) else roads.pace * distance
