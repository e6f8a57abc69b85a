"""A network whose scores are themselves the decision, such as the logarithms of prices."""

from typing import Annotated

import numpy as np
from msgspec import Meta, field

from stowline.core.env import Space
from stowline.policy.networks import (
    ACTOR_GAIN,
    PRIOR_FEATURE,
    Initialiser,
    Network,
    Output,
    Units,
    Weights,
    dense,
    layer,
)
from stowline.policy.ops import Ops, Tensor

EXPLORED = "head."  # Exploring over weights changes those whose names begin with this.


class Pricer(Network, frozen=True, tag="pricer"):
    """Scores each candidate alone: a rule's score, which is the first feature, plus a correction.

    The correction is linear in the features and in the outputs of some experts. An expert is a
    small network that one of the problem's teachers fits. The few weights of the linear head are
    then trained by exploring over them, which decides how far each expert is believed.

    Without teachers, `hidden` makes the correction nonlinear. It adds a layer of random features,
    whose own weights are never trained, since exploring finds a linear head far more quickly.
    """

    reads = "candidates"
    # Each expert has the name of its teacher, and its first weight in the head.
    experts: dict[str, Annotated[float, Meta(ge=0, le=1)]] = field(default_factory=dict)
    units: Units = 64
    hidden: Annotated[int, Meta(ge=0, le=64)] = 0  # So many random features join the given ones.

    def layout(self, space: Space) -> dict[str, Initialiser]:
        """Return the head, which starts at the rule, and three dense layers for each expert."""
        num_features = len(space.features)
        layout = layer(f"{EXPLORED}features", num_features, 1, gain=0.0)
        if self.hidden:
            layout |= layer("random", num_features, self.hidden, gain=1)
            layout |= layer(f"{EXPLORED}random", self.hidden, 1, gain=0.0)
        for name, trust in self.experts.items():
            layout |= layer(f"{name}.0", num_features, self.units, gain=1)
            layout |= layer(f"{name}.1", self.units, self.units)
            layout |= layer(f"{name}.2", self.units, 1, gain=ACTOR_GAIN)
            layout[f"{EXPLORED}{name}"] = Initialiser((1,), mean=trust)
        return layout

    def forward(
        self, ops: Ops, weights: Weights, obs: np.ndarray, mask: np.ndarray, critic: bool
    ) -> Output:
        """Return the scores. There is no critic."""
        x = ops.tensor(obs)
        scores = x[..., PRIOR_FEATURE] + dense(ops, weights, f"{EXPLORED}features", x)[..., 0]
        if self.hidden:
            hidden = ops.relu(dense(ops, weights, "random", x))
            scores = scores + dense(ops, weights, f"{EXPLORED}random", hidden)[..., 0]
        for name in self.experts:
            scores = scores + weights[f"{EXPLORED}{name}"] * self.expert(ops, weights, name, x)
        return Output(scores, None)

    def expert(self, ops: Ops, weights: Weights, name: str, x: Tensor) -> Tensor:
        """Return an expert's correction of the rule's score, for features on the last axis."""
        hidden = ops.relu(dense(ops, weights, f"{name}.0", x))
        hidden = ops.relu(dense(ops, weights, f"{name}.1", hidden))
        return dense(ops, weights, f"{name}.2", hidden)[..., 0]
