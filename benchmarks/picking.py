"""Picking: Heßler and Irnich's optima, one route's time, and waves of Henn and Wäscher's class.

A wave's best known cost is its proven optimum, or else the best of all runs here.
"""

import csv
import time

import numpy as np
from common import header, interval, parser, row

import stowline
from stowline import problems
from stowline.problems.picking import generator
from stowline.problems.picking.instance import Lines, Wave
from stowline.problems.picking.rules import BatchingPlanner

PICKING = problems.get("picking")


def single_routes(folder):
    with (folder / "results_SPRP.csv").open() as file:
        rows = [
            record
            for record in csv.DictReader(file)
            if record["alpha"] == "1" and record["unit demand"] == "true"
        ]
    name = "unit_F1_m{num aisles}_C{num cells}_a{num articles}_{random seed}"
    optima = {name.format_map(record): float(record["DP cost"]) for record in rows}
    results = list(stowline.solve_all("picking", sorted(folder.glob("unit_*.txt"))))
    matched = sum(result.cost == optima[result.instance] for result in results)
    print(f"{matched} of {len(results)} optima.")


def one_route(count=20_000, picks=30):
    """Through the kernel that the search calls, without its memory, and all routes different."""
    rng = np.random.default_rng(0)
    total = count * picks
    places = 5.0 * rng.integers(10, size=total), rng.integers(45, size=total) + 1.5
    lines = Lines(np.arange(1, total + 1), np.arange(count).repeat(picks), *places)
    orders = [str(order) for order in range(count)]
    planner = BatchingPlanner(Wave(generator.STANDARD_LAYOUT, lines, orders, np.ones(count)))
    tour = np.column_stack([rng.permutation(count) + 1, np.zeros(count, int)]).ravel()
    started = time.perf_counter()
    planner.lengths(tour)
    each = (time.perf_counter() - started) / count
    print(f"One exact route of {picks} picks in 10 aisles: {1e6 * each:.2f} µs.")


def waves(count, long_seconds, workers):
    instances = stowline.generate(
        "picking", count, seed=1, settings={"problem": {"orders": [20, 100], "varied_share": 0}}
    )
    methods = {name: {"rule": name} for name in PICKING.rules.built_in} | {
        "policy, one pass": {"time_limit": 0}
    }
    for seconds in (0.1, 1):
        steerings = ("fixed", "policy", "uniform", "roulette")
        methods |= {
            f"{name} steering, {seconds} s": {"steering": name, "time_limit": seconds}
            for name in steerings
        }
    methods[f"fixed steering, {long_seconds} s"] = {"time_limit": long_seconds, "seed": 1}
    costs = {
        name: np.array(
            [
                result.cost
                for result in stowline.solve_all("picking", instances, workers=workers, **arguments)
            ]
        )
        for name, arguments in methods.items()
    }
    proofs = [
        (answer := PICKING.evaluator.reference.solve(wave))
        and answer.optimal
        and PICKING.checker.cost(wave, answer.solution)
        for wave in instances
    ]
    best = np.min([*costs.values(), [proof or np.inf for proof in proofs]], axis=0)
    proven = np.flatnonzero([bool(proof) for proof in proofs])
    header(
        f"{count} waves",
        "Above best known, %",
        f"On the {len(proven)} with a proof",
        "Less its rival's",
    )
    for name, cost in costs.items():
        rival = "look-ahead" if "pass" in name else name.replace(name.split()[0], "fixed")
        paired = (
            interval(100 * (cost - costs[rival]) / best, 3)
            if rival in costs.keys() - {name}
            else ""
        )
        row(
            name,
            interval(100 * (cost / best - 1), 3),
            interval(100 * (cost / best - 1)[proven], 3),
            paired,
        )


if __name__ == "__main__":
    options = parser(__doc__, "Heßler and Irnich's files, with results_SPRP.csv")
    options.add_argument("--waves", type=int, default=40)
    options.add_argument("--long", type=float, default=10, help="seconds for each long run")
    options.add_argument("--jobs", type=int, default=1, help="waves at once, on a core each")
    options = options.parse_args()
    single_routes(options.data)
    one_route()
    waves(options.waves, options.long, options.jobs)
