"""A training run: PPO until the budget is spent, with validation and checkpoints.

The run validates the model before its first update, at intervals, and at its end. Its result is the
weights that validated best, which need not be the last. If several processes train together, only
the main one validates and writes files.
"""

import logging
import math
import threading
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import safetensors.numpy
from msgspec.structs import replace

from stowline.core.env import Env, Space
from stowline.core.errors import InputError
from stowline.core.interrupts import deferred_interrupt
from stowline.core.problem import Problem
from stowline.core.rng import stream
from stowline.core.settings import plain
from stowline.jit.timer import clock
from stowline.policy import archive
from stowline.policy.file import FILE_NAME, Part, Policy, Record, fingerprint
from stowline.solving import with_rules
from stowline.training import folder
from stowline.training.config import Config, Progress
from stowline.training.display import display
from stowline.training.distributed import ProcessGroup
from stowline.training.folder import Checkpoint
from stowline.training.job import Dataset, Job, make_dataset
from stowline.training.learner import Learner
from stowline.training.model import Model
from stowline.training.threads import ParallelMap, thread_pool
from stowline.training.validation import Validation

log = logging.getLogger("stowline")

CHECKPOINT_SECONDS = 20
MAX_CURVE_POINTS = 200  # The policy file keeps at most this many validations.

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
    """

    def __init__(
        self,
        job: Job,
        out: Path,
        device: str,
        checkpoint: Checkpoint | None,
        process_group: ProcessGroup,
    ):
        problem = job.problem.solver.problem_to_train(job.problem, job.part)
        self.job = job._replace(problem=problem)
        self.out = out
        self.process_group = process_group
        dataset = make_dataset(self.job)

        def make_env(size: int, seed: int) -> Env:
            return with_rules.episodes(problem, dataset.settings, size, seed, dataset.training)

        space = make_env(1, 0).space
        start = checkpoint.best if checkpoint else job.start
        start_part = start.parts.get(job.part) if start else None
        weights = _initial_weights(job.config, space, start_part)
        model = Model(job.config.network, weights, device)
        self.learner = Learner(job.config, model, make_env, process_group)
        if start_part:
            self.learner.algorithm.reward_normaliser.moments[:] = start_part.record.reward_scale
        self.validation = None
        if process_group.is_main:
            self.validation = Validation(problem, dataset.settings, dataset.validation)

        self.inherited_parts = _inherited_parts(problem, start)
        self.fingerprints = [fingerprint(instance) for instance in job.instances]
        self.best = Part(self._new_record(dataset, space, start_part), weights)
        self.best_reward = -math.inf
        self.progress = Progress()
        self.history: list[dict[str, float]] = []
        self.write_errors: dict[
            str, InputError
        ] = {}  # The last save could not replace these files.
        if checkpoint and start_part:
            self._resume(checkpoint, start_part)

    def train(self, quiet: bool, callback: Callback | None) -> Policy:
        """Train until the budget is spent or the callback says to stop, and return the best policy.

        After Ctrl-C, the run finishes its update, saves, and then raises `KeyboardInterrupt`.
        """
        config = self.job.config
        first_step = self.progress.steps + 1 if self.history else 0
        with (
            thread_pool(config.threads) as parallel_map,
            display(self.out / folder.BOARD, first_step, quiet) as show,
            deferred_interrupt(threading.Event()) as interrupted,
        ):
            start_time = clock() - self.progress.seconds
            last_save_time = -math.inf
            should_stop = False
            while not should_stop and not self._is_complete():
                row = self._iterate(parallel_map, start_time)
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
        return policy

    def _new_record(self, dataset: Dataset, space: Space, start_part: Part | None) -> Record:
        """Return the part's record, which carries on that of the part that it starts from."""
        job = self.job
        other_instances = job.held_out if job.instances else dataset.training
        trained_on = frozenset([*self.fingerprints, *map(fingerprint, other_instances)])
        commands: tuple[str, ...] = (job.command,)
        if start_part:
            trained_on |= start_part.record.trained_on
            commands = (*start_part.record.commands, job.command)
        return Record(
            network=job.config.network,
            rules=space.actions,
            features=space.features,
            config=plain(job.config) | {"problem": plain(dataset.settings)},
            commands=commands,
            trained_on=trained_on,
        )

    def _resume(self, checkpoint: Checkpoint, best: Part) -> None:
        """Continue from the checkpoint, whose best weights the model holds so far."""
        if self.validation:
            # The best weights are measured again because an upgrade may have changed the
            # environment, and with it the rewards that later weights can earn.
            with thread_pool(self.job.config.threads) as parallel_map:
                metrics = self.validation.measure(self.learner.model, parallel_map)
            self.best_reward = metrics["reward"]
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
        """Return whether the budget is spent. Even then, a run needs its first validation."""
        return bool(self.history) and self.job.config.budget.used(self.progress) >= 1

    def _iterate(self, parallel_map: ParallelMap, start_time: float) -> dict[str, float]:
        """Make one update, validate if that is due, and return the history's new row.

        The first iteration of a run only validates, which shows where training starts from.
        """
        is_first = not self.history
        before = self.progress
        row: dict[str, float] = {}
        if not is_first:
            self.progress, metrics = self.learner.update(before, parallel_map)
            row = {f"train/{name}": float(value) for name, value in metrics.items()}
        # All processes go by one clock, since the budget and the schedules may depend on it.
        seconds = self.process_group.broadcast_float(clock() - start_time)
        self.progress = self.progress._replace(seconds=seconds)

        is_due = is_first or self._is_complete() or self._passed_interval(before)
        if self.validation and is_due:
            metrics = self.validation.measure(self.learner.model, parallel_map)
            row |= {f"test/{name}": value for name, value in metrics.items()}
            self._keep_if_best(metrics["reward"])
        self.history.append(self.progress._asdict() | row)
        return self.history[-1]

    def _passed_interval(self, before: Progress) -> bool:
        """Return whether the run has passed a multiple of `evaluation.every` since `before`."""
        evaluation = self.job.config.evaluation
        intervals_before = getattr(before, evaluation.unit) // evaluation.every
        intervals_now = getattr(self.progress, evaluation.unit) // evaluation.every
        return intervals_now > intervals_before

    def _keep_if_best(self, reward: float) -> None:
        """Keep the model's weights if no earlier ones had a higher validation reward."""
        # A tie goes to the later weights, since a small set is soon solved while learning goes on.
        if reward >= self.best_reward:
            self.best_reward = reward
            record = replace(
                self.best.record,
                steps=self.progress.steps,
                episodes=self.progress.episodes,
                reward_scale=tuple(self.learner.algorithm.reward_normaliser.moments.tolist()),
            )
            self.best = Part(record, self.learner.model.export())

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


def _initial_weights(config: Config, space: Space, start: Part | None) -> dict[str, np.ndarray]:
    """Return the weights of `start`, which must fit the network, or else random ones."""
    if start is None:
        return config.network.initial(space, stream(config.seed, "weights"))
    start.check(space)
    config.network.check(space, start.weights)
    return start.weights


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
