import itertools
import math

import numpy as np
import pytest

import stowline
from stowline import Cities, InputError, problems
from stowline.core.errors import Infeasible
from stowline.core.rng import stream
from stowline.problems.tsp.settings import TspSettings
from stowline.routing import graphs
from stowline.routing.cities import METRICS
from stowline.routing.distances import full_matrix
from stowline.solving.decoding import play, single_pass

TSP = problems.get("tsp")
THESIS = TspSettings(environment="thesis")
NN = 0
MR = 1
NN2 = 2
MR2 = 3


def started(settings, cities, size=1):
    env = TSP.simulator.make_env(settings, size, 0, [cities])
    env.reset(np.arange(size), np.zeros(size, int))
    return env


def random_cities(kind, count, seed):
    rng = np.random.default_rng(seed)
    ends = {"start": count - 1, "end": 0} if seed % 2 else {}
    if kind == "matrix":
        return Cities(matrix=rng.integers(0, 50, (count, count)), **ends)
    return Cities(rng.uniform(-80, 80, (count, METRICS[kind])), metric=kind, **ends)


def brute_force(cities):
    first, last = cities.ends
    middle = set(range(cities.size)) - {first, last}
    tail = [last] if last != first else []
    return min(
        TSP.checker.cost(cities, [first, *order, *tail]) for order in itertools.permutations(middle)
    )


@pytest.mark.parametrize("metric", [name for name in METRICS if name != "matrix"])
def test_kernels_and_checker_measure_alike(metric):
    cities = random_cities(metric, 40, 0)
    matrix = full_matrix(cities)
    for i, j in itertools.combinations(range(40), 2):
        pair = Cities(cities.points[[i, j]], metric=metric)
        assert TSP.checker.cost(pair, [0, 1]) == pytest.approx(2 * matrix[i, j], rel=1e-9)


@pytest.mark.parametrize(
    ("metric", "a", "b", "expected"),
    [
        ("EUC_2D", (0, 0), (2.5, 0), 3),
        ("EUC_3D", (0, 0, 0), (2, 3, 6), 7),
        ("CEIL_2D", (0, 0), (1, 1), 2),
        ("MAN_2D", (0, 0), (1.3, 1.3), 3),
        ("MAX_3D", (0, 0, 0), (1, 4.5, 2), 5),
        ("ATT", (0, 0), (10, 0), 4),  # √10, rounded up
        ("GEO", (0, 0), (0, 0.30), 56),  # 30 minutes of arc
        ("GEO", (0, -0.30), (0, 0.90), 223),  # cut toward zero; minutes above 60
        ("XRAY1", (1, 0, 0), (359, 1, 0), 200),
        ("XRAY2", (0, 0, 0), (0, 3, 0), 200),
        ("great-circle", (0, 0), (90, 0), pytest.approx(10007.557)),
    ],
)
def test_distances_with_known_answers(metric, a, b, expected):
    assert TSP.checker.cost(Cities([a, b], metric=metric, start=0, end=1), [0, 1]) == expected


@pytest.mark.parametrize("kind", ["euclidean", "matrix"])
@pytest.mark.parametrize("count", [1, 2, 3, 5, 7])
@pytest.mark.parametrize("seed", [0, 1])
def test_both_exact_methods_match_brute_force(kind, count, seed):
    cities = random_cities(kind, count, seed)
    for result in (stowline.solve("tsp", cities), stowline.solve("tsp", cities, rule="or-tools")):
        assert result.optimal and result.cost == pytest.approx(brute_force(cities))


@pytest.mark.parametrize("kind", ["euclidean", "matrix", "GEO"])
@pytest.mark.parametrize("count", [1, 2, 3, 20, 21, 22, 23, 60, 260])
@pytest.mark.parametrize("seed", [0, 1])
def test_rewards_add_up_to_the_checked_cost_under_random_play(kind, count, seed):
    cities = random_cities(kind, count, seed)
    rng = np.random.default_rng(seed)
    for settings in (TspSettings(), TspSettings(environment="thesis", observation="none")):
        env = started(settings, cities)
        planned = TSP.checker.cost(cities, env.order(0))
        [earned] = play(env, lambda env: rng.random(env.buffers.mask.shape)).returns
        cost = TSP.checker.cost(cities, env.order(0))
        if settings.environment == "extended":
            assert cost == pytest.approx(planned - earned * env.state.unit[0])
        elif count > 2:
            assert cost == pytest.approx(-earned)


@pytest.mark.parametrize("metric", ["euclidean", "EUC_2D", "great-circle", "MAN_2D"])
def test_large_instances_get_exact_neighbours_without_a_matrix(metric):
    cities = random_cities(metric, 400, 0)
    env = started(TspSettings(), cities)
    assert env.pool.matrix.size == 0
    origin = env.pool.origin[0]
    matrix = full_matrix(cities)[np.ix_(origin, origin)] + np.diag(np.full(400, np.inf))
    found = np.take_along_axis(matrix, env.pool.near[0, 0], 1)
    np.testing.assert_allclose(found, np.sort(matrix)[:, : graphs.NEIGHBOURS])


@pytest.mark.parametrize(("kind", "count"), [("euclidean", 20), ("euclidean", 300), ("matrix", 80)])
def test_nearest_neighbour_always_takes_a_nearest_city(kind, count):
    cities = random_cities(kind, count, 0)
    matrix = full_matrix(cities)
    tour = stowline.solve("tsp", cities, rule="nn").solution
    for position in range(count - 1):
        assert (
            matrix[tour[position], tour[position + 1]]
            == matrix[tour[position], tour[position + 1 :]].min()
        )


def test_insertion_is_farthest_insertion():
    cities = random_cities("euclidean", 70, 0)
    d = full_matrix(cities)
    tour = [0]
    while left := set(range(70)) - set(tour):
        city = max(left, key=lambda c: d[c, tour].min())
        position = min(
            range(len(tour)),
            key=lambda i: d[tour[i - 1], city] + d[city, tour[i]] - d[tour[i - 1], tour[i]],
        )
        tour.insert(position, city)
    assert stowline.solve("tsp", cities, rule="insertion").cost == pytest.approx(
        TSP.checker.cost(cities, tour)
    )


def test_maximum_regret_takes_the_stranded_city_and_the_mirror_rules_grow_the_start():
    # City 1 is nearest, but has city 2 beside it; city 3 has only the start nearby.
    cities = Cities([(3, 0), (4, 0), (5, 0), (0, 0)])
    env = started(THESIS, cities, 4)
    env.step(np.array([NN, MR, NN2, MR2]))
    assert env.state.ends.tolist() == [[1, 0], [3, 0], [0, 1], [0, 3]]
    assert env.buffers.reward.tolist() == [-1, -3, -1, -3]
    start, end, left = env.buffers.obs[0, 0, :6].T.tolist()
    assert (start, end, left) == ([0, 0, 0, 1, 0, 0], [0, 0, 0, 0, 1, 0], [1, 0, 0, 0, 0, 1])


def test_without_positive_regret_the_nearest_city_is_taken():
    env = started(THESIS, Cities([(0, 0), (5, 0), (6, 0), (0, 3), (0, 4)]))
    env.step(np.array([MR]))
    assert env.state.ends[0, 0] == 3


def test_ties_are_drawn_evenly_and_clones_draw_alike():
    env = started(THESIS, Cities([(5, 5), (4, 5), (6, 5), (5, 4), (5, 4)]), 2000)
    assert env.buffers.obs[0, 4, 5, 2] == 2
    env.clone(np.arange(2000) // 2 * 2)
    env.step(np.full(2000, NN))
    chosen = env.state.ends[:, 0]
    assert (chosen[::2] == chosen[1::2]).all()
    assert np.bincount(chosen)[1:] / 2000 == pytest.approx([0.25] * 4, abs=0.05)


@pytest.mark.parametrize(
    ("rule", "thesis"), [("nn", 44.22), ("mr", 43.35), ("nn2", 44.25), ("mr2", 43.35)]
)
def test_the_heuristics_means_are_those_of_table_7_1(rule, thesis):
    instances = TSP.simulator.generate(THESIS, 10_000, stream(0, "test"))
    answers = single_pass(TSP, instances, TSP.rules.built_in[rule], 0)
    costs = [
        TSP.checker.cost(cities, answer.solution)
        for cities, answer in zip(instances, answers, strict=True)
    ]
    assert np.mean(costs) == pytest.approx(thesis, abs=0.2)


def test_observations_show_no_scale_or_position():
    points = np.random.default_rng(0).random((50, 2))
    small, large = (
        started(TspSettings(), Cities(moved)).buffers.obs for moved in (points, points * 1e6 + 7e7)
    )
    np.testing.assert_allclose(small, large, atol=1e-4)


def test_the_shipped_policy_is_near_optimal_on_thesis_instances():
    methods = stowline.evaluate("tsp", instances=100).methods
    assert methods["policy"].gap.high < 0.8
    assert methods["insertion"].versus_policy.low > 0


@pytest.mark.parametrize("decode", ["sample", "beam"])
def test_a_search_of_fixed_width_repeats_and_improves_on_the_single_pass(decode):
    instances = [random_cities("euclidean", 60, seed) for seed in range(6)]
    single, once, twice = (
        np.array([result.cost for result in stowline.solve_all("tsp", instances, **arguments)])
        for arguments in ({"time_limit": 0}, *[{"decode": decode, "width": 32, "seed": 3}] * 2)
    )
    assert (once == twice).all() and (once <= single + 1e-9).all() and once.sum() < single.sum()


def test_a_beam_over_the_thesiss_rules_improves_on_tie_breaks_alone():
    [cities] = TSP.simulator.generate(THESIS, 1, stream(1, "x"))
    alone = stowline.solve("tsp", cities, rule="nn").cost
    assert stowline.solve("tsp", cities, rule="nn", decode="sample", width=64).cost <= alone


def test_a_limit_too_short_for_one_pass_still_gives_a_whole_tour():
    result = stowline.solve(
        "tsp", random_cities("euclidean", 500, 0), time_limit=1e-6, decode="beam"
    )
    assert result.feasible and "time limit" in result.method


@pytest.mark.parametrize("arguments", [{}, {"time_limit": 0}, {"rule": "mr"}, {"width": 8}])
@pytest.mark.parametrize("count", [1, 4, 30, 300])
def test_copies_of_one_point_cost_nothing(arguments, count):
    arguments = arguments or {"time_limit": 0.01}
    result = stowline.solve("tsp", Cities(np.ones((count, 2))), **arguments)
    assert result.cost == 0 and sorted(result.solution) == list(range(count))


def test_a_start_and_another_end_give_an_open_route():
    line = [(x, 0) for x in (3, 0, 9, 5, 1)]
    result = stowline.solve("tsp", line, start=1, end=2)
    assert (result.solution, result.cost) == ([1, 4, 0, 3, 2], 9)
    assert stowline.solve("tsp", line, start=3, end=3).cost == 18
    assert stowline.solve("tsp", line, start=3).solution[0] == 3
    for options in ({"end": 1}, {"start": 17}):
        with pytest.raises(InputError):
            stowline.solve("tsp", line, **options)


@pytest.mark.parametrize("tour", [[0, 1], [0, 1, 1], [0, 1, 2, 2], [1, 0, 2], [0, 2, 1], [0, 7, 2]])
def test_the_checker_rejects_wrong_routes(tour):
    with pytest.raises(Infeasible):
        TSP.checker.cost(Cities([(0, 0), (1, 0), (2, 0)], start=0, end=2), tour)


@pytest.mark.parametrize(
    "arguments",
    [
        {"points": [(0, math.nan)]},
        {"points": [(0, 1e300), (0, 0)]},
        {"points": [(0, 0), (1,)]},
        {"points": [(0, 0, 0, 0)]},
        {"points": np.zeros((0, 2))},
        {"points": [(0, 0), (1, 1)], "ids": ["a", "a"]},
        {"points": [(120, 0)], "metric": "great-circle"},
        {"matrix": [(0, -1), (1, 0)]},
        {"matrix": [(0, 1, 2), (1, 0, 2)]},
        {},
    ],
)
def test_bad_arrays_never_reach_a_kernel(arguments):
    with pytest.raises(InputError):
        Cities(**arguments)
