import importlib.util
import json
import re

import pytest

SQUARE = "id,x,y\n=1+1,0,0\n<b>x</b>,1,1\nc,1,0\nd,0,1\n"
NUMBERED = "id,x,y\n10,0,0\n20,3,0\n30,3,4\n"


def test_solve_prints_a_line_of_json_for_each_instance_in_order(cli, write):
    done = cli("solve", "tsp", write("a.csv", SQUARE), "--json", write("b.csv", NUMBERED))
    assert done.status == 0
    assert [(line["instance"], line["cost"], line["feasible"]) for line in done.lines] == [
        ("a", 4, True),
        ("b", 12, True),
    ]
    assert {"seconds", "method", "solution"} < done.lines[0].keys()
    assert sorted(done.lines[1]["solution"]) == [10, 20, 30]


def test_an_unreachable_goal_exits_with_1(cli, write):
    done = cli("solve", "maze", write("m.txt", "S#G\n"), "--json")
    assert done.status == 1
    assert (done.lines[0]["feasible"], done.lines[0]["cost"]) == (False, None)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["solve", "chess", "a.csv"], "choose from maze, tsp"),
        (["solve", "tsp", "missing.csv"], "missing.csv: No such file"),
        (["solve", "tsp", "a.csv", "missing.csv"], "missing.csv"),
        (["solve", "tsp", "a.csv", "--rule", "magic"], "choose from nn"),
        (["solve", "tsp", "a.csv", "--time-limit", "-1"], "time_limit"),
        (["solve", "tsp", "a.csv", "--time-limit", "nan"], "time_limit"),
        (["solve", "tsp", "a.csv", "--time-limit", "0", "--decode", "beam"], "single pass"),
        (["solve", "tsp", "a.csv", "--width", "1000000000"], "limited"),
        (["solve", "tsp", "a.csv", "--policy", "a.csv"], "not a Stowline policy"),
        (["solve", "tsp", "a.csv", "--out", "a.csv"], "one of the inputs"),
        (["solve", "tsp", "a.csv", "--out", "a.xlsx"], ".tour"),
        (["solve", "tsp", "a.csv", "--out", "a.csv/b.csv"], "cannot write"),
        (["solve", "tsp", "a.csv", "a.csv", "--out", "a.tour"], "one solution"),
        (["solve", "tsp", "a.csv", "--goal", "1,1"], "unrecognized"),
        (["train", "tsp", "--out", "run", "--set", "ppo"], "NAME=VALUE"),
        (["train", "tsp", "--out", "run", "--config", "a.csv"], "a.csv: .*line 1"),
        (["evaluate", "tsp", "--set", "problem.citys=5"], "citys"),
        (["evaluate", "tsp", "--instances", "0"], "between"),
    ],
)
def test_bad_usage_exits_with_2_before_any_work(cli, write, monkeypatch, words, message):
    path = write("a.csv", SQUARE)
    monkeypatch.chdir(path.parent)
    done = cli(*words)
    assert (done.status, done.out) == (2, "")
    assert re.search(message, done.err)
    assert list(path.parent.iterdir()) == [path] and path.read_text() == SQUARE


def test_output_files_keep_ids_as_text(cli, write, tmp_path):
    cli("solve", "tsp", write("a.csv", SQUARE), "--out", tmp_path / "new" / "t.csv")
    assert (tmp_path / "new" / "t.csv").read_text().startswith("instance,stop,id\na,1,'=1+1\n")
    cli(
        "solve",
        "tsp",
        write("b.csv", NUMBERED),
        "--start",
        20,
        "--end",
        10,
        "--out",
        tmp_path / "t.tour",
    )
    assert (tmp_path / "t.tour").read_text().endswith("3\nTOUR_SECTION\n20\n30\n10\n-1\nEOF\n")
    cli("solve", "maze", write("m.txt", "S.G"), "--out", tmp_path / "p.csv")
    assert (tmp_path / "p.csv").read_text() == "instance,step,x,y\nm,0,0,0\nm,1,1,0\nm,2,2,0\n"
    cli("solve", "maze", tmp_path / "m.txt", "--out", tmp_path / "p.json")
    assert json.loads((tmp_path / "p.json").read_text())["cost"] == 2


@pytest.mark.parametrize(
    ("problem", "text"),
    [("maze", "S#G\n"), ("tsp", SQUARE), ("tsp", "0,1\n1,0\n"), ("tsp", "lat,lon\n1,2\n")],
)
def test_plots_are_pictures_whatever_the_name(cli, write, tmp_path, problem, text):
    cli("solve", problem, write("$_{x$.txt", text), "--plot", tmp_path / "p.png")
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")


def test_train_then_evaluate_and_report(cli, write, tmp_path):
    maze = write("<b>x.txt", "S..\n#..\n..G\n")
    run = tmp_path / "run"
    trained = cli("train", "maze", maze, "--out", run, "--steps", "4e3", "--set", "ppo.epochs=2")
    assert trained.out == f"{run / 'policy.safetensors'}\n" and "test reward" in trained.err
    done = cli("evaluate", "maze", maze, "--policy", run, "--report", tmp_path / "r.html")
    assert "trained on 1 of these instances: <b>x" in done.out
    page = (tmp_path / "r.html").read_text()
    assert "&lt;b&gt;x" in page and "<b>x" not in page and "--set ppo.epochs=2" in page
    assert all(source.startswith("data:image/png") for source in re.findall('src="([^"]*)', page))
    assert page.count("<img") >= 2 and "http" not in re.sub('"data:[^"]*', "", page).replace(
        "http-equiv", ""
    )


def test_evaluate_as_json_pairs_every_method(cli):
    [report] = cli("evaluate", "tsp", "--instances", 5, "--width", 8, "--json").lines
    methods = {method["name"]: method for method in report["methods"]}
    assert {
        "policy",
        "nn",
        "look-ahead",
        "policy + beam",
        "look-ahead + beam",
        "or-tools",
    } < methods.keys()
    costs = [instance["costs"] for instance in report["instances"]]
    excess = [100 * (cost["nn"] / cost["policy"] - 1) for cost in costs]
    assert methods["nn"]["versus_policy"]["mean"] == pytest.approx(sum(excess) / 5)
    assert methods["or-tools"]["gap"]["mean"] == 0 and methods["policy"]["decision_seconds"] > 0


def test_a_missing_extra_names_the_command_that_adds_it(cli, monkeypatch, tmp_path):
    find = importlib.util.find_spec
    monkeypatch.setattr(
        importlib.util,
        "find_spec",
        lambda name: None if name in ("torch", "ortools") else find(name),
    )
    done = cli("train", "maze", "--out", tmp_path)
    assert done.status == 2 and 'pip install ".[train]"' in done.err
    done = cli("evaluate", "tsp", "--instances", 2)
    assert done.status == 0 and ".[reference]" in done.err and "no proven optimum" in done.out
