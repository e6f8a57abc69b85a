"""The ruin-and-recreate search: its running totals, and its answers beside brute force."""

import math

import numpy as np
import pytest
from routing.mixtures import FEATURES, best_by_brute_force, mixture, rank

import stowline
from stowline import Break, Cities, Client, Customers, Depot, RoutingModel, VehicleType
from stowline.routing.vehicles import check
from stowline.routing.vehicles.encoding import Route
from stowline.routing.vehicles.local_search import RuinAndRecreate
from stowline.routing.vehicles.problem_data import DEPOT
from stowline.solving.local_search import Segment

# With these, a job may fit only together with another, which one insertion at a time can miss.
DETOURS = ("non_metric", "missing_roads")
DIRECT = [name for name in FEATURES if name not in DETOURS]


def plain_model(num_vehicles):
    rng = np.random.default_rng(num_vehicles)
    demand = np.append(0.0, rng.integers(1, 8, 40))
    return Customers(Cities(rng.random((41, 2))), demand, 20, num_vehicles).model


def current_routes(search):
    data = search.encoding.data
    nodes = search.state.solution.nodes
    routes = []
    for start in range(data.first_route, len(nodes)):
        stops = []
        node = int(nodes["next"][start])
        while node != DEPOT:
            stops.append(node if node <= data.num_clients else -1 - int(nodes["label"][node]))
            node = int(nodes["next"][node])
        if stops:
            routes.append(Route(int(nodes["label"][start]), stops))
    return search.encoding.decode(routes)


def some_features(seed, among):
    rng = np.random.default_rng(seed)
    share = rng.choice([0.15, 0.3, 0.5])
    return [name for name in among if rng.random() < share]


@pytest.mark.parametrize("num_vehicles", [5, 8, 40])
def test_the_running_totals_match_the_routes_after_every_move(num_vehicles):
    model = plain_model(num_vehicles)
    search = RuinAndRecreate(model, seed=0)
    for iteration in range(1, 300):
        search.run(Segment(iteration % 3, 10, search.unit, float(iteration), math.inf, 0.0))
        routes = current_routes(search)
        totals = search.state.totals[0]
        assert totals["cost"] == pytest.approx(check.audit(model, routes)[0])
        assert totals["weight"] == len(check.left_out(model, routes))
        assert totals["num_routes"] == len(routes) <= num_vehicles


@pytest.mark.parametrize("seed", range(40))
def test_every_move_keeps_all_constraints_and_is_priced_as_the_checker_does(seed):
    fresh = [name for name in DIRECT if name not in ("done", "now", "promised", "optional")]
    model = mixture(seed, some_features(seed, fresh))
    search = RuinAndRecreate(model, seed)
    for iteration in range(1, 60):
        search.run(Segment(1, 10, 10 * search.unit, float(iteration), math.inf, 0.0))
        cost, _ = check.audit(model, current_routes(search))
        assert search.state.totals[0]["cost"] == pytest.approx(cost, abs=1e-5)


def test_a_rejected_move_leaves_the_routes_as_they_were():
    search = RuinAndRecreate(plain_model(40), seed=0)
    # At this temperature, no gain is large enough to be accepted.
    never = -1e12
    routes = current_routes(search)
    search.run(Segment(1, 10, never, 500.0, math.inf))
    assert search.stats.iterations == 500
    assert current_routes(search) == routes


def searched_and_best(model):
    result = stowline.solve("vrp", model, iterations=3000)
    assert result.solution is not None, result.reason
    return rank(model, result.solution), rank(model, best_by_brute_force(model))


@pytest.mark.parametrize("seed", range(150))
def test_the_search_matches_brute_force_on_tiny_mixtures(seed):
    found, best = searched_and_best(mixture(seed, some_features(seed, DIRECT)))
    # Brute force tries no empty trips at a start, so the search can be better.
    assert found <= best


def test_the_search_nearly_always_matches_brute_force_where_detours_are_needed():
    models = [mixture(seed, [*some_features(seed, DIRECT), *DETOURS]) for seed in range(60)]
    assert sum(found <= best for found, best in map(searched_and_best, models)) >= 55


def one_depot(points, vehicle_types, clients):
    return RoutingModel(Cities(np.array(points, float)), [Depot("d", 0)], vehicle_types, clients)


def van(**fields):
    return VehicleType(start_depot="d", end_depot="d", **fields)


def test_a_fleet_that_fits_only_in_one_way_is_packed():
    rng = np.random.default_rng(0)
    capacities = [61, 83, 97, 131, 150, 173]
    demands = []
    for capacity in capacities:
        cuts = np.sort(rng.choice(np.arange(1, capacity), 3, replace=False))
        demands += np.diff([0, *cuts, capacity]).tolist()
    clients = [Client(number, number, delivery=load) for number, load in enumerate(demands, 1)]
    fleet = [van(name=capacity, capacity=capacity) for capacity in capacities]
    model = one_depot(100 * rng.random((len(demands) + 1, 2)), fleet, clients)
    for seed in range(3):
        assert stowline.solve("vrp", model, iterations=40_000, seed=seed).feasible


def test_an_overloaded_day_serves_the_most_jobs_at_the_lowest_cost():
    line = [[x, 0] for x in range(31)]
    clients = [Client(x, x, delivery=1) for x in range(1, 31)]
    model = one_depot(line, [van(capacity=10)], clients)
    result = stowline.solve("vrp", model, iterations=20_000)
    assert not result.feasible
    assert sorted(result.solution[0]) == list(range(1, 11))
    assert [job["id"] for job in result.details["unassigned"]] == list(range(11, 31))


def test_a_priority_outranks_any_number_of_other_jobs():
    clients = [Client(x, x, delivery=1) for x in range(1, 5)]
    clients.append(Client(5, 5, delivery=4, priority=1))
    model = one_depot([[x, 0] for x in range(6)], [van(capacity=4)], clients)
    assert stowline.solve("vrp", model, iterations=2000).solution == [[5]]


def test_a_far_cluster_is_served_if_its_prizes_together_pay_for_the_trip():
    points = [[0, 0]] + [[100, y / 10] for y in range(30)]
    clients = [Client(number, number, required=False, prize=10) for number in range(1, 31)]
    result = stowline.solve("vrp", one_depot(points, [van()], clients), iterations=3000)
    assert len(result.solution[0]) == 30


def test_a_break_is_moved_to_make_room_for_a_client():
    # The break fits only between the two clients, on the road.
    clients = [Client("a", 1, 5, [(10, 10)]), Client("b", 2, 5, [(45, 45)])]
    fleet = [van(breaks=[Break(20, [(0, 30)])], start_late=0)]
    result = stowline.solve("vrp", one_depot([[0, 0], [10, 0], [20, 0]], fleet, clients))
    assert (result.solution, result.cost) == ([["a", "b"]], 40)


def test_a_model_has_a_first_solution_in_place_of_a_single_pass():
    result = stowline.solve("vrp", mixture(0, ["depots", "fixed_costs"]), time_limit=0)
    assert result.method == "cheapest insertion"
    assert result.solution


@pytest.mark.parametrize("workers", [1, 2])
def test_a_search_by_iterations_repeats_exactly(workers):
    model = mixture(3, DIRECT)
    runs = [stowline.solve("vrp", model, iterations=300, workers=workers) for _ in range(2)]
    assert runs[0].solution == runs[1].solution


@pytest.mark.parametrize(("jitter", "has_windows"), [(0, False), (0.5, False), (0, True)])
def test_many_orders_at_few_addresses_cost_no_more_than_merged_ones(jitter, has_windows):
    rng = np.random.default_rng(1)
    addresses = 1000 * rng.random((21, 2))
    address_of = np.append(0, np.arange(1, 21).repeat(20))
    opens = np.append(0, rng.uniform(1500, 5000, 20))
    closes = np.append(9000, opens[1:] + 1500)
    merged_windows = {"opens": opens, "closes": closes} if has_windows else {}
    windows = {name: values[address_of] for name, values in merged_windows.items()}
    merged = Customers(Cities(addresses), np.bincount(address_of[1:]), 120, **merged_windows)
    points = addresses[address_of] + rng.normal(0, jitter, (len(address_of), 2))
    orders = Customers(Cities(points), address_of > 0, 120, **windows)
    reference = stowline.solve("vrp", merged, iterations=20_000).cost
    result = stowline.solve("vrp", orders, iterations=20_000)
    assert result.method.startswith("ruin and recreate")
    assert result.cost <= reference * (1.03 if jitter else 1.001)


def test_a_large_instance_has_computed_legs_and_open_ends():
    rng = np.random.default_rng(2)
    clients = [Client(number, number, 1, [(0, 500)], delivery=1) for number in range(2, 1600)]
    fleet = [
        VehicleType(name="out", num_available=30, capacity=40, start_depot="a", end_depot=None),
        VehicleType(name="in", num_available=30, capacity=40, start_depot=None, end_depot="b"),
    ]
    depots = [Depot("a", 0), Depot("b", 1)]
    model = RoutingModel(Cities(100 * rng.random((1600, 2))), depots, fleet, clients)
    result = stowline.solve("vrp", model, iterations=3000)
    assert result.feasible
    assert result.trace[-1][1] == pytest.approx(result.cost)
