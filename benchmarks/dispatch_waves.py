"""Dispatching on the 100 final days of EURO Meets NeurIPS 2022, beside the published results.

A gap is the cost above the published hindsight solution, in per cent. Each difference is one of
gaps, paired by day, so a negative one favours the row. The published methods had 120 s a wave.
"""

import csv
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
from common import header, interval, parser, row

import stowline

HAND_MADE = "prize"
SHIPPED = "shipped"
PUBLISHED = {"winner": "the contest's winner", "icd": "iterative conditional dispatch"}


def play(folder, method, seconds, record):
    """Return a day's checked cost, and the mean time that a wave took."""
    [path] = folder.glob(f"{record['name']}.txt*")
    [day] = stowline.read("dispatch", path, arrivals_seed=int(record["seed"]))
    result = stowline.solve("dispatch", day, time_limit=seconds, **method)
    if result.cost is None:
        raise SystemExit(f"{path}: {result.reason}")
    return result.cost, result.seconds / len(day.waves)


def warm_up(folder, record):
    """Load the kernels, so that no day that counts has to wait for them."""
    play(folder, {"rule": HAND_MADE}, 0.01, record)


def methods(options):
    """Return the arguments of `solve` for each method. The hand-made prize comes first."""
    arguments = {name: {"rule": name} for name in [HAND_MADE, *options.rules]}
    for policy in options.policies:
        arguments[f"policy: {policy}"] = {} if policy == SHIPPED else {"policy": policy}
    return arguments


def table(pool, folder, records, arguments, seconds):
    hindsight = np.array([float(record["hindsight"]) for record in records])
    published = {
        name: 100 * (np.array([float(record[column]) for record in records]) / hindsight - 1)
        for column, name in PUBLISHED.items()
    }
    header(
        f"{len(records)} days, {seconds:g} s a wave",
        "Gap, %",
        "Less the winner",
        "Less ICD",
        "Less the hand-made prize",
        "Time a wave",
    )
    for name, gaps in published.items():
        row(f"{name} (published)", interval(gaps), "", "", "", "120 s")
    played = {}
    for name, method in arguments.items():
        outcomes = pool.map(partial(play, folder, method, seconds), records)
        costs, times = np.transpose(list(outcomes))
        gaps = played[name] = 100 * (costs / hindsight - 1)
        differences = [interval(gaps - base) for base in published.values()]
        differences.append("" if name == HAND_MADE else interval(gaps - played[HAND_MADE]))
        row(name, interval(gaps), *differences, f"{times.mean():.3g} s")


if __name__ == "__main__":
    options = parser(__doc__, "a folder with final/published.csv, and the instances beside that")
    options.add_argument("--policies", nargs="*", default=[SHIPPED], help=f"paths, or {SHIPPED}")
    options.add_argument("--rules", nargs="*", default=[], help=f"to play beside {HAND_MADE}")
    options.add_argument("--seconds", nargs="+", type=float, default=[0.1, 1.0], help="a wave")
    options.add_argument("--days", type=int, help="play only the first so many")
    options.add_argument("--jobs", type=int, default=1, help="days at once, on a core each")
    options = options.parse_args()
    folder = options.data / "final"
    with (folder / "published.csv").open() as file:
        records = list(csv.DictReader(file))[: options.days]
    warm_ups = {"initializer": warm_up, "initargs": (folder, records[0])}
    with ProcessPoolExecutor(options.jobs, get_context("spawn"), **warm_ups) as pool:
        for seconds in options.seconds:
            table(pool, folder, records, methods(options), seconds)
