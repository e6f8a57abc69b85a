"""The shipped TSP policy beside the rules: on thesis instances, and on TSPLIB.

It also checks the reader: every NAME.opt.tour must cost exactly the published optimum.
"""

import csv

import numpy as np
from common import header, interval, parser, row

import stowline
from stowline import problems
from stowline.reporting import wording

METHODS = {
    "policy, one pass": {"time_limit": 0},
    "look-ahead, one pass": {"rule": "look-ahead"},
    "insertion": {"rule": "insertion"},
    "nn": {"rule": "nn"},
    "policy + beam, 1 s": {"decode": "beam", "time_limit": 1},
    "look-ahead + beam, 1 s": {"rule": "look-ahead", "decode": "beam", "time_limit": 1},
    "policy + sample, 1 s": {"decode": "sample", "time_limit": 1},
}


def check_optimal_tours(folder, instances, optima):
    paths = sorted(folder.glob("*.opt.tour"))
    for path in paths:
        name, words = path.name.split(".")[0], path.read_text().split("TOUR_SECTION")[1].split()
        cost = problems.get("tsp").check(
            instances[name], [int(it) for it in words[: instances[name].size]]
        )
        if cost != optima[name]:
            raise SystemExit(f"{path} costs {cost}, not {optima[name]}")
    print(f"\nRead {len(instances)} files; all {len(paths)} optimal tours cost what they should.")


if __name__ == "__main__":
    folder = parser(__doc__, "TSPLIB files, and best_known.csv: name,best_known").parse_args().data
    comparison = stowline.evaluate("tsp", instances=5000)
    names, rows = wording.table(comparison)
    header(*names)
    for cells in rows:
        row(*cells)

    with (folder / "best_known.csv").open() as file:
        optima = {it["name"]: float(it["best_known"]) for it in csv.DictReader(file)}
    instances = {path.stem: stowline.read("tsp", path)[0] for path in sorted(folder.glob("*.*tsp"))}
    check_optimal_tours(folder, instances, optima)
    best = np.array([optima[name] for name in instances])
    sizes = np.array([it.size for it in instances.values()])
    gaps = {}
    header("Gap, %", "Up to 200 cities", "201 to 1,002", "Larger", "All")
    for name, arguments in METHODS.items():
        costs = [it.cost for it in stowline.solve_all("tsp", list(instances.values()), **arguments)]
        gap = gaps[name] = 100 * (costs / best - 1)
        groups = (sizes <= 200, (sizes > 200) & (sizes <= 1002), sizes > 1002, sizes > 0)
        row(name, *(interval(gap[group]) for group in groups))
    print()
    for ours in ("policy, one pass", "policy + beam, 1 s"):
        rule = ours.replace("policy", "look-ahead")
        print(f"{ours} minus {rule}: {interval(gaps[ours] - gaps[rule])} points")
