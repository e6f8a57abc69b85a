"""Generated input files of each problem, at any multiple of the usual size."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

import stowline
from stowline import problems

SEED = 7919  # No policy or setting was tuned on the inputs of this seed.


class Case(NamedTuple):
    """An input file, and the options for reading it. An option that is a file is a `Path`."""

    problem: str
    size: str
    path: Path
    options: dict


def generated(problem, folder, **settings):
    """Write one instance of the problem's generator, and return it with its files by suffix."""
    [instance] = stowline.generate(problem, settings={"problem": settings}, seed=SEED)
    files = {}
    for name, text in problems.get(problem).writer.texts(instance).items():
        path = folder / name
        path.write_text(text)
        files[path.suffix] = path
    return instance, files


def maze(folder, scale):
    side = round(32 * math.sqrt(scale))
    _, files = generated("maze", folder, size=side, generator="corridors", steps=side * side)
    return Case("maze", f"{side} by {side} cells", files[".txt"], {})


def tsp(folder, scale):
    cities = 1000 * scale
    _, files = generated("tsp", folder, cities=cities, most_cities=cities, real=True)
    return Case("tsp", f"{cities:,} cities", files[".csv"], {})


def vrp(folder, scale):
    count = 100 * scale
    _, files = generated("vrp", folder, customers=count, most_customers=count, window_share=0)
    return Case("vrp", f"{count:,} customers", files[".vrp"], {})


def yard(folder, scale):
    slots = 1200 * scale
    log, files = generated("yard", folder, slots=slots, weeks=8)
    size = f"{slots:,} slots, {log.size:,} visits"
    return Case("yard", size, files[".csv"], {"layout": files[".toml"]})


def relocation(folder, scale):
    stacks = 10 * scale
    _, files = generated("relocation", folder, stacks=[stacks] * 2, height=[6, 6], crane_share=0)
    return Case("relocation", f"{stacks:,} stacks of 6", files[".dat"], {})


def picking(folder, scale):
    orders = 200 * scale
    _, files = generated("picking", folder, orders=[orders] * 2, varied_share=0)
    options = {"layout": files[".toml"], "capacity": 45}
    return Case("picking", f"{orders:,} orders", files[".csv"], options)


def dispatch(folder, scale):
    """Write one day as a table, since the contest's files always give 100 draws an hour."""
    orders = 400 * scale
    rng = np.random.default_rng(SEED)
    lines = ["id,type,x,y,demand,service (min),opens,closes,known", "hub,depot,0,0,,,07:00,23:00,"]
    for number in range(1, orders + 1):
        x, y = rng.uniform(-12, 12, 2)
        hour = rng.integers(5, 15)
        opens = hour + rng.integers(3, 6)
        window = f"{opens:02}:00,{opens + 2:02}:00"
        known = f"2026-03-02 {hour:02}:{rng.integers(60):02}"
        lines.append(f"{number},order,{x:.3f},{y:.3f},{rng.integers(1, 10)},5,{window},{known}")
    path = folder / "orders.csv"
    path.write_text("\n".join(lines) + "\n")
    options = {"waves": "08:00,10:00,12:00,14:00,16:00", "capacity": 60, "speed": 30}
    return Case("dispatch", f"{orders:,} orders, 5 waves", path, options)


def fleet(folder, scale):
    robots = 100 * scale
    side = round(32 * math.sqrt(scale))
    _, files = generated("fleet", folder, floor="warehouse", size=side, robots=robots, horizon=1000)
    options = {"starts": files[".agents"], "tasks": files[".tasks"], "horizon": 1000}
    size = f"{robots:,} robots, {side} by {side} cells, 1,000 steps"
    return Case("fleet", size, files[".map"], options)


WRITERS = {
    writer.__name__: writer
    for writer in (maze, tsp, vrp, yard, relocation, picking, dispatch, fleet)
}


def write_case(problem, scale, scratch):
    """Write the problem's input at `scale` times its usual size, in a new folder in `scratch`."""
    folder = Path(scratch, f"{problem}-{scale}")
    folder.mkdir()
    return WRITERS[problem](folder, scale)
