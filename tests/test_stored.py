"""`stored` holds runs and policies as their release wrote them. Never write these anew.

`format-1` has a run of each problem. `yard-features-1` has a run that was trained on a log with two
own rules, one of them its leader, and a pair that was specialised from it. `live-yard-1` is the
folder of a persistent yard, which `problems/yard/test_persistent.py` opens.
"""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import stowline
from stowline import InputError, Policy, problems
from stowline.training import folder
from stowline.training.model import Model

STORED = Path(__file__).parent / "stored"
RUNS = sorted(STORED.glob("format-*/*"))
OLD_YARD = STORED / "yard-features-1"
LOG = OLD_YARD / "log.csv.gz"
PAIR = OLD_YARD / "pair.safetensors"
OPTIONS = {"layout": OLD_YARD / "layout.toml", "rules": OLD_YARD / "rules.py"}
YARD = problems.get("yard")


@pytest.mark.parametrize("run", RUNS, ids=lambda run: f"{run.parent.name}/{run.name}")
def test_a_released_run_solves_and_resumes(run, tmp_path):
    policy = Policy.load(run)
    [instance] = stowline.generate(policy.problem)
    assert stowline.solve(policy.problem, instance, policy=policy, time_limit=0.01).feasible
    shutil.copytree(run, tmp_path / "run")
    [(name, part)] = policy.parts.items()
    steps = int(part.record.curve["steps"][-1])
    resumed = stowline.train(
        policy.problem, out=tmp_path / "run", resume=True, steps=steps + 1, quiet=True
    )
    assert resumed.parts[name].record.curve["steps"][-1] > steps


@pytest.mark.parametrize("name", ["constructor", "specialist", "control", "selector"])
def test_a_migrated_part_ignores_the_new_features(name):
    stored = Policy.load(PAIR)
    old = stored.parts[name]
    new = stored.for_problem(YARD).parts[name]
    assert set(new.record.features) > set(old.record.features)
    rng = np.random.default_rng(0)
    actions = len(old.record.rules)
    batch = (20,) if name == "selector" else (20, actions)
    obs = rng.normal(size=(*batch, len(new.record.features))).astype(np.float32)
    mask = np.ones((20, actions), np.bool_)
    known = [new.record.features.index(feature) for feature in old.record.features]
    expected = Model(old.record.network, old.weights).predict(obs[..., known], mask, critic=True)
    found = Model(new.record.network, new.weights).predict(obs, mask, critic=True)
    for before, after in zip(expected, found, strict=True):
        np.testing.assert_allclose(after, before, atol=1e-4)


@pytest.mark.parametrize("policy", [OLD_YARD / "run", PAIR], ids=["own rules", "pair"])
def test_an_old_yard_policy_solves_and_advises(policy):
    assert stowline.solve("yard", LOG, policy=policy, **OPTIONS).feasible
    yard = stowline.LiveYard(OPTIONS["layout"], policy)
    assert yard.advise(stowline.Container("a"), "2026-03-02T10:00")


def test_training_starts_from_an_old_yard_policy(tmp_path):
    old = Policy.load(OLD_YARD / "run")
    # On a log, a tuned rule would take the place of this barely trained policy.
    settings = {"ppo": {"learning_rate": 0.0}, "problem": {"slots": 300, "weeks": 1}}
    trained = stowline.train(
        "yard",
        out=tmp_path,
        init=old,
        steps=1,
        settings=settings,
        rules=OPTIONS["rules"],
        quiet=True,
    )
    assert trained.feature_version == YARD.policies.feature_version
    np.testing.assert_equal(
        trained.parts["constructor"].weights, old.for_problem(YARD).parts["constructor"].weights
    )


@pytest.mark.parametrize("entry", ["weights", "adam/exp_avg", "adam/exp_avg_sq"])
def test_a_migrated_checkpoint_keeps_each_number_with_its_weight(entry):
    old = folder.load(OLD_YARD / "run")
    old.learner[f"worker1/{entry}"] = old.learner[entry]
    new = old.for_problem(YARD, OLD_YARD)
    old_part = old.best.parts["constructor"]
    new_part = new.best.parts["constructor"]
    # With ones for the old weights, the migrated ones show where those went in the flat array.
    ones = {name: np.ones_like(weight) for name, weight in old_part.weights.items()}
    marked = replace(old_part, weights=ones).with_features(new_part.record.features)
    is_old = Model(marked.record.network, marked.weights).flat.numpy() == 1
    for name in (entry, f"worker1/{entry}"):
        np.testing.assert_array_equal(new.learner[name][is_old], old.learner[entry])
        assert not new.learner[name][~is_old].any()


def test_an_old_run_on_a_log_resumes_with_its_history(tmp_path):
    run = shutil.copytree(OLD_YARD / "run", tmp_path / "run")
    before = folder.load(run)
    steps = before.progress.steps + 1
    stowline.train("yard", LOG, out=run, resume=True, steps=steps, quiet=True, **OPTIONS)
    after = folder.load(run)
    assert after.best.feature_version == YARD.policies.feature_version
    assert after.history[:-1] == before.history
    assert after.progress.updates == before.progress.updates + 1
    minibatches = before.config.ppo.memory // before.config.ppo.minibatch
    assert 0 < after.learner["adam/step"] - before.learner["adam/step"] <= minibatches


def test_a_changed_setting_is_still_refused_on_resuming_an_old_run(tmp_path):
    run = shutil.copytree(OLD_YARD / "run", tmp_path / "run")
    with pytest.raises(InputError, match=r"not seed \(it was 0\);"):
        stowline.train("yard", LOG, out=run, resume=True, seed=1, quiet=True, **OPTIONS)


@pytest.mark.parametrize("version", [0, YARD.policies.feature_version + 1])
def test_a_version_without_a_migration_is_refused_by_name(version):
    policy = replace(Policy.load(PAIR), feature_version=version)
    with pytest.raises(InputError, match=f"version {version} of the yard features"):
        policy.for_problem(YARD)
