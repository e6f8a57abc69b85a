import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from dispatch_days import REQUEST
from fastapi.testclient import TestClient
from yards import block, layout, time_at

from stowline import Container, Dispatcher, LiveYard
from stowline.problems.yard.layout import layout_of
from stowline.service import app, guard, messages

EXAMPLES = Path(__file__).parents[2] / "examples"
TOKEN = "a-token-of-some-length"
SQUARE = {"text": "x,y,colour\n0,0,a\n0,1,b\n1,1,c\n1,0,d\n"}
BOOKED = {"outbound_mode": "vessel", "planned_departure": time_at(90)}
SNAPSHOT = {
    "layout": layout(block(rows=3)),
    "time": time_at(1),
    "stock": [
        {"id": f"r{row}", "block": "A", "bay": 1, "row": row, "tier": 1, "arrival": time_at(0)}
        | BOOKED
        | {"planned_departure": time_at(hour)}
        for row, hour in ((1, 20), (2, 110), (3, 60))
    ],
    "container": {"id": "x"} | BOOKED,
}


@pytest.fixture(scope="module")
def client():
    with TestClient(app.create(app.ServiceSettings()), "http://127.0.0.1") as client:
        assert client.get("/health").status_code == 200
        assert client.get("/ready").status_code == 503
        assert client.post("/solve/tsp", json=SQUARE).status_code == 503
        for _ in range(3000):
            if client.get("/ready").status_code == 200:
                break
            time.sleep(0.1)
        yield client


@pytest.mark.parametrize(
    ("problem", "name", "options"),
    [
        ("maze", "maze.txt", {}),
        ("tsp", "capitals.csv", {"start": "Lisbon"}),
        ("vrp", "deliveries.csv", {"capacity": 20, "speed": 35}),
        ("relocation", "bay.csv", {}),
        ("picking", "orders.csv", {"layout": "warehouse.toml", "capacity": 8}),
    ],
)
def test_solve_answers_as_the_command_line_does(client, cli, problem, name, options):
    paths = dict(options)
    texts = dict(options)
    if "layout" in options:
        paths["layout"] = EXAMPLES / options["layout"]
        texts["layout"] = paths["layout"].read_text()
    body = {"text": (EXAMPLES / name).read_text(), "options": texts, "time_limit": 0}
    [result] = messages.SolveAnswer(**client.post(f"/solve/{problem}", json=body).json()).results
    flags = [word for key, value in paths.items() for word in (f"--{key}", value)]
    [line] = cli("solve", problem, EXAMPLES / name, *flags, "--time-limit", 0, "--json").lines
    assert result.feasible and (result.cost, result.solution) == (line["cost"], line["solution"])


def test_a_wave_is_that_of_a_dispatcher(client):
    body = REQUEST | {"rule": "prize", "iterations": 50, "time_limit": 30, "away": {"1": "09:00"}}
    answer = client.post("/dispatch/wave", json=body).json()
    dispatcher = Dispatcher(
        REQUEST["depots"], REQUEST["waves"], rule="prize", fleet=REQUEST["fleet"], speed=60
    )
    decision = dispatcher.decide(REQUEST["orders"], "08:00", away={1: "09:00"}, iterations=50)
    assert answer == decision.to_dict() | {"notes": []}
    assert [route["vehicle"] for route in answer["routes"]] == [2]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"now": "soon"}, "now is 'soon'"),
        ({"orders": "orders.csv"}, "orders"),
        ({"time_limit": 31}, "time_limit"),
        ({"options": {"policy": "runs/ours"}}, "no option 'policy'"),
        ({"orders": [{str(column): 1} for column in range(101)]}, "100 columns"),
        # The name of a real fleet's file is taken for a table's text.
        ({"fleet": None, "options": {"speed": 60, "fleet": str(EXAMPLES / "fleet.csv")}}, "fleet"),
    ],
)
def test_a_bad_request_for_a_wave_is_refused(client, changes, cause):
    response = client.post("/dispatch/wave", json=REQUEST | {"rule": "prize"} | changes)
    assert response.status_code == 422 and cause in response.json()["detail"]


def test_slots_are_those_of_a_live_yard(client):
    yard = LiveYard(SNAPSHOT["layout"])
    for box in SNAPSHOT["stock"]:
        yard.place(
            Container(
                box["id"], outbound_mode="vessel", planned_departure=box["planned_departure"]
            ),
            ("A", 1, box["row"]),
            time_at(0),
        )
    slots = client.post("/yard/slots", json=SNAPSHOT).json()["slots"]
    advice = yard.advise(Container("x", **BOOKED), time_at(1))
    assert [(slot["row"], slot["reasons"]) for slot in slots] == [
        (choice.slot.row, choice.reasons) for choice in advice
    ]
    assert [slot["preference"] for slot in slots] == pytest.approx(
        [choice.preference for choice in advice]
    )
    moved = client.post("/yard/slots", json=SNAPSHOT | {"container": "r1"}).json()["slots"]
    assert {slot["row"] for slot in moved} == {2, 3}


def test_a_paired_block_counts_its_long_stacks_against_the_limit(client, monkeypatch):
    paired = layout(block(bays=5, rows=3, paired_bays=True))
    slots_in_memory = len(layout_of(paired).stacks()) * paired["block"][0]["tiers"]
    request = SNAPSHOT | {"layout": paired, "stock": []}
    monkeypatch.setattr("stowline.service.slots.MAX_SLOTS", slots_in_memory)
    assert client.post("/yard/slots", json=request).status_code == 200
    monkeypatch.setattr("stowline.service.slots.MAX_SLOTS", slots_in_memory - 1)
    assert client.post("/yard/slots", json=request).status_code == 422


def test_dangerous_goods_are_kept_apart(client):
    separation = [{"classes": ["3"], "away_from": ["5.1"], "bays": 0, "rows": 1}]
    request = SNAPSHOT | {
        "layout": layout(block(rows=3), separation=separation),
        "stock": [{"id": "a", "block": "A", "bay": 1, "row": 1, "tier": 1, "imo_class": "3"}],
        "container": {"id": "b", "imo_class": "5.1"},
    }
    assert [slot["row"] for slot in client.post("/yard/slots", json=request).json()["slots"]] == [3]


def test_a_path_is_only_text(client, write):
    path = write("layout.toml", '[[block]]\nname = "A"\nbays = 1\nrows = 1\ntiers = 1\n')
    body = {
        "text": f"container,arrival,departure\na,{time_at(0)},\n",
        "options": {"layout": path.read_text()},
    }
    assert client.post("/solve/yard", json=body).json()["results"][0]["cost"] == 0
    refusal = client.post("/solve/yard", json=body | {"options": {"layout": str(path)}})
    assert refusal.status_code == 422 and refusal.json()["detail"].startswith("layout: ")
    assert client.post("/solve/tsp", json=SQUARE).json()["notes"] == [
        "text: ignored the columns colour"
    ]


@pytest.mark.parametrize(
    ("path", "body", "words"),
    [
        ("/solve/tsp", SQUARE | {"options": {"rules": "r.py"}}, "no option 'rules'"),
        ("/solve/tsp", SQUARE | {"policy": "p"}, "policy: Extra inputs"),
        ("/solve/gym:CartPole-v1", SQUARE, "problem"),
        ("/solve/tsp", SQUARE | {"time_limit": 31}, "time_limit"),
        ("/solve/tsp", SQUARE | {"rule": "or-tools"}, "no time limit"),
        ("/solve/tsp", {"text": "x,y\n" + "1,1\n" * 20_001}, "too large for the service"),
        ("/solve/tsp", {"text": "x,y\n1,\n"}, "text, line 2: y is empty"),
        ("/solve/tsp", {"text": f"[[{'9' * 5000},0]]"}, "a list of rows"),
        ("/solve/picking", SQUARE | {"options": {"layout": "a=" + "[" * 3000}}, "layout"),
        ("/yard/slots", SNAPSHOT | {"time": "soon"}, "ISO 8601"),
        ("/yard/slots", SNAPSHOT | {"timezone": "../x"}, "no time zone"),
        ("/yard/slots", SNAPSHOT | {"container": "nobody"}, "not in the yard"),
        ("/yard/slots", SNAPSHOT | {"stock": SNAPSHOT["stock"] * 2}, "listed twice"),
        ("/yard/slots", SNAPSHOT | {"layout": layout(block(rows=2))}, "no slot of the layout"),
        ("/yard/slots", SNAPSHOT | {"layout": layout(block(bays=99_000))}, "limited to 250,000"),
    ],
)
def test_bad_requests_name_the_cause(client, path, body, words):
    answer = client.post(path, json=body)
    assert answer.status_code == 422 and words in answer.json()["detail"]


def test_bodies_and_queues_are_capped_and_slots_pass_a_long_solve(client, monkeypatch):
    assert client.post("/yard/slots", content=b" " * (messages.MAX_BODY + 1)).status_code == 413
    assert client.post("/yard/slots", content=iter([b" " * 2**20] * 9)).status_code == 413
    monkeypatch.setattr(guard, "MAX_WAITING", 0)
    long = {
        "text": "x,y\n" + "".join(f"{x},{x * x % 97}\n" for x in range(200)),
        "time_limit": 3,
    }
    with ThreadPoolExecutor(2) as pool:
        solves = [pool.submit(client.post, "/solve/tsp", json=long) for _ in range(2)]
        while not any(solve.done() for solve in solves):
            time.sleep(0.01)
        assert client.post("/yard/slots", json=SNAPSHOT).status_code == 200
        assert not all(solve.done() for solve in solves)
    assert sorted(solve.result().status_code for solve in solves) == [200, 503]


def test_the_description_is_typed_and_metrics_count(client):
    client.post("/yard/slots", json=SNAPSHOT)
    assert {"SlotRequest", "Ranked", "Solved"} < client.get("/openapi.json").json()["components"][
        "schemas"
    ].keys()
    assert (
        'stowline_request_seconds_count{route="yard",status="200"}' in client.get("/metrics").text
    )


def test_only_local_programs_may_call_without_a_token(client, cli, monkeypatch):
    for headers in ({"host": "site.example"}, {"origin": "http://site.example"}):
        assert client.get("/metrics", headers=headers).status_code == 403
    monkeypatch.delenv("STOWLINE_TOKEN", raising=False)
    assert "set STOWLINE_TOKEN" in cli("serve", "--host", "0.0.0.0").err
    guarded = TestClient(app.create(app.ServiceSettings(token=TOKEN)))
    statuses = [
        guarded.get("/metrics", headers={"authorization": header}).status_code
        for header in ("", "Bearer no", f"Bearer {TOKEN}")
    ]
    assert statuses == [401, 401, 200] and guarded.get("/health").status_code == 200
