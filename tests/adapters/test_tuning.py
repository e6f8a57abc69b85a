import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from toy import LampProblem

import stowline
from stowline import InputError
from stowline.adapters import tuning
from stowline.core.rng import stream
from stowline.training import folder


def test_tuning_prunes_resumes_and_writes_what_train_accepts(tmp_path):
    arguments = {"out": tmp_path, "steps": 1024, "settings": {"ppo": {"learning_rate": 3e-4}}}
    stowline.tune(LampProblem(), trials=2, seeds=2, **arguments)
    tuned = stowline.tune(LampProblem(), trials=10, **arguments)
    states = [trial.state.name for trial in tuning._open_study(tmp_path / tuning.JOURNAL, 0).trials]
    assert len(states) == 10 and "PRUNED" in states
    assert json.loads((tmp_path / "verdict.json").read_text())["mean"] == tuned.saved.mean
    stowline.train(
        LampProblem(), out=tmp_path / "run", config=tmp_path / "best.toml", steps=1, quiet=True
    )
    assert (
        folder.load(tmp_path / "run").config.ppo.learning_rate
        == tuned.settings["ppo"]["learning_rate"]
    )
    with pytest.raises(InputError, match="other files, settings or budget"):
        stowline.tune(LampProblem(), out=tmp_path, steps=2048)


def test_the_verdicts_instances_are_never_trained_on(tmp_path, monkeypatch):
    problem = LampProblem()
    seen = set()
    instances = problem.simulator.generate(problem.simulator.settings_type(), 8, stream(0, "given"))

    def noted(problem, source, **arguments):
        seen.update(source)
        return stowline.train(problem, source, **arguments)

    monkeypatch.setattr("stowline.api.tuning.train", noted)
    stowline.tune(problem, instances, out=tmp_path, steps=256, trials=2, seeds=2)
    assert set(instances) - seen == {instances[0], instances[4]}


def test_the_verdict_is_over_seeds_and_counts_failures():
    preset = np.array([[10.0, 20], [12, 20], [14, 20]])
    saved, measure = tuning._saving(preset, np.full((3, 2), 10.0))
    assert (saved.mean, measure) == (6, "mean cost saved") and saved.low > 0
    assert tuning._saving(np.where(preset == 20, np.inf, preset), preset)[0].mean == 50


def test_workers_share_one_journal(cli, tmp_path):
    small = ("--set", "evaluation.instances=20", "--set", "problem.size=4")
    done = cli(
        "tune",
        "maze",
        "--out",
        tmp_path,
        "--steps",
        4096,
        "--trials",
        3,
        "--workers",
        2,
        "--seeds",
        2,
        *small,
    )
    assert (
        done.out.strip().endswith("best.toml")
        and done.err.count("Trial ") == 3
        and "unseen" in done.err
    )


# This process begins a trial, and dies with the journal's lock held and a line half written.
KILLED = """
import os, pathlib
from stowline.adapters import tuning

def die(descriptor):
    os.write(descriptor, b'{"op_code":5,"wor')
    os._exit(9)

study = tuning._open_study(pathlib.Path("search/trials.log"), 0)
os.fsync = die
study.ask()
"""


def test_a_search_in_a_relative_folder_goes_on_after_a_kill(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    journal = Path("search", tuning.JOURNAL)
    stowline.tune(LampProblem(), out="search", steps=256, trials=1, seeds=2)
    assert subprocess.run([sys.executable, "-c", KILLED], timeout=300).returncode == 9
    Path(f"{journal}.lock").symlink_to(journal)  # Optuna's default lock leaves this behind
    stowline.tune(LampProblem(), out="search", steps=256, trials=2, seeds=2)
    states = [trial.state.name for trial in tuning._open_study(journal, 0).trials]
    assert states == ["COMPLETE", "RUNNING", "COMPLETE"]
