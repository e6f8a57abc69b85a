"""Signals, errors and a failing standard output lose no answer and spoil no file."""

import json
import os
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from stowline import InputError
from stowline.core.checker import Checker
from stowline.solving.runner import Runner

pytestmark = pytest.mark.skipif(os.name != "posix", reason="They need POSIX signals and pipes.")

STOWLINE = [sys.executable, "-m", "stowline"]
# This runs the command, and says when a search is under way. The search then waits for the signal,
# so that it cannot finish first.
WAITING_STOWLINE = """
import os, sys
from stowline.cli.main import main
from stowline.solving import decoding

must_stop = decoding.must_stop
calls = []

def waiting(limits):
    if limits is not decoding.UNLIMITED:
        calls.append(limits)
        if len(calls) == 3:
            os.write(2, b"searching\\n")
        if len(calls) >= 3:
            limits.stop.wait()
    return must_stop(limits)

decoding.must_stop = waiting
sys.exit(main(sys.argv[1:]))
"""


def interrupted(number, *words):
    command = [sys.executable, "-c", WAITING_STOWLINE, "solve", *map(str, words), "--json"]
    command += ["--time-limit", "100000"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            assert "searching\n" in process.stderr
            process.send_signal(number)
            out, err = process.communicate(timeout=600)
        finally:
            process.kill()
    assert "Traceback" not in err
    return process.returncode, [json.loads(line) for line in out.splitlines()]


@pytest.fixture
def bay(write):
    stacks = np.random.default_rng(0).permutation(60).reshape(10, 6) + 1
    return write("bay.txt", "10 60\n" + "".join(f"6 {' '.join(map(str, s))}\n" for s in stacks))


@pytest.fixture
def mazes(write):
    return [write(f"{name}.txt", "S..\n#..\n..G\n") for name in "abc"]


@pytest.mark.parametrize(
    ("number", "options"),
    [
        (signal.SIGINT, []),
        (signal.SIGTERM, ["--workers", 2]),
        (signal.SIGINT, ["--rule", "minmax"]),
        (signal.SIGINT, ["--decode", "sample"]),
    ],
)
def test_a_signal_ends_relocation_with_its_best_so_far(bay, tmp_path, number, options):
    out = tmp_path / "moves.json"
    status, [result] = interrupted(number, "relocation", bay, "--out", out, *options)
    assert status == 0
    assert result["feasible"] and result["method"].endswith(", interrupted")
    assert json.loads(out.read_text()) == result


def test_a_signal_ends_the_search_of_a_yard_of_bays(write):
    stacks = np.random.default_rng(0).permutation(90).reshape(3, 6, 5) + 1
    lines = ["yard 3 6 7 90 90"]
    for bay, row in np.ndindex(3, 6):
        containers = " ".join(f"{label} {label}" for label in stacks[bay, row])
        lines.append(f"{bay + 1} {row + 1} 5 {containers}")
    status, [result] = interrupted(signal.SIGINT, "relocation", write("y.txt", "\n".join(lines)))
    assert status == 0
    assert result["feasible"] and result["method"].endswith(", interrupted")


@pytest.mark.parametrize("decoder", ["beam", "sample"])
def test_a_signal_ends_decoding_with_its_best_so_far(mazes, decoder):
    status, [result] = interrupted(signal.SIGTERM, "maze", mazes[0], "--decode", decoder)
    assert (status, result["cost"]) == (0, 4)
    assert result["method"].endswith(", interrupted")


def test_a_signal_stops_all_workers_and_spares_an_older_file(bay, write):
    out = write("moves.json", "older")
    words = ["relocation", *[bay] * 5, "--workers", 2, "--out", out]
    status, results = interrupted(signal.SIGINT, *words)
    assert status == 130
    assert [result["feasible"] for result in results] == [True, True]
    assert out.read_text() == "older"
    assert len(out.with_name("moves.partial-1.json").read_text().splitlines()) == 2


def fail():
    raise InputError("this one fails")


@pytest.mark.parametrize(
    ("mishap", "status"), [(fail, 2), (lambda: signal.raise_signal(signal.SIGTERM), 130)]
)
def test_a_run_that_ends_early_keeps_its_answers(cli, mazes, monkeypatch, mishap, status):
    with_rule = Runner.with_rule

    def failing(solver, instance, **arguments):
        if instance.name == "c":
            mishap()
        return with_rule(solver, instance, **arguments)

    monkeypatch.setattr(Runner, "with_rule", failing)
    out = mazes[0].with_name("paths.json")
    for name in ("paths.json", "paths.partial-1.json", "paths.partial-2.json"):
        done = cli("solve", "maze", *mazes, "--rule", "bfs", "--out", out)
        assert done.status == status
        assert f"{name} holds only 2 of 3" in done.err
        assert len(out.with_name(name).read_text().splitlines()) == 2


def test_without_a_solution_an_older_file_is_reported(cli, write):
    out = write("path.csv", "older")
    done = cli("solve", "maze", write("m.txt", "S#G\n"), "--out", out)
    assert done.status == 1
    assert f"{out} was left in place" in done.err
    assert out.read_text() == "older"


def test_a_partial_plan_is_shown_and_written(cli, mazes, monkeypatch, tmp_path):
    result = Checker.result

    def partial(*arguments):
        details = {"unassigned": ["far"]}
        return replace(result(*arguments), feasible=False, cost=None, details=details)

    monkeypatch.setattr(Checker, "result", partial)
    shown = cli("solve", "maze", mazes[0], "--rule", "bfs")
    assert shown.status == 1
    assert 'unassigned: ["far"]\n[[0, 0], ' in shown.out
    cli("solve", "maze", mazes[0], "--rule", "bfs", "--out", tmp_path / "path.csv")
    assert (tmp_path / "path.csv").read_text().endswith("a,4,2,2\n")


def test_a_reader_that_leaves_does_not_cut_the_file_short(mazes, write):
    out = write("paths.json", "older")
    reader, writer = os.pipe()
    os.close(reader)
    command = [*STOWLINE, "solve", "maze", *mazes, "--out", out]
    status = subprocess.call(command, stdout=writer, stderr=writer)
    os.close(writer)
    assert status == 141
    assert len(out.read_text().splitlines()) == 3


def assert_one_line_error(redirection, *words):
    command = ["sh", "-c", f'"$@" {redirection}', "sh", *STOWLINE, *words]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2
    assert "Traceback" not in done.stderr
    assert done.stderr.splitlines()[-1].startswith("stowline: error: standard output cannot")


@pytest.mark.skipif(sys.platform != "linux", reason="It needs /dev/full.")
@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
def test_a_full_or_closed_output_is_an_error_after_the_files_are_written(
    mazes, tmp_path, redirection
):
    assert_one_line_error(redirection, "solve", "maze", *mazes, "--out", tmp_path / "paths.json")
    assert len((tmp_path / "paths.json").read_text().splitlines()) == 3
    folder = tmp_path / "generated"
    assert_one_line_error(redirection, "generate", "maze", "--instances", "3", "--out", folder)
    assert len(list(folder.iterdir())) == 3
    assert_one_line_error(redirection, "evaluate", "maze", *mazes)
    assert_one_line_error(redirection, "--help")


def test_a_flag_is_not_taken_for_a_file_when_the_output_is_one(write, tmp_path):
    cities = write("line.csv", "id,x,y\na,0,0\nb,3,0\nc,7,0\n")
    with (tmp_path / "out.json").open("w") as out:
        command = [*STOWLINE, "solve", "tsp", cities, "--start", "a", "--open", "--json"]
        subprocess.run(command, stdout=out, check=True)
    assert json.loads((tmp_path / "out.json").read_text())["cost"] == 7
