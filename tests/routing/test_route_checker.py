"""Known answers for each constraint of the routing checker, and its timing against a search."""

import math
import random
from dataclasses import replace

import numpy as np
import pytest
from routing.street import PLACES, fault, street, times

from stowline import Break, Client, Customers, Profile, Shipment, Stop, VehicleType, problems
from stowline.core.errors import Infeasible
from stowline.core.results import Answer
from stowline.routing.vehicles import check

A = Client("a", 10, delivery=3)
B = Client("b", 20, delivery=4)
BACKHAUL = Client("c", 30, pickup=5)
PARCEL = Shipment(Stop("p", 5), Stop("q", 15), 6)
RELOADS = {"reload_depots": ["depot"]}
METRES = np.abs(np.arange(41)[:, None] - np.arange(41))


def jobs(**fields):
    return street([A, B, BACKHAUL], [PARCEL], **fields)


# Each limit is just kept at the first value, and just broken at the second.
@pytest.mark.parametrize(
    ("key", "kept", "broken", "route", "reason"),
    [
        ("capacity", 7, 6.99, "ab", "the route from a carries 7, over 6.99"),
        ("capacity", 9, 8, "acb", "carries 9 after c, over 8"),
        ("capacity", 9, 8, "paq", "carries 9 after p, over 8"),
        ("tw_late", 40, 39, "ab", "the route ends at 40.0, and the vehicle's hours end at 39"),
        ("shift_duration", 40, 39, "ab", "the route takes 40, and the shift is 39"),
        ("max_distance", 40, 39, "ab", "the route's distance is 40, over 39"),
        ("max_travel_duration", 40, 39, "ab", "the route's driving time is 40, over 39"),
        ("max_stops", 3, 2, "paq", "the route has 3 stops, over 2"),
        ("reload_depots", ["depot"], ["far"], ["a", "depot", "b"], "may not reload at depot"),
        ("depot", {"tw_late": 40}, {"tw_late": 39}, "ab", "depot is reached at 40.0 and closes"),
        ("on_board", ["a", "b"], ["a"], "abc", "the goods for b are not on board"),
        ("model", {}, {"backhauls": "last"}, "acb", "the delivery to b follows the backhaul c"),
        ("model", {"backhauls": "last"}, {"backhauls": "strict"}, "c", "makes no delivery"),
        ("breaks", [Break(1, max_load=5)], [Break(1, max_load=2)], "ca", "never low enough"),
    ],
)
def test_a_limit_of_the_vehicle_holds(key, kept, broken, route, reason):
    assert not fault(jobs(**{key: kept}), list(route))
    assert reason in fault(jobs(**{key: broken}), list(route))


@pytest.mark.parametrize(
    ("route", "reason"),
    [
        ("aa", "a is visited twice"),
        ("z", "'z' is neither a stop nor a depot"),
        ("qp", "the delivery q does not follow its pickup p"),
        ("pa", "the pickup p is not followed by its delivery q"),
        (["p", "depot", "q"], "in the same trip"),
    ],
)
def test_stops_come_once_and_in_order(route, reason):
    assert reason in fault(jobs(**RELOADS), list(route))


def test_a_reload_empties_the_vehicle_and_counts_against_its_limit():
    route = ["c", "depot", "a", "depot", "b"]
    model = jobs(capacity=6, initial_load=1, max_reloads=2, max_stops=3, **RELOADS)
    (timetable,) = check.timetables(model, [route])
    assert [step.load[0] for step in timetable.steps] == [1, 6, 3, 0, 4, 0, 0]
    assert "carries 6 after c" in fault(jobs(capacity=5, initial_load=1, **RELOADS), route)
    assert "2 reloads, over 1" in fault(jobs(max_reloads=1, **RELOADS), route)


def test_each_kind_of_capacity_holds_with_a_tolerance():
    clients = [Client(name, 1, delivery=[1, 0.1]) for name in "abcd"]
    model = street(clients, capacity=[9, 0.3])
    assert not fault(model, list("abc"))
    assert "carries 0.4 in capacity 2, over 0.3" in fault(model, list("abcd"))


def test_a_job_needs_all_its_skills():
    clients = [Client("a", 1, skills=["cold", "crane"])]
    assert not fault(street(clients, skills={"cold", "crane", "lift"}), ["a"])
    assert "needs the skill crane" in fault(street(clients, skills={"cold"}), ["a"])


def test_goods_on_board_go_in_the_first_trip_of_their_vehicle():
    model = jobs(on_board=["a"], name="van", **RELOADS)
    assert "must go before any reload" in fault(model, ["c", "depot", "a"])
    other = VehicleType(start_depot=None, end_depot=None, name="bike")
    with pytest.raises(Infeasible, match=r"vehicle 2 \(bike\): a is promised to van, or on board"):
        check.audit(replace(model, vehicle_types=[*model.vehicle_types, other]), [[], ["a"]])


def test_backhauls_are_judged_trip_by_trip():
    model = jobs(model={"backhauls": "strict"}, **RELOADS)
    assert not fault(model, ["a", "c", "depot", "b"])
    assert "makes no delivery" in fault(model, ["a", "b", "depot", "c"])


def test_the_fleet_is_limited_but_unused_vehicles_are_free():
    model = jobs(num_available=2, fixed_cost=100, breaks=[Break(5)])
    assert check.audit(model, [[], ["a"], []])[0] == 120
    assert check.audit(model, [])[0] == 0
    with pytest.raises(Infeasible, match="a route for vehicle 3, and the fleet is limited to 2"):
        check.audit(model, [[], [], ["a"]])


def test_a_route_without_depots_runs_from_its_first_stop_to_the_end_of_its_last():
    model = street([A, Client("b", 20, 7)], start_depot=None, end_depot=None)
    cost, details = check.audit(model, [["a", "b"]])
    assert (cost, details["duration"]) == (10, 17)
    assert check.audit(jobs(end_depot="far"), [["b", "a"]])[0] == 60


def test_a_route_starts_late_rather_than_wait_and_picks_its_windows():
    first = Client("a", 10, time_windows=[(10, 15), (60, 70)])
    second = Client("b", 20, time_windows=[(75, 90)])
    assert times(street([first, second]), ["a", "b"]) == [55, 65, 75, 95]
    assert times(street([first, second], start_late=9), ["a", "b"]) == [9, 60, 75, 95]
    assert "a is reached at 85.0 and closes at 70" in fault(street([first, second]), ["b", "a"])


def test_release_times_hold_back_the_loading_of_their_trip():
    clients = [Client("a", 10, release_time=5), Client("b", 20, release_time=50)]
    loading = {"service_duration": 3}
    route = ["a", "depot", "b"]
    model = street(clients, depot=loading, start_late=5, **RELOADS)
    assert times(model, route) == [5, 18, 50, 73, 93]
    assert "cannot start before 50, and must start by 5" in fault(model, ["a", "b"])
    assert times(street(clients, depot=loading, on_board=["b"]), ["b"]) == [0, 23, 43]
    closing = street(clients, depot={"tw_late": 45}, end_depot=None, **RELOADS)
    assert "the goods are released at 50, and depot closes at 45" in fault(closing, route)


def test_a_route_starts_when_its_vehicle_its_depot_and_the_present_allow():
    for fields in ({"tw_early": 8}, {"depot": {"tw_early": 8}}, {"model": {"now": 8}}):
        assert times(street([A], **fields), ["a"]) == [8, 18, 28]


def test_a_setup_is_made_once_at_a_location_and_categories_have_their_own_times():
    own = {"service_by_category": {"big": 20}, "setup_by_category": {"big": 1}}
    clients = [Client("a", 10, 2, setup_duration=5, **own), Client("b", 10, 2, setup_duration=5)]
    assert times(street(clients), ["a", "b"]) == [0, 10, 17, 29]
    assert times(street(clients, category="big"), ["a", "b"]) == [0, 10, 31, 43]


def test_a_break_is_taken_on_the_way():
    model = street([B], breaks=[Break(6, [(15, 16)], id="tea")], start_late=0)
    (timetable,) = check.timetables(model, [["b"]])
    _, rest, client, end = timetable.steps
    assert (rest.id, rest.arrival, rest.distance, rest.load) == ("tea", 15, 15, (4,))
    assert (client.arrival, end.arrival, end.travel_duration) == (26, 46, 40)
    tight = Client("b", 20, time_windows=[(0, 25)])
    assert "no room for the driver's breaks" in fault(replace(model, clients=[tight]), ["b"])


def test_an_empty_vehicle_is_empty_despite_rounding():
    clients = [Client(name, 1, delivery=0.1) for name in "abc"]
    assert not fault(street(clients, breaks=[Break(1, max_load=0)]), list("abc"))


def test_the_cost_has_all_its_parts():
    clients = [Client("a", 10, 4, setup_duration=1), Client("b", 1, required=False, prize=0.5)]
    profiles = {"bike": Profile(2 * METRES, 3 * METRES, 7 * METRES)}
    units = {"unit_distance_cost": 2, "unit_duration_cost": 10, "unit_travel_cost": 100}
    units |= {"unit_service_cost": 1000, "fixed_cost": 9, "profile": "bike", "pace": 0.5}
    model = street(clients, depot={"service_duration": 2}, model={"profiles": profiles}, **units)
    cost, details = check.audit(model, [["a"]])
    parts = {"fixed_cost": 9, "distance_cost": 80, "duration_cost": 370, "travel_cost": 3000}
    parts |= {"service_cost": 5000, "leg_cost": 140, "uncollected_prizes": 0.5}
    assert cost == sum(parts.values()) and parts.items() <= details.items()
    assert details["skipped"] == ["b"] and details["routes"][0]["cost"] == cost - 0.5


def test_a_profile_falls_back_on_the_model_and_any_matrix_can_lack_a_road():
    profiles = {"own": Profile(2 * METRES)}
    assert times(street([A], profile="own", model={"profiles": profiles}), ["a"])[1] == 20
    slow = {"profiles": profiles, "durations": 5 * METRES}
    assert times(street([A], profile="own", model=slow), ["a"])[1] == 50
    closed = np.where(METRES == 10, math.inf, METRES)
    for key in Profile.__struct_fields__:
        model = street([A], profile="own", model={"profiles": {"own": Profile(**{key: closed})}})
        assert "needs a road from 0 to 10" in fault(model, ["a"])


def test_customers_and_their_model_agree_and_may_be_served_in_part():
    demand = [0] + [1] * 40
    customers = Customers(PLACES, demand, 2, vehicles=1, opens=7, service=2, closes=99)
    checker = problems.get("vrp").checker
    cost, details = checker.audit(customers, [[3, 5]])
    assert (cost, details["departures"], details["returns"]) == (10, [7], [21])
    assert times(customers.model, [3, 5]) == [7, 10, 14, 21]
    result = checker.result(customers, Answer([[3, 5]], "by hand"))
    assert result.cost is None and len(result.details["unassigned"]) == 38
    for routes in ([[3], [5]], [[3, 3]], [[3], []], [[0, 3]], [[3, 4, 5]]):
        assert checker.result(customers, Answer(routes, "by hand")).solution is None


def random_windows(rng, most):
    moments = sorted(rng.sample(range(45), 2 * rng.randint(0, most)))
    return list(zip(moments[::2], moments[1::2], strict=True))


def is_within(moment, windows):
    return not windows or any(opens <= moment <= closes for opens, closes in windows)


def earliest_end(clients, breaks, start):
    """Return when a route can end, by trying each action in each minute."""
    locations = [0, *(client.location for client in clients), 0]
    load = sum(client.delivery for client in clients)
    # A state has the clients served, the minutes driven since, and the breaks taken.
    states = {start: [(0, 0, 0)]}
    for minute in range(start, 90):
        seen = set()
        waiting = states.setdefault(minute, [])
        while waiting:
            served, driven, rested = state = waiting.pop()
            if state in seen:
                continue
            seen.add(state)
            moves = [(1, state)]
            if driven < abs(locations[served + 1] - locations[served]):
                moves.append((1, (served, driven + 1, rested)))
            elif served == len(clients) and rested == len(breaks):
                return minute
            elif served < len(clients) and is_within(minute, clients[served].time_windows):
                moves.append((clients[served].service_duration, (served + 1, 0, rested)))
            if rested < len(breaks) and is_within(minute, breaks[rested].time_windows):
                on_board = load - sum(client.delivery for client in clients[:served])
                if on_board <= breaks[rested].max_load:
                    moves.append((breaks[rested].duration, (served, driven, rested + 1)))
            for duration, following in moves:
                states.setdefault(minute + duration, []).append(following)
    return math.inf


@pytest.mark.parametrize("seed", range(12))
def test_the_schedule_is_the_earliest_of_the_shortest(seed):
    rng = random.Random(seed)
    for _ in range(12):
        clients = [
            Client(name, rng.randrange(6), rng.randrange(4), random_windows(rng, 3), delivery=1)
            for name in "abc"
        ]
        breaks = [
            Break(rng.randrange(5), random_windows(rng, 2), rng.choice([1, 2, 3, 3, 3]))
            for _ in range(rng.randint(0, 3))
        ]
        starts = range(rng.randint(1, 20))
        duration, start = min((earliest_end(clients, breaks, s) - s, s) for s in starts)
        model = street(clients, breaks=breaks, start_late=starts[-1])
        if duration == math.inf:
            assert fault(model, list("abc"))
            continue
        begins = times(model, list("abc"))
        assert (begins[-1] - begins[0], begins[0]) == (duration, start)
        steps = check.timetables(model, [list("abc")])[0].steps
        ordered = [step for kind in ("client", "break") for step in steps if step.kind == kind]
        for step, stated in zip(ordered, clients + breaks, strict=True):
            assert is_within(step.arrival + step.waiting, stated.time_windows)
