"""The supervised start of a run that explores over weights.

Each of the problem's teachers fits one expert of the network. A teacher plays or solves something
with the expert's own scores, and says which way each score should move. So any loss will do whose
derivative by the scores is known, even if a search lies between them and the loss.

Teachers know nothing of a user's own rules, so the experts give those rules' features no weight.
"""

from functools import partial

import numpy as np
import torch

from stowline.core.errors import InputError, TrainingError
from stowline.core.rng import stream
from stowline.core.simulator import Lesson
from stowline.policy.networks import PRIOR_FEATURE
from stowline.policy.ops import NUMPY
from stowline.policy.pricer import Pricer
from stowline.solving import priced_rules
from stowline.training.config import Exploration, Progress
from stowline.training.distributed import ProcessGroup
from stowline.training.job import Dataset, Job
from stowline.training.model import Model
from stowline.training.ppo import new_adam
from stowline.training.threads import ParallelMap

GENERATED_INSTANCES = 400  # Without a user's instances, the teachers get this many.


class Teaching:
    """Fits the experts of a `Pricer` during the first share of a run's budget."""

    def __init__(self, job: Job, dataset: Dataset, model: Model, group: ProcessGroup):
        self.config = job.config
        self.exploration = job.config.exploration or Exploration()
        self.model = model
        self.process_group = group
        self.settings = dataset.settings
        self.seed = group.own_seed(job.config.seed)
        self.optimiser = new_adam(model.flat, job.config.ppo.adam_epsilon)
        simulator = job.problem.simulator
        experts = model.network.experts if isinstance(model.network, Pricer) else {}
        if unknown := [name for name in experts if name not in simulator.teachers]:
            known = ", ".join(simulator.teachers) or "none"
            raise InputError(f"there is no teacher for the expert {unknown[0]!r}; there is {known}")
        self.teachers = {name: simulator.teachers[name] for name in experts}
        self._num_added = priced_rules.num_added(self.settings)
        self._ignore_own_rules()
        self.share = self.exploration.teaching if experts else 0.0
        self.instances = dataset.training
        if self.share and not self.instances:
            rng = stream(self.seed, "teaching")
            self.instances = simulator.generate(self.settings, GENERATED_INSTANCES, rng)

    def is_due(self, progress: Progress) -> bool:
        """Return whether the run is still in its supervised share."""
        return self.config.budget.used(progress) < self.share

    def after(self, progress: Progress) -> Progress:
        """Return the progress as the schedules of the rest of the run should see it."""
        used = self.config.budget.used(progress)
        factor = max(0.0, used - self.share) / (1 - self.share) / used if used else 0.0
        return Progress(
            updates=round(factor * progress.updates),
            steps=round(factor * progress.steps),
            episodes=round(factor * progress.episodes),
            seconds=factor * progress.seconds,
        )

    def update(self, progress: Progress, parallel_map: ParallelMap) -> int:
        """Take a gradient step for each round of lessons, and return the number of lessons."""
        weights = self.model.export()
        left = 1 - self.config.budget.used(progress) / self.share
        self.optimiser.param_groups[0]["lr"] = left * self.exploration.teaching_rate
        names = list(self.teachers)
        tasks = names * self.exploration.lessons
        lessons: dict[int, Lesson] = {}
        waiting = iter(range(len(tasks)))  # The threads share it, so none waits for another.

        def teach_some(_thread: int) -> None:
            for task in waiting:
                rng = stream(self.seed, "lessons", progress.updates, task)
                scores = partial(self._scores, weights, tasks[task])
                lessons[task] = self.teachers[tasks[task]](
                    self.settings, self.instances, scores, rng
                )

        parallel_map(teach_some, range(self.config.threads))
        for first in range(0, len(tasks), len(names)):
            self._step({name: lessons[first + index] for index, name in enumerate(names)})
        return len(tasks) * self.process_group.world_size

    def _ignore_own_rules(self) -> None:
        """Zero the experts' weights on own rules. Lessons have zeros there, so they stay zero."""
        before, after = self._num_added
        for name in self.teachers:
            weight = self.model.weights[f"{name}.0.weight"].detach()
            weight[:before] = 0
            weight[len(weight) - after :] = 0

    def _padded(self, obs: np.ndarray) -> np.ndarray:
        """Return a teacher's (candidates, features), with zeros for the features of own rules."""
        return np.pad(obs, [(0, 0), self._num_added]) if any(self._num_added) else obs

    def _scores(self, weights: dict[str, np.ndarray], name: str, obs: np.ndarray) -> np.ndarray:
        """Return the rule's scores with one expert's correction in full."""
        network = self.model.network
        assert isinstance(network, Pricer)
        return obs[..., PRIOR_FEATURE] + network.expert(NUMPY, weights, name, self._padded(obs))

    def _step(self, lessons: dict[str, Lesson]) -> None:
        model = self.model
        ops = model.ops
        assert isinstance(model.network, Pricer)
        # This sum has the same gradient as the teachers' losses.
        terms = [
            model.network.expert(ops, model.weights, name, ops.tensor(self._padded(lesson.obs)))
            @ ops.tensor(lesson.slopes)
            for name, lesson in lessons.items()
        ]
        gradient = ops.numpy(model.gradient(torch.stack(terms).sum()))
        if not np.isfinite(gradient).all():
            raise TrainingError("a lesson is not finite; try a lower exploration.teaching_rate")
        model.flat.grad = ops.tensor(self.process_group.all_reduce(gradient))
        self.optimiser.step()
