"""A simulated yard of about 10,000 containers: one live decision, and a replay of a long log."""

import json
import os
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

import numpy as np
from common import header, parser, row

import stowline
from stowline import problems
from stowline.io.dates import stamp
from stowline.problems.yard.instance import MODES

# 60% full
SLOTS = 16_700
TIMED = 5000


def simulate(weeks):
    return stowline.generate("yard", settings={"problem": {"slots": SLOTS, "weeks": weeks}})[0]


def decisions():
    """Seconds for each `advise`, in the shadow of the risk rule's last moves."""
    log = simulate(4)
    containers = {
        name: stowline.Container(
            name,
            ft,
            cargo,
            kg,
            MODES[mode],
            call,
            port,
            None if np.isnan(plan) else stamp(plan, None),
        )
        for name, _, _, ft, cargo, kg, mode, call, port, plan, *_ in zip(
            *(column.tolist() for column in log.visits), strict=True
        )
    }
    yard = stowline.LiveYard(log.layout)
    seconds = []
    moves = stowline.solve("yard", log, rule="risk").solution
    for number, move in enumerate(moves):
        name = move["container"]
        now = datetime.fromisoformat(move["time"])
        if move["kind"] == "retrieve":
            yard.retrieve(name, now)
            continue
        if number >= len(moves) - 2 * TIMED:
            started = time.perf_counter()
            yard.advise(containers[name], now)
            seconds.append(time.perf_counter() - started)
        yard.place(containers[name], (move["block"], move["bay"], move["row"]), now)
    return len(yard), np.array(seconds[1:])  # the first one loads its kernel


def write_log(weeks, folder):
    log = simulate(weeks)
    for name, text in problems.get("yard").writer.texts(log).items():
        Path(folder, name).write_text(text)
    print(log.size)


def replay(weeks):
    """Containers, seconds and megabytes of a whole `stowline solve --json` process. Unix only."""
    with tempfile.TemporaryDirectory() as folder, Path(folder, "out.json").open("w+") as out:
        # In another process, or its memory would count as the child's.
        count = subprocess.check_output(
            [sys.executable, __file__, "--weeks", str(weeks), "--write", folder]
        )
        files = [f"{folder}/simulated-1.csv", "--layout", f"{folder}/layout.toml"]
        started = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, "-m", "stowline", "solve", "yard", *files, "--json"], stdout=out
        )
        usage = os.wait4(child.pid, 0)[2]
        seconds = time.perf_counter() - started
        out.seek(0)
        assert json.load(out)["feasible"]
    return int(count), seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--weeks", type=float, default=47, help="47 make about 500,000 containers")
    options.add_argument("--write", metavar="DIR", help="only write the log and its layout")
    options = options.parse_args()
    if options.write:
        sys.exit(write_log(options.weeks, options.write))
    stowline.solve("yard", stowline.generate("yard"))  # compiles the kernels
    count, seconds, megabytes = replay(options.weeks)
    header("Replay", "Whole process", "Peak memory")
    row(f"{count:,} containers", f"{seconds:.0f} s", f"{megabytes:.0f} MB")
    held, times = decisions()
    header("One decision", "Median", "99th percentile")
    row(
        f"{len(times):,} in a yard of {held:,}",
        *(f"{1e3 * value:.3f} ms" for value in np.percentile(times, (50, 99))),
    )
