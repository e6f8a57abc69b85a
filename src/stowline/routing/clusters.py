"""Clusters of cities, such as the parcels for one address or the houses of one village.

A search that sees only each city's nearest cities cannot change the order of the clusters. That
order is therefore found first, on an instance with one city for each cluster, its centre.

Farthest insertion finds the clusters on its way. The gaps of the cities that it inserts shrink
slowly, until every cluster has a city in the tour. Then they drop.
"""

from typing import NamedTuple

import numpy as np

from stowline.routing import graphs, insertion
from stowline.routing.cities import Cities
from stowline.routing.graphs import Graphs
from stowline.routing.insertion import Parents

MIN_CLUSTERS = 4  # Fewer have only one order.
# A drop compares the gap after k cities with that after k / SPAN. On evenly spread cities it is the
# root of SPAN, and along a line it is SPAN.
SPAN = 3
MIN_DROP = 4.0
# The last gaps of any instance are small, so in the second half only a steep drop counts.
MIN_LATE_DROP = 25.0
MAX_CENTRE_SHARE = 0.95
CROWD_SIZE = 5  # This many cities fill each other's lists of candidates.
MIN_CROWDED_SHARE = 0.05
MIN_MEAN_SIZE = 1.4  # Without crowds, merging pays if the clusters are this large on average.


class Clusters(NamedTuple):
    """A division of the cities, by their positions."""

    centres: np.ndarray  # (clusters,), in ascending order
    cluster_of: np.ndarray  # (cities,): an index into `centres`
    radius: float  # No city is farther than this from the one through which it joined its cluster.
    outer_share: float  # About this share of a tour's length lies between the clusters.


def inserted(cities: Cities) -> tuple[Graphs, Parents]:
    """Return a batch with the farthest-insertion tour, and the parents by the cities' positions."""
    batch = graphs.stack([cities])
    slots = np.zeros(1, np.int64)
    graphs.prepare(batch, slots)
    parents = insertion.farthest_insertion(batch, slots)
    [origin] = batch.origin
    number = origin.argsort()
    return batch, Parents(origin[parents.city[number]], parents.gap[number])


def find_clusters(parents: Parents, longest_road: float) -> Clusters | None:
    """Return the finest clusters, or None if there are none. The route's ends are centres."""
    is_road = np.isfinite(parents.gap) & (parents.gap <= longest_road)
    gaps = np.sort(parents.gap[is_road])[::-1]
    radius = _radius(gaps)
    if radius is None:
        return None
    centres, cluster_of = np.unique(centres_within(parents, radius), return_inverse=True)
    if len(centres) < MIN_CLUSTERS or not _is_crowded(np.bincount(cluster_of)):
        return None
    return Clusters(centres, cluster_of, radius, float(gaps[gaps > radius].sum() / gaps.sum()))


def centres_within(parents: Parents, radius: float) -> np.ndarray:
    """Return each city's centre, if every gap up to the radius joins a city to its parent."""
    centre_of = np.where(parents.gap <= radius, parents.city, np.arange(len(parents.city)))
    while not np.array_equal(centre_of[centre_of], centre_of):
        centre_of = centre_of[centre_of]
    return centre_of


def merged(cities: Cities, clusters: Clusters) -> Cities:
    """Return the instance of the centres alone. Its ids are the clusters' indices."""
    centres = clusters.centres
    first, last = clusters.cluster_of[list(cities.ends)].tolist()
    start = None if cities.start is None else first
    end = None if cities.end is None else last
    if cities.matrix is not None:
        matrix = cities.matrix[np.ix_(centres, centres)]
        return Cities(matrix=matrix, start=start, end=end, open=cities.open)
    return Cities(
        points=cities.data[centres],
        metric=cities.metric,
        rounding=cities.rounding,
        start=start,
        end=end,
        open=cities.open,
    )


def _is_crowded(sizes: np.ndarray) -> bool:
    """Return whether clusters of these sizes hinder a search. A few pairs of cities do not."""
    crowded_share = sizes[sizes >= CROWD_SIZE].sum() / sizes.sum()
    return bool(crowded_share >= MIN_CROWDED_SHARE or sizes.mean() >= MIN_MEAN_SIZE)


def _radius(gaps: np.ndarray) -> float | None:
    """Return the gap at the foot of the last drop in these descending gaps, if there is a drop."""
    ranks = np.arange(int(MAX_CENTRE_SHARE * len(gaps)))
    min_drop = np.where(2 * ranks <= len(gaps), MIN_DROP, MIN_LATE_DROP)
    after_drop = np.flatnonzero(gaps[ranks // SPAN] > min_drop * gaps[ranks])
    if not len(after_drop):
        return None
    # The drop still shows where the gaps have shrunk further, to about half of those at its foot.
    last = after_drop[-1]
    return float(min(2 * gaps[last], gaps[last // SPAN] / MIN_DROP))
