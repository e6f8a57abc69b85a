"""The routing search on rich instances, beside PyVRP and VROOM, each on one core.

Our checker costs every plan, also the best-known ones, whose files state costs on several scales.
PyVRP reads our .sol files back, and "Confirmed" counts those that it finds feasible at our cost.
No method's time includes reading its file.

A gap is an instance's mean over the seeds that gave a feasible plan, and intervals are over the
instances. "Less Stowline's" and "Stowline's share" are over the instances that both solved. Li and
Lim's best-known plans have the fewest vehicles first, so a gap in distance can be negative.
"""

import csv
import functools
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import header, interval, parser, row

import stowline
from stowline import problems
from stowline.core.errors import Infeasible
from stowline.problems.vrp.io import sol_file
from stowline.routing.distances import full_matrix
from stowline.routing.vehicles import check

OURS = "Stowline"
# Each rounding has this name in PyVRP, where it multiplies all numbers by this scale.
PYVRP_ROUNDINGS = {
    "nearest": ("round", 1),
    "tenths": ("dimacs", 10),
    "thousandths": ("exact", 1000),
}
PATIENCE = 3  # A peer that takes this many times its limit has failed.
PAIRS_SCALE = 1000  # Peers need whole numbers, and Li and Lim's distances are not rounded.


class Set(NamedTuple):
    pattern: str
    rounding: str | None
    seconds: float = 2
    peers: tuple[str, ...] = ("PyVRP",)


SETS = {
    "MDVRPTW": Set("MDVRPTW/*.vrp", "thousandths"),
    "HFVRP": Set("HFVRP/*.vrp", "thousandths"),
    "VRPB": Set("VRPB/*.vrp", "nearest"),
    "PCVRPTW": Set("PCVRPTW/*.vrp", "tenths"),
    "MTVRPTWR": Set("MTVRPTWR/*.vrp", "tenths"),
    "SDVRPTW": Set("SDVRPTW/*.vrp", "thousandths"),
    "Homberger": Set("VRPTW/*.vrp", "tenths", seconds=5),
    "LiLim-100": Set("li_lim/l*[12]0[0-9].txt", None, peers=("PyVRP", "VROOM")),
    "LiLim-400": Set("li_lim/*_4_*.txt", None, peers=("PyVRP", "VROOM")),
}


class Run(NamedTuple):
    cost: float  # It is NaN unless the plan is feasible and complete.
    seconds: float
    is_confirmed: bool = False


@functools.cache
def load(path, rounding):
    """Return the instance as Stowline solves it, and as a `RoutingModel`."""
    [instance] = stowline.read("vrp", path, rounding=rounding)
    return instance, getattr(instance, "model", instance)


@functools.lru_cache(maxsize=2)
def pyvrp_data(path, rounding, to_whole=np.ceil):
    """Return the instance as PyVRP reads it. Without a rounding, `to_whole` makes whole numbers."""
    import pyvrp

    if rounding:
        name, _ = PYVRP_ROUNDINGS[rounding]
        return pyvrp.read(path, name)
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "pairs.vrp")
        copy.write_text(as_vrplib(path.read_text()))
        return pyvrp.read(copy, lambda values: to_whole(PAIRS_SCALE * values).astype(np.int64))


def as_vrplib(text):
    """Return one of Li and Lim's files in PyVRP's dialect, which counts the nodes from 1."""
    (vehicles, capacity, _), *rows = [line.split() for line in text.splitlines() if line.strip()]
    points = []
    pairs = []
    for number, (_, x, y, *values, pickup, delivery) in enumerate(rows, 1):
        partners = [int(node) + 1 if int(node) else 0 for node in (pickup, delivery)]
        points.append(f"{number} {x} {y}")
        pairs.append(" ".join(map(str, [number, *values, *partners])))
    entries = [f"DIMENSION: {len(rows)}", f"VEHICLES: {vehicles}", f"CAPACITY: {capacity}"]
    sections = ["NODE_COORD_SECTION", *points, "PICKUP_AND_DELIVERY_SECTION", *pairs]
    return "\n".join(["EDGE_WEIGHT_TYPE: EUC_2D", *entries, *sections, "EOF"])


def best_known(path, rounding):
    if rounding:
        [instance] = stowline.read("vrp", path, rounding=rounding, plan=path.with_suffix(".sol"))
        assert instance.plan, f"the best-known plan of {path} is not feasible"
        return cost_of(getattr(instance, "model", instance), instance.plan)
    with (path.parent / "best_known.csv").open() as file:
        known = {record["name"]: float(record["distance"]) for record in csv.DictReader(file)}
    return known[path.stem]


def cost_of(model, routes):
    try:
        cost, _ = check.audit(model, routes)
    except Infeasible:
        return np.nan
    return np.nan if any(map(model.is_required, check.left_out(model, routes))) else cost


def run_stowline(path, rounding, seconds, seed):
    instance, _ = load(path, rounding)
    stowline.solve("vrp", instance, time_limit=0.01)  # This loads the kernels.
    result = stowline.solve("vrp", instance, time_limit=seconds, seed=seed)
    if not result.feasible:
        return Run(np.nan, result.seconds)
    text = problems.get("vrp").writer.export(".sol", [(instance, result)])
    return Run(result.cost, result.seconds, pyvrp_confirms(path, rounding, text, result.cost))


def pyvrp_confirms(path, rounding, text, cost):
    """Return whether PyVRP finds a .sol file feasible, at this cost."""
    import pyvrp

    data = pyvrp_data(path, rounding, np.floor)
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "plan.sol")
        copy.write_text(text)
        solution = pyvrp.read_solution(copy, data)
    _, scale = PYVRP_ROUNDINGS.get(rounding, (None, PAIRS_SCALE))
    their_cost = pyvrp.CostEvaluator([0] * data.num_load_dimensions, 0, 0).cost(solution) / scale
    # Without a rounding, each leg may have lost one unit of the scale.
    margin = 1e-6 if rounding else 2 * data.num_locations / scale
    return solution.is_feasible() and abs(their_cost - cost) <= margin


def run_pyvrp(path, rounding, seconds, seed):
    """On some files its first local search never ends, so it runs in a process with a deadline."""
    pyvrp_data(path, rounding)
    with multiprocessing.get_context("fork").Pool(1) as process:
        pending = process.apply_async(solve_with_pyvrp, (path, rounding, seconds, seed))
        try:
            return pending.get(PATIENCE * seconds)
        except multiprocessing.TimeoutError:
            return Run(np.nan, PATIENCE * seconds)


def solve_with_pyvrp(path, rounding, seconds, seed):
    import pyvrp

    _, model = load(path, rounding)
    data = pyvrp_data(path, rounding)
    started = time.perf_counter()
    best = pyvrp.solve(
        data, lambda _: time.perf_counter() > started + seconds, seed=seed, collect_stats=False
    ).best
    taken = time.perf_counter() - started
    ids = sol_file.numbered_ids(model)
    # PyVRP names a type after the numbers of its vehicles.
    vehicles = [iter(map(int, each.name.split(","))) for each in data.vehicle_types()]
    routes = [[] for _ in range(data.num_vehicles)]
    for route in best.routes():
        _, *visits, _ = [ids[pyvrp_location(data, activity)] for activity in route]
        routes[next(vehicles[route.vehicle_type()])] = visits
    return Run(cost_of(model, routes), taken)


def pyvrp_location(data, activity):
    if activity.is_depot():
        return data.depot(activity.idx).location
    if activity.is_client():
        return data.client(activity.idx).location
    shipment = data.shipment(activity.idx)
    return (shipment.pickup if activity.is_pickup() else shipment.delivery).location


def run_vroom(path, rounding, seconds, seed):
    """It takes only Li and Lim's files here. It has no seed, and may stop before the limit."""
    import vroom

    def window(early, late):
        return vroom.TimeWindow(round(PAIRS_SCALE * early), round(PAIRS_SCALE * late))

    def step(stop):
        service = round(PAIRS_SCALE * stop.service_duration)
        windows = [window(*each) for each in stop.time_windows]
        return vroom.ShipmentStep(stop.id, stop.location, 0, service, time_windows=windows)

    _, model = load(path, rounding)
    problem = vroom.Input()
    matrix = np.ceil(PAIRS_SCALE * full_matrix(model.places))
    problem.set_durations_matrix("car", matrix.astype(np.uint32))
    for number, vehicle in enumerate(model.vehicles):
        hours = window(vehicle.tw_early, vehicle.tw_late)
        capacity = [int(vehicle.capacity)]
        problem.add_vehicle(vroom.Vehicle(number, 0, 0, capacity=capacity, time_window=hours))
    for job in model.shipments:
        problem.add_shipment(step(job.pickup), step(job.delivery), vroom.Amount([int(job.amount)]))
    started = time.perf_counter()
    steps = problem.solve(5, 1, timedelta(seconds=seconds)).routes
    taken = time.perf_counter() - started
    stops = steps[steps["type"].isin(["pickup", "delivery"])]
    routes = [each["id"].tolist() for _, each in stops.groupby("vehicle_id")]
    return Run(cost_of(model, routes), taken)


METHODS = {OURS: run_stowline, "PyVRP": run_pyvrp, "VROOM": run_vroom}


def mean_gaps(runs, best):
    """Return each instance's mean gap over its feasible runs, which is NaN if it has none."""
    costs = np.ma.masked_invalid([[run.cost for run in seeds] for seeds in runs])
    return 100 * (costs.mean(axis=1).filled(np.nan) / best - 1)


def report(method, runs, gaps, our_gaps):
    flat = [run for seeds in runs for run in seeds]
    feasible = sum(np.isfinite(run.cost) for run in flat)
    solved = np.isfinite(gaps)
    both = solved & np.isfinite(our_gaps)
    is_compared = method != OURS and both.any()
    has_share = is_compared and gaps[both].mean() > 0
    row(
        method,
        f"{np.mean([run.seconds for run in flat]):.3g}",
        f"{feasible} of {len(flat)}",
        sum(run.is_confirmed for run in flat) if method == OURS else "",
        interval(gaps[solved], 3) if solved.any() else "",
        interval((gaps - our_gaps)[both], 3) if is_compared else "",
        f"{our_gaps[both].mean() / gaps[both].mean():.2f}" if has_share else "",
    )


def measure(pool, title, options):
    chosen = SETS[title]
    paths = sorted(options.data.glob(chosen.pattern))[:: options.every]
    seconds = options.seconds or chosen.seconds
    best = np.array([best_known(path, chosen.rounding) for path in paths])
    columns = ("Taken, s", "Feasible", "Confirmed", "Gap, %", "Less Stowline's", "Stowline's share")
    header(f"{title} ({len(paths)}), {seconds:g} s", *columns)
    gaps = {}
    for method in (OURS, *chosen.peers):
        if method not in options.methods:
            continue
        seeds = range(1 if method == "VROOM" else options.seeds)
        pending = [
            [pool.submit(METHODS[method], path, chosen.rounding, seconds, seed) for seed in seeds]
            for path in paths
        ]
        runs = [[future.result() for future in futures] for futures in pending]
        gaps[method] = mean_gaps(runs, best)
        report(method, runs, gaps[method], gaps.get(OURS, np.full(len(paths), np.nan)))
    if options.each:
        header("Gap, %", *gaps)
        for index, path in enumerate(paths):
            row(path.stem, *(f"{gap[index]:.3f}" for gap in gaps.values()))


if __name__ == "__main__":
    options = parser(__doc__, "a folder with PyVRP's sets and their .sol files, and li_lim")
    options.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    options.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    options.add_argument("--seeds", type=int, default=3, help="runs of each instance")
    options.add_argument("--seconds", type=float, help="a time limit instead of each set's own")
    options.add_argument("--every", type=int, default=1, help="take one instance in so many")
    options.add_argument("--each", action="store_true", help="also print each instance's gap")
    options.add_argument("--jobs", type=int, default=1, help="runs at once, on a core each")
    options = options.parse_args()
    with ProcessPoolExecutor(options.jobs) as pool:
        for title in options.sets:
            measure(pool, title, options)
