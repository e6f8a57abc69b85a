"""The routing searches beside PyVRP, OR-Tools and VROOM, and each steering beside the others.

Gaps are to the best known costs. A peer's mean is over the instances that it solved.
"""

import csv
import functools
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from common import header, interval, parser, row
from matplotlib.figure import Figure
from peers import PEERS

import stowline
from stowline import problems
from stowline.core.results import Answer

OURS = "Stowline"
STEERINGS = ("policy", "uniform", "roulette")
RULES = {"vrp": ("look-ahead", "savings"), "tsp": ("look-ahead", "insertion")}
# A folder and pattern, the range of sizes, every how many files, and each method's time limits.
SETS = {
    "Set X": (
        "cvrp/X*.vrp",
        (0, 1001),
        1,
        {OURS: (0, 0.1, 1), "PyVRP": (1, 3), "steered": (0.1, 1)},
    ),
    "Set X, every fifth": (
        "cvrp/X*.vrp",
        (0, 1001),
        5,
        {OURS: (0.1, 1, 10), "PyVRP": (0.1, 1, 10), "OR-Tools": (1, 10), "VROOM": (1, 10)},
    ),
    "Solomon": (
        "solomon/*.txt",
        (0, 101),
        1,
        {OURS: (0, 0.1, 1), "PyVRP": (0.1, 1), "OR-Tools": (1,), "VROOM": (1,), "steered": (0.1,)},
    ),
    "TSPLIB up to 1,002": (
        "tsplib/*.*tsp",
        (0, 1002),
        1,
        {OURS: (0, 0.1, 1), "OR-Tools": (1,), "steered": (0.1,)},
    ),
    "TSPLIB from 1,000": ("tsplib/*.*tsp", (1000, 5000), 1, {OURS: (0, 1, 5), "steered": (1,)}),
}


@functools.cache
def load(path):
    name = "tsp" if "tsp" in path.suffix else "vrp"
    [instance] = stowline.read(name, path)
    for limit in (0, 0.001):  # loads the kernels
        stowline.solve(name, instance, time_limit=limit)
    return name, instance


def run(path, method, limit):
    """The cost and the seconds."""
    name, instance = load(path)
    if method not in PEERS:
        how = (
            {"rule": method}
            if method in RULES[name]
            else {"steering": method}
            if method != OURS
            else {}
        )
        result = stowline.solve(name, instance, time_limit=limit, **how)
        return result.cost or np.nan, result.seconds
    started = time.perf_counter()
    routes = PEERS[method](instance, limit)
    seconds = time.perf_counter() - started
    ids = getattr(instance, "places", instance).ids
    solution = [[ids[stop] for stop in route] for route in routes if route]
    solution = solution if name == "vrp" else [ids[0], *(solution or [[]])[0]]
    return problems.get(name).checker.result(
        instance, Answer(solution, method)
    ).cost or np.nan, seconds


def measure(pool, title, folder, axes):
    pattern, (least, most), every, limits = SETS[title]
    name = "tsp" if "tsp" in pattern else "vrp"
    paths = [
        path
        for path in sorted(folder.glob(pattern))
        if least <= stowline.read(name, path)[0].size <= most
    ][::every]
    with (paths[0].parent / "best_known.csv").open() as file:
        known = {record["name"]: float(record["best_known"]) for record in csv.DictReader(file)}
    best = np.array([known[path.stem] for path in paths])
    gaps = {}
    curves = {}
    jobs = [(rule, 0) for rule in RULES[name] if 0 in limits[OURS]]
    jobs += [
        (steering, t)
        for key, ts in limits.items()
        for t in ts
        for steering in (STEERINGS if key == "steered" else [key])
    ]
    header(f"{title} ({len(paths)})", "Limit, s", "Taken, s", "Solved", "Gap, %", "Less Stowline's")
    for method, limit in sorted(jobs, key=lambda job: (job[1], job[0] != OURS)):
        costs, seconds = np.array(
            list(pool.map(functools.partial(run, method=method, limit=limit), paths))
        ).T
        gap = 100 * (costs / best - 1)
        gaps[method, limit] = gap
        paired = gap - gaps.get((OURS, limit), np.nan) if method != OURS else np.array([np.nan])
        shown = (
            interval(values[np.isfinite(values)], 3) if np.isfinite(values).any() else ""
            for values in (gap, paired)
        )
        row(method, limit, f"{seconds.mean():.3g}", np.isfinite(gap).sum(), *shown)
        if method in (OURS, *PEERS) and np.isfinite(gap).any():
            curves.setdefault(method, []).append((seconds.mean(), np.nanmean(gap)))
    for method, points in curves.items():
        axes.loglog(
            *np.transpose(points), "o-", label=method, color=f"C{[OURS, *PEERS].index(method)}"
        )
    axes.set(title=title, xlabel="seconds", ylabel="mean gap, %")
    axes.legend(fontsize="small")
    axes.grid(alpha=0.3)


if __name__ == "__main__":
    options = parser(__doc__, "a folder with cvrp, solomon and tsplib, each with best_known.csv")
    options.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    options.add_argument("--jobs", type=int, default=1, help="runs at once, on a core each")
    options.add_argument("--plot", type=Path, default=Path("routing.png"))
    options = options.parse_args()
    figure = Figure((10, 3.2 * -(-len(options.sets) // 3)), layout="constrained")
    with ProcessPoolExecutor(options.jobs) as pool:
        for position, title in enumerate(options.sets, 1):
            measure(
                pool,
                title,
                options.data,
                figure.add_subplot(-(-len(options.sets) // 3), 3, position),
            )
    figure.savefig(options.plot, dpi=90)
