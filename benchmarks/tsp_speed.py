"""Whole `stowline solve tsp FILE --time-limit 0` processes: time and peak memory. Unix only."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import header, parser, row


def process(path, cache):
    """Seconds for the process, seconds for the pass, and megabytes."""
    command = [
        sys.executable,
        "-m",
        "stowline",
        "solve",
        "tsp",
        path,
        "--time-limit",
        "0",
        "--json",
    ]
    started = time.perf_counter()
    child = subprocess.Popen(
        command, stdout=subprocess.PIPE, env=os.environ | {"NUMBA_CACHE_DIR": cache}
    )
    result = json.loads(child.stdout.read())
    usage = os.wait4(child.pid, 0)[2]
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return time.perf_counter() - started, result["seconds"], megabytes


def show(name, runs):
    whole, one_pass, megabytes = map(statistics.median, zip(*runs, strict=True))
    row(name, f"{whole:.2f} s", f"{one_pass:.3f} s", f"{megabytes:.0f} MB")


if __name__ == "__main__":
    folder = parser(__doc__, "a folder with berlin52.tsp and fnl4461.tsp").parse_args().data
    header("Instance", "Whole process", "The pass", "Peak memory")
    with tempfile.TemporaryDirectory() as scratch:
        show("berlin52, first ever", [process(folder / "berlin52.tsp", scratch)])
        for name in ("berlin52", "fnl4461"):
            show(name, [process(folder / f"{name}.tsp", scratch) for _ in range(5)])
        for count in (10_000, 100_000):
            path, points = Path(scratch, "points.csv"), np.random.default_rng(0).random((count, 2))
            np.savetxt(path, points, "%.8f", ",", header="x,y", comments="")
            show(f"{count:,} uniform cities, from CSV", [process(path, scratch)])
