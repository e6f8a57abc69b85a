"""The shipped TSP policy beside the rules and the search, on the thesis's instances.

It also checks the reader: every NAME.opt.tour must cost exactly the published optimum.
"""

import csv

import numpy as np
from common import header, parser, row

import stowline
from stowline import problems


def check_optimal_tours(folder, instances, optima):
    paths = sorted(folder.glob("*.opt.tour"))
    for path in paths:
        name = path.name.split(".")[0]
        words = path.read_text().split("TOUR_SECTION")[1].split()
        cost = problems.get("tsp").checker.cost(
            instances[name], [int(word) for word in words[: instances[name].size]]
        )
        if cost != optima[name]:
            raise SystemExit(f"{path} costs {cost}, not {optima[name]}")
    print(f"\nRead {len(instances)} files; all {len(paths)} optimal tours cost what they should.")


if __name__ == "__main__":
    folder = parser(__doc__, "TSPLIB files, and best_known.csv: name,best_known").parse_args().data
    comparison = stowline.evaluate("tsp", instances=1000, time_limit=0.005)
    names, rows = comparison.describe().tables[0]
    header(*names)
    for cells in rows:
        row(*cells)

    with (folder / "best_known.csv").open() as file:
        optima = {record["name"]: float(record["best_known"]) for record in csv.DictReader(file)}
    instances = {path.stem: stowline.read("tsp", path)[0] for path in sorted(folder.glob("*.*tsp"))}
    check_optimal_tours(folder, instances, optima)
    passes = [stowline.solve("tsp", instances["fnl4461"], time_limit=0).seconds for _ in range(3)]
    print(f"One pass over fnl4461: {np.median(passes):.2f} s.")
