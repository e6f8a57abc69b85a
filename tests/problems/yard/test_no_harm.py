"""Training on a log starts from the best candidate, and keeps only what is better."""

import logging
from dataclasses import replace

import numpy as np
import pytest
from msgspec.structs import replace as changed
from yards import simulated

import stowline
from stowline import InputError, Policy, problems
from stowline.core.rng import stream
from stowline.io.dates import DAY, stamp
from stowline.policy.file import Part
from stowline.policy.networks import Scorer
from stowline.problems.yard import fitting
from stowline.problems.yard.instance import RiskWeights, YardSettings
from stowline.solving.decoding import single_pass
from stowline.training import first_weights, folder, replays
from stowline.training.config import Budget

YARD = problems.get("yard")
SHIPPED = first_weights.shipped_policy(YARD)
LOG = simulated(weeks=6)
SPACE = YARD.simulator.make_env(YardSettings(), 1, 0, [LOG]).space
PPO = {"envs": 16, "memory": 1024, "minibatch": 256}


def train(out, log=LOG, settings=(), **arguments):
    settings = {"threads": 1, "ppo": PPO} | dict(settings)
    return stowline.train("yard", log, out=out, settings=settings, **{"steps": 1024} | arguments)


def weights(policy):
    return policy.parts["constructor"].weights


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    wrecking = PPO | {"learning_rate": 1.0}
    return train(tmp_path_factory.mktemp("run"), settings={"ppo": wrecking}, quiet=True)


def test_harmful_training_leaves_the_shipped_weights(policy):
    np.testing.assert_equal(weights(policy), weights(SHIPPED))
    record = policy.parts["constructor"].record
    assert record.curve["test/cost"][-1] > record.curve["test/cost"][0]
    assert record.config["preset"] == "log"


def test_the_network_keeps_its_risk_weights_and_the_rule_gets_tuned_ones(policy):
    settings = policy.agent(YARD).settings
    assert settings.risk == SHIPPED.agent(YARD).settings.risk != settings.tuned_risk
    assert YARD.rules.baselines(settings)["risk"].settings.risk == settings.tuned_risk


def test_the_policy_and_the_rules_take_over_one_stock(policy):
    agent = policy.agent(YARD)
    scored, _ = YARD.evaluator.verdict(LOG, agent.settings)
    rule = YARD.rules.baselines(agent.settings)["risk"]
    ours, theirs = (single_pass(YARD, [scored], each, 0)[0].solution for each in (agent, rule))
    shared = sum(move["time"] < stamp(scored.take_over, None) for move in ours)
    assert shared > 1000 and list(ours)[:shared] == list(theirs)[:shared]


def test_a_bad_policy_is_passed_over_for_a_rule_and_the_run_resumes(tmp_path, caplog):
    part = SHIPPED.parts["constructor"]
    head = -50 * part.weights["actor.head.weight"]
    bad = Part(part.record, part.weights | {"actor.head.weight": head})
    with caplog.at_level(logging.INFO, "stowline"):
        trained = train(tmp_path, init=replace(SHIPPED, parts={"constructor": bad}))
    first_line, *others = caplog.messages[0].splitlines()
    assert first_line.startswith("Starting from the") and " rule: 0." in first_line
    assert "%) for the given policy" in others[-1]
    resumed = train(tmp_path, steps=2048, resume=True)
    assert resumed.agent(YARD).settings == trained.agent(YARD).settings


@pytest.mark.parametrize("layers", [2, 3])
def test_a_network_that_follows_a_flag_ignores_all_else(layers):
    rng = stream(0, "test")
    part = first_weights.following(Scorer(layers=layers, prior=10), SPACE, 5, rng)
    obs = rng.normal(size=(50, *SPACE.shape)).astype(np.float32)
    obs[:, :, 5] = rng.random(obs.shape[:2]) < 0.1
    logits = part.logits(obs, np.ones(obs.shape[:2], bool))
    np.testing.assert_allclose(logits, first_weights.RULE_LOGIT * obs[:, :, 5], atol=1e-6)


def test_another_network_starts_from_a_rule(tmp_path, caplog):
    trained = train(tmp_path, settings={"network": {"units": 5}}, quiet=True)
    assert weights(trained)["actor.0.bias"].shape == (5,)
    assert "another network" in caplog.text


def test_own_rules_join_the_shipped_policy(tmp_path, write):
    rules = write("rules.py", OWN_RULE)
    still = {"ppo": PPO | {"learning_rate": 0.0}}
    trained = train(tmp_path / "run", simulated(weeks=3), still, rules=rules, quiet=True)
    assert trained.parts["constructor"].record.rules[-1] == "highest"
    np.testing.assert_equal(weights(trained)["actor.1.weight"], weights(SHIPPED)["actor.1.weight"])


OWN_RULE = """
import stowline

@stowline.rule("yard")
def highest(stacks):
    return stacks.height
"""


def test_ppo_never_plays_the_held_out_weeks(tmp_path):
    [training], [validation] = fitting.split(YardSettings(), [LOG])
    assert training.departures[-1] < validation.take_over > training.visits.arrival.max()
    assert fitting.count_retrievals(validation) / len(LOG.departures) == pytest.approx(0.15, 0.05)
    visits = LOG.visits
    # The forecasts are fitted to those weeks too, but they do not go by the length. Stacking does.
    length_ft = np.where(visits.arrival > validation.take_over, 20, visits.length_ft)
    other = replace(LOG, visits=visits._replace(length_ft=length_ft))
    plain = {"problem": {"dwell_by_attributes": False}}
    states = []
    for name, log in (("a", LOG), ("b", other)):
        # With one rule to start from, the held-out weeks have nothing to choose.
        rules = tmp_path / "rules.py"
        rules.write_text(OWN_RULE)
        trained = train(tmp_path / name, log, plain, rules=rules, start_from="highest", quiet=True)
        settings = changed(trained.agent(YARD).settings, seen=())
        states.append((settings, folder.load(tmp_path / name).learner["weights"]))
    np.testing.assert_equal(*states)


def test_validation_counts_the_checked_cost_of_a_replay():
    log = simulated(weeks=2)
    part = SHIPPED.parts["constructor"]
    validation = replays.ReplayValidation(
        YARD, SHIPPED.agent(YARD).settings, [log], Budget(steps=1)
    )
    score = validation.score(part)
    checked = [stowline.solve("yard", log, seed=seed).cost for seed in range(8)]
    assert score.cost == pytest.approx(np.mean(checked) / len(log.departures), rel=0.1)
    assert score.error > 0 and validation.score(part) == score


@pytest.mark.parametrize(
    ("kept", "latest", "is_last", "expected"),
    [
        (1.00, 0.99, True, False),
        (1.00, 0.98, True, True),
        (1.00, 0.98, False, False),
        (1.00, 0.96, False, True),
        (0.90, 0.92, True, True),
        (0.90, 0.94, True, False),
    ],
)
def test_only_clear_differences_decide_which_weights_are_kept(kept, latest, is_last, expected):
    history = [{"test/cost": cost, "test/standard_error": 0.01} for cost in (1, kept, latest)]
    assert replays.should_keep(history, replays.Score(kept, 0.01), is_last) == expected


def test_tuning_without_time_keeps_the_weights():
    assert fitting.tune(YardSettings(), LOG, seconds=0) == RiskWeights()


def test_resuming_fits_nothing_again(tmp_path, monkeypatch):
    first = train(tmp_path, quiet=True)
    monkeypatch.setattr(fitting, "tune", None)
    monkeypatch.setattr(fitting, "marks", None)
    train(tmp_path, steps=2048, resume=True, quiet=True)
    assert Policy.load(tmp_path).agent(YARD).settings == first.agent(YARD).settings


@pytest.mark.parametrize("one_instant", [False, True])
def test_a_tiny_log_trains(tmp_path, one_instant):
    log = LOG.only(np.isin(np.arange(LOG.size), np.argsort(LOG.visits.departure)[:30]))
    if one_instant:
        departure = np.full(log.size, log.departures[-1] + DAY)
        log = replace(log, visits=log.visits._replace(departure=departure))
    assert stowline.solve("yard", log, policy=train(tmp_path, log)).feasible


def test_a_log_with_too_few_retrievals_is_refused(tmp_path):
    with pytest.raises(InputError, match="it needs 20"):
        train(tmp_path, LOG.until(LOG.departures[10]))
