import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from stowline.core.errors import InputError
from stowline.core.settings import parse
from stowline.io.files import files_in_memory
from stowline.problems.fleet.instance import FleetInstance, Floor
from stowline.problems.fleet.io.files import is_collection, read_all
from stowline.problems.fleet.io.options import FleetOptions

EXAMPLES = Path(__file__).parents[3] / "examples"
GRID = ["....", ".@..", "...."]
MAP = "type octile\nheight 3\nwidth 4\nmap\n....\n.@..\n....\n"
SETUP = {
    "mapFile": "maps/a.map",
    "agentFile": "a.agents",
    "teamSize": 2,
    "taskFile": "a.tasks",
    "numTasksReveal": 1,
    "taskAssignmentStrategy": "roundrobin",
}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, text):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return name


def read(source, **options):
    [instance] = read_all([source], parse(FleetOptions, options))
    return instance


def refused(message):
    return pytest.raises(InputError, match=re.escape(message))


def league(agents="3\n0\n3\n11\n", tasks="3\n8\n2\n7\n", **changes):
    write("site/maps/a.map", MAP)
    write("site/a.agents", agents)
    write("site/a.tasks", tasks)
    return write("site/a.json", json.dumps(SETUP | changes))


def test_a_league_instance_takes_its_team_from_the_first_agents():
    instance = read(league())
    assert (instance.name, instance.floor.rows) == ("a", tuple(GRID))
    assert (instance.starts.tolist(), instance.tasks.tolist()) == ([0, 3], [8, 2, 7])
    assert (instance.horizon, instance.turning, instance.following) == (1000, True, True)


def test_robots_beyond_the_agents_are_drawn_only_on_request():
    path = league(teamSize=11)
    with refused("teamSize is 11, but site/a.agents has 3 starts; --robots 11 draws the others"):
        read(path)
    starts = read(path, robots=11).starts.tolist()
    assert starts[:3] == [0, 3, 11]
    assert sorted(starts) == [0, 1, 2, 3, 4, 6, 7, 8, 9, 10, 11]
    assert read(path, robots=1).starts.tolist() == [0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"taskAssignmentStrategy": "greedy"}, "a.json: taskAssignmentStrategy is 'greedy'"),
        ({"numTasksReveal": 3}, "numTasksReveal is 3"),
        ({"version": "2024 LoRR", "numTasksReveal": 1.5}, "only the League's format of 2023"),
        ({"teamSize": "2"}, "teamSize must be a whole number"),
        ({"mapFile": None}, "mapFile must be the name of a file"),
        ({"mapFile": "a\0b"}, "mapFile must be the name of a file"),
        ({"taskFile": "lost"}, "taskFile cannot be read (site/lost: No such file"),
        ({"actualPaths": []}, "the result of a run"),
        ({"tasks": "# version for LoRR 2024\n1\n3,8\n"}, "a.tasks, line 3: this line has several"),
        ({"tasks": "3\n8\n2\n"}, "a.tasks, line 1: the first number must count the cells"),
        ({"tasks": "0\n"}, "a.tasks: there are no cells in it"),
        ({"tasks": "2\n8\nx\n"}, "a.tasks, line 3: 'x' is not the number of a cell"),
        ({"tasks": "2\n8\n\n5\n"}, "line 4: the goal at row 1, column 1 (cell 5) is in a wall"),
        ({"tasks": "2\n8\n12\n"}, "line 3: the goal in cell 12 is off the floor"),
        ({"agents": "2\n-1\n3\n"}, "a.agents, line 2: the start in cell -1 is off the floor"),
        ({"agents": "2\n3\n3\n"}, "line 3: robots 0 and 1 both start at row 0, column 3"),
    ],
)
def test_a_wrong_league_instance_is_refused(changes, message):
    with refused(message):
        read(league(**changes))


def test_a_team_size_may_have_a_decimal_point():
    assert read(league(teamSize=3.0)).num_robots == 3


def test_empty_lists_close_and_block_nothing():
    instance = read(GRID, robots=1, closed=[], blockages=[])
    assert (instance.floor.rows, len(instance.blockages)) == (tuple(GRID), 0)


def test_broken_json_is_refused_with_its_line():
    with refused("a.json, line 1: this is not valid JSON"):
        read(write("a.json", "// ours\n" + json.dumps(SETUP)))
    with refused("a.json, line 2: this is not valid JSON"):
        read(write("a.json", '{\n"teamSize": }'))


def test_lists_may_have_comments_and_look_like_totals():
    assert read(league(tasks="# ours\n3\n1\n# more\n2\n3\n")).tasks.tolist() == [1, 2, 3]


@pytest.mark.parametrize("key", ["mapFile", "agentFile", "taskFile"])
def test_with_files_in_memory_a_league_file_cannot_name_one_on_the_disk(key):
    league()
    on_disk = str(Path("site", SETUP[key]).resolve())
    given = {"maps/a.map": MAP, "a.agents": "2\n0\n3\n", "a.tasks": "1\n8\n"}
    given["text"] = json.dumps(SETUP | {key: on_disk})
    texts = {name: text.encode() for name, text in given.items()}
    with files_in_memory(texts), refused(f"{key} cannot be read (a file cannot be named here"):
        read("text")


def test_options_take_the_place_of_the_files_that_a_league_file_names():
    given = {"text": json.dumps(SETUP), "map": MAP, "starts": "3\n0\n3\n4", "tasks": "cell\n8"}
    given["closed"] = "0,1;2,3"
    with files_in_memory({name: text.encode() for name, text in given.items()}):
        instance = read("text", map="map", starts="starts", tasks="tasks", closed="closed")
    assert instance.floor.rows == (".@..", ".@..", "...@")
    assert (instance.starts.tolist(), instance.tasks.tolist()) == ([0, 3], [8])


@pytest.mark.parametrize(
    "text",
    [
        ".GES>v\n@TOW#X\n<^....\n",
        ". g e s > V\n@ t o w # x\n\n< ^ . . . .\n",
        ".;.;E;S;>;v\n#;#;#;#;#;X\n<;^;.;.;.;.\n;;;;;\n",
        "type octile\nheight 3\nwidth 6\nmap\n.GES>v\n@TOW#X\n<^....\n",
    ],
)
def test_every_spelling_of_a_floor_is_the_same(text):
    assert read(write("a.txt", text), robots=1).floor.rows == ("..ES>v", "@@@@@@", "<^....")


@pytest.mark.parametrize("source", [GRID, Floor(tuple(GRID)), np.arange(12).reshape(3, 4) == 5])
def test_python_data_is_a_floor(source):
    instance = read(source, starts=[[2, 3], [0, 0]], tasks=[1, 8], blockages=[[0, 2, 3, 9]])
    assert instance.floor.rows == tuple(GRID)
    assert (instance.starts.tolist(), instance.tasks.tolist()) == ([11, 0], [1, 8])
    assert instance.blockages.tolist() == [[2, 3, 9]]


def test_rows_are_one_source_and_names_are_several():
    assert not is_collection(GRID)
    assert not is_collection([[0, 1], [0, 0]])
    assert is_collection(["a.map", "TEST"])
    assert is_collection([GRID, GRID])


@pytest.mark.parametrize(
    "text",
    [
        "row,column\n0,2\n2,1\n",
        "Our goals\n\nCol;Row;Note\n2;0;a\n1,0;2;b\n",
        "x\ty\n2\t0\n1\t2\n",
        "goal_row,goal_col\n0,2\n2,1\n",
        "cell\n2\n9\n",
        "2\n2\n9\n",
    ],
)
def test_every_form_of_a_list_of_cells_is_the_same(text):
    path = write("cells.csv", text)
    instance = read(GRID, starts=path, tasks=path)
    assert instance.starts.tolist() == instance.tasks.tolist() == [2, 9]
    assert read(GRID, robots=1, closed=path).floor.rows == ("..@.", ".@..", ".@..")


def test_a_data_frame_with_other_headers_holds_tasks():
    frame = pd.DataFrame({"a": [0, 2], "b": [2, 1]})
    assert read(GRID, robots=1, tasks=frame, columns="row=a,column=b").tasks.tolist() == [2, 9]


@pytest.mark.parametrize("text", ["0,2;2,1", "(0, 2); (2, 1);", "0,2 2,1", "0,2,\n2,1\n,"])
def test_closed_cells_are_a_text_or_a_file_of_it(text):
    for closed in (text, write("closed.txt", text)):
        assert read(GRID, robots=1, closed=closed).floor.rows == ("..@.", ".@..", ".@..")


def test_blockages_in_closed_cells_are_dropped_and_the_others_add_to_the_drawn_ones():
    path = write("b.csv", "row,column,from,until\n0,1,5,8\n2,3,0,70\n0,3,1,2\n")
    given = read(GRID, robots=1, blockages=path, closed="0,3").blockages
    assert given.tolist() == [[1, 5, 8], [11, 0, 70]]
    assert len(read(GRID, robots=1, blockages=path, blocked=0.1).blockages) > 3


@pytest.mark.parametrize(
    ("grid", "options", "message"),
    [
        ("...", {"robots": None}, "a.txt: a floor needs its robots"),
        ("..@.", {"robots": 3}, "a.txt: 3 robots do not fit on a floor with 2 connected free"),
        ("...\n..", {}, "a.txt, line 2: this row has 2 cells instead of 3"),
        ("...\n.?.", {}, "line 2: '?' in column 2 is none of"),
        ("@X", {}, "a.txt: the floor has no free cell"),
        (".@.", {}, "no two free cells are connected"),
        ("...", {"map": "b.map"}, "--map does not go with"),
        ("...", {"robots": 201, "horizon": 10**6}, "the horizon can be 995,024"),
        ("..X", {"tasks": [2]}, "the goal at row 0, column 2 (cell 2) is closed"),
        ("...", {"starts": [0], "closed": "0,0"}, "(cell 0) is closed"),
        ("...", {"closed": "0,3"}, "row 0, column 3 is off the floor, which has rows 0 to 0"),
        ("...", {"closed": "0,1,2"}, "expected a row and a column for each cell"),
        ("...", {"closed": "0,1,0,2"}, "expected a row and a column for each cell"),
        ("...", {"tasks": [[0, 1.5]]}, "column is not a whole number"),
        ("...", {"tasks": [1e30]}, "cell is too large"),
        ("...", {"tasks": [0, [0, 1]]}, "must all be (row, column) or (cell)"),
        ("...", {"tasks": 3}, "tasks takes a file, a data frame or a list"),
        ("..@.", {"tasks": [3, 0]}, "line 1: the goal at row 0, column 3 (cell 3) is unreachable"),
        ("..>.", {"tasks": [0, 3]}, "(cell 3) has no way back to the other goals"),
        ("..>.", {"starts": [3]}, "the start at row 0, column 3 (cell 3) is cut off"),
        ("..@", {"blockages": [[0, 2, 0, 1]]}, "the blockage at row 0, column 2 (cell 2) is in a"),
        ("...", {"blockages": [[0, 2, 4, 4]]}, "must end after it begins"),
        ("...", {"blockages": [[0, 2, -1, 4]]}, "begins before step 0"),
    ],
)
def test_impossible_input_is_refused(grid, options, message):
    with refused(message):
        read(write("a.txt", grid), **{"robots": 1} | options)


def test_a_robot_may_start_where_it_cannot_return():
    assert read([".>.."], starts=[0]).starts.tolist() == [0]


def test_goals_in_closed_cells_can_be_skipped():
    assert read(league(), closed="0,2", bad_rows="skip").tasks.tolist() == [8, 7]


def test_a_shelf_that_is_cut_off_is_reported(caplog):
    assert set(read(["E.S@S"], robots=1).tasks) == {0, 2}
    assert "get no tasks: 1 in all, the first at row 0, column 4" in caplog.text


def test_the_seed_decides_all_that_is_drawn():
    options = {"robots": 4, "blocked": 0.1, "delay": 0.5}
    first, same, other = (read(GRID, tasks_seed=seed, **options) for seed in (1, 1, 2))
    assert first.fingerprint() == same.fingerprint()
    for name in ("starts", "tasks", "blockages", "seed"):
        assert not np.array_equal(getattr(first, name), getattr(other, name))


INSTANCE = FleetInstance("mine", Floor(tuple(GRID)), np.array([0, 3]), np.array([8, 2]), 50)


def test_an_instance_keeps_all_that_no_option_changes():
    assert read(INSTANCE) is INSTANCE
    assert read(replace(INSTANCE, starts=[0, 3])).starts.dtype == np.int64
    changed = read(INSTANCE, robots=5, no_turning=True, no_following=True, service_time=2)
    assert (changed.num_robots, changed.turning, changed.following) == (5, False, False)
    assert (changed.horizon, changed.service_time) == (50, 2)
    frame = pd.DataFrame({"cell": [1], "from": [2], "until": [3]})
    assert read(INSTANCE, blockages=frame).blockages.tolist() == [[1, 2, 3]]
    with refused("--closed does not go with a FleetInstance"):
        read(INSTANCE, closed="0,1")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"starts": [3, 3]}, "starts[1]: robots 0 and 1 both start at row 0, column 3"),
        ({"starts": [0.5]}, "starts must be an array of one or more cell numbers"),
        ({"tasks": []}, "tasks must be an array of one or more cell numbers"),
        ({"tasks": [0, 5]}, "tasks[1]: the goal at row 1, column 1 (cell 5) is in a wall"),
        ({"tasks": [-1]}, "tasks[0]: the goal in cell -1 is off the floor"),
        ({"blockages": [[12, 0, 1]]}, "blockages[0]: the blockage in cell 12 is off the floor"),
        ({"blockages": [1, 2, 3]}, "blockages must be an array"),
        ({"horizon": 0}, "horizon must be a whole number from 1"),
        ({"delay": 1.0}, "delay must be a probability"),
        ({"floor": Floor(("..", "."))}, "row 1 has 1 cells instead of 2"),
        ({"floor": Floor((".#",))}, "row 0 has '#'"),
        ({"floor": Floor(("." * 1100,) * 1001)}, "a floor is limited to 1,100,000 cells"),
        ({"floor": GRID}, "a floor is a Floor"),
    ],
)
def test_an_impossible_instance_is_refused(changes, message):
    with refused(message):
        read(replace(INSTANCE, **changes))


def test_the_example_alternates_between_shelves_and_stations():
    tasks = str(EXAMPLES / "floor-tasks.csv")
    instance = read(EXAMPLES / "floor.txt", robots=60, tasks=tasks)
    letters = instance.floor.letters[instance.tasks].reshape(-1, 60)
    assert (letters != np.roll(letters, 1, axis=0)).all()
