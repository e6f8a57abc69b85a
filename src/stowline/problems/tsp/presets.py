"""Training configurations for the TSP."""

from typing import Any

from stowline.core.settings import merge
from stowline.solving.steering_env import STEERER_SETUP

PRESETS: dict[str, dict[str, Any]] = {
    "default": {
        "problem": {"varied_share": 0.1},
        "network": {"kind": "scorer", "units": 32, "prior": 6.0},
        "ppo": {
            "envs": 512,
            "memory": 512 * 19,  # It holds one whole tour of each environment.
            "advantage": "paired",
            "minibatch": 2048,
            "epochs": 1,
            "discount": 1.0,
            "learning_rate": {"start": 3e-3, "end": 3e-4, "over": 5e6, "unit": "steps"},
            "entropy": {"start": 0.01, "end": 0.001, "over": 5e6, "unit": "steps"},
        },
        "evaluation": {"every": 400_000, "instances": 2000},
    },
    "steerer": merge(STEERER_SETUP, {"problem": {"cities": 200, "most_cities": 2000}}),
}
