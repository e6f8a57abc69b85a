import sys
from dataclasses import replace
from datetime import timedelta, timezone
from unittest.mock import Mock

import numpy as np
import pytest
from yards import simulated

import stowline
from stowline import Policy, problems
from stowline.api.inputs import policy_of
from stowline.core.env import WithoutProposer
from stowline.evaluation import replay, replay_report
from stowline.evaluation.statistics import block_bootstrap
from stowline.io.dates import DAY, stamp
from stowline.problems.yard import check, events, simulator
from stowline.problems.yard.instance import Move, YardSettings
from stowline.problems.yard.layout import Crane, Layout, Slot
from stowline.solving.decoding import single_pass
from stowline.training import folder

YARD = problems.get("yard")
SMALL = {
    "threads": 2,
    # The preset's schedule runs over the budget, which a resumed run extends.
    "ppo": {"envs": 16, "memory": 1024, "minibatch": 256, "learning_rate": 1e-3, "entropy": 0.01},
    "evaluation": {"every": 2048},
}
LOG = simulated(weeks=6)


def train(out, log=LOG, **arguments):
    return stowline.train(
        "yard", log, out=out, **{"steps": 4096, "settings": SMALL, "quiet": True} | arguments
    )


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    return train(tmp_path_factory.mktemp("run"))


def test_nothing_of_the_last_weeks_reaches_fits_weights_or_checkpoints(policy, tmp_path):
    settings = policy.agent(YARD).settings
    cut = settings.seen[0].until
    visits = LOG.visits
    assert (
        np.mean(LOG.departures <= cut) == pytest.approx(0.75, abs=0.01)
        and settings.departure_parameters.ports
    )
    later = visits._replace(
        departure=np.where(visits.departure > cut, visits.departure + 9 * DAY, visits.departure)
    )
    other = train(
        tmp_path,
        replace(LOG, visits=later._replace(port=np.where(visits.arrival > cut, "X", visits.port))),
    )
    assert other.agent(YARD).settings == settings
    for name, weight in policy.parts["constructor"].weights.items():
        np.testing.assert_array_equal(weight, other.parts["constructor"].weights[name])
    assert (
        other.parts["constructor"].record.curve["test/reward"]
        == policy.parts["constructor"].record.curve["test/reward"]
    )


def test_a_yard_run_resumes_exactly(tmp_path):
    train(tmp_path / "whole")
    train(tmp_path / "halves", steps=2048)
    train(tmp_path / "halves", resume=True)
    whole, halves = (
        folder.load(tmp_path / name).learner["weights"] for name in ("whole", "halves")
    )
    np.testing.assert_array_equal(whole, halves)


def test_the_verdict_starts_from_one_stock_after_training_stopped_even_in_another_export(policy):
    settings = policy.agent(YARD).settings
    cut = settings.seen[0].until
    scored, _ = YARD.evaluator.verdict(LOG.until(LOG.departures[-20]), settings)
    assert cut < scored.take_over < cut + 1 and scored.scored_from > cut + DAY
    plans = [
        stowline.solve("yard", scored, seed=seed, **method).solution
        for seed, method in enumerate([{"rule": "random"}, {"rule": "lowest"}])
    ]
    shared = sum(move["time"] <= stamp(cut, None) for move in plans[0])
    assert plans[0][:shared] == plans[1][:shared] and plans[0][shared:] != plans[1][shared:]
    assert YARD.evaluator.verdict(simulated(seed=1), settings)[0].take_over == -np.inf
    assert "trained on all" in YARD.evaluator.verdict(LOG.until(cut), settings)[1][0]


def test_evaluate_reports_rules_hindsight_stresses_and_breakdowns(policy, tmp_path):
    blocks = tuple(
        type(block)(
            f"<b>{block.name}", block.bays, block.rows, block.tiers, block.lengths_ft, block.cargo
        )
        for block in LOG.layout.block
    )
    log = replace(LOG, layout=type(LOG.layout)(blocks))
    comparison = stowline.evaluate("yard", log, policy=policy, report=tmp_path / "r.html")
    costs = {name: outcome.cost.mean for name, outcome in comparison.methods.items()}
    assert list(costs) == ["policy", *YARD.rules.built_in, "with hindsight"]
    assert costs["with hindsight"] < costs["policy"] < costs["lowest"] < costs["random"]
    assert comparison.saving.saved.mean == pytest.approx(
        min(costs[name] for name in YARD.rules.built_in) - costs["policy"]
    )
    assert comparison.jobs == (LOG.departures >= comparison.instances[0].scored_from).sum()
    assert len(comparison.stresses) == 2
    saved = comparison.saving.saved.times(comparison.jobs)
    assert comparison.verdict.moves_saved == pytest.approx(saved)
    changes = [row.dropped for row in comparison.ablation]
    assert all(low <= mean <= high for mean, low, high in changes)
    assert any(low < high for _, low, high in changes)
    assert comparison.to_dict()["breakdowns"].keys() == {"week", "block", "outbound mode"}
    page = (tmp_path / "r.html").read_text()
    assert (
        "<b>A" not in page
        and "block &lt;b&gt;A: peak moves an hour" in page
        and page.count('alt="Moment') == 40
    )


def test_a_training_log_is_known_in_another_letter_case_and_time_zone(policy):
    visits = LOG.visits._replace(
        container=np.char.lower(LOG.visits.container), arrival=LOG.visits.arrival + 5 * 3600
    )
    again = replace(LOG, visits=visits, zone=timezone(timedelta(hours=-5)))
    assert YARD.evaluator.verdict(again, policy.agent(YARD).settings)[0].take_over > LOG.start


def test_weighted_crane_time_counts_in_the_verdict():
    log = replace(LOG, layout=Layout(LOG.layout.block, crane=Crane(weight=0.5)))
    result = stowline.solve("yard", log, rule="minmax")
    tally = YARD.evaluator.tally(replace(log, scored_from=log.start), result.solution)
    assert tally.costs.sum() == pytest.approx(result.cost)
    assert tally.moves.sum() == result.details["relocations"] + 2 * result.details["overflows"]


def test_a_tally_over_the_whole_log_equals_the_checked_result():
    result = stowline.solve("yard", LOG, rule="minmax")
    tally = YARD.evaluator.tally(replace(LOG, scored_from=LOG.start), result.solution)
    assert (tally.costs.sum(), len(tally.costs)) == (result.cost, result.details["retrievals"])
    assert tally.totals["crane hours"] * 3600 == pytest.approx(
        result.details["crane_seconds"], abs=0.1
    )
    assert (
        30
        < tally.details["block A: mean occupancy, %"]
        < tally.details["block A: peak occupancy, %"]
        < 100
    )


@pytest.fixture(scope="module")
def comparison():
    return stowline.evaluate("yard", simulated(weeks=2))


def test_bootstrap_intervals_cover_the_truth_when_days_are_correlated():
    rng = np.random.default_rng(0)
    days = np.arange(42).repeat(20)
    covered = 0
    for _ in range(100):
        drift = np.convolve(rng.normal(size=43), (0.5, 0.5), "valid")[days]
        base = 100 * rng.normal(size=42)[days] + rng.normal(size=(3, len(days)))
        _, low, high = block_bootstrap(days, base[::-1] + 1 + drift, base, rng)
        covered += low < 1 < high
        assert high - low < 2  # the shared noise has cancelled
    assert covered >= 88
    assert block_bootstrap(np.arange(3), np.ones((1, 3)), np.zeros((1, 3)), rng) == (1, None, None)


def test_a_yard_pair_only_selects(policy, tmp_path):
    logs = [simulated(seed, weeks=2) for seed in range(2)]
    pair = stowline.specialise("yard", logs, policy=policy, out=tmp_path, steps=1024, quiet=True)
    comparison = stowline.evaluate("yard", logs[0], policy=Policy.load(tmp_path))
    methods = comparison.methods
    assert comparison.instances[0].take_over > logs[0].start
    assert {
        "first alone",
        "specialist alone",
        "one policy, same steps",
    } < methods.keys() and "run both" not in methods
    assert stowline.solve("yard", logs[0], policy=pair).method in ("policy", "specialist")


def as_move_log(log, rule):
    """Return the log with a rule's moves as the record of what was done."""
    solution = stowline.solve("yard", log, rule=rule).solution
    steps = check.verify(log, solution)
    moves = [
        Move(time, visit, move["kind"], move.get("block") and Slot(*map(move.get, Slot._fields)))
        for time, visit, move in zip(steps.time, steps.visit.tolist(), solution, strict=True)
    ]
    return replace(log, moves=tuple(moves), notes=("Three rows were left out.",))


def test_the_findings_set_the_policy_beside_the_operation_at_its_occupancy():
    comparison = stowline.evaluate("yard", as_move_log(simulated(weeks=3), "lowest"))
    policy = comparison.methods["policy"].cost.mean
    operated = comparison.methods["as operated"]
    assert operated.totals["breaches"] == 0
    text = replay_report.describe(comparison)
    _, compared, _, beside, *notes = [line for line in text.findings if "crane times" not in line]
    assert f"records {round(operated.cost.mean * comparison.jobs):,} extra moves" in beside
    assert f"fewer for the policy, or {1 - policy / operated.cost.mean:.0%}," in beside
    assert "moves a year" in beside and "as fixed" in notes[0]
    assert compared.count(f"{comparison.to_dict()['occupancy']['mean']:.0%}") == 2
    assert "Three rows were left out." in notes
    header, rows = text.tables[0]
    assert [row[header.index("overflows")] for row in rows] == ["0"] * len(rows)
    assert "Three rows were left out." in replay_report.html(comparison)


def test_the_simulator_counts_paired_blocks_in_teu():
    log = simulated(slots=1200, weeks=6, occupancy=0.75, paired_bays=True)
    assert all(block.paired_bays for block in log.layout.block)
    slots = sum(block.slots for block in log.layout.block)
    assert slots == pytest.approx(1200, rel=0.1)
    times = log.start + DAY * np.linspace(14, 41, 200)[:, None]
    present = (log.visits.arrival <= times) & (times < log.visits.departure)
    occupancy = present @ np.where(log.visits.length_ft == 20, 1, 2) / slots
    assert occupancy.mean() == pytest.approx(0.75, abs=0.02)
    assert occupancy.max() < 0.95
    varied = simulator.varied(YardSettings(slots=300, weeks=1), 4, np.random.default_rng(0))
    assert [log.layout.block[0].paired_bays for log in varied] == [False, True] * 2


def test_threads_change_no_result(comparison, monkeypatch):
    for cores in (1, 3):
        monkeypatch.setattr(replay, "available_cores", lambda cores=cores: cores)
        assert stowline.evaluate("yard", simulated(weeks=2)).to_dict() == comparison.to_dict()


def test_the_reported_solution_is_the_first_that_was_scored(comparison):
    tally = YARD.evaluator.tally(comparison.instances[0], comparison.solution)
    np.testing.assert_array_equal(tally.costs, comparison.replays[0].costs[0])


@pytest.mark.parametrize(("is_terminal", "quiet"), [(True, False), (True, True), (False, False)])
def test_only_a_terminal_gets_a_progress_bar(is_terminal, quiet, monkeypatch, capsys):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    stowline.evaluate("yard", simulated(slots=300, weeks=1), quiet=quiet)
    output, errors = capsys.readouterr()
    assert ("replaying each method" in errors) == (is_terminal and not quiet)
    assert not output


def test_dropping_a_rule_in_the_kernel_equals_dropping_it_step_by_step():
    agent = policy_of(YARD, None).agent(YARD)
    log = simulated(slots=300, weeks=1)
    # The kernel rounds a network's sums differently, so only the prior may decide here.
    weights = {name: np.zeros_like(weight) for name, weight in agent.scores.weights.items()}
    prior = replace(agent.scores, weights=weights)
    solutions = []
    for dropped in (0, 1, 8):
        rule = WithoutProposer(prior, dropped)
        [quick], [slow] = (
            single_pass(YARD, [log], agent._replace(scores=scores), 0)
            for scores in (rule, rule.__call__)
        )
        assert quick.solution == slow.solution
        solutions.append(quick.solution)
    assert solutions[0] != solutions[1]


def test_the_beginning_of_a_log_has_the_given_number_of_arrivals():
    assert YARD.evaluator.beginning(LOG, 500).size == 500
    assert YARD.evaluator.beginning(LOG, LOG.size) is LOG


def test_a_scored_log_is_encoded_again_only_for_other_settings(monkeypatch):
    log, _ = YARD.evaluator.verdict(simulated(slots=300, weeks=1))
    encode = Mock(wraps=events._encode)
    monkeypatch.setattr(events, "_encode", encode)
    for rule in (None, "risk", "lowest"):
        events.pool_of([log], YardSettings(rule=rule))
    assert encode.call_count == 1
    pool = events.pool_of([log], YardSettings(weight_classes_kg=()))
    assert not pool.timelines.containers["weight_class"].any()
