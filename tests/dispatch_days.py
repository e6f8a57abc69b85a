"""Small days of dispatching, and ways to play them."""

import numpy as np

from stowline import Cities, Client, Depot, RoutingModel, VehicleType, problems
from stowline.core.env import Agent
from stowline.core.solver import SearchLimits
from stowline.policy.ops import NUMPY
from stowline.policy.pricer import Pricer
from stowline.problems.dispatch.env import SPACE
from stowline.problems.dispatch.instance import Day, DispatchSettings, Forecast, Wave

WAVES = [Wave(number, 100.0 * number, 100.0 * number + 10) for number in range(4)]
DEPOTS = [Depot("north", 0, tw_late=900), Depot("south", 1, tw_late=900)]
VANS = [VehicleType(num_available=None, capacity=12, start_depot="north", end_depot="north")]
MIXED = [
    VehicleType(name="van", num_available=2, capacity=9, start_depot="north", end_depot="north"),
    VehicleType(
        name="cold",
        num_available=1,
        capacity=9,
        skills=["cold"],
        start_depot="north",
        end_depot="north",
    ),
    VehicleType(
        name="truck", capacity=25, fixed_cost=20, pace=1.2, start_depot="south", end_depot="south"
    ),
]
PLACES = 40
ITERATIONS = 50
# A vehicle drives one unit a minute.
REQUEST = {
    "depots": [{"id": "hub", "type": "depot", "x": 0, "y": 0, "opens": "07:00", "closes": "18:00"}],
    "fleet": [{"name": "van", "count": 2, "capacity": 10}],
    "waves": ["08:00", "10:00", "12:00"],
    "options": {"speed": 60},
    "now": "08:00",
    "orders": [
        {"id": "urgent", "x": 10, "y": 0, "demand": 2, "opens": "08:00", "closes": "09:00"},
        {"id": "on the way", "x": 5, "y": 0, "demand": 1},
        {"id": "far", "x": -30, "y": 0, "demand": 1, "opens": "08:00", "closes": "17:00"},
        {"id": "heavy", "x": 3, "y": 3, "demand": 99},
    ],
}


def random_orders(rng, waves, count, places=range(2, PLACES), prefix="o"):
    """Return `count` pairs of an order and the time at which it is known, for each wave."""
    orders = []
    for wave in waves:
        for number in range(count):
            closes = wave.departure + rng.uniform(70, 400)
            order = Client(
                f"{prefix}{wave.number}-{number}",
                int(rng.choice(places)),
                service_duration=3.0,
                time_windows=[(max(0.0, closes - 150), closes)],
                delivery=float(rng.integers(1, 5)),
            )
            orders.append((order, wave.cutoff))
    return orders


def random_forecast(rng):
    """Return the forecast of two random days."""
    rows = [
        (day, order.location, known, *order.time_windows[0], 3.0, order.delivery)
        for day in range(2)
        for order, known in random_orders(rng, WAVES, 6)
    ]
    return Forecast(*map(np.array, zip(*rows, strict=True)))


def day_of(orders, places, fleet=VANS, forecast=None, waves=WAVES):
    """Return the day of some pairs of an order and the time at which it is known."""
    model = RoutingModel(places, DEPOTS, fleet, [order for order, _ in orders])
    return Day(model, np.array([known for _, known in orders], float), waves, forecast)


def random_places(rng):
    """Return the places of the depots and the orders."""
    return Cities(rng.uniform(0, 40, (PLACES, 2)))


def random_pricer():
    """Return an agent in whose scores every feature counts."""
    rng = np.random.default_rng(5)
    network = Pricer(experts={"expert": 0.4}, units=8)
    weights = {
        name: rng.normal(0, 0.08, array.shape).astype(np.float32)
        for name, array in network.initial(SPACE, rng).items()
    }

    def scores(env):
        return network.forward(NUMPY, weights, env.buffers.obs, env.buffers.mask, False).logits

    return Agent("pricer", scores, DispatchSettings())


def play(day, agent):
    """Return an agent's solution, after the checker has accepted it."""
    problem = problems.get("dispatch")
    limits = SearchLimits(np.inf, iterations=ITERATIONS)
    solution = problem.solver.decode(problem, day, agent, limits).solution
    problem.checker.cost(day, solution)
    return solution
