"""Training configurations for the maze."""

from typing import Any

from stowline.core.settings import merge
from stowline.problems import verbakel

PRESETS: dict[str, dict[str, Any]] = {
    "default": {
        "problem": {"corridor_share": 0.5},
        "network": {"kind": "planner"},
        "ppo": {
            "envs": 256,
            "memory": 4096,
            "minibatch": 1024,
            "epochs": 1,
            "learning_rate": 0.04,
            # A bonus for doubt would stop the planner from learning to see farther.
            "entropy": 0.0,
        },
        "evaluation": {"every": 50_000, "instances": 1000},
    },
    # The thesis's network on 5×5 mazes, with batches that suit a processor.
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
    # Own rules are shown beside each move's fields, which a scorer reads.
    "own-rules": {
        "network": {"kind": "scorer"},
        "ppo": {"learning_rate": 3e-3},
        "evaluation": {"instances": 1000},
    },
    "verbakel2024": merge(verbakel.SETUP, {"problem": {"size": 5}}),
}
