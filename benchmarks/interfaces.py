"""Every problem through the command line, Python and HTTP, on generated files. Unix only.

passes: a warm single pass, at the usual size and at ten times that, through each interface.
first:  the first process ever, which has an empty kernel cache and the default time limit.
large:  very large inputs, as a single pass and with a time limit.
"""

import compileall
import http.client
import json
import logging
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from cases import WRITERS, write_case
from common import header, parser, row

import stowline

STOWLINE = [sys.executable, "-m", "stowline"]
LARGE_SCALE = 100
LARGE_PROBLEMS = ("tsp", "vrp", "picking")
LARGE_LIMIT = 30

# A child's peak memory begins at its parent's, so this small program starts and measures it.
LAUNCHER = """
import json, resource, subprocess, sys, time
started = time.perf_counter()
child = subprocess.run(sys.argv[1:], capture_output=True, text=True)
seconds = time.perf_counter() - started
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
json.dump([seconds, peak, child.stdout, child.stderr], sys.stdout)
"""


class Run(NamedTuple):
    """The wall time of one answer, its cost, and the peak memory if it had a process of its own."""

    seconds: float
    cost: float
    megabytes: float = 0.0


def by_process(case, time_limit=0, cache=None):
    """Run a whole `stowline solve` process, with the usual kernel cache or the given one."""
    words = ["solve", case.problem, str(case.path), "--json"]
    words += [f"--{name}={value}" for name, value in case.options.items()]
    if time_limit is not None:
        words.append(f"--time-limit={time_limit}")
    environment = os.environ | ({"NUMBA_CACHE_DIR": cache} if cache else {})
    command = [sys.executable, "-c", LAUNCHER, *STOWLINE, *words]
    seconds, peak, output, messages = json.loads(subprocess.check_output(command, env=environment))
    assert output, messages
    result = json.loads(output)
    assert result["feasible"], result["reason"]
    return Run(seconds, result["cost"], peak / (2**20 if sys.platform == "darwin" else 2**10))


def by_python(case):
    """Read and solve the file in this process."""
    started = time.perf_counter()
    result = stowline.solve(case.problem, case.path, time_limit=0, **case.options)
    return Run(time.perf_counter() - started, result.cost)


def by_http(case, port):
    """Post the file to the service. Return None if it is beyond the service's limits."""
    options = {
        name: value.read_text() if isinstance(value, Path) else value
        for name, value in case.options.items()
    }
    body = json.dumps({"text": case.path.read_text(), "options": options, "time_limit": 0})
    headers = {"Content-Type": "application/json"}
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        started = time.perf_counter()
        connection.request("POST", f"/solve/{case.problem}", body.encode(), headers)
        response = connection.getresponse()
        answer = json.load(response)
        seconds = time.perf_counter() - started
    if response.status == 413 or "too large for the service" in answer.get("detail", ""):
        return None
    assert response.status == 200, answer
    return Run(seconds, answer["results"][0]["cost"])


@contextmanager
def service():
    """Yield the port of a service on loopback, once it has warmed up every problem."""
    command = [*STOWLINE, "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = int(server.stderr.readline().split()[-1])
            next(line for line in server.stderr if line.startswith("Ready"))
            threading.Thread(target=server.stderr.read, daemon=True).start()
            yield port
        finally:
            server.terminate()


def duration(seconds):
    return f"{seconds:#.3g} s" if seconds >= 0.1 else f"{1000 * seconds:.1f} ms"


def median_time(runs):
    return "refused" if None in runs else duration(statistics.median(run.seconds for run in runs))


def passes(problems, scratch, options):
    with service() as port:
        header("Problem", "Size", "Command line", "Python", "HTTP", "Peak memory")
        for problem in problems:
            for scale in options.scales:
                case = write_case(problem, scale, scratch)
                # These two compile or load any kernel that only this input needs.
                cost = by_python(case).cost
                by_http(case, port)
                processes = [by_process(case) for _ in range(options.repeats)]
                calls = [by_python(case) for _ in range(options.repeats)]
                requests = [by_http(case, port) for _ in range(options.repeats)]
                assert all(run.cost == cost for run in processes + calls + requests if run)
                megabytes = statistics.median(run.megabytes for run in processes)
                times = map(median_time, (processes, calls, requests))
                row(f"`{problem}`", case.size, *times, f"{megabytes:.0f} MB")


def first(problems, scratch, _):
    header("Problem", "Size", "First process ever", "Peak memory")
    for problem in problems:
        case = write_case(problem, 1, scratch)
        run = by_process(case, time_limit=None, cache=tempfile.mkdtemp(dir=scratch))
        row(f"`{problem}`", case.size, duration(run.seconds), f"{run.megabytes:.0f} MB")


def large(problems, scratch, _):
    header("Problem", "Size", "One pass", f"With `--time-limit {LARGE_LIMIT}`", "Peak memory")
    for problem in (name for name in problems if name in LARGE_PROBLEMS):
        case = write_case(problem, LARGE_SCALE, scratch)
        for time_limit in (0, 1):  # These runs fill the kernel cache.
            by_process(case, time_limit)
        runs = [by_process(case, time_limit) for time_limit in (0, LARGE_LIMIT)]
        megabytes = max(run.megabytes for run in runs)
        times = (duration(run.seconds) for run in runs)
        row(f"`{problem}`", case.size, *times, f"{megabytes:.0f} MB")


PARTS = {"passes": passes, "first": first, "large": large}

if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("part", nargs="?", choices=PARTS, default="passes")
    arguments.add_argument("--problems", nargs="+", choices=WRITERS, default=list(WRITERS))
    arguments.add_argument("--scales", nargs="+", type=int, default=[1, 10], help="of passes")
    arguments.add_argument("--repeats", type=int, default=3, help="of passes")
    parsed = arguments.parse_args()
    # An installed package has its bytecode, which a source tree may lack.
    compileall.compile_dir(Path(stowline.__file__).parent, quiet=1)
    logging.getLogger("stowline").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        PARTS[parsed.part](parsed.problems, folder, parsed)
