"""Training configurations for the yard."""

from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
    "default": {
        "network": {"kind": "scorer", "units": 32, "prior": 15.0},
        "ppo": {
            "envs": 256,
            "memory": 256 * 256,
            "minibatch": 4096,
            "epochs": 1,
            "advantage": "paired",
            "discount": 0.993,
            "learning_rate": {"start": 3e-3, "end": 3e-4, "over": 15e6, "unit": "steps"},
            "entropy": 0.0,
        },
        "evaluation": {"every": 2_000_000, "instances": 4},
    },
}
