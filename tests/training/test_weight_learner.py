"""Exploring over weights and teaching, on a toy problem whose best prices are known."""

import os
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import priced_toy
import pytest
from priced_toy import BASE_COST, BEST_HEAD, ParcelProblem
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from toy import LampProblem

import stowline
from stowline import InputError
from stowline.adapters import tuning
from stowline.core.rng import stream
from stowline.core.settings import merge
from stowline.training import folder

PARCELS = ParcelProblem()
TAUGHT = {
    "problem": {"bend": 1.0},
    "network": {"experts": {"worth": 0.4}},
    "exploration": {"teaching": 0.5},
}
WORKER = f"""
import stowline
from priced_toy import ParcelProblem

stowline.train(ParcelProblem(), out="run", episodes=160, settings={TAUGHT}, quiet=True)
"""


def train(out, **arguments):
    return stowline.train(PARCELS, out=out, quiet=True, **arguments).parts["constructor"]


def assert_same_state(one, other):
    one = folder.load(one)
    other = folder.load(other)
    assert one.progress[:3] == other.progress[:3]
    np.testing.assert_equal(one.learner, other.learner)
    np.testing.assert_equal(one.best.pack()[1], other.best.pack()[1])


@pytest.mark.parametrize("epochs", [1, 3])
def test_exploring_finds_the_best_head(tmp_path, epochs):
    part = train(tmp_path, episodes=640, settings={"ppo": {"epochs": epochs}})
    np.testing.assert_allclose(part.weights["head.features.weight"][:, 0], BEST_HEAD, atol=0.05)
    assert part.weights["head.features.bias"] == pytest.approx(0, abs=0.05)


def test_a_teacher_fits_what_no_linear_head_can_and_exploring_learns_to_trust_it(tmp_path):
    part = train(tmp_path, episodes=960, settings=TAUGHT)
    # The best linear head leaves the variance of |x| for each parcel.
    linear_error = sum(priced_toy.ROUND_SIZES) * (1 - 2 / np.pi)
    assert min(part.record.curve["test/cost"]) - BASE_COST < 0.1 * linear_error
    assert part.weights["head.worth"] == pytest.approx(1, abs=0.2)


def test_teaching_moves_only_the_experts_and_exploring_only_the_head(tmp_path):
    still = merge(TAUGHT, {"ppo": {"learning_rate": 0.0}, "exploration": {"teaching_rate": 0.0}})
    first = train(tmp_path / "first", episodes=80, settings=still).weights
    for name, change in [
        ("worth.", {"exploration": {"teaching_rate": 0.02}}),
        ("head.", {"ppo": {"learning_rate": 0.05}}),
    ]:
        weights = train(tmp_path / name, episodes=80, settings=merge(still, change)).weights
        moved = {key for key in first if (weights[key] != first[key]).any()}
        assert moved == {key for key in first if key.startswith(name)}


@pytest.mark.parametrize("cut", [40, 80, 120], ids=["teaching", "at the switch", "exploring"])
def test_ctrl_c_and_resuming_change_nothing(tmp_path, cut):
    def interrupt(row):
        if row["episodes"] == cut:
            signal.raise_signal(signal.SIGINT)

    settings = TAUGHT | {"evaluation": {"every": 40}}
    train(tmp_path / "whole", episodes=160, settings=settings)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "cut", episodes=160, settings=settings, callback=interrupt)
    assert folder.load(tmp_path / "cut").learner["basis"].any() == (cut > 80)
    train(tmp_path / "cut", resume=True)
    assert_same_state(tmp_path / "whole", tmp_path / "cut")


def test_a_longer_budget_does_not_bring_the_teachers_back(tmp_path):
    train(tmp_path, episodes=32, settings=TAUGHT)
    updates = folder.load(tmp_path).progress.updates
    train(tmp_path, episodes=160, resume=True)
    assert all("train/reward" in row for row in folder.load(tmp_path).history[updates:])


def test_the_config_repeats_a_run_with_any_number_of_threads_and_a_seed_changes_it(tmp_path):
    train(tmp_path / "a", episodes=80, seed=3, settings=TAUGHT)
    config = tmp_path / "a" / "config.toml"
    for threads in (1, 2):
        train(tmp_path / str(threads), config=config, settings={"threads": threads})
        assert_same_state(tmp_path / "a", tmp_path / str(threads))
    train(tmp_path / "b", config=config, seed=4)
    means = [folder.load(tmp_path / name).learner["mean"] for name in "ab"]
    assert (means[0] != means[1]).all()


def test_two_workers_play_different_episodes_and_stay_equal(tmp_path):
    (tmp_path / "worker.py").write_text(WORKER)
    options = "--nproc-per-node=2 --rdzv-backend=c10d --rdzv-endpoint=127.0.0.1:0"
    launcher = [sys.executable, "-m", "torch.distributed.run", "--local-addr=127.0.0.1"]
    paths = [str(Path(priced_toy.__file__).parent), os.environ.get("PYTHONPATH", "")]
    variables = {
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        "PYTHONPATH": os.pathsep.join(paths),
    }
    command = [*launcher, *options.split(), "worker.py"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | variables, check=True, timeout=300)
    both = folder.load(tmp_path / "run")
    for name in ("weights", "mean", "basis"):
        np.testing.assert_array_equal(both.learner[name], both.learner[f"worker1/{name}"])
    # One worker makes as many updates on half the budget. Twins would earn just what it does.
    train(tmp_path / "alone", episodes=80, settings=TAUGHT)
    alone = folder.load(tmp_path / "alone")
    assert both.progress.updates == alone.progress.updates
    assert both.history[-1]["train/reward"] != pytest.approx(alone.history[-1]["train/reward"])


def test_init_starts_at_the_given_policy_and_keeps_it_unless_training_does_better(tmp_path):
    good = train(tmp_path / "good", episodes=320)
    wrecking = {"ppo": {"learning_rate": 5.0}}
    kept = train(tmp_path / "worse", episodes=16, init=tmp_path / "good", settings=wrecking)
    assert kept.record.curve["test/reward"][0] == max(good.record.curve["test/reward"])
    np.testing.assert_equal(kept.weights, good.weights)


def test_the_metrics_name_no_actions_and_no_confidence(tmp_path):
    part = train(tmp_path, episodes=32, settings=TAUGHT)
    tags = EventAccumulator(str(tmp_path / "tensorboard")).Reload().Tags()["scalars"]
    assert {"test/reward", "test/better_than_rules", "train/reward"} <= set(tags)
    assert not [name for name in [*tags, *part.record.curve] if "action" in name or "conf" in name]


def test_a_run_that_explores_over_actions_has_no_exploration_table(tmp_path):
    stowline.train(LampProblem(), out=tmp_path / "run", steps=1, quiet=True)
    assert "exploration" not in tomllib.loads((tmp_path / "run" / "config.toml").read_text())
    with pytest.raises(InputError, match="lamps explores over actions"):
        stowline.train(LampProblem(), out=tmp_path, settings={"exploration": {"pairs": 2}})


@pytest.mark.parametrize(
    ("network", "message"),
    [
        ({"experts": {"luck": 0.5}}, "no teacher for the expert 'luck'"),
        ({"kind": "scorer"}, "pricer"),
    ],
)
def test_an_unfit_network_is_named(tmp_path, network, message):
    with pytest.raises(InputError, match=message):
        train(tmp_path, episodes=1, settings={"network": network})


def test_an_own_rule_is_a_feature_that_exploring_learns_to_use(tmp_path):
    bent = stowline.rule("parcels", "bent")(lambda parcels: np.exp(abs(parcels.weight)))
    settings = {"problem": {"bend": 1.0}}
    part = train(tmp_path, episodes=800, rules=bent, settings=settings)
    head = part.weights["head.features.weight"][:, 0]
    np.testing.assert_allclose(head, [*BEST_HEAD, 1], atol=0.1)


def test_training_starts_at_the_leader_and_the_experts_ignore_own_rules(tmp_path):
    @stowline.rule("parcels")
    def nearly(parcels):
        return np.exp(parcels.guess + 0.5 * parcels.weight)

    untaught = train(tmp_path / "a", episodes=1, rules=nearly, start_from="nearly")
    instances = priced_toy.generate(priced_toy.ParcelSettings(), 10, stream(0, "validation"))
    results = stowline.solve_all(PARCELS, instances, rule="nearly", rules=nearly)
    expected = np.mean([result.cost for result in results])
    assert untaught.record.curve["test/cost"][0] == pytest.approx(expected, rel=1e-3)

    taught = train(tmp_path / "b", episodes=80, rules=nearly, start_from="nearly", settings=TAUGHT)
    assert taught.weights["worth.0.weight"].any(axis=1).tolist() == [False, True, True, True, False]


def test_the_toy_conforms_and_is_tuned_over_the_settings_that_it_reads(tmp_path):
    assert "an episode owes nothing to those before its seed" in stowline.check(PARCELS)
    stowline.tune(PARCELS, out=tmp_path, trials=2, steps=48, seeds=2, settings=TAUGHT)
    changes = tuning._open_study(tmp_path / tuning.JOURNAL, 0).trials[1].user_attrs["changes"]
    assert {table: set(values) for table, values in changes.items()} == {
        "ppo": {"learning_rate"},
        "exploration": {"noise", "pairs", "teaching"},
    }
