"""Tuning PPO's settings with Optuna, and a verdict on instances that the search never saw."""

import json
import logging
import math
import multiprocessing
import os
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta

from stowline.api import training
from stowline.api.inputs import FilePath, builtin, given, instances_of, problem_of
from stowline.core.errors import InputError, TrainingError, require
from stowline.core.evaluator import ReplayEvaluator
from stowline.core.problem import Problem
from stowline.core.results import Instance
from stowline.core.rng import stream
from stowline.core.settings import Count, Settings, merge, parse, plain
from stowline.evaluation.statistics import Estimate, mean_of
from stowline.io.files import check_writable, write_atomic
from stowline.policy.file import Policy, fingerprint
from stowline.solving.decoding import costs, single_pass
from stowline.training import config as configs
from stowline.training.allocator import keep_freed_memory

log = logging.getLogger("stowline")

JOURNAL, BEST, VERDICT = "trials.log", "best.toml", "verdict.json"
LOCK = ".trials.lock"  # Optuna's own name for it may be taken by a stale symbolic link
CHECKS = 4  # points in a trial at which it may be pruned
HELD_OUT = 4  # one given instance in this many is for the verdict


class Plan(Settings, frozen=True):
    trials: Count = 20
    workers: Annotated[int, Meta(ge=1, le=256)] = 1
    seeds: Annotated[int, Meta(ge=2, le=100)] = 3  # of the verdict
    seed: Annotated[int, Meta(ge=0, lt=2**31)] = 0


class Tuned(NamedTuple):
    settings: dict[str, Any]  # what `best.toml` holds
    saved: Estimate  # cost against the preset's, over new seeds; where one fails, share solved
    measure: str

    @property
    def verdict(self) -> str:
        mean, low, high = self.saved
        outcome = (
            "beat"
            if (low or 0) > 0
            else "lose to"
            if (high or 0) < 0
            else "are not shown to differ from"
        )
        span = f"95% interval {low:.3g} to {high:.3g}"
        found = f"{self.measure} {mean:.3g} ({span})"
        return f"On unseen instances the tuned settings {outcome} the preset: {found}."


class _Job(NamedTuple):
    problem: str | Problem
    instances: Sequence[Instance]
    base: dict[str, Any]
    rules: Any
    journal: Path

    def train(self, changes: Mapping[str, Any], callback: Any = None) -> Policy:
        with tempfile.TemporaryDirectory() as out:
            settings = merge(self.base, changes, {"threads": 1})
            return training.train(
                self.problem,
                self.instances or None,
                out=out,
                settings=settings,
                rules=self.rules,
                quiet=True,
                callback=callback,
            )


def tune(
    problem: str | Problem,
    source: Any = None,
    *,
    out: FilePath,
    minutes: float | None = None,
    steps: int | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    rules: Any = None,
    **arguments: Any,
) -> Tuned:
    """Search until the folder holds `trials`, run `workers` at a time; write `best.toml`."""
    require("tune", "optuna", "torch", "filelock", "tomli_w")
    kind, out = problem_of(problem), Path(out)
    plan = parse(Plan, given(**{key: arguments.pop(key, None) for key in Plan.__struct_fields__}))
    searched, held_out = _split(kind, instances_of(kind, source, arguments))
    budget = given(minutes=minutes, steps=steps) or {"minutes": 0.5}
    base = merge(builtin(settings or {}), given(preset=preset, budget=budget))
    config = configs.build(kind, configs.preset(kind, preset or "default"), base)
    check_writable(out / JOURNAL)
    if (out / BEST).exists() and not (out / JOURNAL).exists():
        raise InputError(f"tuning would overwrite {BEST}; choose another --out", out)
    out.mkdir(parents=True, exist_ok=True)
    job = _Job(problem, searched, base, rules, out / JOURNAL)

    study, asked = (
        _study(job.journal, plan.seed),
        json.dumps([kind.name, base, [*map(fingerprint, searched)]], sort_keys=True),
    )
    if study.user_attrs.get("asked", asked) != asked:
        raise InputError("this holds a search with other files, settings or budget", out)
    study.set_user_attr("asked", asked)
    left = plan.trials - sum(it.state.name in ("COMPLETE", "PRUNED") for it in study.trials)
    seeds = [{"seed": plan.seed + 1 + at} for at in range(plan.seeds)]
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(plan.workers, spawn, initializer=keep_freed_memory) as pool:
        each: Any = map if plan.workers == 1 else pool.map
        numbers = range(len(study.trials), len(study.trials) + left)
        for line in each(_trial, [job] * left, [config] * left, [plan.seed + it for it in numbers]):
            log.info("%s", line)
        if not (done := [it for it in study.trials if it.state.name == "COMPLETE"]):
            raise TrainingError("no trial finished")
        best = max(done, key=lambda it: it.value).user_attrs["changes"]
        written = merge({key: it for key, it in base.items() if key != "budget"}, best)
        write_atomic(out / BEST, msgspec.toml.encode(written))
        log.info("Training both settings with %d new seeds, for the verdict", plan.seeds)
        runs = [*seeds, *(merge(best, seed) for seed in seeds)]
        found = np.array(list(each(_judge, [job] * len(runs), runs, [held_out] * len(runs))))
    tuned = Tuned(written, *_saving(*found.reshape(2, plan.seeds, -1)))
    write_atomic(out / VERDICT, json.dumps({"measure": tuned.measure, **tuned.saved._asdict()}))
    return tuned


def _split(
    problem: Problem, instances: Sequence[Instance]
) -> tuple[Sequence[Instance], Sequence[Instance]]:
    """A history is split in time by training itself."""
    if isinstance(problem.evaluator, ReplayEvaluator) or not instances:
        return instances, instances
    if len(instances) < 2:
        raise InputError("tuning on files needs at least two instances: one is for the verdict")
    return [it for at, it in enumerate(instances) if at % HELD_OUT], instances[::HELD_OUT]


def _study(journal: Path, seed: int) -> Any:
    """Open the search that the journal holds, or begin one."""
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


def _trial(job: _Job, config: configs.Config, seed: int) -> str:
    """The first trial is the preset itself."""
    from optuna.trial import TrialState

    study = _study(job.journal, seed)
    trial, best, state = study.ask(), -math.inf, TrialState.COMPLETE
    changes = _suggest(trial, config) if trial.number else {}
    trial.set_user_attr("changes", changes)
    reported = 0

    def report(row: Mapping[str, float]) -> bool:
        nonlocal best, reported, state
        best = max(best, row["test/reward"])
        used = config.budget.used(configs.Progress(0, int(row["steps"]), 0, row["seconds"]))
        if reported < (check := int(used * CHECKS)) < CHECKS:
            trial.report(best, reported := check)
            state = TrialState.PRUNED if trial.should_prune() else state
        return state == TrialState.PRUNED

    often = {
        "evaluation": {
            "every": max(1, (config.budget.steps or 0) // CHECKS)
            if config.budget.steps
            else config.evaluation.every
        }
    }
    try:
        job.train(merge(often, changes), report)
    except TrainingError:
        state = TrialState.PRUNED
    study.tell(trial, best if state == TrialState.COMPLETE else None, state)
    return f"Trial {trial.number + 1}: test reward {best:.4g}, {state.name.lower()}"


def _suggest(trial: Any, config: configs.Config) -> dict[str, Any]:
    """Around the preset. A schedule keeps its shape."""
    ppo = plain(config.ppo)

    def scaled(value: Any, factor: float) -> Any:
        if not isinstance(value, dict):
            return float(f"{value * factor:.3g}")
        return value | {key: scaled(value[key], factor) for key in ("start", "end")}

    changes = {
        "learning_rate": scaled(
            ppo["learning_rate"], trial.suggest_float("rate", 0.2, 5, log=True)
        ),
        "entropy": scaled(1, trial.suggest_float("entropy", 1e-4, 0.1, log=True)),
        "minibatch": max(1, round(ppo["minibatch"] * 2.0 ** trial.suggest_int("minibatch", -2, 1))),
        "epochs": trial.suggest_int("epochs", 1, max(4, 2 * ppo["epochs"])),
        "clip": scaled(1, trial.suggest_float("clip", 0.1, 0.4)),
    }
    if ppo["discount"] < 1:
        horizon = trial.suggest_float("horizon", 0.3, 3, log=True)
        changes["discount"] = round(max(0, 1 - (1 - ppo["discount"]) / horizon), 5)
    if not hasattr(config.network, "units"):
        return {"ppo": changes}
    units = round(config.network.units * 2.0 ** trial.suggest_int("units", -1, 1))
    return {"ppo": changes, "network": {"units": max(1, units)}}


def _judge(job: _Job, changes: Mapping[str, Any], held_out: Sequence[Instance]) -> np.ndarray:
    problem = problem_of(job.problem)
    agent = job.train(changes).agent(problem)
    instances = held_out or problem.simulator.generate(
        agent.settings, problem.evaluator.test_instances, stream(0, "verdict")
    )
    if not isinstance(problem.evaluator, ReplayEvaluator):
        return costs(problem, instances, single_pass(problem, instances, agent, 0))
    scored = [problem.evaluator.verdict(it, agent.settings)[0] for it in instances]
    answers = zip(scored, single_pass(problem, scored, agent, 0), strict=True)
    return np.array(
        [problem.evaluator.tally(it, answer.solution).costs.sum() for it, answer in answers]
    )


def _saving(preset: np.ndarray, tuned: np.ndarray) -> tuple[Any, str]:
    """Both are (seeds, instances). Training varies by seed, so the interval is over seeds."""
    solvable = np.isfinite([preset, tuned]).any((0, 1))
    preset, tuned = preset[:, solvable], tuned[:, solvable]
    if solvable.any() and np.isfinite([preset, tuned]).all():
        return mean_of((preset - tuned).mean(1)), "mean cost saved"
    gained = np.isfinite(tuned).sum(1) - np.isfinite(preset).sum(1)
    return mean_of(100 * gained / np.size(solvable)), "points more solved"
