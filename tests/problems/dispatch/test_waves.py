"""Waves with known answers. The places lie on a line, and both depots are at 0."""

from itertools import chain

import numpy as np
import pytest
from dispatch_days import DEPOTS, VANS, WAVES, day_of, play
from msgspec.structs import replace

from stowline import Cities, Client, RoutingModel
from stowline.problems.dispatch.check import audit
from stowline.problems.dispatch.instance import Forecast
from stowline.problems.dispatch.rules import RULES
from stowline.problems.dispatch.waves import DayInPlay
from stowline.routing.vehicles import subsets
from stowline.routing.vehicles.encoding import Encoding
from stowline.routing.vehicles.subsets import Part, SearchBudget

POSITIONS = np.array([0, 0, 10, 15, 60, -10.0])
LINE = Cities(np.column_stack([POSITIONS, np.zeros(6)]))
ONE_VAN = [replace(VANS[0], num_available=1)]
EFFORT = SearchBudget(50)
URGENT = Client("urgent", 2, time_windows=[(0, 50)], delivery=1)
BEYOND = Client("beyond", 3, time_windows=[(0, 800)], delivery=1)  # It adds 10 to that route.


def served(solution):
    return {
        wave: sorted(name for route in routes for name in route)
        for wave, routes in solution.items()
        if routes
    }


@pytest.mark.parametrize(("prize", "count", "cost"), [(10.1, 2, 30), (9.9, 1, 20)])
def test_a_part_serves_a_client_only_if_it_adds_less_than_its_prize(prize, count, cost):
    encoding = Encoding(RoutingModel(LINE, DEPOTS, VANS, [URGENT, BEYOND, Client("outside", 5)]))
    part = Part(encoding.clients.client_of[:2], np.array([np.inf, prize]), 0.0, np.array([3]))
    solved = subsets.solve(encoding, part, EFFORT, seed=0)
    [route] = solved.routes
    assert set(encoding.ids(route.stops)) == set(["urgent", "beyond"][:count])
    assert solved.cost == pytest.approx(cost)


@pytest.mark.parametrize("max_tabulated", [0, 100])
def test_neighbours_are_nearest_first_in_every_block_of_rows(monkeypatch, max_tabulated):
    monkeypatch.setattr(subsets, "BLOCK_ROWS", 3)
    monkeypatch.setattr("stowline.routing.vehicles.legs.MAX_TABULATED", max_tabulated)
    encoding = Encoding(RoutingModel(LINE, DEPOTS, VANS, [Client(n, n) for n in (2, 3, 4, 5)]))
    locations = np.array([encoding.legs.location(place) for place in (2, 3, 4, 5)])
    neighbours = subsets._neighbours(encoding, locations)
    assert neighbours[1:].tolist() == [[2, 4, 3], [1, 4, 3], [2, 1, 4], [1, 2, 3]]


@pytest.mark.parametrize(("price", "cost", "urgent_later"), [(10.1, 30, 0), (9.9, 20, 1)])
def test_an_order_leaves_only_if_it_adds_less_than_its_price(price, cost, urgent_later):
    day = DayInPlay(day_of([(URGENT, 0), (BEYOND, 0)], LINE, waves=WAVES[:2]), seed=0)
    assert (day.urgent.tolist(), day.waiting.tolist()) == ([0], [1])
    assert day.dispatch(day.route(np.array([price]), EFFORT)) == pytest.approx(cost)
    assert len(day.urgent) == urgent_later


def test_a_vehicle_that_is_not_back_cannot_leave():
    orders = [(Client("far", 4), 0), (BEYOND, 100)]  # The van is back at 130.
    assert served(play(day_of(orders, LINE, ONE_VAN), RULES["now"])) == {0: ["far"], 2: ["beyond"]}


def test_an_order_that_could_wait_does_not_take_the_room_of_an_urgent_one():
    orders = [(replace(URGENT, delivery=12), 0), (BEYOND, 0), (Client("also", 3, delivery=1), 0)]
    solution = play(day_of(orders, LINE, ONE_VAN), RULES["now"])
    assert served(solution) == {0: ["urgent"], 1: ["also", "beyond"]}


@pytest.mark.parametrize(("prize", "expected"), [(29, {}), (31, {3: ["beyond"]})])
def test_an_optional_order_is_served_only_if_its_prize_pays_for_it(prize, expected):
    day = day_of([(replace(BEYOND, required=False, prize=prize), 0)], LINE)
    assert served(play(day, RULES["late"])) == expected


@pytest.mark.parametrize("rule", RULES)
def test_a_day_and_a_wave_may_have_no_orders(rule):
    assert play(day_of([], LINE), RULES[rule]) == {0: [], 1: [], 2: [], 3: []}
    assert served(play(day_of([(BEYOND, 300)], LINE), RULES[rule])) == {3: ["beyond"]}


@pytest.mark.parametrize("rule", RULES)
def test_a_single_wave_takes_everything(rule):
    day = day_of([(URGENT, 0), (BEYOND, 0)], LINE, waves=WAVES[:1])
    assert served(play(day, RULES[rule])) == {0: ["beyond", "urgent"]}


@pytest.mark.parametrize("rule", RULES)
def test_orders_without_windows_are_all_served(rule):
    fleet = [replace(VANS[0], start_depot=None, end_depot=None)]  # So nothing has a deadline.
    day = day_of([(Client("a", 2), 0), (Client("b", 4), 0), (Client("c", 5), 100)], LINE, fleet)
    assert sorted(chain(*served(play(day, RULES[rule])).values())) == ["a", "b", "c"]


@pytest.mark.parametrize("rule", RULES)
def test_an_order_without_a_road_from_the_depot_leaves_at_once_with_another(rule):
    matrix = abs(POSITIONS[:, None] - POSITIONS)
    matrix[:2, 3] = np.inf
    matrix[:5, 5] = np.inf
    orders = [(URGENT, 0), (BEYOND, 0), (Client("island", 5), 0)]
    solution = play(day_of(orders, Cities(matrix=matrix)), RULES[rule])
    assert solution == {0: [["urgent", "beyond"]], 1: [], 2: [], 3: []}


@pytest.mark.parametrize(("place", "wave"), [(4, 1), (5, 0)])
def test_the_look_ahead_holds_an_order_only_if_a_later_route_will_pass_it(place, wave):
    forecast = Forecast(*map(np.atleast_1d, (0, place, 100.0, 0.0, 200.0, 0.0, 1.0)))
    day = day_of([(URGENT, 0), (BEYOND, 0)], LINE, forecast=forecast, waves=WAVES[:2])
    assert "beyond" in served(play(day, RULES["look-ahead"]))[wave]


@pytest.mark.parametrize(
    ("order", "expected"),
    [(BEYOND, 3), (replace(BEYOND, delivery=5), 50), (replace(BEYOND, skills=["cold"]), 50)],
)
def test_a_price_goes_by_the_cheapest_vehicle_that_can_carry_the_order(order, expected):
    van = replace(VANS[0], fixed_cost=20, skills=["cold"])
    bike = replace(VANS[0], capacity=2, unit_distance_cost=0.1)
    day = DayInPlay(day_of([(order, 0)], LINE, [van, bike]), seed=0)
    assert day.arrays.round_trip == pytest.approx([expected])
    assert day.prices(np.array([5.0])) == pytest.approx([0.99 * expected])


@pytest.mark.parametrize("paid_for", ["unit_duration_cost", "unit_service_cost"])
def test_a_round_trip_costs_what_the_checker_charges_for_it(paid_for):
    fleet = [replace(VANS[0], **{paid_for: 2.0})]
    day = day_of([(replace(BEYOND, service_duration=7), 0)], LINE, fleet)
    cost, _ = audit(day, {0: [["beyond"]]})
    assert DayInPlay(day, seed=0).arrays.round_trip == pytest.approx([cost])


def test_prices_have_a_unit_when_the_only_waiting_order_is_at_the_depot():
    day = DayInPlay(day_of([(Client("here", 1), 0)], LINE), seed=0)
    assert day.observation.price_unit > 0
