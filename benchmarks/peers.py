"""PyVRP, OR-Tools and VROOM on Stowline's instances. Each gets one core, and its set-up is timed.

They need whole numbers, so Solomon's tenths are scaled by ten. Our checker costs their routes.
"""

import time
from datetime import timedelta

import numpy as np

from stowline.routing.distances import full_matrix

ENDLESS = 10**9


def whole(customers):
    """The matrix, and demands, openings, closings and service times, as whole numbers."""
    scale = 10 if customers.places.metric == "solomon" else 1
    times = (customers.opens, customers.closes, customers.service)
    columns = [customers.demand, *(np.minimum(scale * values, ENDLESS) for values in times)]
    matrix = (scale * full_matrix(customers.places)).round().astype(np.int64)
    return matrix, *(column.round().astype(int).tolist() for column in columns)


def fleet(customers):
    """Peers are slow with a vehicle for every customer, so they get a generous fleet instead."""
    return customers.vehicles or int(1.4 * customers.demand.sum() / customers.capacity) + 3


def solve_with_pyvrp(customers, seconds):
    import pyvrp

    deadline = time.perf_counter() + seconds
    matrix, demand, opens, closes, service = whole(customers)
    timed = customers.is_timed
    windows = [
        {"tw_early": a, "tw_late": b} if timed else {} for a, b in zip(opens, closes, strict=True)
    ]
    data = pyvrp.ProblemData(
        [pyvrp.Location(*point) for point in customers.places.points.tolist()],
        [
            pyvrp.Client(client, [demand[client]], [], service[client], **windows[client])
            for client in range(1, len(demand))
        ],
        [pyvrp.Depot(0)],
        [pyvrp.VehicleType(fleet(customers), [int(customers.capacity)], **windows[0])],
        [matrix],
        [matrix * timed],
    )
    best = pyvrp.solve(data, lambda _: time.perf_counter() > deadline, collect_stats=False).best
    return [[stop.idx + 1 for stop in route if stop.is_client()] for route in best.routes()]


def solve_with_or_tools(customers, seconds):
    """Its routing solver, with guided local search. It also takes `Cities`."""
    from ortools.constraint_solver import pywrapcp, routing_enums_pb2

    started = time.perf_counter()
    is_tour = not hasattr(customers, "demand")
    if is_tour:
        matrix = full_matrix(customers).round().astype(np.int64)
        vehicles = 1
    else:
        (matrix, demand, opens, closes, service) = whole(customers)
        vehicles = fleet(customers)
    manager = pywrapcp.RoutingIndexManager(len(matrix), vehicles, 0)
    model = pywrapcp.RoutingModel(manager)
    model.SetArcCostEvaluatorOfAllVehicles(model.RegisterTransitMatrix(matrix.tolist()))
    if not is_tour:
        model.AddDimension(
            model.RegisterUnaryTransitVector(demand), 0, int(customers.capacity), True, "load"
        )
    if not is_tour and customers.is_timed:
        trips = model.RegisterTransitMatrix((matrix + np.array(service)[:, None]).tolist())
        model.AddDimension(trips, closes[0], closes[0], False, "time")
        for client in range(1, len(matrix)):
            model.GetDimensionOrDie("time").CumulVar(manager.NodeToIndex(client)).SetRange(
                opens[client], closes[client]
            )
    settings = pywrapcp.DefaultRoutingSearchParameters()
    settings.local_search_metaheuristic = (
        routing_enums_pb2.LocalSearchMetaheuristic.GUIDED_LOCAL_SEARCH
    )
    settings.time_limit.FromMilliseconds(
        max(1, int(1000 * (started + seconds - time.perf_counter())))
    )
    found = model.SolveWithParameters(settings)
    routes = []
    for vehicle in range(vehicles if found else 0):
        routes.append([])
        node = found.Value(model.NextVar(model.Start(vehicle)))
        while not model.IsEnd(node):
            routes[-1].append(manager.IndexToNode(node))
            node = found.Value(model.NextVar(node))
    return routes


def solve_with_vroom(customers, seconds):
    """It stops when it finds nothing better, and overruns a short limit on a large instance."""
    import vroom

    matrix, demand, opens, closes, service = whole(customers)
    problem = vroom.Input()
    problem.set_durations_matrix("car", matrix.astype(np.uint32))
    windows = [vroom.TimeWindow(*each) for each in zip(opens, closes, strict=True)]
    timed = customers.is_timed
    for vehicle in range(fleet(customers)):
        hours = windows[0] if timed else None
        problem.add_vehicle(
            vroom.Vehicle(vehicle, 0, 0, capacity=[int(customers.capacity)], time_window=hours)
        )
    for client in range(1, len(demand)):
        hours = [windows[client]] if timed else []
        problem.add_job(
            vroom.Job(
                client,
                client,
                0,
                service[client],
                vroom.Amount([demand[client]]),
                time_windows=hours,
            )
        )
    steps = problem.solve(5 if seconds > 1 else 1, 1, timedelta(seconds=seconds)).routes
    return [each["id"].tolist() for _, each in steps[steps["type"] == "job"].groupby("vehicle_id")]


PEERS = {"PyVRP": solve_with_pyvrp, "OR-Tools": solve_with_or_tools, "VROOM": solve_with_vroom}
