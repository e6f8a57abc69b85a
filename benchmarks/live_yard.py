"""The live yard over HTTP on loopback.

latency  Time advice in a yard of 10,000 containers, alone and between events.
kills    Kill the server at random moments, and check that each acknowledged event counts once.
restart  Time a restart after a kill, until the first advice, on a million events.
"""

import copy
import http.client
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from common import header, parser, row

START = datetime(2026, 3, 2)
SECONDS_PER_EVENT = 20
BAYS = 40
ROWS = 6
TIERS = 5
FULLNESS = 0.7
BATCH = 2000


class Traffic:
    """Makes up possible events that keep so many containers in a yard, and knows its stock."""

    def __init__(self, containers, seed):
        self.events = 0
        self.kinds = Counter()
        self._target = containers
        self._rng = random.Random(seed)
        blocks = max(1, round(containers / FULLNESS / (BAYS * ROWS * TIERS)))
        self._blocks = [f"B{number + 1}" for number in range(blocks)]
        self._stacks = {
            (block, bay + 1, row + 1): []
            for block in self._blocks
            for bay in range(BAYS)
            for row in range(ROWS)
        }
        self._places = list(self._stacks)

    def layout(self):
        shape = f"bays = {BAYS}\nrows = {ROWS}\ntiers = {TIERS}\n"
        return "".join(f'[[block]]\nname = "{block}"\n{shape}' for block in self._blocks)

    def now(self):
        return START + timedelta(seconds=SECONDS_PER_EVENT * self.events)

    def stock(self):
        return {
            container: (*place, tier)
            for place, stack in self._stacks.items()
            for tier, container in enumerate(stack, 1)
        }

    def arrival(self, name):
        departure = (self.now() + timedelta(days=self._rng.randint(2, 9))).date()
        return {
            "id": name,
            "weight_kg": self._rng.randint(4000, 30_000),
            "outbound_mode": "vessel",
            "outbound_visit": f"V{departure}",
            "discharge_port": f"P{self._rng.randrange(4)}",
            "planned_departure": f"{departure}T06:00",
        }

    def event(self):
        self.events += 1
        event = {"event_id": f"e{self.events}", "time": self.now().isoformat()}
        if self.kinds["place"] - self.kinds["retrieve"] < self._target:
            name = f"C{self.events}"
            event |= {"kind": "place", "container": self.arrival(name), "slot": self._put(name)}
        else:
            origin = self._find(lambda place: self._stacks[place])
            name = self._stacks[origin].pop()
            event |= {"kind": "retrieve", "container": name}
            if self._rng.random() < 0.3:
                event |= {"kind": "relocate", "slot": self._put(name, origin)}
        self.kinds[event["kind"]] += 1
        return event

    def batch(self, size):
        return [self.event() for _ in range(size)]

    def _put(self, name, origin=None):
        place = self._find(lambda place: place != origin and len(self._stacks[place]) < TIERS)
        self._stacks[place].append(name)
        return dict(zip(("block", "bay", "row"), place, strict=True))

    def _find(self, suits):
        while not suits(place := self._rng.choice(self._places)):
            pass
        return place


class Server:
    """Runs `stowline serve` on a folder, and holds one connection to it."""

    def __init__(self, folder):
        command = [sys.executable, "-m", "stowline", "serve", "--port", "0"]
        command += ["--yard", folder / "layout.toml", "--state", folder / "state"]
        self.process = subprocess.Popen(
            command, stderr=subprocess.PIPE, text=True, start_new_session=True
        )

    def __enter__(self):
        try:
            self._connection = http.client.HTTPConnection("127.0.0.1", self._read_port())
        except BaseException:
            self.process.kill()
            raise
        threading.Thread(target=self.process.stderr.read, daemon=True).start()
        return self

    def __exit__(self, *error):
        self._connection.close()
        # The group holds the server and its workers, and nothing else.
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def _read_port(self):
        for line in self.process.stderr:
            if line.startswith("Listening"):
                return int(line.split()[-1])
            sys.stderr.write(line)
        raise SystemExit("The server did not start.")

    def call(self, path, body=None):
        """Return the answer and its seconds. Repeat the request while the server is not warm."""
        data = None if body is None else json.dumps(body).encode()
        while True:
            started = time.perf_counter()
            method = "GET" if data is None else "POST"
            self._connection.request(method, path, data, {"Content-Type": "application/json"})
            response = self._connection.getresponse()
            content = response.read()
            seconds = time.perf_counter() - started
            if response.status != 503:
                assert response.status == 200, content
                return json.loads(content), seconds
            time.sleep(0.2)

    def post(self, events):
        """Return the statuses that the events of a batch got."""
        answer, _ = self.call("/yard/events", events)
        return {receipt["status"] for receipt in answer["events"]}

    def fill(self, traffic, events):
        while traffic.events < events:
            self.post(traffic.batch(min(BATCH, events - traffic.events)))

    def advise(self, traffic, name, **options):
        """Return the seconds that advice for an arrival took."""
        question = {"time": traffic.now().isoformat(), "container": traffic.arrival(name)}
        answer, seconds = self.call("/yard/advice", question | options)
        assert answer["slots"]
        return seconds

    def verify(self, traffic):
        """Check that the yard holds the traffic's events, each of them once."""
        stock = self.call("/yard/stock")[0]["stock"]
        slots = {box["id"]: (box["block"], box["bay"], box["row"], box["tier"]) for box in stock}
        assert len(stock) == len(slots) and slots == traffic.stock()
        assert self.call("/yard/occupancy")[0]["events"] == traffic.events
        total = self.call("/yard/report")[0]["total"]
        counted = [total["placements"], total["relocations"], total["retrievals"]]
        assert counted == [traffic.kinds[kind] for kind in ("place", "relocate", "retrieve")]


def latency(folder, traffic, options):
    with Server(folder) as server:
        server.fill(traffic, options.containers)
        server.call("/ready")  # Until then, the workers' warm-up competes for the processor.
        names = [f"N{number}" for number in range(options.requests)]
        times = {"Advice": [server.advise(traffic, name) for name in names]}
        times |= {"Advice between events": [], "One event": [], "Advice with a reservation": []}
        for name in names:
            times["One event"].append(server.call("/yard/events", traffic.batch(1))[1])
            times["Advice between events"].append(server.advise(traffic, name))
        for name in names:
            times["Advice with a reservation"].append(server.advise(traffic, name, reserve=True))
            server.call("/yard/release", {"container": name})
    header(f"{options.containers:,} containers", "Median, ms", "99th percentile, ms", "Longest, ms")
    for name, seconds in times.items():
        row(name, *(f"{1e3 * value:.2f}" for value in np.percentile(seconds, (50, 99, 100))))


def post_until_killed(server, traffic, rng):
    """Return the last batch that was acknowledged, and the one that was not."""
    killer = threading.Timer(rng.uniform(0, 0.5), server.process.kill)
    killer.start()
    acknowledged = []
    while True:
        batch = traffic.batch(rng.choice([1, 1, 5, 20, 200]))
        try:
            assert server.post(batch) == {"applied"}
        except (OSError, http.client.HTTPException):
            killer.join()
            return acknowledged, batch
        acknowledged = batch


def kills(folder, traffic, options):
    rng = random.Random(options.seed)
    witness = copy.deepcopy(traffic)  # It follows the traffic only as far as the server got.
    acknowledged = []
    unanswered = []
    outcomes = Counter()
    for number in range(options.kills + 1):
        with Server(folder) as server:
            recorded = server.call("/yard/occupancy")[0]["events"]
            assert recorded in (traffic.events - len(unanswered), traffic.events)
            witness.batch(recorded - witness.events)
            server.verify(witness)
            if acknowledged:
                assert server.post(acknowledged) == {"repeated"}
            if unanswered:
                status = "repeated" if recorded == traffic.events else "applied"
                assert server.post(unanswered) == {status}
                outcomes[status] += 1
            server.verify(traffic)
            if number < options.kills:
                acknowledged, unanswered = post_until_killed(server, traffic, rng)
    header("Kills", "Events", "Lost", "Applied twice", "Unanswered batches that were on disk")
    row(options.kills, f"{traffic.events:,}", 0, 0, outcomes["repeated"])


def restart(folder, traffic, options):
    with Server(folder) as server:
        server.call("/yard/occupancy")
        started = time.perf_counter()
        server.fill(traffic, options.events)
        rate = options.events / (time.perf_counter() - started)
    megabytes = sum(path.stat().st_size for path in (folder / "state").iterdir()) / 1e6
    started = time.perf_counter()
    with Server(folder) as server:
        server.advise(traffic, "new")
        seconds = time.perf_counter() - started
        server.verify(traffic)
    header("Events", "Posted a second", "State, MB", "From start to first advice, s")
    row(f"{options.events:,}", f"{rate:,.0f}", f"{megabytes:,.0f}", f"{seconds:.1f}")


PARTS = {"latency": latency, "kills": kills, "restart": restart}

if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--only", choices=PARTS, action="append", help="default: every part")
    arguments.add_argument("--containers", type=int, default=10_000)
    arguments.add_argument("--requests", type=int, default=5000)
    arguments.add_argument("--kills", type=int, default=100)
    arguments.add_argument("--events", type=int, default=1_000_000)
    arguments.add_argument("--seed", type=int, default=0)
    options = arguments.parse_args()
    # A server has a session of its own, so only this script can end it.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for part in options.only or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            traffic = Traffic(options.containers, options.seed)
            Path(folder, "layout.toml").write_text(traffic.layout())
            PARTS[part](Path(folder), traffic, options)
