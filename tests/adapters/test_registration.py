"""Registering a problem is enough for the command line, Python, Gymnasium and the service."""

import json
import subprocess
import sys
import time

import pytest
from fastapi.testclient import TestClient

import stowline
from stowline import problems
from stowline.service import app

MODULE = """
import os

import stowline


@stowline.rule("machines", "least-loaded")
def least_loaded(moves):
    return moves.slack


class Machines(stowline.PlainProblem):
    name = "machines"
    summary = "which of two machines takes the next job"
    features = ("slack", "job")
    standard_rules = (least_loaded,)

    def make(self, rng):
        return rng.uniform(1, 5, 6).tolist()

    def episode(self, jobs):
        loads = [0.0, 0.0]
        for job in jobs:
            machine = yield stowline.Decision([(min(loads) - load, job) for load in loads])
            loads[machine] += job
        return max(loads)


class Trained(Machines):
    name = "trained"
    standard_rules = ()


class Raising(Machines):
    name = "raising"

    def __init__(self):
        raise RuntimeError("this problem is broken")


class Dying(Machines):
    name = "dying"

    def make(self, rng):
        os._exit(1)
"""
JOBS = [3, 2, 2, 4]
LEAST_LOADED_COST = 7  # One machine takes 3 and 4, and the other 2 and 2.
GYM_SCRIPT = """
import gymnasium, stowline.gym
env = gymnasium.make("stowline/machines-v1", source=[3, 2, 2, 4])
env.reset(seed=0)
print(sum(env.step(0)[1] for _ in range(4)))
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Return a folder on the import path, with `machines` installed in it as an entry point."""
    folder = tmp_path_factory.mktemp("site")
    (folder / "toy_machines.py").write_text(MODULE)
    metadata = folder / "toy_machines-0.1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: toy-machines\nVersion: 0.1\n")
    entry_point = "[stowline.problems]\nmachines = toy_machines:Machines\n"
    (metadata / "entry_points.txt").write_text(entry_point)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield folder


@pytest.fixture(scope="module")
def client(site):
    """Return a client of a service that also has three toy problems from `REGISTRY`."""
    # Of the built-in problems only the yard stays, since warming up all of them takes long.
    registry = {"yard": problems.REGISTRY["yard"]}
    for name in ("raising", "dying", "trained"):
        registry[name] = f"toy_machines:{name.title()}"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(problems, "REGISTRY", registry)
        stowline.train("trained", out=site / "run", steps=1, quiet=True)
        service = app.create(app.ServiceSettings(policies=(str(site / "run"),)))
    with TestClient(service, "http://127.0.0.1") as client:
        for _ in range(6000):
            if client.get("/ready").status_code == 200:
                break
            time.sleep(0.1)
        yield client


def post(client, problem, **body):
    return client.post(f"/solve/{problem}", json={"text": json.dumps(JOBS), **body})


def test_the_command_line_solves_it(site, cli, write):
    jobs = write("jobs.json", json.dumps(JOBS))
    [result] = cli("solve", "machines", jobs, "--rule", "least-loaded", "--json").lines
    assert result["cost"] == LEAST_LOADED_COST
    assert "least-loaded" in cli("solve", "machines", "--help").out
    assert "--set" not in cli("generate", "machines", "--help").out


def test_python_solves_it(site):
    assert stowline.solve("machines", JOBS, rule="least-loaded").cost == LEAST_LOADED_COST


def test_gymnasium_plays_it(site):
    # Importing `stowline.gym` registers the environments, so this needs a new process.
    script = f"import sys; sys.path.append({str(site)!r})\n{GYM_SCRIPT}"
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert float(printed) == -sum(JOBS)


def test_the_service_solves_it_with_a_rule_and_describes_it(client):
    [result] = post(client, "machines", rule="least-loaded").json()["results"]
    assert result["cost"] == LEAST_LOADED_COST
    route = client.get("/openapi.json").json()["paths"]["/solve/{problem}"]["post"]
    assert "machines" in route["parameters"][0]["schema"]["enum"]


def test_the_service_solves_it_with_a_given_policy(client, site):
    [result] = post(client, "trained", time_limit=0).json()["results"]
    assert result["feasible"] and len(result["solution"]) == len(JOBS)
    assert result["method"] == "policy"


def test_without_a_policy_or_a_rule_the_service_says_what_is_missing(client):
    refusal = post(client, "machines")
    assert refusal.status_code == 422
    assert "name a rule, or start the service with --policy" in refusal.json()["detail"]


@pytest.mark.parametrize("name", ["gym:CartPole-v1", "chess"])
def test_the_service_refuses_a_name_that_is_not_registered(client, name):
    refusal = post(client, name)
    assert refusal.status_code == 422
    assert "choose from" in refusal.json()["detail"]


def test_broken_problems_do_not_take_the_service_down(client):
    assert client.get("/ready").status_code == 200
    assert post(client, "raising").status_code == 500
    assert post(client, "machines", rule="least-loaded").status_code == 200
