"""Training configurations for the yard."""

from typing import Any

from stowline.core.settings import merge

PRESETS: dict[str, dict[str, Any]] = {
    "default": {
        "network": {"kind": "scorer", "units": 32, "prior": 10.0},
        "ppo": {
            "envs": 128,
            # Spoiling a good stack is paid for days later. Shorter rollouts learn to ignore that.
            "memory": 128 * 1024,
            "minibatch": 4096,
            "epochs": 1,
            "advantage": "paired",
            "discount": 0.998,
            "learning_rate": {"start": 3e-3, "end": 3e-4, "over": 12e6, "unit": "steps"},
            "entropy": 0.0,
        },
        "evaluation": {"every": 1_500_000, "instances": 4},
    },
}
# A run on a user's logs takes its network from the policy that it starts from.
PRESETS["log"] = merge(
    PRESETS["default"],
    {"ppo": {"learning_rate": {"start": 1e-3, "end": 1e-4, "over": 12e6, "unit": "steps"}}},
)
