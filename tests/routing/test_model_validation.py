"""What a routing model refuses, and how it reaches `vrp` from Python."""

import math
import pickle
from dataclasses import replace

import numpy as np
import pytest
from routing.street import fault, street

import stowline
from stowline import Break, Client, InputError, Profile, Shipment, Stop
from stowline.routing.vehicles.validation import ModelError

PARCEL = Shipment(Stop("p", 1), Stop("q", 2))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"id": "depot"}, "stop depot has the same id as another stop or depot"),
        ({"id": 1.5}, "needs a whole number or a text as its id"),
        ({"location": 99}, "stop a has the location 99, which is not one of the places"),
        ({"service_duration": math.nan}, "has nan for service_duration"),
        ({"setup_duration": "5"}, "has '5' for setup_duration, which is not a number"),
        ({"service_by_category": {"big": -1}}, "has -1 for service_by_category"),
        ({"release_time": math.inf}, "has inf for release_time"),
        ({"delivery": [1, -1]}, "has -1 for delivery"),
        ({"delivery": [1]}, "has 1 numbers for delivery, and other loads 2"),
        ({"pickup": 1}, "has one number for pickup, and other loads 2"),
        ({"pickup": [0] * 17}, "limited to 16 kinds of capacity"),
        ({"time_windows": (8, 12)}, "needs a list of pairs for time_windows"),
        ({"time_windows": [(12, 8)]}, "closes before it opens"),
        ({"time_windows": [(0, 9), (8, 12)]}, "overlap or are out of order"),
        ({"time_windows": [(n, n) for n in range(17)]}, "the limit is 16"),
        ({"skills": "crane"}, "needs a list or a set for skills"),
        ({"prize": 5}, "only a job with required=False"),
        ({"priority": 101}, "a whole number from 0 to 100"),
    ],
)
def test_a_wrong_client_is_named(fields, message):
    with pytest.raises(InputError, match=message):
        street([Client(**{"id": "a", "location": 1} | fields)], capacity=[5, 5])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"start_depot": "a"}, "vehicle van has 'a' for start_depot, which is not a depot"),
        ({"reload_depots": "depot"}, "needs a list for reload_depots"),
        ({"profile": "bike"}, "not one of the profiles"),
        ({"fixed_cost": -1}, "has -1 for fixed_cost"),
        ({"pace": 0}, "a pace above 0"),
        ({"num_available": 1.5}, "for num_available"),
        ({"tw_early": 9, "tw_late": 8}, "tw_late before its tw_early"),
        ({"initial_load": [1, 1]}, "2 numbers for initial_load"),
        ({"breaks": [Break(1)] * 9}, "9 breaks, and the limit is 8"),
        ({"breaks": [Break(1, [(2, 1)])]}, "a break's time_windows"),
        ({"done": ["z"]}, "has 'z' for done"),
        ({"done": ["a", "a"]}, "has done a twice"),
        ({"done": ["q", "p"]}, "but not its pickup p before it"),
        ({"on_board": ["q"]}, "which is not a client"),
        ({"promised": ["a"], "num_available": 2}, "num_available must be 1"),
        ({"done": ["a"], "model": {"backhauls": "strict"}}, "do not go with"),
        ({"depot": {"tw_early": 9, "tw_late": 8}}, "depot depot closes before it opens"),
        ({"model": {"now": -1}}, "has -1 for now"),
        ({"model": {"backhauls": "first"}}, "mixed, last or strict"),
        ({"model": {"durations": [[0]]}}, "the durations are for 1 places, not 41"),
        ({"model": {"profiles": {"x": Profile(costs=[[0, 1]])}}}, "costs of x, the matrix is 1×2"),
    ],
)
def test_a_wrong_vehicle_or_setting_is_named(fields, message):
    with pytest.raises(InputError, match=message):
        street([Client("a", 1)], [PARCEL], name="van", **fields)


def test_a_job_is_promised_to_one_vehicle_and_the_error_carries_its_name():
    model = street(shipments=[PARCEL], promised=["p"], name="van")
    (other,) = street(shipments=[PARCEL], promised=["q"], name="bike").vehicle_types
    with pytest.raises(ModelError, match="bike and van both have p") as caught:
        replace(model, vehicle_types=[*model.vehicle_types, other])
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.role, error.id) == ("vehicle", "bike")


def test_sizes_are_limited():
    with pytest.raises(InputError, match="limited to 30,000 stops, and this has 30,001"):
        street([Client(number, 1) for number in range(30_001)])


def test_matrices_become_arrays_and_numpy_numbers_are_numbers():
    rows = [[None] * 41] * 41
    model = street(model={"durations": rows, "profiles": {"x": Profile(rows)}})
    assert model.durations is model.profiles["x"].distances
    assert model.durations[0, :2].tolist() == [0, math.inf]
    client = Client("a", np.int64(1), np.float32(2), delivery=np.int64(3))
    assert "carries 3, over 2" in fault(street([client], capacity=np.int64(2)), ["a"])


def test_a_model_is_read_with_its_plan_checked(caplog):
    clients = [Client("a", 1, delivery=3), Client("b", 2, delivery=3)]
    model = street(clients, capacity=5, num_available=2, model={"plan": [["a", "b"]]})
    (read,) = stowline.read("vrp", model)
    assert not read.plan and "carries 6, over 5" in caplog.text
    (read,) = stowline.read("vrp", model, plan=[["b"], ["a"]])
    assert read.plan == [["b"], ["a"]]
    with pytest.raises(InputError, match="capacity does not go with a RoutingModel"):
        stowline.read("vrp", model, capacity=9)
