"""Whole `stowline solve` processes on generated files: first ever, warm, and large. Unix only."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import header, parser, row

USUAL = {
    "tsp": ["cities=100", "real=true"],
    "vrp": ["customers=100", "most_customers=100"],
    "picking": ["orders=[60,60]", "varied_share=0"],
}
LARGE = {
    "tsp": ["cities=100000", "real=true"],
    "vrp": ["customers=10000", "most_customers=10000", "window_share=0"],
    "picking": ["orders=[20000,20000]", "varied_share=0"],
}
STOWLINE = [sys.executable, "-m", "stowline"]


def inputs(problem, settings):
    flags = [word for setting in settings for word in ("--set", f"problem.{setting}")]
    out = tempfile.mkdtemp(dir=scratch)
    path, *layout = subprocess.check_output(
        [*STOWLINE, "generate", problem, "--out", out, *flags], text=True
    ).split()
    return [
        path,
        *(["--layout", *layout] if layout else []),
        *(["--capacity", "45"] * (problem == "picking")),
    ]


def process(problem, words, cache):
    """Seconds for the process, seconds for the instance, and megabytes."""
    started = time.perf_counter()
    command = [*STOWLINE, "solve", problem, *words, "--json"]
    child = subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"NUMBA_CACHE_DIR": cache},
    )
    result = json.loads(child.stdout.read())
    usage = os.wait4(child.pid, 0)[2]
    assert result["feasible"]
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return (
        f"{time.perf_counter() - started:.2f} s",
        f"{result['seconds']:.3f} s",
        f"{megabytes:.0f} MB",
    )


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument(
        "--problems", nargs="+", default=["maze", "tsp", "vrp", "yard", "relocation", "picking"]
    )
    header("Process", "Whole", "The instance", "Peak memory")
    for problem in options.parse_args().problems:
        with tempfile.TemporaryDirectory() as scratch:
            files = inputs(problem, USUAL.get(problem, []))
            cache = str(Path(scratch, "cache"))
            row(f"{problem}, first ever", *process(problem, files, cache))
            process(problem, [*files, "--time-limit", "0"], cache)
            row(
                f"{problem}, warm, one pass",
                *process(problem, [*files, "--time-limit", "0"], cache),
            )
            files = inputs(problem, LARGE[problem]) if problem in LARGE else None
            for limit in ("0", "30") if files else ():
                row(
                    f"{problem}, large, limit {limit}",
                    *process(problem, [*files, "--time-limit", limit], cache),
                )
