"""A training run: PPO until the budget is spent, with validation and checkpoints.

The run validates the model before its first update, at intervals, and at its end. Its result is the
weights that validated best, which need not be the last; on histories, `replays` judges that. If
several processes train together, only the main one validates and writes files.
"""

import logging
import math
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import safetensors.numpy
from msgspec.structs import replace

from stowline.core.env import Env
from stowline.core.errors import InputError
from stowline.core.interrupts import deferred_interrupt
from stowline.core.problem import Problem
from stowline.core.rng import stream
from stowline.core.settings import plain
from stowline.jit.timer import clock
from stowline.policy import archive
from stowline.policy.file import FILE_NAME, Part, Policy, Record, fingerprint
from stowline.solving import with_rules
from stowline.training import first_weights, folder, replays, timing
from stowline.training.config import Progress
from stowline.training.display import display
from stowline.training.distributed import ProcessGroup
from stowline.training.folder import Checkpoint
from stowline.training.job import Dataset, Job
from stowline.training.learner import Learner
from stowline.training.model import Model
from stowline.training.preparation import prepare
from stowline.training.replays import ReplayValidation, Score
from stowline.training.threads import ParallelMap, thread_pool
from stowline.training.weight_learner import WeightLearner

log = logging.getLogger("stowline")

CHECKPOINT_SECONDS = 20
MAX_CURVE_POINTS = 200  # The policy file keeps at most this many validations.
PREPARATION_WARNING = 0.8  # A run warns if it spends this share of its minutes before it trains.

# It is given the metrics after each validation, and stops the run by returning True.
Callback = Callable[[Mapping[str, float]], bool | None]


class Run:
    """One process's side of a training run.

    Args:
        job: What to train.
        out: The folder for the checkpoint and the other files.
        device: The name of the torch device.
        checkpoint: The state to resume from, or None for a new run.
        process_group: The processes that train together.
        quiet: Whether to show no progress.
    """

    def __init__(
        self,
        job: Job,
        out: Path,
        device: str,
        checkpoint: Checkpoint | None,
        process_group: ProcessGroup,
        quiet: bool,
    ):
        problem = job.problem.solver.problem_to_train(job.problem, job.part)
        self.job = job._replace(problem=problem)
        self.out = out
        self.process_group = process_group
        self.quiet = quiet
        dataset, first, self.validation = prepare(self.job, checkpoint, process_group, quiet)

        def make_env(size: int, seed: int) -> Env:
            rng = stream(seed, "instances")
            played = problem.simulator.for_rollouts(dataset.settings, dataset.training, size, rng)
            return with_rules.episodes(problem, dataset.settings, size, seed, played)

        model = Model(first.record.network, first.weights, device)
        self.learner: Learner | WeightLearner
        if first.record.rules:
            self.learner = Learner(job.config, model, make_env, process_group)
        else:
            self.learner = WeightLearner(self.job, dataset, model, make_env, process_group)
        self.learner.reward_scale[:] = first.record.reward_scale

        start = checkpoint.best if checkpoint else job.start
        self.inherited_parts = _inherited_parts(problem, start)
        self.fingerprints = [fingerprint(instance) for instance in job.instances]
        self.best = Part(self._new_record(dataset, first.record), first.weights)
        self.best_metrics = {"test/reward": -math.inf}
        self.progress = Progress()
        self.history: list[dict[str, float]] = []
        # The last save could not replace these files.
        self.write_errors: dict[str, InputError] = {}
        if checkpoint:
            self._resume(checkpoint, first)
        self._clock_origin = job.started - self.progress.seconds

    def train(self, callback: Callback | None) -> Policy:
        """Train until the budget is spent or the callback says to stop, and return the best policy.

        After Ctrl-C, the run finishes its update, saves, and then raises `KeyboardInterrupt`.
        """
        config = self.job.config
        first_step = self.progress.steps + 1 if self.history else 0
        with (
            thread_pool(config.threads) as parallel_map,
            display(self.out / folder.BOARD, first_step, self.quiet) as show,
            deferred_interrupt(threading.Event()) as interrupted,
        ):
            last_save_time = -math.inf
            should_stop = False
            while not should_stop and not self._is_complete():
                row = self._iterate(parallel_map)
                show(row, config.budget.used(self.progress))
                if callback and "test/reward" in row:
                    should_stop = bool(callback(row))
                # The processes must stop and save together, so each does what any of them wants.
                should_stop, should_save = self.process_group.any(
                    should_stop or interrupted.is_set(),
                    clock() - last_save_time >= CHECKPOINT_SECONDS,
                )
                if should_save:
                    self._save()
                    last_save_time = clock()
            policy = self._save()
        if interrupted.is_set():
            raise KeyboardInterrupt
        if FILE_NAME in self.write_errors:
            cause = "is out of date; close any program that has it open, and add --resume"
            raise InputError(cause, self.out / FILE_NAME)
        if not self.quiet:
            self._report()
        return policy

    def _new_record(self, dataset: Dataset, first: Record) -> Record:
        """Return the part's record, which carries on that of the weights that it starts from."""
        job = self.job
        other_instances = job.held_out if job.instances else dataset.training
        seen = job.instances if job.held_out else job.problem.simulator.seen(job.instances)
        trained_on = frozenset(map(fingerprint, [*seen, *other_instances]))
        chosen = {"network": plain(first.network), "problem": plain(dataset.settings)}
        return Record(
            network=first.network,
            rules=first.rules,
            features=first.features,
            config=plain(job.config) | chosen,
            commands=(*first.commands, job.command),
            trained_on=trained_on | first.trained_on,
        )

    def _resume(self, checkpoint: Checkpoint, best: Part) -> None:
        """Continue from the checkpoint, whose best weights the model holds so far."""
        if self.validation:
            # The best weights are measured again because an upgrade may have changed the
            # environment, and with it the rewards that later weights can earn.
            with thread_pool(self.job.config.threads) as parallel_map:
                self.best_metrics = self._validate(parallel_map)
        state = checkpoint.learner
        if not self.process_group.is_main:
            state = archive.under(f"worker{self.process_group.rank}", state)
        self.learner.load_state_dict(state)
        self.progress = checkpoint.progress
        self.history = checkpoint.history
        record = replace(
            self.best.record,
            steps=best.record.steps,
            episodes=best.record.episodes,
            reward_scale=best.record.reward_scale,
        )
        self.best = Part(record, best.weights)

    def _is_complete(self) -> bool:
        """Return whether the budget has no room for another update. Every process must call this.

        However small its budget, a run makes one update.
        """
        if not self.progress.updates:
            return False
        budget = self.job.config.budget
        seconds = self.progress.seconds
        if budget.minutes:
            needed = timing.seconds_to_go_on(self.history, budget.minutes)
            seconds += self.process_group.broadcast_float(needed)
        return budget.used(self.progress._replace(seconds=seconds)) >= 1

    def _iterate(self, parallel_map: ParallelMap) -> dict[str, float]:
        """Make one update, validate if that is due, and return the history's new row.

        The first iteration of a run only validates, which shows where training starts from. So
        does one for whose update the time has run out, as it may while a run is being resumed.
        """
        is_first = not self.history
        before = self.progress
        row: dict[str, float] = {}
        self._read_clock()
        is_last = self._is_complete()
        if not is_first and not is_last:
            self.progress, metrics = self.learner.update(self.progress, parallel_map)
            row = {f"train/{name}": float(value) for name, value in metrics.items()}
            self._read_clock()
        self.history.append(self.progress._asdict() | row)

        is_last = self._is_complete() or is_last
        if self.validation and (is_first or is_last or self._is_validation_due(before)):
            test_metrics = self._validate(parallel_map)
            self.history[-1] |= test_metrics
            if is_first or self._is_best(is_last):
                self._keep(test_metrics)
        return self.history[-1]

    def _read_clock(self) -> None:
        # All processes go by one clock, since the budget and the schedules may depend on it.
        seconds = self.process_group.broadcast_float(time.perf_counter() - self._clock_origin)
        self.progress = self.progress._replace(seconds=seconds)

    def _is_validation_due(self, before: Progress) -> bool:
        """Return whether the run has passed a multiple of `evaluation.every` since `before`."""
        config = self.job.config
        is_rationed = config.budget.minutes and isinstance(self.validation, ReplayValidation)
        if is_rationed and not timing.can_afford_validation(self.history):
            return False
        evaluation = config.evaluation
        intervals_before = getattr(before, evaluation.unit) // evaluation.every
        intervals_now = getattr(self.progress, evaluation.unit) // evaluation.every
        return intervals_now > intervals_before

    def _validate(self, parallel_map: ParallelMap) -> dict[str, float]:
        """Return the model's metrics, under the names that they have in the history."""
        assert self.validation is not None
        start_time = clock()
        if isinstance(self.validation, ReplayValidation):
            metrics = self.validation.measure(Part(self.best.record, self.learner.model.export()))
        else:
            metrics = self.validation.measure(self.learner.model, parallel_map)
        metrics["seconds"] = clock() - start_time
        return {f"test/{name}": value for name, value in metrics.items()}

    def _is_best(self, is_last: bool) -> bool:
        """Return whether the weights that have just been validated replace those that are kept."""
        if isinstance(self.validation, ReplayValidation):
            return replays.should_keep(self.history, Score.of(self.best_metrics), is_last)
        # A tie goes to the later weights, since a small set is soon solved while learning goes on.
        return self.history[-1]["test/reward"] >= self.best_metrics["test/reward"]

    def _keep(self, metrics: dict[str, float]) -> None:
        self.best_metrics = metrics
        record = replace(
            self.best.record,
            steps=self.progress.steps,
            episodes=self.progress.episodes,
            reward_scale=tuple(self.learner.reward_scale.tolist()),
        )
        self.best = Part(record, self.learner.model.export())

    def _report(self) -> None:
        """Say if the minutes left no time to train, and what training on histories has gained."""
        minutes = self.job.config.budget.minutes
        if minutes and self.history[0]["seconds"] > 60 * minutes * PREPARATION_WARNING:
            log.warning(
                "Reading, compiling and fitting took %.0f s of the budget. "
                "To train on, add --resume and more --minutes.",
                self.history[0]["seconds"],
            )
        if not self.job.splits_histories or "test/standard_error" not in self.history[0]:
            return
        if not self.best.record.steps:
            log.info("No new weights were clearly better on the held-out weeks: keeping the first.")
            return
        first = self.history[0]["test/cost"]
        cost = self.best_metrics["test/cost"]
        log.info(
            "Keeping step %s: %.3f %s on the held-out weeks, %.1f%% below the start.",
            f"{self.best.record.steps:,}",
            cost,
            first_weights.unit_of(self.job),
            100 * (1 - cost / first),
        )

    def _save(self) -> Policy:
        """Write the run's files, and return its best policy. Every process must call this."""
        job = self.job
        feature_version = job.problem.policies.feature_version
        state = self._gather_state()
        if not self.process_group.is_main:
            return Policy(job.problem.name, feature_version, {job.part: self.best})

        curve = _learning_curve(self.history)
        record = replace(self.best.record, seconds=self.progress.seconds, curve=curve)
        parts = self.inherited_parts | {job.part: Part(record, self.best.weights)}
        policy = Policy(job.problem.name, feature_version, parts)
        checkpoint = Checkpoint(
            job.config, job.part, self.fingerprints, self.progress, self.history, policy, state
        )
        errors = folder.save(self.out, checkpoint)
        for name, error in errors.items():
            # One warning is enough for a file that stays open over several saves.
            if name not in self.write_errors:
                log.warning("%s. The next save, or --resume, tries again.", error)
        self.write_errors = errors
        return policy

    def _gather_state(self) -> dict[str, np.ndarray]:
        """Return the learner's state, to which the main process adds those of the others."""
        group = self.process_group
        state = self.learner.state_dict()
        for rank in range(1, group.world_size):
            sent = safetensors.numpy.save(state) if rank == group.rank else b""
            received = group.broadcast_bytes(sent, source=rank)
            if group.is_main:
                state |= archive.prefixed(f"worker{rank}", safetensors.numpy.load(received))
        return state


def _inherited_parts(problem: Problem, start: Policy | None) -> dict[str, Part]:
    """Return the parts of `start` that the new policy keeps."""
    if start is None:
        return {}
    # Parts that the solver does not name were derived from the old weights, and are dropped.
    return {name: start.parts[name] for name in problem.solver.parts if name in start.parts}


def _learning_curve(history: list[dict[str, float]]) -> dict[str, list[float]]:
    """Return evenly spaced validations by metric, without the metrics that some of them lack."""
    rows = [row for row in history if "test/reward" in row]
    stride = math.ceil(len(rows) / MAX_CURVE_POINTS)
    # Starting here, the strides end on the last validation.
    first = (len(rows) - 1) % stride
    rows = rows[first::stride]
    curve = {}
    for name in rows[-1]:
        values = [row.get(name, math.nan) for row in rows]
        if not name.startswith("train/") and all(map(math.isfinite, values)):
            curve[name] = [float(f"{value:.6g}") for value in values]
    return curve
