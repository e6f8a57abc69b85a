"""The training presets of the thesis, which the front doors add to the maze's and the TSP's own."""

from typing import Any

from stowline import problems
from stowline.core.problem import Problem
from stowline.core.settings import merge

# The maze and the TSP share this set-up, from chapter 5 of the thesis.
_SHARED_SETUP: dict[str, Any] = {
    "network": {"kind": "cnn", "shared": False},
    "ppo": {
        # The thesis plays one episode at a time. A few in lock-step fill the same memory sooner.
        "envs": 32,
        "memory": 4096,
        "minibatch": 64,
        "epochs": 4,
        "clip": 0.2,
        "discount": 0.99,
        "gae_lambda": 0.95,
        "value_weight": 1.0,
        "learning_rate": 3e-4,
        "adam_epsilon": 1e-7,
        "max_grad_norm": 0,
        "entropy": {"start": 0.1, "end": 0, "over": 5000, "unit": "episodes"},
    },
    "evaluation": {"every": 500, "unit": "episodes", "instances": 200},
}

_MAZE_PRESETS: dict[str, dict[str, Any]] = {
    # This is the thesis's network on 5×5 mazes, with batches that suit a processor.
    "cnn": {
        "problem": {"size": 5},
        "network": {"kind": "cnn"},
        "ppo": {
            "envs": 256,
            "memory": 4096,
            "minibatch": 512,
            "epochs": 1,
            "learning_rate": 2e-3,
            "value_weight": 0.2,
            "entropy": 0.02,
        },
        "evaluation": {"every": 100_000, "instances": 1000},
    },
    "verbakel2024": merge(_SHARED_SETUP, {"problem": {"size": 5}}),
}

_TSP_PRESETS: dict[str, dict[str, Any]] = {
    "verbakel2024": merge(
        _SHARED_SETUP,
        {
            "problem": {"environment": "thesis"},
            "network": {"pooling": True},
            "ppo": {"entropy": {"over": 50_000}},
        },
    ),
    # This has the thesis's four heuristics and random ties, with a look-ahead in place of its grid.
    "four-heuristics": {
        "problem": {"environment": "thesis", "observation": "candidates"},
        "network": {"kind": "scorer", "prior": 20.0},
        "ppo": {
            "envs": 256,
            "memory": 256 * 19,
            "minibatch": 2432,
            "epochs": 2,
            "advantage": "paired",
            "discount": 0.9,
            "learning_rate": 1e-3,
            "entropy": 0.0,
        },
        "evaluation": {"every": 200_000, "instances": 2000},
    },
}

PRESETS = {"maze": _MAZE_PRESETS, "tsp": _TSP_PRESETS}


def add_presets(problem: Problem) -> None:
    """Add the thesis's presets to the built-in maze or TSP. Any other problem is left alone."""
    if problem.name in PRESETS and isinstance(problem, type(problems.get(problem.name))):
        presets = {**problem.policies.presets}
        for name, preset in PRESETS[problem.name].items():
            presets.setdefault(name, preset)
        problem.policies = problem.policies._replace(presets=presets)
