"""The training set-up of Verbakel (2024, chapter 5), which its maze and its TSP share."""

from typing import Any

SETUP: dict[str, Any] = {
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
