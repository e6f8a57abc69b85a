"""The live yard over HTTP. The yard's own logic is tested with the library."""

import base64
import hashlib
import io
import re
import socket
import subprocess
import sys
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
from fastapi.testclient import TestClient
from yards import block, layout, simulated, time_at

import stowline
from stowline import PersistentYard, Policy, StorageError
from stowline.problems.yard import departures
from stowline.problems.yard.events import REFIT_COUNTS
from stowline.problems.yard.instance import MODES
from stowline.problems.yard.layout import layout_of
from stowline.problems.yard.problem import SHIPPED_POLICY
from stowline.service import app, messages
from stowline.service.live import blocks, keeper

BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "live_yard.py"
TOKEN = "a-token-of-some-length"
LAYOUT = layout(block(bays=2, rows=3, tiers=3))


class NoWorkers:
    """These tests solve nothing, so they need not wait for a worker to warm up."""

    is_ready = True

    def __init__(self, *arguments):
        pass

    def start(self):
        pass

    async def stop(self):
        pass


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Return a function that stops the last service, and starts one on the same folder."""
    monkeypatch.setattr(app, "WorkerPool", NoWorkers)
    monkeypatch.setattr(keeper, "WARM_UP_WAIT_SECONDS", 600)

    def serve(yard=LAYOUT, **options):
        running.close()
        path = tmp_path / "layout.toml"
        path.write_text((layout_of(yard) if isinstance(yard, dict) else yard).to_toml())
        settings = app.ServiceSettings(yard=str(path), state=str(tmp_path / "state"), **options)
        return running.enter_context(TestClient(app.create(settings), "http://127.0.0.1"))

    with ExitStack() as running:
        yield serve


def place(name, bay=1, row=1, hour=0, **facts):
    return {
        "event_id": f"in {name}",
        "kind": "place",
        "time": time_at(hour),
        "container": {"id": name, **facts},
        "slot": {"block": "A", "bay": bay, "row": row},
    }


def retrieve(name, hour):
    return {"event_id": f"out {name}", "kind": "retrieve", "time": time_at(hour), "container": name}


def post(client, route, body):
    response = client.post(f"/yard/{route}", json=body)
    assert response.status_code == 200, response.text
    return response.json()


def advise(client, name, hour=1, **options):
    return post(client, "advice", {"time": time_at(hour), "container": {"id": name}, **options})


def stack_of(slot):
    return {key: slot[key] for key in ("block", "bay", "row")}


def stock(client):
    entries = client.get("/yard/stock").json()["stock"]
    return {entry["id"]: (entry["bay"], entry["row"], entry["tier"]) for entry in entries}


def test_events_count_once_and_outlast_the_service(serve):
    client = serve()
    batch = [place("C1"), place("C2")]
    assert post(client, "events", batch)["events"] == [
        {"event_id": f"in {name}", "status": "applied", "breaches": []} for name in ("C1", "C2")
    ]
    client = serve()
    assert [each["status"] for each in post(client, "events", batch)["events"]] == ["repeated"] * 2
    assert stock(client) == {"C1": (1, 1, 1), "C2": (1, 1, 2)}


def test_stock_and_advice_have_the_shapes_of_a_slot_request(serve):
    client = serve()
    booked = {"outbound_mode": "vessel", "planned_departure": time_at(50), "weight_kg": 9000}
    post(client, "events", [place("C1", **booked), place("C2", row=2)])
    question = {"time": time_at(1), "container": {"id": "new"}, "top": 3}
    live = messages.SlotAnswer(**post(client, "advice", question))
    snapshot = {"layout": LAYOUT, **question, **client.get("/yard/stock").json()}
    assert len(live.slots) == len(messages.SlotRequest(**snapshot).stock) + 1


def test_a_breach_is_flagged_and_an_impossible_event_undoes_its_batch(serve):
    client = serve()
    answer = post(client, "events", [place("short", length_ft=20), place("long", length_ft=40)])
    assert [bool(each["breaches"]) for each in answer["events"]] == [False, True]
    refusal = client.post("/yard/events", json=[place("C3", row=2), retrieve("ghost", 1)])
    assert refusal.status_code == 409 and refusal.json()["event_id"] == "out ghost"
    assert "ghost" in refusal.json()["detail"] and set(stock(client)) == {"short", "long"}


def test_bad_input_is_refused_with_its_cause(serve):
    client = serve()
    question = {"time": time_at(0), "container": {"id": "x"}}
    for route, body, cause in [
        ("events", [place("x") | {"kind": "fly"}], "fly"),
        ("events", [place("x") | {"time": "noon"}], "noon"),
        ("events", [place("x", colour="red")], "colour"),
        ("advice", {"container": {"id": "x"}}, "time"),
        ("advice", question | {"container": "ghost"}, "ghost"),
        ("advice", question | {"top": 0}, "top"),
        ("advice", question | {"reserve": False, "reserve_seconds": 5}, "reserve"),
        ("retrieval", {"container": "ghost"}, "ghost"),
        ("housekeeping", {"time": time_at(0)}, "housekeeping"),
        ("policy", {}, "--policy"),
        ("policy", {"path": "other.safetensors"}, "path"),
    ]:
        refusal = client.post(f"/yard/{route}", json=body)
        assert refusal.status_code == 422 and cause in refusal.json()["detail"], body
    for route in ("events", "advice", "release"):
        for content in (b"", b'[{"kind": 1', b'"\xff"', b"[" * 100_000):
            assert client.post(f"/yard/{route}", content=content).status_code == 400
    assert not stock(client)


def test_a_failed_write_gets_503_and_may_be_repeated(serve, monkeypatch):
    def fail(*arguments):
        raise StorageError("the disk is full")

    client = serve()
    with monkeypatch.context() as patch:
        patch.setattr(PersistentYard, "apply", fail)
        refusal = client.post("/yard/events", json=[place("C1")])
    assert refusal.status_code == 503 and refusal.json() == {"detail": "the disk is full"}
    assert post(client, "events", [place("C1")])["events"][0]["status"] == "applied"


def test_advice_reserves_only_when_asked(serve):
    client = serve(layout(block(rows=1, tiers=1)))
    assert list(advise(client, "a")) == ["slots"] and advise(client, "b")["slots"]
    assert advise(client, "a", reserve=True)["reserved_seconds"] == 600
    assert advise(client, "b", reserve=True) == {"slots": []}
    released = [post(client, "release", {"container": "a"})["released"] for _ in range(2)]
    assert released == [True, False]
    assert advise(client, "b", reserve_seconds=90)["reserved_seconds"] == 90


def test_many_cranes_at_once_get_different_slots(serve):
    client = serve(layout(block(bays=10, rows=6)))
    with ThreadPoolExecutor(40) as cranes:
        answers = list(cranes.map(lambda n: advise(client, f"C{n}", reserve=True), range(40)))
    assert len({tuple(stack_of(answer["slots"][0]).values()) for answer in answers}) == 40


def test_a_pool_offers_its_most_accessible_member(serve):
    client = serve(layout(block(), pool=[{"cargo": ["empty"], "same": []}]))
    post(client, "events", [place("low", cargo="empty"), place("high", cargo="empty"), place("x")])
    answer = post(client, "retrieval", {"container": "low"})
    assert answer == {"container": "high", "in_the_way": ["x"]}


def test_housekeeping_frees_a_container_that_leaves_soon(serve):
    client = serve(layout(block(rows=3), housekeeping={"moves_per_hour": 4}))
    plans = {"soon": time_at(6), "late": time_at(300)}
    booked = [place(name, outbound_mode="vessel", planned_departure=plans[name]) for name in plans]
    post(client, "events", booked)
    [move] = post(client, "housekeeping", {"time": time_at(2), "block": "A"})["moves"]
    assert move["container"] == "late" and move["slots"][0]["tier"] == 1


def test_the_report_sets_advice_beside_what_was_done(serve):
    client = serve()
    best = advise(client, "C1")["slots"][0]
    post(client, "events", [place("C1", best["bay"], best["row"], hour=1), retrieve("C1", 30)])
    report = client.get("/yard/report").json()
    assert report["total"]["agreement"] == 1
    assert [day["retrievals"] for day in report["days"]] == [0, 1]
    [given] = client.get("/yard/advice").json()["advice"]
    assert given["status"] == "followed" and given["done"] == given["advised"]


def test_the_journal_is_a_log_that_can_be_read(serve, write, tmp_path):
    client = serve()
    post(client, "events", [place("C1"), place("C2", hour=1), retrieve("C2", 2), retrieve("C1", 3)])
    content = client.get("/yard/journal").content
    [log] = stowline.read("yard", write("moves.csv", content), layout=tmp_path / "layout.toml")
    assert log.visits.container.tolist() == ["C1", "C2"]
    archive = zipfile.ZipFile(io.BytesIO(client.get("/yard/journal.zip").content))
    assert archive.read("moves.csv") == content
    assert any(name.endswith(".toml") for name in archive.namelist())


def test_a_policy_is_read_again_from_its_path_and_a_bad_one_changes_nothing(serve, write):
    path = write("ours.safetensors", SHIPPED_POLICY.read_bytes())
    client = serve(policies=(str(path),))
    post(client, "events", [place("C1"), place("C2", row=2), place("C3", row=2)])
    before = advise(client, "new")
    path.write_bytes(b"no policy")
    assert client.post("/yard/policy").status_code == 422
    assert advise(client, "new") == before

    policy = Policy.load(SHIPPED_POLICY)
    for weights in policy.parts["constructor"].weights.values():
        weights *= 0.5
    policy.save(path)
    assert client.post("/yard/policy").json() == {"reloaded": True}
    assert advise(client, "new") != before and len(stock(client)) == 3


@pytest.mark.parametrize(
    ("method", "route"),
    [("warm_up", "stock"), ("apply", "events"), ("export", "journal"), ("shadow_report", "report")],
)
def test_slow_work_is_waited_for_and_does_not_block_health(serve, monkeypatch, method, route):
    started = threading.Event()
    may_finish = threading.Event()
    original = getattr(PersistentYard, method)

    def slow(*arguments):
        started.set()
        assert may_finish.wait(120)
        return original(*arguments)

    monkeypatch.setattr(PersistentYard, method, slow)
    client = serve()
    verb = "POST" if route == "events" else "GET"
    with ThreadPoolExecutor() as threads:
        answer = threads.submit(client.request, verb, f"/yard/{route}", json=[place("C1")])
        assert started.wait(600)
        advice = threads.submit(advise, client, "new")
        assert client.get("/health").status_code == 200 and not answer.done()
        may_finish.set()
        assert answer.result().status_code == 200 and advice.result()["slots"]


def test_advice_that_must_wait_for_a_fit_leaves_the_event_loop(serve, monkeypatch):
    threads = []
    fit = departures.fit

    def note_thread(*arguments):
        threads.append(threading.current_thread().name)
        return fit(*arguments)

    monkeypatch.setattr(departures, "fit", note_thread)
    client = serve()
    for hour in range(REFIT_COUNTS[0]):
        post(client, "events", [place(f"C{hour}", hour=hour), retrieve(f"C{hour}", hour + 0.5)])
    assert advise(client, "new", hour=100)["slots"]
    assert [name.startswith("live-yard") for name in threads] == [True]


def test_a_wrong_start_names_its_cause_before_the_port_is_taken(cli, serve, write, tmp_path):
    serve()
    good = tmp_path / "layout.toml"
    state = tmp_path / "state"
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for options, cause in [
            (["--yard", good], "needs --state"),
            (["--state", state], "needs --yard"),
            (["--timezone", "UTC"], "needs --yard"),
            (["--yard", write("bad.toml", "[[block]]"), "--state", tmp_path / "new"], "bad.toml"),
            (["--yard", good, "--state", tmp_path / "new", "--timezone", "Moon"], "Moon"),
            (["--yard", good, "--state", good], "layout.toml"),
            (["--yard", good, "--state", state], "another"),
        ]:
            done = cli("serve", "--port", taken.getsockname()[1], *options)
            assert done.status == 2 and cause in done.err, options


def test_the_description_types_every_route(serve):
    response = serve().get("/openapi.json")
    description = response.json()
    names = re.findall(r"#/components/schemas/(\w+)", response.text)
    assert set(names) <= set(description["components"]["schemas"])
    events = description["paths"]["/yard/events"]["post"]
    assert {"200", "400", "409", "422", "503"} <= set(events["responses"])
    assert events["requestBody"]["content"]["application/json"]["schema"]["type"] == "array"
    assert set(description["paths"]["/yard/advice"]) == {"get", "post"}


def test_the_page_keeps_text_as_text_and_loads_nothing(serve):
    name = '<img src="x">'
    client = serve(layout(block(), block(name)))
    assert "No event has been recorded" in client.get("/").text
    advise(client, name, reserve=True)
    post(client, "events", [place("short", length_ft=20), place("<b>long", hour=1)])
    response = client.get("/")
    assert "<img" not in response.text and "<b>long" not in response.text
    assert response.text.count("&lt;img") >= 3 and "&lt;b&gt;long" in response.text
    assert not re.search(r"<script|https?:|url\(|style=", response.text)
    style = re.search(r"<style>(.*)</style>", response.text, re.DOTALL)[1]
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    assert response.headers["content-security-policy"].startswith(
        f"default-src 'none'; style-src 'sha256-{digest}'"
    )


def test_the_page_of_a_huge_yard_is_bounded(serve):
    client = serve(layout(block(bays=2000, rows=6), block("B", rows=500)))
    text = client.get("/").text
    assert text.count("<i ") < blocks.MAX_STACKS + 10 and 'href="?block=B"' in text
    assert client.get("/?block=B").text.count("<i ") < blocks.MAX_ROWS + 10
    assert client.get("/?block=C").status_code == 422


def test_a_long_container_spans_its_pair_of_bays_on_the_page(serve):
    client = serve(layout(block(bays=3, rows=2, paired_bays=True)))
    post(client, "events", [place("long", bay=2), place("short", bay=3, row=2, length_ft=20)])
    picture = client.get("/").text.partition('class="picture"')[2]
    squares = re.findall(r'<i class="h\d( long)?">(\d*)', picture)
    assert squares == [(" long", "1"), ("", ""), ("", "1"), ("", ""), ("", "")]


def test_the_page_and_the_routes_obey_the_token(serve):
    client = serve(token=TOKEN)
    for path in ("/", "/yard/stock", "/yard/journal"):
        assert client.get(path).status_code == 401
        assert client.get(path, headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 200
    assert client.get("/", auth=("", TOKEN)).status_code == 200
    assert client.post("/yard/events", json=[place("C1")], auth=("", TOKEN)).status_code == 401


def test_feeding_a_log_gives_the_replays_decisions(serve):
    log = simulated(appointments=0, weeks=2)
    assert not len(log.revisions.visit)
    visits = log.visits
    client = serve(log.layout)
    arrivals = {}
    for number, name in enumerate(visits.container.tolist()):
        planned = visits.planned[number]
        arrivals[name] = {
            "id": name,
            "length_ft": int(visits.length_ft[number]),
            "cargo": str(visits.cargo[number]),
            "weight_kg": float(visits.weight_kg[number]),
            "outbound_mode": MODES[visits.mode[number]],
            "outbound_visit": str(visits.call[number]),
            "inbound_visit": str(visits.inbound_call[number]),
            "discharge_port": str(visits.port[number]),
        }
        if not np.isnan(planned):
            arrivals[name]["planned_departure"] = datetime.fromtimestamp(planned, UTC).isoformat()
    moves = stowline.solve("yard", log).solution
    assert any(move["kind"] == "relocate" for move in moves)
    for number, move in enumerate(moves):
        container = arrivals[move["container"]] if move["kind"] == "place" else move["container"]
        question = {"time": move["time"], "container": container}
        event = {"event_id": f"e{number}", "kind": move["kind"], **question}
        if move["kind"] != "retrieve":
            event["slot"] = stack_of(post(client, "advice", question)["slots"][0])
            assert event["slot"] == stack_of(move), number
        post(client, "events", [event])


@pytest.mark.skipif(sys.platform == "win32", reason="it needs SIGKILL")
def test_kills_lose_no_acknowledged_event_and_apply_none_twice(serve):
    advise(serve(), "new")  # Now the kernels are in the cache.
    command = [sys.executable, BENCHMARK, "--only", "kills", "--kills", "3", "--containers", "200"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0 and "| 3 |" in done.stdout, done.stderr
