"""Why a required job is left out."""

import math
from dataclasses import replace

import numpy as np
import pytest
from routing.mixtures import FEATURES, mixture
from routing.street import fault, street

from stowline import Client, Shipment, Stop, VehicleType
from stowline.routing.vehicles.reasons import unassigned

CUT_OFF = np.where(np.arange(41) == 10, math.inf, np.ones((41, 41)))


@pytest.mark.parametrize(
    ("job", "fleet", "reason"),
    [
        ({"skills": ["crane"]}, {}, "a needs the skill crane, which no vehicle has"),
        ({"pickup": 9}, {"capacity": 8}, "a has a load of 9, which is too large for any vehicle"),
        ({}, {"model": {"durations": CUT_OFF}}, "needs a road from 0 to 10, and there is none"),
        ({"time_windows": [(0, 9)]}, {}, "even alone: a is reached at 10.0 and closes at 9"),
        ({}, {"shift_duration": 19}, "even alone: the route takes 20, and the shift is 19"),
        ({}, {"max_distance": 19}, "even alone: the route's distance is 20, over 19"),
        ({}, {"num_available": 0}, "the fleet is empty"),
        ({"pickup": 1}, {"model": {"backhauls": "strict"}}, "a fits a vehicle alone, but"),
    ],
)
def test_the_reason_names_the_limit(job, fleet, reason):
    (entry,) = unassigned(street([Client("a", 10, **job)], **fleet), [])
    assert entry.id == "a" and reason in entry.reason


def test_skills_and_room_must_be_in_one_vehicle():
    clients = [Client("a", 1, skills=["x", "y"]), Client("b", 1, skills=["x"], delivery=5)]
    model = street(clients, skills=["x"], capacity=4)
    other = VehicleType(start_depot=None, end_depot=None, skills=["y"])
    first, second = unassigned(replace(model, vehicle_types=[*model.vehicle_types, other]), [])
    assert first.reason == "a needs the skills x, y, and no vehicle has them all"
    assert second.reason.endswith("too large for any vehicle that has its skills")


def test_too_much_demand_is_named_and_optional_jobs_are_not_listed():
    clients = [Client(name, 1, delivery=3, required=name != "c") for name in "abc"]
    (entry,) = unassigned(street(clients, capacity=5), [["a"]])
    assert entry.id == "b" and "a capacity of 5 cannot carry a demand of 6" in entry.reason


def test_a_shipment_lists_both_its_stops():
    model = street(shipments=[Shipment(Stop("p", 1), Stop("q", 2), 9)], capacity=5)
    reason = "the shipment from p to q has a load of 9, which is too large for any vehicle"
    assert unassigned(model, []) == [("p", reason), ("q", reason)]


def test_a_job_fits_alone_exactly_when_the_checker_accepts_it_on_some_vehicle():
    left_aside = ("done", "promised", "on_board", "backhauls", "initial_load", "optional")
    features = [name for name in FEATURES if name not in left_aside]
    for seed in range(60):
        model = mixture(seed, features[seed % 3 :: 1 + seed % 2])
        reasons = dict(unassigned(model, []))
        alone = [replace(model, vehicle_types=[each]) for each in model.vehicle_types]
        for job in model.jobs:
            route = [stop.id for stop in job.stops]
            fits = any(not fault(each, route) for each in alone)
            assert fits == ("fits a vehicle alone" in reasons[route[0]]), seed
