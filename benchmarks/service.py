"""The service on loopback: slot requests alone and beside a long solve, then 10,000 mixed ones."""

import http.client
import json
import re
import subprocess
import sys
import threading
import time
from collections import Counter
from pathlib import Path

import numpy as np
from common import header, parser, row

EXAMPLES = Path(__file__).parent.parent / "examples"
SOLVES = {
    "maze": ("maze.txt", {}),
    "tsp": ("capitals.csv", {}),
    "vrp": ("deliveries.csv", {"capacity": 20, "speed": 35}),
    "relocation": ("bay.csv", {}),
    "picking": ("orders.csv", {"layout": (EXAMPLES / "warehouse.toml").read_text(), "capacity": 8}),
}


def snapshot(count, rng):
    def box(name):
        call = int(rng.integers(9))
        plan = {"outbound_visit": f"V{call}", "planned_departure": f"2026-03-{call + 11}T06:00"}
        return {
            "id": name,
            "outbound_mode": "vessel",
            "weight_kg": rng.uniform(4e3, 3e4).__round__(),
            "discharge_port": f"P{rng.integers(4)}",
            **plan,
        }

    places = ((1 + number // 18, 1 + number // 3 % 6, 1 + number % 3) for number in range(count))
    stock = [
        box(f"C{number}")
        | {"block": "A", "bay": bay, "row": row, "tier": tier, "arrival": f"2026-03-0{tier}T10:00"}
        for number, (bay, row, tier) in enumerate(places)
    ]
    layout = {"block": [{"name": "A", "bays": 1 + count // 18, "rows": 6, "tiers": 5}]}
    return json.dumps(
        {"layout": layout, "time": "2026-03-09T12:00", "stock": stock, "container": box("new")}
    )


def call(connection, path, body=None):
    """The status, and the seconds."""
    started = time.perf_counter()
    connection.request("POST" if body else "GET", path, body, {"Content-Type": "application/json"})
    answer = connection.getresponse()
    answer.read()
    return answer.status, time.perf_counter() - started


def megabytes(pid):
    """Return the memory of the server and its workers. It works only on Linux."""
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [child for path in lists for child in path.read_text().split()]
    statuses = [Path(f"/proc/{process}/status").read_text() for process in (pid, *children)]
    return sum(int(re.search(r"VmRSS:\s*(\d+)", status)[1]) for status in statuses) / 1024


def mixed(connection, pid, rng):
    requests = [("/yard/slots", snapshot(count, rng)) for count in (10, 100, 100, 300)]
    for name, (file, options) in SOLVES.items():
        body = {"text": (EXAMPLES / file).read_text(), "options": options, "time_limit": 0.001}
        requests.append((f"/solve/{name}", json.dumps(body)))
    statuses = Counter()
    memory = []
    for number in range(1, 10_001):
        path, body = requests[rng.integers(len(requests))]
        if number % 10 == 0:
            position = rng.integers(len(body))
            body = (
                body[:position]
                + rng.choice(["", "9e999", "null", '"', "-", "\\ud800", "0" * 30])
                + body[position + rng.integers(1, 9) :]
            )
        statuses[call(connection, path, body.encode())[0]] += 1
        memory += [f"{megabytes(pid):.0f}"] if number % 2500 == 0 else []
    print(f"\nStatuses: {dict(statuses)}. Megabytes after each quarter: {', '.join(memory)}.")


if __name__ == "__main__":
    parser(__doc__).parse_args()
    rng = np.random.default_rng(0)
    command = [sys.executable, "-m", "stowline", "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = int(server.stderr.readline().split()[-1])
            next(line for line in server.stderr if line.startswith("Ready"))
            threading.Thread(
                target=lambda: sys.stderr.writelines(server.stderr), daemon=True
            ).start()
            ours, other = (http.client.HTTPConnection("127.0.0.1", port) for _ in range(2))
            points = "x,y\n" + "".join(f"{x},{y}\n" for x, y in rng.random((2000, 2)))
            long = threading.Thread(
                target=call,
                args=(other, "/solve/tsp", json.dumps({"text": points, "time_limit": 8})),
            )
            header("Slots", "Median, ms", "99th percentile, ms")
            for name, count, times in (
                ("1,000 containers", 1000, 600),
                ("10,000 containers", 10_000, 30),
                ("1,000, beside a solve", 1000, 600),
            ):
                body = snapshot(count, rng).encode()
                if "solve" in name:
                    long.start()
                statuses, seconds = np.array(
                    [call(ours, "/yard/slots", body) for _ in range(times)]
                ).T
                assert (statuses == 200).all()
                row(name, *(f"{1e3 * value:.1f}" for value in np.percentile(seconds, (50, 99))))
            long.join()
            mixed(http.client.HTTPConnection("127.0.0.1", port), server.pid, rng)
        finally:
            server.terminate()
