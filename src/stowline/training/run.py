"""A training run: PPO until the budget ends, with evaluations, checkpoints and the best policy."""

import logging
import math
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import safetensors.numpy

from stowline.core.env import Env
from stowline.core.errors import InputError
from stowline.core.interrupts import deferred_interrupt
from stowline.core.problem import Problem
from stowline.core.results import Instance
from stowline.core.rng import stream
from stowline.core.settings import parse, plain
from stowline.jit.timer import clock
from stowline.policy import archive
from stowline.policy.file import FILE_NAME, Part, Policy, Record, fingerprint
from stowline.solving import with_rules
from stowline.training import folder as files
from stowline.training.config import Config, Progress
from stowline.training.display import display
from stowline.training.distributed import Crew
from stowline.training.learner import Learner
from stowline.training.model import Model
from stowline.training.threads import ParallelMap, thread_pool
from stowline.training.validation import Validation

log = logging.getLogger("stowline")

CHECKPOINT_SECONDS = 20
CURVE_POINTS = 200  # evaluations kept in the policy file

Callback = Callable[[Mapping[str, float]], bool | None]


class Job(NamedTuple):
    """What to train."""

    problem: Problem
    config: Config
    part: str
    instances: Sequence[Instance]  # none: the problem's generator
    command: str
    start: Policy | None = None  # its weights for this part, if any, and its problem's other parts
    held_out: Sequence[
        Instance
    ] = ()  # to choose the weights on; `instances` are then used as they are


class Run:
    def __init__(
        self, job: Job, folder: Path, device: str, checkpoint: files.Checkpoint | None, crew: Crew
    ):
        job = job._replace(problem=job.problem.solver.problem_to_train(job.problem, job.part))
        self.job, self.folder, self.crew = job, folder, crew
        problem, config = job.problem, job.config
        settings, training, fixed = _material(job)

        def make_env(size: int, seed: int) -> Env:
            return with_rules.episodes(problem, settings, size, seed, training)

        space = make_env(1, 0).space
        start = checkpoint.best if checkpoint else job.start
        earlier = start.parts.get(job.part) if start else None
        if earlier:
            earlier.check(space)
            config.network.check(space, earlier.weights)
        weights = (
            earlier.weights
            if earlier
            else config.network.initial(space, stream(config.seed, "weights"))
        )
        self.learner = Learner(config, Model(config.network, weights, device), make_env, crew)
        self.validation = None if crew.rank else Validation(problem, settings, fixed)

        self.inputs = [fingerprint(instance) for instance in job.instances]
        seen = {*self.inputs, *map(fingerprint, job.held_out if job.instances else training)}
        record = Record(
            config.network,
            space.actions,
            space.features,
            plain(config) | {"problem": plain(settings)},
            commands=(*(earlier.record.commands if earlier else ()), job.command),
            trained_on=frozenset(seen) | (earlier.record.trained_on if earlier else set()),
        )
        # A specialist belongs to the weights that it was mined from, and is not carried over.
        parts = start.parts if start else {}
        self.others = {name: parts[name] for name in problem.solver.parts if name in parts}
        self.best = Part(record, weights)
        self.best_reward = -math.inf
        self.progress = Progress()
        self.history: list[dict[str, float]] = []
        self.unwritten: dict[str, InputError] = {}  # the files that the last save left as they were
        if earlier:
            self.learner.scale.moments[:] = earlier.record.reward_scale
        if checkpoint and earlier:
            self._resume(checkpoint, earlier)

    def _resume(self, checkpoint: files.Checkpoint, kept: Part) -> None:
        if self.validation:
            # The model still holds the kept weights. They are measured again because an upgrade
            # may have changed the environment, and with it the rewards that later weights can earn.
            with thread_pool(self.job.config.threads) as spread:
                self.best_reward = self.validation.measure(self.learner.model, spread)["reward"]
        state = checkpoint.learner
        if self.crew.rank:
            state = archive.under(f"worker{self.crew.rank}", state)
        self.learner.restore(state)
        self.progress = checkpoint.progress
        self.history = checkpoint.history
        self._keep(kept.weights, kept.record.steps, kept.record.episodes, kept.record.reward_scale)

    def go(self, quiet: bool, callback: Callback | None) -> Policy:
        """Ctrl-C finishes the update, saves, and then raises `KeyboardInterrupt`."""
        config = self.job.config
        first_step = self.progress.steps + 1 if self.history else 0
        with (
            thread_pool(config.threads) as spread,
            display(self.folder / files.BOARD, first_step, quiet) as show,
            deferred_interrupt(threading.Event()) as interrupted,
        ):
            origin, saved = clock() - self.progress.seconds, -math.inf
            stopped = False
            while not (self.history and (config.budget.used(self.progress) >= 1 or stopped)):
                row = self._advance(spread, origin)
                show(row, config.budget.used(self.progress))
                stopped = bool("test/reward" in row and callback and callback(row))
                votes = stopped or interrupted.is_set(), clock() - saved >= CHECKPOINT_SECONDS
                stopped, is_due = self.crew.add_up(np.array(votes, int)) > 0
                if is_due:
                    self._save()
                    saved = clock()
            policy = self._save()
        if interrupted.is_set():
            raise KeyboardInterrupt
        if FILE_NAME in self.unwritten:
            cause = "is out of date; close any program that has it open, and add --resume"
            raise InputError(cause, self.folder / FILE_NAME)
        return policy

    def _advance(self, spread: ParallelMap, origin: float) -> dict[str, float]:
        """One update, and an evaluation when one is due. The very first call only evaluates."""
        before, config = self.progress, self.job.config
        row: dict[str, float] = {}
        if self.history:
            self.progress, metrics = self.learner.update(before, spread)
            row = {f"train/{name}": float(value) for name, value in metrics.items()}
        self.progress = self.progress._replace(seconds=self.crew.first(clock() - origin)[0])
        every, unit = config.evaluation.every, config.evaluation.unit
        due = getattr(self.progress, unit) // every > getattr(before, unit) // every
        if self.validation and (due or not self.history or config.budget.used(self.progress) >= 1):
            metrics = self.validation.measure(self.learner.model, spread)
            row |= {f"test/{name}": value for name, value in metrics.items()}
            # A tie goes to the later weights: a small set is soon solved while learning goes on.
            if metrics["reward"] >= self.best_reward:
                self.best_reward = metrics["reward"]
                count, mean, variance = self.learner.scale.moments.tolist()
                weights, (_, steps, episodes, _) = self.learner.model.export(), self.progress
                self._keep(weights, steps, episodes, (count, mean, variance))
        self.history.append(self.progress._asdict() | row)
        return self.history[-1]

    def _tests(self) -> list[dict[str, float]]:
        return [row for row in self.history if "test/reward" in row]

    def _keep(
        self, weights: dict, steps: int, episodes: int, scale: tuple[float, float, float]
    ) -> None:
        record = msgspec.structs.replace(
            self.best.record, steps=steps, episodes=episodes, reward_scale=scale
        )
        self.best = Part(record, weights)

    def _save(self) -> Policy:
        job, tests, state, crew = self.job, self._tests(), self.learner.state(), self.crew
        for rank in range(1, crew.size):
            theirs = crew.bytes_of(
                rank, safetensors.numpy.save(state) if rank == crew.rank else b""
            )
            if not crew.rank:
                state |= archive.prefixed(f"worker{rank}", safetensors.numpy.load(theirs))
        if crew.rank:
            return Policy(
                job.problem.name, job.problem.policies.feature_version, {job.part: self.best}
            )
        tests = tests[::-1][:: math.ceil(len(tests) / CURVE_POINTS)][::-1]
        names = [name for name in tests[-1] if not name.startswith("train/")]
        curve = {
            name: [float(f"{row[name]:.6g}") for row in tests]
            for name in names
            if all(math.isfinite(row.get(name, math.nan)) for row in tests)
        }
        record = msgspec.structs.replace(
            self.best.record, seconds=self.progress.seconds, curve=curve
        )
        parts = self.others | {job.part: Part(record, self.best.weights)}
        policy = Policy(job.problem.name, job.problem.policies.feature_version, parts)
        self._write(
            files.Checkpoint(
                job.config, job.part, self.inputs, self.progress, self.history, policy, state
            )
        )
        return policy

    def _write(self, checkpoint: files.Checkpoint) -> None:
        """Write the run's files, and warn once about each that has stopped being replaceable."""
        errors = files.save(self.folder, checkpoint)
        for name, error in errors.items():
            if name not in self.unwritten:
                log.warning("%s. The next save, or --resume, tries again.", error)
        self.unwritten = errors


def _material(job: Job) -> tuple[Any, Sequence[Instance], Sequence[Instance]]:
    """The problem's settings, the instances to train on, if any, and the fixed list to test on."""
    problem, config = job.problem, job.config
    settings, count = (
        parse(problem.simulator.settings_type, config.problem),
        config.evaluation.instances,
    )
    if job.instances and config.instances:
        raise InputError("the setting `instances` generates instances; it does not apply to files")
    if job.held_out:
        training, fixed = job.instances, job.held_out
    elif job.instances:
        settings, training, fixed = problem.simulator.prepare(settings, job.instances)
    elif config.instances:
        # The first ones that `evaluate` generates from this seed, so that a user can look at them.
        training = fixed = problem.simulator.generate(
            settings, config.instances, stream(config.seed, "test")
        )
    else:
        training, fixed = (), problem.simulator.generate(settings, count, stream(0, "validation"))
    return settings, training, fixed[:: math.ceil(len(fixed) / count)]
