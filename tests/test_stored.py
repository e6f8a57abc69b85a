"""`stored` holds a run of each problem as its release wrote it. Never write these anew."""

import shutil
from pathlib import Path

import pytest

import stowline

RUNS = sorted((Path(__file__).parent / "stored").glob("*/*"))


@pytest.mark.parametrize("run", RUNS, ids=lambda run: f"{run.parent.name}/{run.name}")
def test_a_released_run_solves_and_resumes(run, tmp_path):
    policy = stowline.Policy.load(run)
    [instance] = stowline.generate(policy.problem)
    assert stowline.solve(policy.problem, instance, policy=policy, time_limit=0.01).feasible
    shutil.copytree(run, tmp_path / "run")
    [(name, part)] = policy.parts.items()
    steps = int(part.record.curve["steps"][-1])
    resumed = stowline.train(
        policy.problem, out=tmp_path / "run", resume=True, steps=steps + 1, quiet=True
    )
    assert resumed.parts[name].record.curve["steps"][-1] > steps
