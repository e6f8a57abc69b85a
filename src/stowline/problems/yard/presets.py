"""Training configurations for the yard."""

from typing import Any

from stowline.core.settings import merge

PRESETS: dict[str, dict[str, Any]] = {
    "default": {
        "network": {"kind": "scorer", "units": 32, "prior": 2.0},
        "ppo": {
            "envs": 128,
            "envs_at_once": 64,
            # Spoiling a good stack is paid for days later. In a slice, this is about a week.
            "memory": 128 * 512,
            "minibatch": 2048,
            "epochs": 1,
            "advantage": "paired",
            "discount": 0.997,
            "learning_rate": {"start": 4e-3, "end": 1e-4},
            # Without a bonus, the policy stops exploring long before it is good.
            "entropy": {"start": 0.015, "end": 0.0},
        },
        "evaluation": {"every": 5_000_000, "instances": 4},
    },
}
# A run on a user's logs takes its network from the policy that it starts from.
PRESETS["log"] = merge(
    PRESETS["default"],
    {
        "ppo": {
            "learning_rate": {"start": 3e-3, "end": 5e-5},
            "entropy": {"start": 0.01},
            "max_probability": 0.97,
        }
    },
)
