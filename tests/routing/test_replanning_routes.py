"""Done and promised stops, and the model of the rest of the day."""

import math
from dataclasses import replace

import pytest
from routing.mixtures import FEATURES, best_by_brute_force, candidate_routes, mixture, rank
from routing.street import fault, street, times

from stowline import Break, Client, InputError, Shipment, Stop, VehicleType
from stowline.core.errors import Infeasible
from stowline.routing.vehicles import check, reasons
from stowline.routing.vehicles.replanning import remaining

A = Client("a", 10, 5, delivery=4)
B = Client("b", 20, 5, delivery=4)


def test_a_vehicle_leaves_its_last_done_stop_now_or_when_its_work_can_have_ended():
    for now, arrival in ((0, 25), (12, 25), (40, 50)):
        model = street([A, B], done=["a"], promised=["b"], model={"now": now})
        assert times(model, ["a", "b"])[:3] == [0, 10, arrival]


def test_done_stops_are_not_judged():
    late = Client("a", 10, time_windows=[(0, 3)], delivery=99, skills=["crane"])
    model = street([late, Client("b", 20)], done=["a"], capacity=5)
    assert check.audit(model, [["a", "b"]])[0] == 40


def test_a_route_begins_with_its_done_stops():
    model = street([A, Client("b", 20)], done=["a"])
    for routes in ([], [[]], [["b", "a"]]):
        with pytest.raises(Infeasible, match="does not begin with the done stops a"):
            check.audit(model, routes)


def test_a_vehicle_with_nothing_left_is_used_and_drives_home_whatever_its_limits():
    model = street([A, Client("b", 20)], done=["a"], tw_late=30, fixed_cost=7, model={"now": 90})
    cost, details = check.audit(model, [["a"]])
    assert (cost, details["vehicles"], details["duration"]) == (27, 1, 100)
    assert "hours end at 30" in fault(model, ["a", "b"])


def test_goods_that_are_not_promised_need_a_reload():
    model = street([A, B], done=["a"], reload_depots=["depot"])
    assert "not on board" in fault(model, ["a", "b"])
    assert not fault(model, ["a", "depot", "b"])


def test_the_shift_counts_from_the_start_but_not_from_midnight():
    clients = [A, Client("b", 20)]
    later = {"now": 660, "clock": True}
    assert not fault(street(clients, done=["a"], shift_duration=60, model=later), ["a", "b"])
    stated = street(clients, done=["a"], shift_duration=60, tw_early=480, model=later)
    assert "takes 210 minutes" in fault(stated, ["a", "b"])


def test_breaks_that_are_past_count_as_taken():
    breaks = [Break(5), Break(5, [(20, 30)]), Break(7, [(40, 90)])]
    clients = [Client("a", 10), Client("b", 20)]
    for done, end in (([], 97), (["a"], 87)):
        model = street(clients, done=done, breaks=breaks, model={"now": 50})
        assert times(model, ["a", "b"])[-1] == end


def test_a_broken_promise_is_unassigned_even_if_the_job_was_optional():
    job = Client("b", 20, time_windows=[(0, 30)], required=False, prize=1)
    model = street([A, job], done=["a"], promised=["b"], name="van", model={"now": 50})
    reason = (
        "b is promised to van, but can no longer be made: b is reached at 60.0 and closes at 30"
    )
    assert reasons.unassigned(model, [["a"]]) == [("b", reason)]


def test_a_shipment_on_board_stays_with_its_vehicle():
    other = VehicleType(start_depot="depot", end_depot="depot")
    model = street(shipments=[Shipment(Stop("p", 10), Stop("q", 20), 3)], done=["p"], name="van")
    model = replace(model, vehicle_types=[*model.vehicle_types, other])
    with pytest.raises(Infeasible, match="q is promised to van"):
        check.audit(model, [["p"], ["q"]])
    assert [entry.id for entry in reasons.unassigned(model, [["p"]])] == ["q"]
    assert best_by_brute_force(model) == [["p", "q"], []]


def test_a_day_that_has_not_begun_is_its_own_rest():
    model = street([A, B])
    assert remaining(model).model is model


def test_the_rest_keeps_the_numbers_of_the_vehicles_and_the_plan():
    model = street([A, B], done=["a"], promised=["b"])
    unlimited = VehicleType(start_depot="depot", end_depot="depot", num_available=None)
    types = [unlimited, *model.vehicle_types]
    rest = remaining(replace(model, vehicle_types=types, plan=[[], [], ["a", "b"]]))
    assert len(rest.model.vehicles) == 3 and rest.model.plan == [[], [], ["b"]]
    assert rest.whole([]) == [[], [], ["a"]]


def test_done_stops_without_a_road_are_an_input_error():
    durations = [[0 if target != 10 else math.inf for target in range(41)]] * 41
    with pytest.raises(InputError, match="needs a road from 0 to 10"):
        remaining(street([A], done=["a"], model={"durations": durations}))


def cost_or_none(model, routes):
    try:
        return check.audit(model, routes)[0]
    except Infeasible:
        return None


def replanned(seed):
    others = [name for index, name in enumerate(FEATURES) if hash((seed, index)) % 3 == 0]
    return mixture(seed, [*others, "done", "promised", *["now"][: seed % 4]])


@pytest.mark.parametrize("seed", range(40))
def test_the_rest_agrees_with_the_whole_day_on_every_route(seed):
    model = replanned(seed)
    rest = remaining(model)
    assert not rest.model.now and not rest.model.locked
    constant = cost_or_none(model, rest.whole([])) - cost_or_none(rest.model, [])
    for vehicle_type in model.vehicle_types:
        unused = [[]] * model.vehicles.index(vehicle_type)
        candidates = list(candidate_routes(model, vehicle_type))
        for route in candidates[:: 1 + len(candidates) // 60]:
            cost = cost_or_none(rest.model, [*unused, route])
            expected = None if cost is None else pytest.approx(cost + constant)
            assert cost_or_none(model, rest.whole([*unused, route])) == expected, route
    best = rest.whole(best_by_brute_force(rest.model))
    assert rank(model, best) == rank(model, best_by_brute_force(model))
