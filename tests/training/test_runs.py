import csv
import os
import signal
import subprocess
import sys
import time

import filelock
import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from toy import LampProblem, Lamps

import stowline
from stowline import InputError, Policy
from stowline.training import folder, timing

LAMPS = LampProblem()
SMALL = {"threads": 2, "evaluation": {"instances": 20, "every": 512}}
BATCHES = {"envs": 32, "memory": 256, "minibatch": 128}


def train(out, problem=LAMPS, source=None, **arguments):
    return stowline.train(problem, source, out=out, quiet=True, **arguments)


def assert_same_state(one, other):
    one = folder.load(one)
    other = folder.load(other)
    assert one.progress[:3] == other.progress[:3]
    assert one.learner.keys() == other.learner.keys()
    for name, array in one.learner.items():
        np.testing.assert_array_equal(array, other.learner[name], name)
    for name, weight in one.best.parts["constructor"].weights.items():
        np.testing.assert_array_equal(weight, other.best.parts["constructor"].weights[name])


@pytest.mark.parametrize(
    ("problem", "advantage"), [("maze", "gae"), ("tsp", "gae"), ("tsp", "paired")]
)
def test_n_updates_a_resume_and_n_more_equal_2n_updates(tmp_path, problem, advantage):
    settings = SMALL | {"ppo": BATCHES | {"advantage": advantage}}
    train(tmp_path / "whole", problem, steps=2048, settings=settings)
    train(tmp_path / "halves", problem, steps=1024, settings=settings)
    train(tmp_path / "halves", problem, steps=2048, resume=True)
    assert_same_state(tmp_path / "whole", tmp_path / "halves")


def test_ctrl_c_saves_the_run_and_resuming_finishes_it_exactly(tmp_path):
    def interrupt(row):
        if row["steps"] == 1024:
            signal.raise_signal(signal.SIGINT)

    settings = {"ppo": {"learning_rate": {"start": 0.01}}}
    train(tmp_path / "whole", steps=3072, settings=settings)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "cut", steps=3072, settings=settings, callback=interrupt)
    assert folder.load(tmp_path / "cut").progress.steps == 1024
    train(tmp_path / "cut", resume=True)
    assert_same_state(tmp_path / "whole", tmp_path / "cut")


def test_a_killed_run_resumes_to_the_same_end(tmp_path):
    command = [
        "train",
        "maze",
        "--out",
        tmp_path / "killed",
        "--steps",
        "1e9",
        "--set",
        "threads=1",
    ]
    process = subprocess.Popen(
        [sys.executable, "-m", "stowline", *command], stderr=subprocess.DEVNULL
    )
    while not (tmp_path / "killed" / "metrics.csv").exists():
        assert process.poll() is None
        time.sleep(0.05)
    os.kill(process.pid, signal.SIGKILL)
    process.wait()
    steps = folder.load(tmp_path / "killed").progress.steps + 8192
    train(tmp_path / "killed", "maze", steps=steps, resume=True)
    train(tmp_path / "whole", "maze", steps=steps, settings={"threads": 1})
    assert_same_state(tmp_path / "whole", tmp_path / "killed")


def test_a_run_writes_metrics_a_board_and_a_config_that_repeats_it(tmp_path):
    train(tmp_path / "a", steps=2048, seed=5, settings={"ppo": {"clip": 0.1}})
    rows = list(csv.DictReader((tmp_path / "a" / "metrics.csv").open()))
    assert [int(row["steps"]) for row in rows] == list(range(0, 2049, 256))
    assert [row["steps"] for row in rows if row["test/reward"]] == ["0", "1024", "2048"]
    board = EventAccumulator(str(tmp_path / "a" / "tensorboard")).Reload()
    assert board.Scalars("test/reward")[-1].value == pytest.approx(float(rows[-1]["test/reward"]))
    train(tmp_path / "b", config=tmp_path / "a" / "config.toml")
    assert_same_state(tmp_path / "a", tmp_path / "b")


def test_the_best_weights_are_kept_not_the_last(tmp_path):
    good = train(tmp_path / "good", steps=8192)
    wrecking = {"ppo": {"learning_rate": 5.0, "entropy": 100.0}}
    kept = train(tmp_path / "worse", steps=2048, init=good, settings=wrecking).parts["constructor"]
    rewards = kept.record.curve["test/reward"]
    assert rewards[0] == 4 > max(rewards[1:])
    np.testing.assert_array_equal(
        kept.weights["actor.0.weight"], good.parts["constructor"].weights["actor.0.weight"]
    )
    assert len(kept.record.commands) == 2
    assert kept.record.reward_scale == good.parts["constructor"].record.reward_scale


def test_evaluating_more_often_does_not_change_what_is_learned(tmp_path):
    for every in (256, 4096):
        train(tmp_path / str(every), steps=1024, settings={"evaluation": {"every": every}})
    often, seldom = (folder.load(tmp_path / name).learner["weights"] for name in ("256", "4096"))
    np.testing.assert_array_equal(often, seldom)


def test_budgets_in_episodes_and_in_minutes_end_the_run(tmp_path):
    train(tmp_path / "e", episodes=100)
    assert folder.load(tmp_path / "e").progress.episodes == 128
    train(tmp_path / "m", minutes=0.002)
    progress = folder.load(tmp_path / "m").progress
    train(tmp_path / "m", resume=True)
    assert folder.load(tmp_path / "m").progress == progress and progress.updates > 0


def test_minutes_count_from_the_start_of_the_command(tmp_path, caplog):
    stowline.train(LAMPS, out=tmp_path, minutes=60, started=time.perf_counter() - 3600)
    checkpoint = folder.load(tmp_path)
    assert checkpoint.progress.updates == 1 and "test/reward" in checkpoint.history[-1]
    assert "--resume and more --minutes" in caplog.text


def test_a_run_leaves_time_for_its_last_update_validation_and_save():
    history = [
        {"seconds": 10, "test/seconds": 2},
        {"seconds": 16, "train/collect_seconds": 3, "train/learn_seconds": 1},
    ]
    assert timing.seconds_to_go_on(history, minutes=10) == 1.25 * 4 + 2 + 3
    assert not timing.can_afford_validation(history)
    assert timing.can_afford_validation([*history, {"seconds": 130}])


def test_a_run_or_a_lone_policy_is_never_overwritten(tmp_path):
    train(tmp_path, steps=256)
    before = (tmp_path / "policy.safetensors").read_bytes()
    with pytest.raises(InputError, match="--resume"):
        train(tmp_path, steps=256, seed=1)
    (tmp_path / "checkpoint.safetensors").unlink()
    for resume in (False, True):
        with pytest.raises(InputError, match="overwrite"):
            train(tmp_path, steps=256, resume=resume)
    assert (tmp_path / "policy.safetensors").read_bytes() == before


def test_two_processes_cannot_share_a_folder(tmp_path):
    with filelock.FileLock(tmp_path / ".lock"), pytest.raises(InputError, match="another process"):
        train(tmp_path, steps=256)


def test_resuming_refuses_anything_but_a_new_budget(tmp_path):
    train(tmp_path, steps=256)
    with pytest.raises(InputError, match=r"ppo\.clip \(it was 0\.2\), seed"):
        train(tmp_path, resume=True, seed=3, settings={"ppo": {"clip": 0.3}})
    with pytest.raises(InputError, match="generator"):
        train(tmp_path, source=Lamps((0, 1, 2, 0, 1)), resume=True)
    with pytest.raises(InputError, match="not for maze"):
        train(tmp_path, "maze", resume=True)
    with pytest.raises(InputError, match="no run"):
        train(tmp_path / "elsewhere", resume=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"settings": {"ppo": {"cilp": 0.1}}}, "cilp"),
        ({"settings": {"ppo": {"memory": 100}}}, "multiple of envs"),
        ({"settings": {"problem": {"rounds": "many"}}}, "rounds"),
        ({"settings": {"network": {"kind": "cnn"}}}, "reads grid"),
        ({"minutes": -1}, "minutes"),
        ({"preset": "nope"}, "default"),
        ({"part": "steerer"}, "constructor"),
        ({"device": "tpu"}, "cpu"),
        ({"device": "cuda:99"}, "no device"),
    ],
)
def test_bad_settings_are_named_and_leave_no_run(tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        train(tmp_path / "run", **arguments)
    assert not list(tmp_path.glob("run/*.safetensors"))


def test_training_on_files_of_different_sizes_records_them(tmp_path, write):
    files = [write("a.csv", "x,y\n0,0\n3,1\n1,4\n2,2\n"), write("b.csv", "0,1,2\n3,0,4\n5,6,0\n")]
    train(tmp_path / "run", "tsp", files, steps=256, settings=SMALL | {"ppo": BATCHES})
    shuffled = write("c.csv", "x,y\n2,2\n0,0\n1,4\n3,1\n")
    other = write("d.csv", "x,y\n0,0\n1,1\n")
    policy = Policy.load(tmp_path / "run")
    assert stowline.evaluate("tsp", [*files, shuffled, other], policy=policy).trained_on == [
        "a",
        "b",
        "c",
    ]
