"""The yard's speed, on a simulated gateway of about 50,000 visits in 1,740 stacks.

memory     the whole `solve` command on about a million visits (Unix only)
replay     one replay of the shipped policy: alone, and as a whole `solve` command
evaluate   the whole `evaluate` command
training   decisions a second, on one core
size       the cost of a decision at a tenth of the size, and at ten times the size
live       one call of `LiveYard.advise`, in a yard of about 10,000 containers
"""

import os
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

import numpy as np
from common import header, parser, row, train

import stowline
from stowline import problems
from stowline.io.dates import stamp
from stowline.problems.yard.instance import MODES
from stowline.solving.decoding import play

YARD = problems.get("yard")
SLOTS = 8700
WEEKS = 7
WEEKS_OF_A_MILLION = 140
LIVE_SLOTS = 16_700  # They are 60% full.
TIMED = 5000


def simulate(slots=SLOTS, weeks=WEEKS, terminal="gateway"):
    settings = {"terminal": terminal, "slots": slots, "weeks": weeks}
    return stowline.generate("yard", settings={"problem": settings})[0]


def describe(log):
    return f"{log.size:,} visits in {len(log.layout.stacks()):,} stacks"


def time_replay(log):
    """Return the seconds of a replay once the log is encoded, and the number of its decisions."""
    agent = stowline.Policy.load(YARD.policies.shipped).for_problem(YARD).agent(YARD)
    env = YARD.simulator.make_env(agent.settings, 1, 0, [log])
    first = np.zeros(1, np.int64)
    started = time.process_time()
    env.reset(first, first)
    num_decisions = play(env, agent.scores).decisions.sum()
    return time.process_time() - started, num_decisions


def time_command(command, weeks=WEEKS):
    """Return a description of the log, and the seconds and peak megabytes of the whole process."""
    with tempfile.TemporaryDirectory() as folder:
        # Another process writes the log, or its memory would count as the child's.
        script = [sys.executable, __file__, "--weeks", str(weeks), "--write", folder]
        description = subprocess.check_output(script, text=True).strip()
        files = [f"{folder}/simulated-1.csv", "--layout", f"{folder}/layout.toml"]
        started = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, "-m", "stowline", command, "yard", *files, "--json"],
            stdout=subprocess.DEVNULL,
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
    if status:
        sys.exit(f"stowline {command} failed")
    return description, seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def write_log(weeks, folder):
    log = simulate(weeks=weeks)
    for name, text in YARD.writer.texts(log).items():
        Path(folder, name).write_text(text)
    print(describe(log))


def replay(options):
    log = simulate()
    started = time.process_time()
    stowline.solve("yard", log)
    solving = time.process_time() - started
    row("One replay", describe(log), f"{time_replay(log)[0]:.2f} s")
    row("With fitting forecasts, listing moves and checking", describe(log), f"{solving:.1f} s")
    description, seconds, _ = time_command("solve")
    row("The `solve` command", description, f"{seconds:.1f} s")


def evaluate(options):
    description, seconds, _ = time_command("evaluate")
    row("The `evaluate` command", description, f"{seconds:.0f} s")


def training(options):
    log = simulate()
    rows = []
    settings = {"threads": 1, "evaluation": {"every": 10**12}}
    train("yard", source=log, minutes=options.minutes, settings=settings, callback=rows.append)
    first, last = rows
    # A row's time is taken before its validation.
    seconds = last["seconds"] - first["seconds"] - first["test/seconds"]
    row("Training on one core", describe(log), f"{last['steps'] / seconds:,.0f} decisions a second")


def size(options):
    for slots in (SLOTS // 10, SLOTS, SLOTS * 10):
        log = simulate(slots)
        seconds, num_decisions = time_replay(log)
        row("One decision in a replay", describe(log), f"{1e6 * seconds / num_decisions:.1f} µs")


def memory(options):
    description, seconds, megabytes = time_command("solve", options.weeks)
    row("The `solve` command", description, f"{seconds:.0f} s, {megabytes:,.0f} MB")


def live(options):
    """Time `advise` in the shadow of the risk rule's last moves."""
    log = simulate(LIVE_SLOTS, weeks=4, terminal="mixed")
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
    # The first call loads its kernel.
    median, slow = 1e3 * np.percentile(seconds[1:], (50, 99))
    figures = f"{median:.3f} ms at the median, {slow:.3f} ms at the 99th percentile"
    row("`LiveYard.advise`", f"{len(yard):,} containers in stock", figures)


# Memory comes first, since a child's peak is at least the size of the process that starts it.
PARTS = {part.__name__: part for part in (memory, replay, evaluate, training, size, live)}

if __name__ == "__main__":
    options = parser(__doc__)
    add = options.add_argument
    add("--only", choices=PARTS, action="append", help="measure only this; may be repeated")
    add("--minutes", type=float, default=1, help="of training")
    add("--weeks", type=float, default=WEEKS_OF_A_MILLION, help="of the log for memory")
    add("--write", metavar="DIR", help="only write a log of --weeks, and its layout")
    options = options.parse_args()
    if options.write:
        sys.exit(write_log(options.weeks, options.write))
    stowline.solve("yard", simulate(slots=300, weeks=1))  # This compiles the kernels.
    header("Measure", "Yard", "Result")
    for name, measure in PARTS.items():
        if name in (options.only or PARTS):
            measure(options)
