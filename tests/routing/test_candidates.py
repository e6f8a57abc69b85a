import numpy as np

from stowline import Cities
from stowline.routing import graphs
from stowline.routing.candidates import LENGTH_WEIGHT, NUM_BY_ALPHA, candidate_lists
from stowline.routing.distances import full_matrix


def test_candidates_have_the_lowest_alpha_and_come_cheapest_first():
    cities = Cities(np.random.default_rng(0).random((40, 2)))
    batch = graphs.stack([cities])
    graphs.prepare(batch, np.zeros(1, np.int64))
    [found], [costs] = candidate_lists(graphs.first_graph(batch), False, np.inf)

    # The longest edge on a spanning tree's path is the least that any path's longest edge can be.
    matrix = full_matrix(cities)
    longest_edge = matrix.copy()
    for via in range(cities.size):
        through_via = np.maximum(longest_edge[:, [via]], longest_edge[[via]])
        longest_edge = np.minimum(longest_edge, through_via)
    alphas = LENGTH_WEIGHT * matrix - longest_edge
    np.fill_diagonal(alphas, np.inf)

    expected = alphas.argsort(1)[:, :NUM_BY_ALPHA]
    np.testing.assert_array_equal(np.sort(found), np.sort(expected))
    np.testing.assert_array_equal(costs, np.sort(np.take_along_axis(matrix, expected, 1)))
