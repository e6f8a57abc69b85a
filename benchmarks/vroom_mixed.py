"""Stowline beside VROOM on generated days with breaks, skills, shipments and several depots.

VROOM runs to its end on one thread at exploration level 5. Stowline then gets the time that VROOM
took, and a tenth of it. Both answers are read from VROOM's output format, and Stowline's checker
must accept VROOM's routes. A plan is better if it has a higher sum of priorities, then fewer tasks
unassigned, and then a lower cost. Costs are compared only on days that tie on the first two.
"""

import json
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import header, interval, parser, row

import stowline
from stowline import problems

HOUR = 3600
MIDNIGHT = 1_800_057_600  # Every other day has timestamps, which count from here.
CENTRE = np.array([5.1, 52.1])
KM_A_DEGREE = np.array([68.3, 111.2])
COOLED, TAIL_LIFT = 1, 2
SHARES = {"Stowline": 1.0, "Stowline, a tenth": 0.1}
# Each has its share of the fleet, and its keys.
VEHICLES = {
    "van": (0.5, {"capacity": [1000, 80], "costs": {"fixed": 3000, "per_km": 15}}),
    "cooled van": (
        0.25,
        {"capacity": [800, 60], "skills": [COOLED], "costs": {"fixed": 3600, "per_km": 20}},
    ),
    "truck": (
        0.25,
        {
            "capacity": [2500, 180],
            "skills": [TAIL_LIFT],
            "speed_factor": 0.8,
            "costs": {"fixed": 6000, "per_hour": 4500, "per_km": 35},
        },
    ),
}


def generate(tasks, seed, overloaded=False):
    """Return VROOM's input for a day with this many tasks, of which a fifth belong to shipments.

    The fleet of an `overloaded` day is too small, and a third of its jobs have a priority.
    """
    rng = np.random.default_rng([seed, tasks])
    midnight = MIDNIGHT * (seed % 2)
    depots = 2 + tasks // 300
    points = _points(rng, depots, addresses=round(0.9 * tasks))
    # A tenth of the tasks share their address with another.
    places = np.resize(rng.permutation(np.arange(depots, len(points))), tasks)
    stops = [
        {"id": number, "location_index": int(place), "location": _degrees(points[place])}
        for number, place in enumerate(rng.permutation(places), 1)
    ]
    paired = 2 * (tasks // 10)
    jobs = [_job(rng, stop, midnight) for stop in stops[paired:]]
    pairs = zip(stops[:paired:2], stops[1:paired:2], strict=True)
    shipments = [_shipment(rng, *pair, midnight) for pair in pairs]
    for job in jobs + shipments:
        if rng.random() < 1 / 3 and overloaded:
            job["priority"] = int(rng.choice([1, 10, 50]))
    count = max(2, tasks // 28) if overloaded else 4 + tasks // 10
    vehicles = [_vehicle(rng, number, points[:depots], midnight) for number in range(count)]
    matrices = {"car": _matrices(rng, points)}
    return {"vehicles": vehicles, "jobs": jobs, "shipments": shipments, "matrices": matrices}


def _points(rng, depots, addresses):
    """Return kilometres east and north: the depots, and addresses of which most lie in towns."""
    reach = 20 + addresses**0.5 / 2
    towns = rng.uniform(-reach, reach, (3 + addresses // 60, 2))
    urban = rng.choice(towns, addresses) + rng.normal(0, 2.5, (addresses, 2))
    rural = rng.uniform(-reach, reach, (addresses, 2))
    sites = np.where(rng.random((addresses, 1)) < 0.7, urban, rural)
    return np.vstack([rng.uniform(-reach / 2, reach / 2, (depots, 2)), sites])


def _degrees(point):
    return (CENTRE + point / KM_A_DEGREE).round(6).tolist()


def _matrices(rng, points):
    """Return roads that wind, differ by direction, and are quicker on long legs."""
    straight = np.linalg.norm(points[:, None] - points, axis=2)
    km = straight * rng.uniform(1.25, 1.35, straight.shape)
    hours = km / (25 + 45 * km / (km + 8))
    return {
        "durations": np.rint(HOUR * hours).astype(int).tolist(),
        "distances": np.rint(1000 * km).astype(int).tolist(),
    }


def _window(midnight, start, hours):
    return [midnight + round(HOUR * start), midnight + round(HOUR * (start + hours))]


def _amount(rng):
    kilograms = min(400, round(rng.lognormal(3.6, 0.8)) + 1)
    return [kilograms, max(1, round(kilograms * rng.uniform(0.03, 0.13)))]


def _job(rng, stop, midnight):
    job = {**stop, "setup": 120, "service": 60 * int(rng.integers(3, 13))}
    job["pickup" if rng.random() < 0.15 else "delivery"] = _amount(rng)
    job["skills"] = [[], [COOLED], [TAIL_LIFT]][rng.choice(3, p=[0.8, 0.12, 0.08])]
    windows = rng.choice(3, p=[0.35, 0.45, 0.2])
    if windows == 1:
        job["time_windows"] = [_window(midnight, rng.integers(8, 15), rng.integers(1, 5))]
    if windows == 2:
        starts = (rng.integers(8, 11), rng.integers(13, 16))
        job["time_windows"] = [_window(midnight, start, 1.5) for start in starts]
    return job


def _shipment(rng, pickup, delivery, midnight):
    ready = rng.integers(8, 13)
    return {
        "amount": _amount(rng),
        "pickup": {**pickup, "service": 300, "time_windows": [_window(midnight, ready, 2)]},
        "delivery": {**delivery, "service": 300, "time_windows": [_window(midnight, ready, 5)]},
    }


def _vehicle(rng, number, depots, midnight):
    names = list(VEHICLES)
    drawn = rng.choice(names, p=[share for share, _ in VEHICLES.values()])
    name = names[number] if number < len(names) else str(drawn)
    depot = number % len(depots)
    start = int(rng.integers(7, 10))
    lunch = {"id": 1, "service": 1800, "time_windows": [_window(midnight, start + 3.5, 1.5)]}
    coffee = {"id": 2, "service": 900, "time_windows": [_window(midnight, start + 6.5, 1)]}
    vehicle = {"id": number + 1, "type": name, **VEHICLES[name][1]}
    vehicle["time_window"] = _window(midnight, start, 9)
    vehicle["breaks"] = [lunch, coffee] if name == "truck" else [lunch]
    # One driver in ten takes the vehicle home.
    for end in ("start", "end") if rng.random() < 0.9 else ("start",):
        vehicle |= {end: _degrees(depots[depot]), f"{end}_index": depot}
    return vehicle


class Outcome(NamedTuple):
    priority: int
    unassigned: int
    cost: int
    seconds: float

    @classmethod
    def of(cls, output, seconds):
        summary = output["summary"]
        return cls(summary["priority"], summary["unassigned"], summary["cost"], seconds)

    @property
    def rank(self):
        return -self.priority, self.unassigned, self.cost


def run_vroom(document):
    """Return VROOM's output, and the seconds that it took after reading the document."""
    import vroom

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "day.json"
        path.write_text(json.dumps(document))
        problem = vroom.Input.from_json(path)
    started = time.perf_counter()
    solution = problem.solve(exploration_level=5, nb_threads=1)
    seconds = time.perf_counter() - started
    return solution.to_dict(), seconds


def routes_in(output, document):
    """Return the routes of VROOM's output as a solution. No two tasks may share an id."""
    steps = {route["vehicle"]: route["steps"] for route in output["routes"]}
    return [
        [step["id"] for step in steps.get(vehicle["id"], ()) if "job" in step]
        for vehicle in document["vehicles"]
    ]


def run(day):
    """Return each method's outcome on the day with these arguments of `generate`."""
    vrp = problems.get("vrp")
    document = generate(*day)
    [model] = stowline.read("vrp", document)
    output, seconds = run_vroom(document)
    vrp.checker.audit(model, routes_in(output, document))
    outcomes = {"VROOM": Outcome.of(output, seconds)}
    stowline.solve("vrp", model, time_limit=0.001)  # loads the kernels
    for method, share in SHARES.items():
        result = stowline.solve("vrp", model, time_limit=share * seconds)
        output = json.loads(vrp.writer.export(".vroom.json", [(model, result)]))
        outcomes[method] = Outcome.of(output, result.seconds)
    return outcomes


def report(title, days):
    header(
        f"{title} ({len(days)})",
        "Taken, s",
        "Priority less VROOM's",
        "Unassigned",
        "Less VROOM's",
        "Cost above VROOM's, % (days)",
        "Better, same, worse",
    )
    theirs = [day["VROOM"] for day in days]
    for method in days[0]:
        ours = [day[method] for day in days]
        pairs = list(zip(ours, theirs, strict=True))
        gaps = [100 * (a.cost / b.cost - 1) for a, b in pairs if a.rank[:2] == b.rank[:2]]
        signs = [(a.rank > b.rank) - (a.rank < b.rank) for a, b in pairs]
        comparison = [
            interval([a.priority - b.priority for a, b in pairs], 1),
            interval([a.unassigned - b.unassigned for a, b in pairs], 1),
            f"{interval(gaps)} ({len(gaps)})" if gaps else "",
            ", ".join(str(signs.count(sign)) for sign in (-1, 0, 1)),
        ]
        priority, *rest = [""] * len(comparison) if method == "VROOM" else comparison
        seconds = np.mean([outcome.seconds for outcome in ours])
        unassigned = interval([outcome.unassigned for outcome in ours], 1)
        row(method, f"{seconds:.3g}", priority, unassigned, *rest)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--tasks", type=int, nargs="+", default=[50, 100, 200, 500, 1000])
    options.add_argument("--days", type=int, default=5, help="of each size and workload")
    options.add_argument("--jobs", type=int, default=1, help="runs at once, on a core each")
    options = options.parse_args()
    with ProcessPoolExecutor(options.jobs) as pool:
        for tasks in options.tasks:
            for overloaded in (False, True):
                days = [(tasks, seed, overloaded) for seed in range(options.days)]
                title = f"{tasks} tasks{', overloaded' if overloaded else ''}"
                report(title, list(pool.map(run, days)))
