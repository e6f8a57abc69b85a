"""Training configurations for order batching."""

from typing import Any

from stowline.core.settings import merge
from stowline.routing.replanning import REPLANNING_SETUP
from stowline.solving.steering_env import STEERER_SETUP

PRESETS: dict[str, dict[str, Any]] = {
    "default": merge(REPLANNING_SETUP, {"problem": {"orders": [20, 60], "varied_share": 0.3}}),
    "steerer": merge(STEERER_SETUP, {"problem": {"orders": [40, 200], "varied_share": 0.3}}),
}
