"""Training configurations for container relocation."""

from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
    "default": {
        "problem": {"crane_share": 0.15},
        "network": {"kind": "scorer", "units": 32, "prior": 2.0},
        "ppo": {
            "envs": 512,
            "memory": 512 * 48,
            "minibatch": 2048,
            "epochs": 1,
            "advantage": "paired",
            "discount": 0.98,
            "learning_rate": {"start": 3e-3, "end": 2e-4, "over": 30e6, "unit": "steps"},
            "entropy": {"start": 0.01, "end": 0.0, "over": 30e6, "unit": "steps"},
        },
        "evaluation": {"every": 3_000_000, "instances": 2000},
    },
}
