"""`--help` shows what applies to a problem, and the Python API shows its keywords."""

import inspect
import re
import subprocess
import sys
from argparse import ArgumentParser

import pytest

import stowline
from stowline import problems
from stowline.api.inputs import problem_of
from stowline.cli import arguments
from stowline.cli.assignments import parse_assignments
from stowline.cli.main import PROBLEM_COMMANDS

EVERY = set(problems.REGISTRY)
OFFLINE = EVERY - {"yard", "dispatch", "fleet"}
TIMED = EVERY - {"yard"}
STEERED = {"tsp", "vrp", "picking"}
API_COMMANDS = ["solve", "evaluate", "train", "specialise", "tune"]


@pytest.fixture
def help_of(cli):
    def help_of(command, problem):
        done = cli(command, problem, "--help")
        assert done.status == 0
        return " ".join(done.out.split())

    return help_of


@pytest.mark.parametrize(
    ("command", "option", "expected"),
    [
        ("solve", "--time-limit", TIMED),
        ("solve", "--iterations", STEERED | {"dispatch", "fleet"}),
        ("solve", "--step-ms", {"fleet"}),
        ("solve", "--decode", OFFLINE),
        ("solve", "--width", OFFLINE),
        ("solve", "--pair", OFFLINE),
        ("solve", "--steering", STEERED),
        ("solve", "--workers", EVERY),
        ("evaluate", "--time-limit", TIMED),
        ("evaluate", "--workers", OFFLINE),
        ("evaluate", "--pair", OFFLINE),
        ("evaluate", "--runs", {"tsp"}),
        ("evaluate", "--fleet-sizes", {"fleet"}),
        ("train", "--part", STEERED),
        ("train", "--preset", {"maze", "tsp", "yard"}),
        ("tune", "--preset", {"maze", "tsp", "yard"}),
    ],
)
def test_an_option_is_shown_only_where_it_applies(help_of, command, option, expected):
    assert {name for name in EVERY if f"{option} " in help_of(command, name)} == expected


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("solve", "log.csv --time-limit 0 --decode greedy --width 2 --pair select"),
        ("evaluate", "--time-limit 0 --workers 2 --runs 3 --pair select"),
        ("train", "--out run --part constructor --preset default"),
    ],
)
def test_hidden_options_are_still_accepted(command, words):
    parser = ArgumentParser()
    getattr(arguments, command)(parser, problem_of("yard"))
    _, unknown = parser.parse_known_args(words.split())
    assert unknown == []


@pytest.mark.parametrize("problem", problems.REGISTRY)
def test_no_example_is_another_problems_or_another_commands(help_of, problem):
    for command in PROBLEM_COMMANDS:
        text = help_of(command, problem)
        assert "Easting" not in text and "skills" not in text
        assert ("ppo." in text) == (command in ("train", "specialise", "tune"))


@pytest.mark.parametrize("problem", problems.REGISTRY)
def test_the_generators_example_works(help_of, problem):
    example = re.search(r"as in (problem\.\S+);", help_of("generate", problem))[1]
    assert len(stowline.generate(problem, settings=parse_assignments([example]))) == 1


def test_an_input_option_with_a_range_keeps_its_description(help_of):
    assert "--pickers PICKERS for due times" in help_of("solve", "picking")


@pytest.mark.parametrize("command", API_COMMANDS)
def test_every_option_is_a_typed_and_documented_keyword(command):
    problem = problem_of("tsp")
    parser = ArgumentParser()
    getattr(arguments, command)(parser, problem)
    words = ["a.csv"] if command in ("solve", "evaluate") else ["--out", "run"]
    options = set(vars(parser.parse_args(words))) - {"files", "json", "plot", "out"}
    function = getattr(stowline, command)
    parameters = inspect.signature(function).parameters
    assert options <= set(parameters)
    for name, parameter in parameters.items():
        assert parameter.annotation is not parameter.empty
        assert f"{name}: " in function.__doc__


def test_solve_and_solve_all_take_the_same_arguments():
    one = inspect.signature(stowline.solve)
    assert one.parameters == inspect.signature(stowline.solve_all).parameters


def modules_after(*words):
    script = "import sys; from stowline.cli.main import main; main(); print(*sys.modules)"
    command = [sys.executable, "-c", script, *map(str, words)]
    return set(subprocess.check_output(command, text=True).splitlines()[-1].split())


def test_the_top_help_loads_no_numba():
    assert not {"numba", "numpy"} & modules_after("--help")


def test_solving_loads_neither_evaluation_nor_training(write):
    modules = modules_after("solve", "maze", write("m.txt", "S.G"), "--time-limit", 0)
    assert "stowline.solving" in modules
    assert not {"stowline.evaluation", "stowline.training", "stowline.thesis.ceiling"} & modules
