"""The Python API for tuning PPO's settings."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stowline.adapters.tuning import (
    Experiment,
    TuneOptions,
    TuneResult,
    run_search,
    split_instances,
)
from stowline.api.inputs import (
    FilePath,
    OwnRules,
    instances_of,
    problem_of,
    require_single_pass,
    to_builtins,
    without_none,
)
from stowline.api.training import train
from stowline.core.errors import require
from stowline.core.problem import Problem
from stowline.core.settings import merge, parse

DEFAULT_BUDGET = {"minutes": 0.5}


def tune(
    problem: str | Problem,
    source: Any = None,
    *,
    out: FilePath,
    trials: int = 20,
    minutes: float | None = None,
    steps: int | None = None,
    workers: int = 1,
    seeds: int = 3,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    rules: OwnRules | None = None,
    seed: int = 0,
    **options: Any,
) -> TuneResult:
    """Search for better training settings, write them to `best.toml`, and return their verdict.

    Args:
        problem: This is a problem, or its name.
        source: The trials train on these files or data, or else on the problem's generator.
        out: The search is kept in this folder. The same call resumes it.
        trials: The search goes on until the folder holds this many trials.
        minutes: Each trial trains for this long, by default for half a minute.
        steps: Each trial trains for this many steps.
        workers: This many trials run at once, on a core each.
        seeds: The verdict trains both the preset and the best settings with this many new seeds.
        preset: The search starts from the preset of this name.
        settings: These are laid over the preset, as in `{"ppo": {"epochs": 2}}`.
        rules: These are your own rules: a Python file, a rule, or a list of those.
        seed: This seeds the search.
        **options: These are the problem's options for reading, such as `start` or `capacity`.
    """
    require("tune", "optuna", "torch", "filelock", "tomli_w")
    loaded = problem_of(problem)
    size = parse(TuneOptions, without_none(trials=trials, workers=workers, seeds=seeds, seed=seed))
    given = instances_of(loaded, source, options)
    require_single_pass(loaded, given, "tuning")
    instances, held_out = split_instances(loaded, given)
    budget = without_none(minutes=minutes, steps=steps) or DEFAULT_BUDGET
    base_settings = merge(to_builtins(settings or {}), without_none(preset=preset, budget=budget))
    from stowline.training import start

    experiment = Experiment(
        problem=problem,  # A name stays a name, since a worker process can always find that.
        train=functools.partial(train, rules=rules),
        instances=instances,
        held_out=held_out,
        settings=base_settings,
        config=start.configure(start.Request(loaded, Path(out), "", base_settings, instances)),
        out=Path(out),
    )
    return run_search(experiment, size)
