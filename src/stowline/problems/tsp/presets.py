"""Training configurations for the TSP."""

from typing import Any

from stowline.core.settings import merge
from stowline.problems import verbakel
from stowline.solving.steering_env import STEERER_SETUP

PRESETS: dict[str, dict[str, Any]] = {
    "default": {
        "problem": {"varied_share": 0.1},
        "network": {"kind": "scorer", "units": 32, "prior": 6.0},
        "ppo": {
            "envs": 512,
            "memory": 512 * 19,  # one whole tour in each environment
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
    "verbakel2024": merge(
        verbakel.SETUP,
        {
            "problem": {"environment": "thesis"},
            "network": {"pooling": True},
            "ppo": {"entropy": {"over": 50_000}},
        },
    ),
    # The thesis's four heuristics and random ties, with a look-ahead in place of its grid.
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
