"""Training configurations for the maze."""

from typing import Any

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
            # An entropy bonus would stop the planner from learning to see farther.
            "entropy": 0.0,
        },
        "evaluation": {"every": 50_000, "instances": 1000},
    },
    # User rules are shown beside each move's fields, which a scorer reads.
    "own-rules": {
        "network": {"kind": "scorer"},
        "ppo": {"learning_rate": 3e-3},
        "evaluation": {"instances": 1000},
    },
}
