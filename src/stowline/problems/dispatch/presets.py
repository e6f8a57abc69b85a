"""The settings that training starts from."""

from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
    "default": {
        "budget": {"minutes": 5},
        "network": {"kind": "pricer", "experts": {"hindsight": 0.6, "detour": 0.3}},
        "ppo": {"epochs": 1, "learning_rate": {"start": 0.004, "end": 0.0}},
        "exploration": {"pairs": 16, "noise": 0.33, "teaching": 0.55, "lessons": 4},
        "evaluation": {"every": 8000, "unit": "episodes", "instances": 72},
    }
}
