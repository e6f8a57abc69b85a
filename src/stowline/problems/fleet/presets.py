"""The settings that training starts from."""

from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
    "default": {
        "budget": {"minutes": 3},
        "network": {"kind": "pricer", "hidden": 16},
        "ppo": {"epochs": 1, "learning_rate": {"start": 0.015, "end": 0.0}},
        "exploration": {"pairs": 12, "noise": 0.27, "min_variance": 0.005},
        "evaluation": {"every": 2500, "unit": "episodes", "instances": 16},
    }
}
