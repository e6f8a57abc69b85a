import json

import pytest
from toy import LampProblem

import stowline
from stowline.api.inputs import problem_of
from stowline.thesis.study import folder as study_folder, plan
from stowline.training import config as configs, folder

TINY = plan.Scale(
    minutes=2e-4, mazes=20, screen=100, heuristic_instances=50, optimal_instances=3, runs=2
)


@pytest.mark.parametrize(
    ("name", "pooling", "decay"), [("maze", False, 5000), ("tsp", True, 50_000)]
)
def test_the_preset_has_the_thesiss_settings(name, pooling, decay):
    problem = problem_of(name)
    config = configs.build(problem, problem.policies.presets["verbakel2024"])
    ppo = config.ppo
    network = config.network
    assert (ppo.discount, ppo.gae_lambda, ppo.clip, ppo.learning_rate) == (0.99, 0.95, 0.2, 3e-4)
    assert (ppo.epochs, ppo.memory, ppo.minibatch) == (4, 4096, 64)
    assert ppo.entropy == configs.Schedule(0.1, 0, decay, "episodes")
    assert (network.filters, network.units) == (32, 256)
    assert not network.shared
    assert network.pooling == pooling


def test_only_the_built_in_problems_get_the_thesiss_presets():
    class OwnMaze(LampProblem):
        name = "maze"

    assert {"default", "cnn", "verbakel2024"} <= problem_of("maze").policies.presets.keys()
    assert "verbakel2024" not in problem_of(OwnMaze()).policies.presets


def test_help_lists_the_thesiss_presets(cli):
    assert "four-heuristics" in cli("train", "tsp", "--help").out


def test_training_on_one_instance_logs_the_thesiss_metrics(tmp_path):
    settings = {
        "instances": 1,
        "problem": {"real": True, "heuristics": ["nn", "mr"]},
        "ppo": {"memory": 64, "epochs": 1, "entropy_in": "advantage"},
    }
    policy = stowline.train(
        "tsp", out=tmp_path, preset="verbakel2024", steps=64, settings=settings, quiet=True
    )
    row = folder.load(tmp_path).history[-1]
    assert row["test/action/nn"] + row["test/action/mr"] == pytest.approx(1)
    assert (
        row["test/reward"] == pytest.approx(-row["test/cost"])
        and 0.5 <= row["test/confidence"] <= 1
    )
    assert row["test/better_than_rules"] <= row["test/as_good_as_rules"]
    assert stowline.evaluate("tsp", policy=policy, instances=2, runs=1).trained_on == [
        "generated-1"
    ]


def test_the_study_reports_shortened_runs_and_resumes(cli, tmp_path, monkeypatch):
    # These runs are so short that their curves would be left out.
    monkeypatch.setattr("stowline.evaluation.figures.MIN_CURVE_POINTS", 1)

    # Tiny networks and batches: this tests the study's course, not its results.
    def tiny(run):
        ppo = {**run.settings.get("ppo", {}), "memory": 64, "minibatch": 64, "epochs": 1}
        network = {**run.settings.get("network", {}), "filters": 2, "units": 4}
        return run._replace(
            settings={
                **run.settings,
                "ppo": ppo,
                "network": network,
                "evaluation": {"instances": 4},
            }
        )

    monkeypatch.setitem(plan.SCALES, "quick", TINY)
    monkeypatch.setattr(plan, "RUNS", [tiny(run) for run in plan.RUNS])
    piece = cli("study", "--out", tmp_path, "--workers", 1, "--only", "7x7")
    assert "7×7" in piece.out and "not run" in piece.out and "second model" not in piece.out
    assert json.loads((tmp_path / "results.json").read_text()).keys() == {"7x7"}
    done = cli("study", "--out", tmp_path, "--workers", 1)
    assert done.status == 0 and "0.176 / 0.304 / 0.271 / 0.249" in done.out
    page = (tmp_path / "report.html").read_text()
    results = (tmp_path / "results.json").read_text()
    assert page.count("<img") == 4 and "shorter: 0 of 500,000" in page and "Appendix" not in page
    assert json.loads(results).keys() == {run.name for run in plan.RUNS}
    # The findings cover the whole folder, even while another command holds some of its runs.
    with study_folder.claim(tmp_path, plan.select_runs(["tsp"])):
        again = cli("study", "--out", tmp_path, "--workers", 1, "--only", "pair,7x7")
    assert again.out == done.out and "not run" not in done.out
    assert (tmp_path / "results.json").read_text() == results


def test_only_names_runs_and_groups_and_brings_the_first_model_along():
    runs = plan.select_runs(["second-model", "tsp", "tsp-two"])
    names = ["first-model", "tsp-four", "tsp-two-no-pooling", "tsp-two", "second-model"]
    assert [run.name for run in runs] == names


def test_an_unknown_run_is_refused_before_anything_is_written(cli, tmp_path):
    done = cli("study", "--out", tmp_path / "study", "--only", "tsp,8x8")
    assert done.status == 2 and "'8x8'" in done.err and not (tmp_path / "study").exists()


def test_two_commands_cannot_make_the_same_run(cli, tmp_path):
    with study_folder.claim(tmp_path, [plan.TWO_HEURISTICS]):
        done = cli("study", "--out", tmp_path, "--only", "tsp")
    assert done.status == 2 and "another command is making the run tsp-two;" in done.err


@pytest.mark.parametrize(("steps", "is_kept"), [(10, True), (20, False)])
def test_a_second_model_is_dropped_when_the_first_trains_on(tmp_path, steps, is_kept):
    with study_folder.claim(tmp_path, []):
        for run in plan.GROUPS["pair"]:
            study_folder.add_outcome(tmp_path, run, {"curve": {"steps": [10]}})
        study_folder.add_outcome(tmp_path, plan.FIRST_MODEL, {"curve": {"steps": [steps]}})
    with study_folder.locked_outcomes(tmp_path) as outcomes:
        assert ("second-model" in outcomes) == is_kept


def test_the_study_keeps_out_of_other_folders(cli, write):
    path = write("report.html", "mine")
    assert cli("study", "--out", path.parent).status == 2 and path.read_text() == "mine"


def test_every_planned_run_has_valid_settings_and_its_own_name():
    runs = plan.list_runs(with_sweeps=True)
    assert len({run.name for run in runs}) == len(runs)
    for run in runs:
        problem = problem_of(run.problem)
        assert (
            configs.build(problem, problem.policies.presets[plan.PRESET], run.settings).ppo.epochs
            == 4
        )
