"""An instance as the kernels see it. Customers are renumbered by their angle round the depot."""

import dataclasses
import functools
from typing import NamedTuple

import numpy as np

from stowline.jit.decorators import inline, kernel
from stowline.problems.vrp import detours
from stowline.problems.vrp.instance import TOLERANCE, Customers
from stowline.routing import graphs
from stowline.routing.cities import MAX_VALUE, Cities, Id
from stowline.routing.distances import distances_from, full_matrix, missing_road_cost
from stowline.routing.metrics import MATRIX, embed, metric_code, point_distance

NEIGHBOURS = 48
TABULATED = 1500  # beyond it, a distance is computed sooner than it is fetched
SAVINGS_NEIGHBOURS = 24
DEMAND, OPENS, CLOSES, SERVICE, OUTWARD, HOMEWARD = range(6)  # the last two are distances
ALONE = 6  # It is the length of a customer's own route, and infinite if that route is late.


class Roads(NamedTuple):
    size: int  # places; the depot is 0
    metric: int
    points: np.ndarray
    out: np.ndarray  # [i, j] from i to j
    into: np.ndarray  # [j, i] from i to j, so that a customer's distances lie side by side
    durations: np.ndarray  # empty where `pace` holds
    near: np.ndarray  # (places, neighbours)
    facts: np.ndarray  # (places, 7)
    pace: float
    capacity: float
    shift: float
    fleet: int
    timed: bool
    is_open: bool
    reversible: bool  # a route is as good backward
    needs_detours: bool  # Roads are missing, or a customer cannot be served alone.


class Prepared:
    """The roads of an instance, and the way back to its own ids."""

    def __init__(self, customers: Customers):
        stranded = list(detours.stranded(customers))
        needs_detours = bool(stranded) or customers.lacks_roads
        self.missing_road = np.inf
        if needs_detours and (
            customers.places.matrix is not None or customers.durations is not None
        ):
            customers, self.missing_road = _with_penalties(customers)
            stranded = list(detours.stranded(customers))
        places, count = customers.places, customers.size
        self.ids = places.ids
        self.origin = order = np.append(0, 1 + _angles(places)[1:].argsort(kind="stable"))
        self.number = order.argsort()
        near = self.number[graphs.neighbours(places, NEIGHBOURS)[order]].astype(np.uint32)
        none, metric = np.zeros((0, 0)), metric_code(places)
        if places.matrix is None:
            points = embed(places)[order]
            out = into = none
            outward = homeward = distances_from(places, 0)[order]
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
        facts = np.column_stack([*(it[order] for it in columns), outward, homeward, outward])
        facts[:, CLOSES] *= slack
        if customers.is_open:
            facts[:, HOMEWARD] = out[:, :1] = durations[:, :1] = 0
        facts[:, ALONE] += facts[:, HOMEWARD]
        facts[self.number[stranded], ALONE] = np.inf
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
            needs_detours,
        )
        # More than one vehicle's detour could ever save.
        self.penalty = 4 * float(facts[:, [OUTWARD, HOMEWARD]].max()) + 1e-9
        if self.missing_road < np.inf:
            self.penalty = max(self.penalty, 2 * self.missing_road)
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

    def is_late_alone(self, tour: np.ndarray) -> np.ndarray:
        """Return the mask of a tour's customers that have a route to themselves, and are late."""
        padded = np.pad(tour, 1)
        return (padded[:-2] == 0) & (padded[2:] == 0) & np.isinf(self.roads.facts[tour, ALONE])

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


def _with_penalties(customers: Customers) -> tuple[Customers, float]:
    """Return customers whose missing and useless roads are dear and take no time, and their cost.

    The search can then start from routes that take such roads, and work its way off them.
    """
    distances = full_matrix(customers.places)
    durations = customers.pace * distances if customers.durations is None else customers.durations
    is_missing = np.isinf(distances) | np.isinf(durations)
    from_depot, to_depot = detours.useless_depot_roads(customers)
    is_missing[0] |= from_depot
    is_missing[:, 0] |= to_depot
    cost = min(missing_road_cost(distances), MAX_VALUE)
    places = Cities(matrix=np.where(is_missing, cost, distances), ids=customers.places.ids)
    timing = np.where(is_missing, 0, durations) if customers.is_timed else None
    return dataclasses.replace(customers, places=places, durations=timing), cost


def _angles(places: Cities) -> np.ndarray:
    """From distances to the depot and two landmarks, so that it works for a matrix too."""
    depot = distances_from(places, 0) ** 2

    def along(landmark: int) -> np.ndarray:
        return (depot + depot[landmark] - distances_from(places, landmark) ** 2) / (
            2 * depot[landmark] ** 0.5 or 1
        )

    x = along(int(depot.argmax()))
    return np.arctan2(along(int((depot - x**2).argmax())), x)


@kernel
def _tabulate(metric: int, points: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        for j in range(len(out)):
            out[i, j] = point_distance(metric, points, i, j)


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
    return point_distance(roads.metric, roads.points, i, j) if j else roads.facts[i, HOMEWARD]


@inline
def leg_into(roads: Roads, j: int, i: int) -> float:
    """From customer i to customer j, for a scan that keeps j fixed."""
    return (
        roads.into[j, i]
        if roads.metric == MATRIX
        else point_distance(roads.metric, roads.points, j, i)
    )


@inline
def drive(roads: Roads, i: int, j: int, distance: float) -> float:
    return roads.durations[i, j] if len(roads.durations) else roads.pace * distance
