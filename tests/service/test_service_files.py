"""No request can make the service read a file."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import get_type_hints

import pytest
from yards import block, layout, time_at

from stowline import InputError, problems
from stowline.api.inputs import policy_of
from stowline.io.files import read_text
from stowline.service import slots, solves
from stowline.service.messages import SlotRequest, SolveRequest

EXAMPLES = Path(__file__).parents[2] / "examples"
SENTINEL = "sentinel-of-the-service.toml"
LAYOUT = '[[block]]\nname = "A"\nbays = 1\nrows = 2\ntiers = 2\n'
WAVES = """NAME : waves
DIMENSION : 2
EDGE_WEIGHT_TYPE : EUC_2D
CAPACITY : 50
NODE_COORD_SECTION
1 0 0
2 30 40
DEMAND_SECTION
1 0
2 1
SERVICE_TIME_SECTION
1 0
2 10
TIME_WINDOW_SECTION
1 0 20000
2 3600 9000
DEPOT_SECTION
1
-1
EOF
"""
# A good input of each problem, so that its reader gets as far as the option under test.
INPUTS = {
    "maze": ("S.\n.G\n", {}),
    "tsp": ("x,y\n0,0\n0,1\n1,1\n", {}),
    "vrp": ("x,y,demand\n0,0,0\n3,4,2\n", {"capacity": 3}),
    "yard": (f"container,arrival,departure\na,{time_at(0)},{time_at(1)}\n", {"layout": LAYOUT}),
    "relocation": ((EXAMPLES / "bay.csv").read_text(), {}),
    "dispatch": (WAVES, {}),
    "fleet": ("...\n...\n", {"robots": 2, "horizon": 5}),
    "picking": (
        (EXAMPLES / "orders.csv").read_text(),
        {"layout": (EXAMPLES / "warehouse.toml").read_text(), "capacity": 8},
    ),
}
EVERY_OPTION = [
    (name, option)
    for name in problems.REGISTRY
    for option in get_type_hints(problems.get(name).reader.options_type)
]
opened = []


def note_opening(event, arguments):
    if event == "open" and SENTINEL in str(arguments[0]):
        opened.append(Path(arguments[0]).absolute())


@pytest.fixture(scope="module", autouse=True)
def audit_hook():
    sys.addaudithook(note_opening)


def solve(name, text=None, **options):
    """Return the status and the answer, without the seconds, which vary."""
    good_text, good_options = INPUTS[name]
    request = SolveRequest(text=text or good_text, options=good_options | options, time_limit=0)
    status, body = solves.answer(name, request, None)
    answer = json.loads(body)
    answer.pop("notes", None)  # The first answer may say that kernels were compiled.
    for result in answer.get("results", ()):
        del result["seconds"]
    return status, answer


@pytest.fixture
def assert_blind(tmp_path, monkeypatch):
    """Return a check that `ask(path)` neither opens the file nor reveals whether it exists."""
    monkeypatch.chdir(tmp_path)
    sentinel = tmp_path / SENTINEL

    def check(ask):
        spellings = (str(sentinel), SENTINEL)
        without_file = [ask(path) for path in spellings]
        sentinel.write_text(LAYOUT)
        assert sentinel in opened, "the hook must see the test's own opening"
        opened.clear()
        assert [ask(path) for path in spellings] == without_file
        assert sentinel not in opened

    return check


@pytest.mark.parametrize(("name", "option"), EVERY_OPTION)
def test_no_option_names_a_file(name, option, assert_blind):
    assert_blind(lambda path: solve(name, **{option: path}))


@pytest.mark.parametrize("name", problems.REGISTRY)
def test_the_text_names_no_file(name, assert_blind):
    assert solve(name)[0] == 200
    assert_blind(lambda path: solve(name, text=path))


def test_a_reader_that_takes_a_plain_option_for_a_path_finds_no_file(assert_blind, monkeypatch):
    def read_all(sources, options):
        return read_text(Path(options.start))

    maze = problems.get("maze")
    monkeypatch.setattr(maze, "reader", replace(maze.reader, read_all=read_all))
    assert_blind(lambda path: solve("maze", start=path))
    assert "a file cannot be named here" in solve("maze", start=SENTINEL)[1]["detail"]


@pytest.mark.parametrize("field", ["layout", "timezone", "time", "container"])
def test_a_slot_request_names_no_file(field, assert_blind):
    good = SlotRequest(layout=layout(block()), time=time_at(0), stock=[], container={"id": "a"})
    policy = policy_of(problems.get("yard"), None)

    def ask(path):
        # A copy is not validated, so even a layout that is no table gets through to the answer.
        with pytest.raises(InputError) as refusal:
            slots.answer(good.model_copy(update={field: path}), policy)
        return str(refusal.value)

    assert_blind(ask)


def test_scenarios_are_given_as_text():
    scenarios = "version 1\n0 m 2 2 0 0 1 0 1\n0 m 2 2 0 0 1 1 2\n"
    status, answer = solve("maze", text="..\n..\n", scenarios=scenarios)
    assert status == 200
    assert [result["cost"] for result in answer["results"]] == [1, 2]


LEAGUE_FILES = {"map": "...\n...\n", "starts": "2\n0\n5\n", "tasks": "2\n1\n4\n"}
LEAGUE_KEYS = {"map": "mapFile", "starts": "agentFile", "tasks": "taskFile"}


def league_text(name):
    return json.dumps({**dict.fromkeys(LEAGUE_KEYS.values(), name), "teamSize": 2})


@pytest.mark.parametrize("option", LEAGUE_FILES)
def test_a_leagues_json_names_no_file(option, assert_blind):
    others = {name: text for name, text in LEAGUE_FILES.items() if name != option}
    assert_blind(lambda path: solve("fleet", text=league_text(path), **others))
    status, answer = solve("fleet", text=league_text(SENTINEL), **others)
    assert status == 422
    assert f"{LEAGUE_KEYS[option]} cannot be read" in answer["detail"]


def test_a_leagues_files_are_given_as_text():
    disturbances = {"closed": "0,2;1,0", "blockages": "cell,from,until\n1,0,2\n"}
    status, answer = solve("fleet", text=league_text("any"), **LEAGUE_FILES, **disturbances)
    assert status == 200
    assert answer["results"][0]["details"]["blockages"] == 1
