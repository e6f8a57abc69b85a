"""Training configurations for vehicle routing."""

from typing import Any

from stowline.core.settings import merge
from stowline.routing.replanning import REPLANNING_SETUP
from stowline.solving.steering_env import STEERER_SETUP

PRESETS: dict[str, dict[str, Any]] = {
    "default": merge(REPLANNING_SETUP, {"problem": {"customers": 30, "most_customers": 200}}),
    "steerer": merge(STEERER_SETUP, {"problem": {"customers": 80, "most_customers": 800}}),
}
