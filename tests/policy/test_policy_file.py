import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import stowline
from stowline import InputError, Policy, problems
from stowline.policy import archive

TSP = problems.get("tsp").policies.shipped
POINTS = np.random.default_rng(0).random((30, 2))


def test_a_policy_survives_saving(tmp_path):
    Policy.load(TSP).save(tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == TSP.read_bytes()


@pytest.mark.parametrize("name", problems.REGISTRY)
def test_shipped_policies_are_small_and_say_how_they_were_made(name):
    path = problems.get(name).policies.shipped
    with safetensors.safe_open(path, "numpy") as file:
        record = json.loads(file.metadata()["stowline"])
    assert (record["format_version"], record["problem"]) == (1, name)
    assert path.stat().st_size < 1_000_000
    for part in record["parts"].values():
        [command] = part["commands"]
        assert command.startswith(f"stowline train {name} ")
        assert part["seconds"] <= 30 * 60
        assert part["rules"] or problems.get(name).policies.is_priced
        assert not part["trained_on"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-5] + bytes([data[-5] ^ 1]) + data[-4:],
        lambda data: data.replace(b"nn-2nd", b"nn-3rd", 1),
        lambda data: pickle.dumps(Path("x")),
        lambda data: safetensors.numpy.save({"w": np.zeros(2)}),
        lambda data: safetensors.numpy.save({"w": np.zeros(2)}, {"stowline": "[]"}),
    ],
    ids=["empty", "cut", "one bit", "record", "pickle", "foreign", "odd record"],
)
def test_a_damaged_file_is_named(write, damage):
    with pytest.raises(InputError, match=r"p\.safetensors: .*damaged"):
        Policy.load(write("p.safetensors", damage(TSP.read_bytes())))


def test_a_policy_for_another_problem_or_version_is_refused(tmp_path):
    with pytest.raises(InputError, match="for maze, not for tsp"):
        stowline.solve("tsp", POINTS, policy=problems.get("maze").policies.shipped)
    record, arrays = Policy.load(TSP).pack()
    archive.save(tmp_path / "p", "policy", 99, record, arrays)
    with pytest.raises(InputError, match="format version 99"):
        Policy.load(tmp_path / "p")
    archive.save(tmp_path / "p", "policy", 1, record | {"feature_version": 99}, arrays)
    with pytest.raises(InputError, match="version 99 of the tsp features"):
        stowline.solve("tsp", POINTS, policy=tmp_path / "p")


def test_weights_that_do_not_fit_the_network_are_refused():
    policy = Policy.load(TSP)
    del policy.parts["constructor"].weights["actor.0.bias"]
    with pytest.raises(InputError, match="does not fit"):
        stowline.solve("tsp", POINTS, policy=policy, time_limit=0)


def test_a_missing_part_comes_from_the_shipped_policy_and_the_method_says_so():
    result = stowline.solve("tsp", POINTS, policy=Policy("tsp", 1, {}), time_limit=0)
    assert result.method == "shipped constructor"


def test_solving_imports_no_extra():
    code = """
import sys, numpy, stowline
assert stowline.solve("tsp", numpy.random.rand(20, 2), time_limit=0).feasible
assert stowline.solve("maze", numpy.zeros((3, 3)), start=(0, 0), goal=(2, 2)).cost == 4
assert not {"torch", "matplotlib", "ortools", "pandas", "rich"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
