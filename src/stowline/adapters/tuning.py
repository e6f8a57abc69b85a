"""Tuning PPO's settings with Optuna, and a verdict on instances that the search never saw.

Each trial trains briefly with settings around the preset, and scores its best test reward. The
trials go into a journal file, which worker processes share and a later run resumes from. The best
trial's score is flattered by luck. So the verdict trains both its settings and the preset again
with new seeds, and compares them on held-out instances.
"""

import functools
import json
import logging
import math
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta

from stowline import problems
from stowline.core.errors import InputError, TrainingError
from stowline.core.evaluator import ReplayEvaluator, ThroughputEvaluator
from stowline.core.problem import Problem
from stowline.core.processes import process_pool
from stowline.core.results import Instance
from stowline.core.rng import stream
from stowline.core.settings import Count, Settings, merge, plain
from stowline.evaluation.statistics import Estimate, mean_of
from stowline.io.files import check_writable, write_atomic
from stowline.policy.file import Policy, fingerprint
from stowline.solving.decoding import costs, single_pass
from stowline.training.allocator import keep_freed_memory
from stowline.training.config import Config, Exploration, Progress

log = logging.getLogger("stowline")

JOURNAL = "trials.log"
BEST = "best.toml"
VERDICT = "verdict.json"
LOCK = ".trials.lock"  # Optuna's own name for it may be taken by a stale symbolic link.
STAGES = 4  # A trial's budget has this many equal parts, and it may be pruned between them.
HOLD_OUT_EVERY = 4  # One given instance in this many is kept for the verdict.


class TuneOptions(Settings, frozen=True):
    """How large the search is. `stowline.tune` describes each option."""

    trials: Count = 20
    workers: Annotated[int, Meta(ge=1, le=256)] = 1
    seeds: Annotated[int, Meta(ge=2, le=100)] = 3
    seed: Annotated[int, Meta(ge=0, lt=2**31)] = 0


class TuneResult(NamedTuple):
    """The best settings that were found, and how they compare with the preset.

    Args:
        settings: These are what `best.toml` holds.
        saved: This is the gain over the preset, with its interval over the new seeds.
        measure: This names the gain: the cost saved or, if some run fails, the share solved.
    """

    settings: dict[str, Any]
    saved: Estimate
    measure: str

    @property
    def verdict(self) -> str:
        """This sentence says whether the tuned settings beat the preset."""
        mean, low, high = self.saved
        if (low or 0) > 0:
            outcome = "beat"
        elif (high or 0) < 0:
            outcome = "lose to"
        else:
            outcome = "are not shown to differ from"
        gain = f"{self.measure} {mean:.3g} (95% interval {low:.3g} to {high:.3g})"
        return f"On unseen instances the tuned settings {outcome} the preset: {gain}."


class Experiment(NamedTuple):
    """What all the training runs of one search share. It is sent to each worker process.

    Args:
        problem: This is the problem, or the name by which a worker can find it.
        train: This is `stowline.train`, with any own rules bound to it.
        instances: The runs train on these, or on the generator if there are none.
        held_out: The verdict is on these, or on generated instances if there are none.
        settings: These are the user's settings, with the preset's name and a run's budget.
        config: This is the whole configuration that those settings give.
        out: The journal and the results go into this folder.
    """

    problem: str | Problem
    train: Callable[..., Policy]
    instances: Sequence[Instance]
    held_out: Sequence[Instance]
    settings: dict[str, Any]
    config: Config
    out: Path

    def load_problem(self) -> Problem:
        """Return the problem itself."""
        return problems.get(self.problem) if isinstance(self.problem, str) else self.problem

    def run(self, changes: Mapping[str, Any], callback: Any = None) -> Policy:
        """Train on one core with these changes to the settings, and keep only the policy."""
        with tempfile.TemporaryDirectory() as folder:
            return self.train(
                self.problem,
                self.instances or None,
                out=folder,
                settings=merge(self.settings, changes, {"threads": 1}),
                quiet=True,
                callback=callback,
            )


def split_instances(
    problem: Problem, instances: Sequence[Instance]
) -> tuple[Sequence[Instance], Sequence[Instance]]:
    """Return the instances to train on, and those to hold out for the verdict."""
    # Training itself splits a history in time, so the same one serves for both.
    # A fleet's training never plays a given run either, but others that it draws on the same floor.
    if isinstance(problem.evaluator, ReplayEvaluator | ThroughputEvaluator) or not instances:
        return instances, instances
    if len(instances) < 2:
        raise InputError("tuning on files needs at least two instances: one is for the verdict")
    trained_on = [instance for index, instance in enumerate(instances) if index % HOLD_OUT_EVERY]
    return trained_on, instances[::HOLD_OUT_EVERY]


def run_search(experiment: Experiment, options: TuneOptions) -> TuneResult:
    """Run the trials that the folder still lacks, and write the best settings and their verdict."""
    study = _begin_or_resume(experiment, options.seed)
    finished = sum(trial.state.name in ("COMPLETE", "PRUNED") for trial in study.trials)
    first_seed = options.seed + len(study.trials)
    trial_seeds = range(first_seed, first_seed + options.trials - finished)
    with _parallel_map(options.workers) as map_runs:
        for summary in map_runs(functools.partial(_run_trial, experiment), trial_seeds):
            log.info("%s", summary)
        changes = _best_changes(study)
        unbudgeted = {key: value for key, value in experiment.settings.items() if key != "budget"}
        best_settings = merge(unbudgeted, changes)
        write_atomic(experiment.out / BEST, msgspec.toml.encode(best_settings))

        log.info("Training both settings with %d new seeds, for the verdict", options.seeds)
        preset_runs = [{"seed": options.seed + 1 + index} for index in range(options.seeds)]
        tuned_runs = [merge(changes, run) for run in preset_runs]
        judge = functools.partial(_held_out_costs, experiment)
        run_costs = np.array(list(map_runs(judge, preset_runs + tuned_runs)))
    saved, measure = _saving(preset=run_costs[: options.seeds], tuned=run_costs[options.seeds :])
    write_atomic(experiment.out / VERDICT, json.dumps({"measure": measure, **saved._asdict()}))
    return TuneResult(best_settings, saved, measure)


@contextmanager
def _parallel_map(workers: int) -> Iterator[Callable[..., Iterator]]:
    """Give a `map` that uses this many processes. A single worker stays in our own process."""
    if workers == 1:
        yield map
        return
    with process_pool(workers, keep_freed_memory) as pool:
        yield pool.map


def _begin_or_resume(experiment: Experiment, seed: int) -> Any:
    """Return the folder's Optuna study, unless the folder holds some other work."""
    out = experiment.out
    check_writable(out / JOURNAL)
    if (out / BEST).exists() and not (out / JOURNAL).exists():
        raise InputError(f"tuning would overwrite {BEST}; choose another --out", out)
    out.mkdir(parents=True, exist_ok=True)
    study = _open_study(out / JOURNAL, seed)
    fingerprints = [fingerprint(instance) for instance in experiment.instances]
    identity = [experiment.load_problem().name, experiment.settings, fingerprints]
    asked = json.dumps(identity, sort_keys=True)
    if study.user_attrs.get("asked", asked) != asked:
        raise InputError("this holds a search with other files, settings or budget", out)
    study.set_user_attr("asked", asked)
    return study


def _open_study(journal: Path, seed: int) -> Any:
    """Open the study that the journal holds, or begin one."""
    import filelock
    import optuna
    from optuna.storages.journal import JournalFileBackend

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    # The system frees this lock when its holder dies, whereas Optuna's own locks stay behind.
    lock: Any = filelock.FileLock(journal.with_name(LOCK))
    with lock:
        _drop_unfinished_line(journal)
    return optuna.create_study(
        storage=optuna.storages.JournalStorage(JournalFileBackend(str(journal), lock)),
        sampler=optuna.samplers.TPESampler(seed=seed, n_startup_trials=6),
        pruner=optuna.pruners.MedianPruner(n_startup_trials=3),
        study_name="stowline",
        direction="maximize",
        load_if_exists=True,
    )


def _drop_unfinished_line(journal: Path) -> None:
    """Remove what a killed process half wrote, since Optuna would append to it and then fail."""
    content = journal.read_bytes() if journal.exists() else b""
    if content and not content.endswith(b"\n"):
        os.truncate(journal, content.rfind(b"\n") + 1)


def _best_changes(study: Any) -> dict[str, Any]:
    complete = [trial for trial in study.trials if trial.state.name == "COMPLETE"]
    if not complete:
        raise TrainingError("no trial finished")
    return max(complete, key=lambda trial: trial.value).user_attrs["changes"]


class _PruningCallback:
    """Reports the best test reward to Optuna after each stage, and ends a run that is pruned."""

    def __init__(self, trial: Any, config: Config):
        self.best_reward = -math.inf
        self.is_pruned = False
        self._trial = trial
        self._budget = config.budget
        self._reported_stage = 0

    def __call__(self, metrics: Mapping[str, float]) -> bool:
        self.best_reward = max(self.best_reward, metrics["test/reward"])
        progress = Progress(0, int(metrics["steps"]), 0, metrics["seconds"])
        stage = int(self._budget.used(progress) * STAGES)
        if self._reported_stage < stage < STAGES:
            self._reported_stage = stage
            self._trial.report(self.best_reward, stage)
            if self._trial.should_prune():
                self.is_pruned = True
        return self.is_pruned


def _run_trial(experiment: Experiment, seed: int) -> str:
    """Run one trial, and return a line about it. The first trial is the preset itself."""
    from optuna.trial import TrialState

    config = experiment.config
    study = _open_study(experiment.out / JOURNAL, seed)
    trial = study.ask()
    # A run on histories starts from the shipped weights, which another network could not hold.
    keeps_network = bool(experiment.instances and experiment.load_problem().simulator.histories)
    changes = _suggest_changes(trial, config, keeps_network) if trial.number > 0 else {}
    trial.set_user_attr("changes", changes)
    # Pruning needs an evaluation at the end of each stage.
    steps = config.budget.steps
    evaluation = {"every": max(1, steps // STAGES), "unit": "steps"} if steps else {}
    callback = _PruningCallback(trial, config)
    try:
        experiment.run(merge({"evaluation": evaluation}, changes), callback)
        is_complete = not callback.is_pruned
    except TrainingError:  # These settings made the training diverge.
        is_complete = False
    state = TrialState.COMPLETE if is_complete else TrialState.PRUNED
    study.tell(trial, callback.best_reward if is_complete else None, state)
    return f"Trial {trial.number + 1}: test reward {callback.best_reward:.4g}, {state.name.lower()}"


def _suggest_changes(trial: Any, config: Config, keeps_network: bool) -> dict[str, Any]:
    """Return settings that Optuna draws from ranges around the preset's values."""
    preset = plain(config.ppo)
    rate_factor = trial.suggest_float("rate", 0.2, 5, log=True)
    if config.exploration:
        ppo = {"learning_rate": _scaled(preset["learning_rate"], rate_factor)}
        return {"ppo": ppo, "exploration": _suggest_exploration(trial, config.exploration)}
    entropy = trial.suggest_float("entropy", 1e-4, 0.1, log=True)
    minibatch_factor = 2.0 ** trial.suggest_int("minibatch", -2, 1)
    ppo = {
        "learning_rate": _scaled(preset["learning_rate"], rate_factor),
        "entropy": _rounded(entropy),
        "minibatch": max(1, round(preset["minibatch"] * minibatch_factor)),
        "epochs": trial.suggest_int("epochs", 1, max(4, 2 * preset["epochs"])),
        "clip": _rounded(trial.suggest_float("clip", 0.1, 0.4)),
    }
    if preset["discount"] < 1:
        # The factor applies to the effective horizon, which is 1 / (1 - discount).
        horizon_factor = trial.suggest_float("horizon", 0.3, 3, log=True)
        ppo["discount"] = round(max(0, 1 - (1 - preset["discount"]) / horizon_factor), 5)
    if keeps_network or not hasattr(config.network, "units"):
        return {"ppo": ppo}
    units = round(config.network.units * 2.0 ** trial.suggest_int("units", -1, 1))
    return {"ppo": ppo, "network": {"units": max(1, units)}}


def _suggest_exploration(trial: Any, preset: Exploration) -> dict[str, Any]:
    """Return settings for exploring over weights, from ranges around the preset's values."""
    changes = {
        "noise": _rounded(preset.noise * trial.suggest_float("noise", 0.4, 2.5, log=True)),
        "pairs": max(1, round(preset.pairs * 2.0 ** trial.suggest_int("pairs", -2, 1))),
    }
    if preset.teaching:
        changes["teaching"] = _rounded(trial.suggest_float("teaching", 0.1, 0.7))
    return changes


def _scaled(value: Any, factor: float) -> Any:
    """Multiply a number, or both ends of a schedule, so that the schedule keeps its shape."""
    if isinstance(value, dict):
        return value | {key: _rounded(value[key] * factor) for key in ("start", "end")}
    return _rounded(value * factor)


def _rounded(value: float) -> float:
    """Keep three significant digits, so that `best.toml` is easy to read."""
    return float(f"{value:.3g}")


def _held_out_costs(experiment: Experiment, changes: Mapping[str, Any]) -> np.ndarray:
    """Train with these changes, and return the policy's cost on each held-out instance."""
    problem = experiment.load_problem()
    evaluator = problem.evaluator
    agent = experiment.run(changes).agent(problem)
    instances = experiment.held_out or problem.simulator.generate(
        agent.settings, evaluator.test_instances, stream(0, "verdict")
    )
    if not isinstance(evaluator, ReplayEvaluator):
        return costs(problem, instances, single_pass(problem, instances, agent, 0))
    totals = []
    histories = [evaluator.verdict(history, agent.settings)[0] for history in instances]
    for history, answer in zip(histories, single_pass(problem, histories, agent, 0), strict=True):
        totals.append(evaluator.tally(history, answer.solution).costs.sum())
    return np.array(totals)


def _saving(preset: np.ndarray, tuned: np.ndarray) -> tuple[Any, str]:
    """Return the estimated gain of the tuned settings, and the name of its measure.

    Both arrays hold costs of the shape (seeds, instances), which are infinite for a failure.
    Training varies by seed, so the interval is over seeds.
    """
    is_solvable = np.isfinite([preset, tuned]).any(axis=(0, 1))
    preset = preset[:, is_solvable]
    tuned = tuned[:, is_solvable]
    if is_solvable.any() and np.isfinite([preset, tuned]).all():
        return mean_of((preset - tuned).mean(axis=1)), "mean cost saved"
    more_solved = np.isfinite(tuned).sum(axis=1) - np.isfinite(preset).sum(axis=1)
    return mean_of(100 * more_solved / np.size(is_solvable)), "points more solved"
