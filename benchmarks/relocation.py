"""Container relocation on Caserta's 840 bays and Lee's yards, with and without the policy."""

import csv

import numpy as np
from common import header, interval, parser, row

import stowline

PASSES = {name: {"rule": name} for name in ("lowest", "reshuffle-index", "minmax", "look-ahead")}
PASSES["policy, one pass"] = {"time_limit": 0}


def table(instances, seconds, workers, measure, summary):
    methods = PASSES | {
        f"MinMax's beam, {seconds} s": {"rule": "minmax", "time_limit": seconds},
        f"policy's beam, {seconds} s": {"decode": "beam", "time_limit": seconds},
    }
    earlier = None
    for name, arguments in methods.items():
        results = list(
            stowline.solve_all(
                "relocation", instances, workers=workers if "beam" in name else 1, **arguments
            )
        )
        values = np.array([measure(result) for result in results])
        paired = interval(values - earlier, 3) if name.startswith("policy") else ""
        mean = np.mean([result.seconds for result in results])
        row(
            name,
            summary(values),
            paired,
            sum(result.optimal for result in results),
            f"{1000 * mean:.3g} ms",
        )
        earlier = values


if __name__ == "__main__":
    options = parser(__doc__, "a folder with caserta, and lee with published_tableA7.csv")
    options.add_argument("--jobs", type=int, default=1, help="instances at once, on a core each")
    options = options.parse_args()
    bays = stowline.read("relocation", sorted(options.data.glob("caserta/*.dat")))
    header(
        f"Caserta ({len(bays)})",
        "Relocations",
        "A bay, less the row above",
        "Proven optimal",
        "Mean time",
    )
    table(bays, 0.2, options.jobs, lambda value: value.cost, lambda value: f"{value.sum():,}")

    with (options.data / "lee/published_tableA7.csv").open() as file:
        bounds = {
            record["problem"]: float(record["lb_published"]) for record in csv.DictReader(file)
        }
    yards = stowline.read(
        "relocation", [path for path in sorted(options.data.glob("lee/R*")) if path.stem in bounds]
    )
    header(
        f"Lee's R yards ({len(yards)})",
        "Above the bound, %",
        "Less the row above",
        "Proven optimal",
        "Mean time",
    )
    table(
        yards,
        1,
        options.jobs,
        lambda result: 100 * (result.cost / bounds[result.instance] - 1),
        interval,
    )
