"""Networks: a description of the weights, and one forward pass that NumPy and torch both run."""

from collections.abc import Mapping
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from msgspec import Meta

from stowline.core.env import Env, Space
from stowline.core.errors import InputError
from stowline.core.settings import Settings
from stowline.policy.ops import Ops, Tensor

Weights = Mapping[str, Tensor]
Units = Annotated[int, Meta(ge=1, le=4096)]

RELU_GAIN = 2**0.5
# An actor's last layer starts near zero, so training starts from the prior or from chance.
ACTOR_GAIN = 0.01


class Init(NamedTuple):
    """A weight's shape, and the normal distribution that it starts from."""

    shape: tuple[int, ...]
    deviation: float = 0.0
    mean: float = 0.0


class Output(NamedTuple):
    logits: Tensor  # (batch, actions); masking is the caller's job
    value: Tensor | None  # (batch,), if the critic was asked for


def layer(name: str, *shape: int, gain: float = RELU_GAIN) -> dict[str, Init]:
    """A weight whose last axis is its output, and its bias."""
    fan_in = int(np.prod(shape[:-1]))
    return {f"{name}.weight": Init(shape, gain / fan_in**0.5), f"{name}.bias": Init(shape[-1:])}


def dense(ops: Ops, weights: Weights, name: str, x: Tensor) -> Tensor:
    return ops.linear(x, weights[f"{name}.weight"], weights[f"{name}.bias"])


class Network(Settings, frozen=True, tag_field="kind"):
    """The `[network]` table of a configuration."""

    reads: ClassVar[str]  # the kind of observation

    def layout(self, space: Space) -> dict[str, Init]:
        raise NotImplementedError

    def forward(
        self, ops: Ops, weights: Weights, obs: np.ndarray, mask: np.ndarray, critic: bool
    ) -> Output:
        raise NotImplementedError

    def initial(self, space: Space, rng: np.random.Generator) -> dict[str, np.ndarray]:
        self.check(space)
        return {
            name: rng.normal(mean, deviation, shape).astype(np.float32)
            for name, (shape, deviation, mean) in self.layout(space).items()
        }

    def check(self, space: Space, weights: Weights | None = None) -> None:
        """Refuse an environment that this network, with these weights, cannot read."""
        kind = self.__struct_config__.tag
        if space.kind != self.reads:
            raise InputError(f"a {kind} network reads {self.reads}, not {space.kind}")
        if weights is not None:
            needed = {name: init.shape for name, init in self.layout(space).items()}
            if needed != {name: weight.shape for name, weight in weights.items()}:
                size = "×".join(map(str, space.shape))
                raise InputError(f"this policy's {kind} network does not fit a {size} observation")


class ActorCritic(Network, frozen=True):
    """Two heads, on one shared trunk or on a trunk each."""

    shared: bool = True

    def trunk_layout(self, name: str, space: Space) -> tuple[dict[str, Init], int]:
        """The trunk's weights, and the width of its output."""
        raise NotImplementedError

    def trunk(self, ops: Ops, weights: Weights, name: str, x: Tensor, mask: np.ndarray) -> Tensor:
        raise NotImplementedError

    def layout(self, space: Space) -> dict[str, Init]:
        inits, width = self.trunk_layout("actor", space)
        if not self.shared:
            inits |= self.trunk_layout("critic", space)[0]
        outputs = 1 if space.kind == "candidates" else len(space.actions)
        inits |= layer("actor.head", width, outputs, gain=ACTOR_GAIN)
        return inits | layer("critic.head", width, 1, gain=1)

    def forward(
        self, ops: Ops, weights: Weights, obs: np.ndarray, mask: np.ndarray, critic: bool
    ) -> Output:
        x = ops.tensor(obs)
        hidden = self.trunk(ops, weights, "actor", x, mask)
        logits = self.logits(dense(ops, weights, "actor.head", hidden), x)
        if not critic:
            return Output(logits, None)
        if not self.shared:
            hidden = self.trunk(ops, weights, "critic", x, mask)
        return Output(
            logits, dense(ops, weights, "critic.head", self.summary(ops, hidden, mask))[:, 0]
        )

    def logits(self, head: Tensor, x: Tensor) -> Tensor:
        return head

    def summary(self, ops: Ops, hidden: Tensor, mask: np.ndarray) -> Tensor:
        return hidden


class Scorer(ActorCritic, frozen=True, tag="scorer"):
    """Scores each candidate from its own features and the mean of all: any number of candidates.

    The first feature is a rule's score. `prior` times that score is added to the output, so
    training starts at the rule's level.
    """

    reads = "candidates"
    units: Units = 32
    layers: Annotated[int, Meta(ge=2, le=8)] = 2
    prior: Annotated[float, Meta(ge=0, le=1e6)] = 0.0

    def trunk_layout(self, name: str, space: Space) -> tuple[dict[str, Init], int]:
        inits = layer(f"{name}.0", space.shape[-1], self.units)
        for depth in range(1, self.layers):
            inits |= layer(f"{name}.{depth}", self.units, self.units, gain=1)
            inits[f"{name}.{depth}.context"] = inits[f"{name}.{depth}.weight"]
        return inits, self.units

    def trunk(self, ops: Ops, weights: Weights, name: str, x: Tensor, mask: np.ndarray) -> Tensor:
        shares = _shares(ops, mask)
        hidden = ops.relu(dense(ops, weights, f"{name}.0", x))
        for depth in range(1, self.layers):
            at = f"{name}.{depth}"
            context = ops.linear(shares @ hidden, weights[f"{at}.context"], weights[f"{at}.bias"])
            hidden = ops.relu(hidden @ weights[f"{at}.weight"] + context)
        return hidden

    def logits(self, head: Tensor, x: Tensor) -> Tensor:
        return head[:, :, 0] + self.prior * x[:, :, 0]

    def summary(self, ops: Ops, hidden: Tensor, mask: np.ndarray) -> Tensor:
        return (_shares(ops, mask) @ hidden)[:, 0]


def prior_rule(env: Env) -> np.ndarray:
    """The rule that a `Scorer` starts from: the candidates' features without any learning."""
    return env.buffers.obs[:, :, 0].copy()


def _shares(ops: Ops, mask: np.ndarray) -> Tensor:
    """(batch, 1, candidates) weights that average over the legal candidates."""
    legal = mask[:, None].astype(np.float32)
    legal /= np.maximum(np.add.reduce(legal, 2, keepdims=True), 1)
    return ops.tensor(legal)


class CNN(ActorCritic, frozen=True, tag="cnn"):
    """Verbakel's (2024) network: two 3×3 convolutions and a dense layer, for one grid size."""

    reads = "grid"
    filters: Units = 32
    units: Units = 256
    pooling: bool = False  # 2×2 max pooling between the convolutions

    def trunk_layout(self, name: str, space: Space) -> tuple[dict[str, Init], int]:
        height, width, planes = space.shape
        cells = (height // 2) * (width // 2) if self.pooling else height * width
        inits = layer(f"{name}.0", 3, 3, planes, self.filters)
        inits |= layer(f"{name}.1", 3, 3, self.filters, self.filters)
        return inits | layer(f"{name}.2", cells * self.filters, self.units), self.units

    def trunk(self, ops: Ops, weights: Weights, name: str, x: Tensor, mask: np.ndarray) -> Tensor:
        x = ops.conv_relu(x, weights[f"{name}.0.weight"], weights[f"{name}.0.bias"])
        x = ops.pool(x) if self.pooling else x
        x = ops.conv_relu(x, weights[f"{name}.1.weight"], weights[f"{name}.1.bias"])
        return ops.relu(dense(ops, weights, f"{name}.2", x.reshape(len(x), -1)))


class MLP(ActorCritic, frozen=True, tag="mlp"):
    """Two dense layers over a plain vector."""

    reads = "vector"
    units: Units = 64

    def trunk_layout(self, name: str, space: Space) -> tuple[dict[str, Init], int]:
        inits = layer(f"{name}.0", space.shape[0], self.units)
        return inits | layer(f"{name}.1", self.units, self.units), self.units

    def trunk(self, ops: Ops, weights: Weights, name: str, x: Tensor, mask: np.ndarray) -> Tensor:
        x = ops.relu(dense(ops, weights, f"{name}.0", x))
        return ops.relu(dense(ops, weights, f"{name}.1", x))
