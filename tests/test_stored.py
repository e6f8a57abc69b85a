"""`stored` holds runs and policies as their release wrote them. Never write these anew.

`format-1` has a run of each problem, of a steerer and of a Gymnasium environment. `yard-features-1`
has a run that was trained on a log with two own rules, one of them its leader, and a pair that was
specialised from it. `live-yard-1` is the folder of a persistent yard, which
`problems/yard/test_persistent.py` opens.

`yard-dwell-1` has a policy whose forecasts go by a further column, and `dispatch-history-1` has a
run that remembers a site's days. `tuning-1` is a search of two trials, and `study-1` has one of the
study's runs with its test.
"""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import stowline
from stowline import InputError, Policy, problems
from stowline.adapters import tuning
from stowline.problems.yard.departures import FIRST_CLASS
from stowline.problems.yard.instance import TRUCK
from stowline.problems.yard.live.describer import Describer
from stowline.problems.yard.live.stays import Facts
from stowline.thesis.study import plan, running
from stowline.training import folder
from stowline.training.model import Model

STORED = Path(__file__).parent / "stored"
RUNS = sorted(STORED.glob("format-*/*"))
OLD_YARD = STORED / "yard-features-1"
LOG = OLD_YARD / "log.csv.gz"
PAIR = OLD_YARD / "pair.safetensors"
OPTIONS = {"layout": OLD_YARD / "layout.toml", "rules": OLD_YARD / "rules.py"}
YARD = problems.get("yard")
SITE = STORED / "dispatch-history-1"
VANS = {"capacity": 60, "speed": 30}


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


def test_a_stored_model_of_dwell_still_knows_the_values_of_its_column():
    settings = Policy.load(STORED / "yard-dwell-1").for_problem(YARD).agent(YARD).settings
    classes = settings.departure_parameters.by_attributes.classes
    describer = Describer(settings, None)
    # In the log, the median stay was 40 hours after a direct release, and 120 after a hold.
    for release, hours in {"direct": 40, "held": 120}.items():
        facts = Facts(40, "dry", mode=TRUCK, features={"release": release})
        number = describer.number(facts, arrival=0.0)
        assert number >= FIRST_CLASS
        assert np.median(classes[number - FIRST_CLASS].quantiles) == pytest.approx(hours, rel=0.2)


def test_a_stored_dispatch_policy_remembers_its_sites_waves_and_days(tmp_path):
    header, depot, *_, order = (SITE / "orders.csv").read_text().splitlines()
    later = tmp_path / "later.csv"
    later.write_text("\n".join([header, depot, order.replace("2026-03", "2026-04"), ""]))
    [day] = stowline.read("dispatch", later, policy=SITE / "run", **VANS)
    assert [(wave.cutoff, wave.departure) for wave in day.waves] == [
        (450, 480),
        (630, 660),
        (810, 840),
    ]
    # The orders fall on six days, of which training leaves the last two unseen.
    assert len(set(day.forecast.day)) == 4
    assert stowline.solve("dispatch", later, policy=SITE / "run", time_limit=0, **VANS).feasible


def test_a_stored_run_on_a_sites_days_resumes(tmp_path):
    run = shutil.copytree(SITE / "run", tmp_path / "run")
    before = folder.load(run)
    options = {"waves": "08:00,11:00,14:00", "lead": "30min", "quiet": True, **VANS}
    episodes = before.progress.episodes + 1
    stowline.train(
        "dispatch", SITE / "orders.csv", out=run, resume=True, episodes=episodes, **options
    )
    after = folder.load(run)
    assert after.history[:-1] == before.history
    assert after.progress.updates == before.progress.updates + 1


def test_a_stored_search_goes_on_with_one_more_trial(tmp_path):
    out = shutil.copytree(STORED / "tuning-1", tmp_path / "search")
    journal = (out / tuning.JOURNAL).read_text()
    settings = {
        "problem": {"size": 5},
        "ppo": {"envs": 8, "memory": 32},
        "evaluation": {"instances": 2},
    }
    stowline.tune("maze", out=out, trials=3, steps=64, seeds=2, settings=settings)
    assert (out / tuning.JOURNAL).read_text().startswith(journal)
    assert len(tuning._open_study(out / tuning.JOURNAL, 0).trials) == 3


def test_a_stored_study_neither_trains_nor_tests_a_finished_run_again(tmp_path):
    out = shutil.copytree(STORED / "study-1", tmp_path / "study")
    stored = json.loads((out / plan.FIRST_MODEL.name / "test.json").read_text())
    scale = plan.Scale(
        minutes=None, mazes=20, screen=100, heuristic_instances=50, optimal_instances=3, runs=2
    )
    api = running.Api(*(getattr(stowline, name) for name in running.Api._fields))
    run = plan.FIRST_MODEL._replace(episodes=8)
    outcome = running._train_and_test(run, running.StudyContext(out, scale, 0, api))
    assert outcome["curve"]["steps"][-1] == 448
    # A new test would have other timings.
    assert outcome["test"] == stored["test"]
