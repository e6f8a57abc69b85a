"""A real server on loopback, whose workers die, whose clients leave, and which is told to stop."""

import asyncio
import http.client
import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from stowline.service import workers
from stowline.service.messages import SolveRequest
from stowline.service.worker_process import WorkerDied, WorkerSetup

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="It needs POSIX signals.")

PATIENCE_SECONDS = 120  # Only a failing test waits this long.
FATAL = 13
STUBBORN = 99
SNAPSHOT = {
    "layout": {"block": [{"name": "A", "bays": 1, "rows": 2, "tiers": 2}]},
    "time": "2026-01-01",
    "stock": [],
    "container": {"id": "a"},
}
# The server knows only the two toy problems, and its slot route runs no kernel.
SCRIPT = """
from stowline import problems
from stowline.service import app, connections, slots, workers

NAMES = ("first", "second")
policy = slots.choose_policy({})
slots.choose_policy = lambda policies: policy
slots._advise = lambda request, policy: []
problems.registered = lambda: {name: f"faulty_problems:{name.title()}" for name in NAMES}
connections.HEADER_SECONDS = 0.5
workers.SPARE_AFTER_SECONDS = 0.2
listen = app._listen

def listen_and_say(host, port):
    listener = listen(host, port)
    print(listener.getsockname()[1], flush=True)
    return listener

app._listen = listen_and_say
app.serve(app.ServiceSettings(port=0))
"""


def until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (outcome := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return outcome


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    # An orphan that has ended stays listed until somebody collects it.
    with suppress(OSError):
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    return True


class Server:
    def __init__(self, folder, held=()):
        self.folder = folder
        (folder / "diary").touch()
        for subject in held:
            self.hold(subject)
        paths = os.pathsep.join(map(str, [Path(__file__).parents[1], *sys.path]))
        variables = os.environ | {"FAULTS_FOLDER": str(folder), "PYTHONPATH": paths}
        command = [sys.executable, "-c", SCRIPT]
        self.process = subprocess.Popen(command, env=variables, stdout=subprocess.PIPE)
        self.port = int(self.process.stdout.readline())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def hold(self, subject):
        (self.folder / f"hold-{subject}").touch()

    def release(self, subject):
        (self.folder / f"hold-{subject}").unlink()

    def pids(self, subject):
        """Return the processes that have begun this warm-up or job."""
        lines = [line.split() for line in (self.folder / "diary").read_text().splitlines()]
        return list(dict.fromkeys(int(pid) for noted, pid in lines if noted == str(subject)))

    def send(self, path, body=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_SECONDS)
        headers = {"Content-Type": "application/json"}
        connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
        return connection

    def send_job(self, job, problem="first"):
        return self.send(f"/solve/{problem}", {"text": f"[{job}]", "rule": "any"})

    def begin_job(self, job):
        """Return the connection of a solve that has begun and is held, and its worker's id."""
        self.hold(job)
        connection = self.send_job(job)
        return connection, until(lambda: self.pids(job))[-1]

    def solve(self, job, problem="first"):
        return status(self.send_job(job, problem))

    def is_ready(self):
        return status(self.send("/ready")) == 200

    def metrics(self):
        return self.send("/metrics").getresponse().read().decode()


def status(connection):
    try:
        return connection.getresponse().status
    finally:
        connection.close()


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("faults")) as server:
        yield server


@pytest.fixture
def server(shared_server):
    until(shared_server.is_ready)
    return shared_server


def test_the_solve_after_the_death_of_an_idle_worker_succeeds(server):
    assert server.solve(1) == 200
    os.kill(server.pids(1)[-1], signal.SIGKILL)
    assert server.solve(1) == 200


def test_a_worker_that_dies_while_idle_and_while_warming_up_is_replaced(server):
    assert server.solve(2) == 200
    earlier = server.pids("first")
    server.hold("first")
    os.kill(server.pids(2)[-1], signal.SIGKILL)
    [second] = until(lambda: server.pids("first")[len(earlier) :])
    assert not server.is_ready()
    os.kill(second, signal.SIGKILL)
    waiting = server.send_job(2)
    server.release("first")
    assert status(waiting) == 200
    assert server.pids(2)[-1] in server.pids("first"), "one death must not end a problem's warm-ups"


def test_a_death_in_a_solve_costs_only_that_solve(server):
    answer = server.send_job(FATAL).getresponse()
    assert answer.status == 503 and b"ended during the solve" in answer.read()
    assert server.solve(3) == 200


def test_abandoned_solves_are_stopped_or_never_begun_and_the_worker_stays(server):
    running, worker = server.begin_job(4)
    waiting = server.send_job(5)
    assert server.is_ready()
    waiting.close()
    until(lambda: 'route="solve",status="499"' in server.metrics())
    running.close()
    assert server.solve(6) == 200
    assert server.pids(5) == [] and server.pids(6) == [worker]


def test_an_abandoned_solve_that_will_not_stop_loses_its_worker(server):
    running, worker = server.begin_job(STUBBORN)
    running.close()
    assert server.solve(7) == 200
    assert not is_running(worker)


@pytest.mark.parametrize(
    "start", [b"", b"GET /hea", b"GET /health HTTP/1.1\r\nHost: localhost\r\n"]
)
def test_a_connection_that_stalls_before_its_body_is_closed(server, start):
    with socket.create_connection(("127.0.0.1", server.port), PATIENCE_SECONDS) as connection:
        connection.sendall(start)
        assert connection.recv(1) == b""


def test_headers_that_trickle_in_after_an_answer_are_cut_off(server):
    connection = server.send("/health")
    connection.getresponse().read()
    connection.sock.sendall(b"GET /health HTTP/1.1\r\nName: ")
    with pytest.raises(ConnectionError):
        until(lambda: connection.sock.sendall(b"x"))
    connection.close()


def test_headers_without_end_are_cut_off_by_their_size(server):
    with socket.create_connection(("127.0.0.1", server.port), PATIENCE_SECONDS) as connection:
        connection.sendall(b"GET /health HTTP/1.1\r\nHost: localhost\r\nName: ")
        answer = b""
        with suppress(ConnectionError):
            connection.sendall(b"x" * 2**20 + b"\r\n\r\n")
            answer = connection.recv(100)
        assert b"200 OK" not in answer


def test_a_solve_may_outlast_the_time_for_headers(server):
    running, _ = server.begin_job(8)
    with socket.create_connection(("127.0.0.1", server.port), PATIENCE_SECONDS) as silent:
        assert silent.recv(1) == b""
    server.release(8)
    assert status(running) == 200


def test_a_slow_warm_up_holds_up_only_its_own_problem_and_ends_with_the_server(tmp_path):
    with Server(tmp_path, held=["first"]) as server:
        [worker] = until(lambda: server.pids("first"))
        until(lambda: status(server.send("/yard/slots", SNAPSHOT)) == 200)
        until(lambda: server.solve(1, "second") == 200)
        assert server.solve(1, "first") == 503 and not server.is_ready()
        server.process.kill()
        until(lambda: not any(map(is_running, [worker, *server.pids(1)])))


def test_sigterm_lets_a_short_solve_finish_and_refuses_the_rest(tmp_path):
    with Server(tmp_path) as server:
        until(server.is_ready)
        short, worker = server.begin_job(1)
        server.hold(2)
        long = [server.send_job(2) for _ in range(2)]
        unfinished = http.client.HTTPConnection("127.0.0.1", server.port)
        unfinished.request("POST", "/yard/slots", headers={"Content-Length": "9"})
        assert server.is_ready()
        server.process.terminate()
        server.release(1)
        assert list(map(status, [short, *long, unfinished])) == [200, 503, 503, 503]
        server.process.wait(PATIENCE_SECONDS)
        assert not is_running(worker)


class Stillborn:
    """A worker whose process ends before it has started."""

    order = None

    async def send(self, message):
        pass

    async def receive(self):
        raise WorkerDied

    async def stop(self):
        pass


def test_workers_that_keep_dying_are_started_ever_more_slowly_and_no_solve_hangs(monkeypatch):
    pauses = []
    sleep = asyncio.sleep

    async def note_pause(seconds):
        pauses.append(seconds)
        await sleep(0 if len(pauses) < 8 else PATIENCE_SECONDS)

    async def scenario():
        pool = workers.WorkerPool(1, WorkerSetup({}, {}, None))
        pool.start()
        with pytest.raises(workers.Unavailable, match="no worker process starts"):
            await pool.solve("first", SolveRequest(text=""))
        while len(pauses) < 8:
            await sleep(0)
        assert not pool.is_ready
        await pool.stop()

    monkeypatch.setattr(workers, "Worker", Stillborn)
    monkeypatch.setattr(asyncio, "sleep", note_pause)
    asyncio.run(scenario())
    assert pauses == [0.25, 0.5, 1, 2, 4, 8, 15, 15]
