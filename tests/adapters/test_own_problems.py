import pickle
import tomllib
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from sb3_contrib import MaskablePPO
from toy import LampEnv, LampProblem

import stowline
import stowline.gym
from stowline import InputError, problems
from stowline.adapters.conformance import Nonconforming
from stowline.training import folder

EXAMPLE = Path(__file__).parents[2] / "examples" / "agv"
SMALL = {
    "maze": {"size": 5},
    "tsp": {},
    "vrp": {"customers": 20},
    "yard": {"slots": 300, "weeks": 1.5},
    "relocation": {"stacks": [4, 6], "height": [3, 5]},
    "picking": {"orders": [8, 12]},
    "dispatch": {"orders_per_hour": 5, "days": 2, "iterations": 20},
    "fleet": {"size": 8, "horizon": 20, "episode_steps": 20, "rounds": 4},
}
PRICED = ("dispatch", "fleet")


@pytest.fixture
def agv(tmp_path, monkeypatch):
    """The example, registered as installing it would."""
    points = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]["entry-points"]
    [(group, targets)] = points.items()
    (info := tmp_path / "site" / "agv-0.1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: agv\nVersion: 0.1\n")
    (info / "entry_points.txt").write_text(f"[{group}]\nagv = {targets['agv']}\n")
    for path in (info.parent, EXAMPLE):
        monkeypatch.syspath_prepend(path)
    return problems.get("agv")


@pytest.mark.parametrize("name", problems.REGISTRY)
def test_our_problems_conform(name):
    assert len(stowline.check(name, {"problem": SMALL[name]})) > 9


def test_state_that_is_not_cloned_does_not_conform():
    class Forgetful(LampEnv):
        def clone(self, sources):
            pass

    class Broken(LampProblem):
        simulator = replace(LampProblem.simulator, make_env=Forgetful)

    with pytest.raises(Nonconforming, match="clones share their future"):
        stowline.check(Broken())


def test_the_example_is_short_conforms_and_learns_to_beat_its_rules(agv, cli, tmp_path):
    assert len((EXAMPLE / "agv.py").read_text().splitlines()) < 150
    assert "ok: clones" in cli("check", "agv").out
    assert "ships no policy" in cli("evaluate", "agv").err
    assert cli("train", "agv", "--out", tmp_path / "run", "--steps", 60_000).status == 0
    methods = stowline.evaluate(
        "agv", policy=tmp_path / "run", instances=100, report=tmp_path / "r.html"
    ).methods
    assert all(methods[rule].versus_policy.low > 0 for rule in ("nearest-vehicle", "first-come"))
    path = cli("generate", "agv", "--out", tmp_path).out.strip()
    assert (
        len(cli("solve", "agv", path, "--rule", "first-come", "--json").lines[0]["solution"]) == 60
    )


def test_a_plain_problem_that_was_used_can_still_be_sent_to_a_worker(agv):
    [instance] = stowline.generate(agv)
    cost = stowline.solve(agv, instance, rule="first-come").cost
    sent = pickle.loads(pickle.dumps(agv))
    assert stowline.solve(sent, instance, rule="first-come").cost == cost


def test_a_plain_problem_resumes_in_mid_episode(agv, tmp_path):
    arguments = {
        "settings": {"ppo": {"envs": 8, "memory": 80}, "evaluation": {"instances": 2}},
        "quiet": True,
    }
    stowline.train(agv, out=tmp_path / "whole", steps=240, **arguments)
    stowline.train(agv, out=tmp_path / "halves", steps=80, **arguments)
    stowline.train(agv, out=tmp_path / "halves", steps=240, resume=True, **arguments)
    np.testing.assert_array_equal(
        *(folder.load(tmp_path / run).learner["weights"] for run in ("whole", "halves"))
    )


@pytest.mark.parametrize("name", PRICED)
def test_a_priced_problem_is_refused_as_a_gymnasium_environment(name):
    with pytest.raises(stowline.InputError, match=f"{name} is no Gymnasium environment"):
        gymnasium.make(f"stowline/{name}-v1")


@pytest.mark.parametrize("name", [name for name in problems.REGISTRY if name not in PRICED])
def test_each_problem_is_a_gymnasium_environment_that_maskable_ppo_trains_on(name):
    env = gymnasium.make(f"stowline/{name}-v1", settings=SMALL[name])
    check_env(env.unwrapped)
    replaced = []
    model = MaskablePPO("MlpPolicy", env, n_steps=32, batch_size=32, n_epochs=1)
    model.learn(64, lambda values, _: replaced.append(values["infos"][0]["replaced"]) or True)
    assert replaced == [False] * 64


def test_the_vector_environment_resets_on_the_next_step():
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(
        gymnasium.make_vec("stowline/tsp-v1", 3, settings={"cities": 4})
    )
    first, info = envs.reset(seed=1)
    ends = []
    for _ in range(8):
        obs, reward, terminated, _, info = envs.step(info["action_mask"].argmax(1))
        assert obs in envs.observation_space and not (ends and ends[-1] and reward.any())
        ends.append(terminated.all())
    assert ends == [False, False, True, False] * 2
    np.testing.assert_array_equal(envs.reset(seed=1)[0], first)


def test_our_learner_balances_the_pole_and_obeys_a_mask(tmp_path):
    settings = {"evaluation": {"every": 5000, "instances": 10}}
    policy = stowline.train(
        "gym:CartPole-v1",
        out=tmp_path,
        steps=100_000,
        settings=settings,
        quiet=True,
        callback=lambda row: row["test/reward"] == 500,
    )
    assert (
        stowline.evaluate("gym:CartPole-v1", policy=policy, instances=10)
        .methods["policy"]
        .cost.mean
        < -300
    )
    [taxi] = (name for name in gymnasium.registry if name.startswith("Taxi"))
    env = problems.get(f"gym:{taxi}").env(None, 2, 0)
    env.reset(np.arange(2))
    assert (env.buffers.obs.sum(1) == 1).all() and not env.buffers.mask.all()
    with pytest.raises(InputError, match="only discrete"):
        problems.get("gym:Pendulum-v1")


def test_a_problem_without_its_parts_is_told_which_it_lacks():
    class Unfinished(stowline.Problem):
        name = "unfinished"
        summary = "it has no parts yet"

    with pytest.raises(stowline.InputError, match="Unfinished lacks reader, writer, checker"):
        stowline.solve(Unfinished(), [1])
