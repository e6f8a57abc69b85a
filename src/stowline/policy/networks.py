"""The network architectures, each with one forward pass that both NumPy and torch run.

A network holds only its settings. Its weights are a mapping from names to arrays or tensors, which
is passed to `forward`. The names are stored in policy files.
"""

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
PRIOR_FEATURE = 0  # This feature of a candidate is the score that a rule gives it.


class Initialiser(NamedTuple):
    """A weight's shape, and the normal distribution that it starts from."""

    shape: tuple[int, ...]
    deviation: float = 0.0
    mean: float = 0.0


class Output(NamedTuple):
    """The result of a forward pass.

    Attributes:
        logits: The scores, of shape (batch, actions). The caller masks the illegal actions.
        value: The critic's values, of shape (batch,), or None if they were not asked for.
    """

    logits: Tensor
    value: Tensor | None


def layer(name: str, *shape: int, gain: float = RELU_GAIN) -> dict[str, Initialiser]:
    """Return the layout of a layer: a weight whose last axis is its output, and a bias."""
    fan_in = int(np.prod(shape[:-1]))
    return {
        f"{name}.weight": Initialiser(shape, deviation=gain / fan_in**0.5),
        f"{name}.bias": Initialiser(shape[-1:]),
    }


def dense(ops: Ops, weights: Weights, name: str, x: Tensor) -> Tensor:
    """Apply the linear layer of this name to the last axis of `x`."""
    return ops.linear(x, weights[f"{name}.weight"], weights[f"{name}.bias"])


class Network(Settings, frozen=True, tag_field="kind"):
    """An architecture, which is the `[network]` table of a configuration."""

    reads: ClassVar[str]  # This is the `Space.kind` of its observations.

    def layout(self, space: Space) -> dict[str, Initialiser]:
        """Return the shape and the initial distribution of each weight, by name."""
        raise NotImplementedError

    def forward(
        self, ops: Ops, weights: Weights, obs: np.ndarray, mask: np.ndarray, critic: bool
    ) -> Output:
        """Run the network on a batch.

        Args:
            ops: The operations of NumPy or of torch.
            weights: The weights, as that library's tensors.
            obs: The observations, of shape (batch, *space.shape).
            mask: The legal actions, of shape (batch, actions).
            critic: Whether to compute the values too.
        """
        raise NotImplementedError

    def initial(self, space: Space, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """Return random weights to start training from."""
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
            needed = {name: initialiser.shape for name, initialiser in self.layout(space).items()}
            if needed != {name: weight.shape for name, weight in weights.items()}:
                size = "×".join(map(str, space.shape))
                raise InputError(f"this policy's {kind} network does not fit a {size} observation")


class ActorCritic(Network, frozen=True):
    """A network with an actor's head and a critic's, on one shared trunk or on a trunk each."""

    shared: bool = True

    def trunk_layout(self, name: str, space: Space) -> tuple[dict[str, Initialiser], int]:
        """Return the layout of the trunk of this name, and the width of its output."""
        raise NotImplementedError

    def trunk(self, ops: Ops, weights: Weights, name: str, x: Tensor, mask: np.ndarray) -> Tensor:
        """Return the hidden features that the trunk of this name makes of the observations `x`."""
        raise NotImplementedError

    def layout(self, space: Space) -> dict[str, Initialiser]:
        """Return the layout of the trunks and of both heads."""
        layout, width = self.trunk_layout("actor", space)
        if not self.shared:
            critic_layout, _ = self.trunk_layout("critic", space)
            layout |= critic_layout
        # With candidates, the head is applied to each of them and gives it one score.
        outputs = 1 if space.kind == "candidates" else len(space.actions)
        layout |= layer("actor.head", width, outputs, gain=ACTOR_GAIN)
        return layout | layer("critic.head", width, 1, gain=1)

    def forward(
        self, ops: Ops, weights: Weights, obs: np.ndarray, mask: np.ndarray, critic: bool
    ) -> Output:
        """Run the trunk and the actor's head, and the critic if it is asked for."""
        x = ops.tensor(obs)
        hidden = self.trunk(ops, weights, "actor", x, mask)
        logits = self.logits(dense(ops, weights, "actor.head", hidden), x)
        if not critic:
            return Output(logits, None)
        if not self.shared:
            hidden = self.trunk(ops, weights, "critic", x, mask)
        value = dense(ops, weights, "critic.head", self.critic_input(ops, hidden, mask))
        return Output(logits, value[:, 0])

    def logits(self, head: Tensor, x: Tensor) -> Tensor:
        """Return the logits, given the output of the actor's head and the observations `x`."""
        return head

    def critic_input(self, ops: Ops, hidden: Tensor, mask: np.ndarray) -> Tensor:
        """Return what the critic's head reads of the trunk's output, of shape (batch, width)."""
        return hidden


class Scorer(ActorCritic, frozen=True, tag="scorer"):
    """Scores any number of candidates, each from its own features and the mean over all of them.

    This is a Deep Sets network (Zaheer and others 2017), so the candidates' order does not matter.
    The first feature is a rule's score. `prior` times that score is added to the output, so that
    training starts at the rule's level.
    """

    reads = "candidates"
    units: Units = 32
    layers: Annotated[int, Meta(ge=2, le=8)] = 2
    prior: Annotated[float, Meta(ge=0, le=1e6)] = 0.0

    def trunk_layout(self, name: str, space: Space) -> tuple[dict[str, Initialiser], int]:
        """Return dense layers, of which all but the first have a second weight for the mean."""
        layout = layer(f"{name}.0", space.shape[-1], self.units)
        for depth in range(1, self.layers):
            layout |= layer(f"{name}.{depth}", self.units, self.units, gain=1)
            layout[f"{name}.{depth}.context"] = layout[f"{name}.{depth}.weight"]
        return layout, self.units

    def trunk(self, ops: Ops, weights: Weights, name: str, x: Tensor, mask: np.ndarray) -> Tensor:
        """Map (batch, candidates, features) to (batch, candidates, units)."""
        mean_weights = _mean_weights(ops, mask)
        hidden = ops.relu(dense(ops, weights, f"{name}.0", x))
        for depth in range(1, self.layers):
            prefix = f"{name}.{depth}"
            mean = mean_weights @ hidden  # (batch, 1, units)
            context = ops.linear(mean, weights[f"{prefix}.context"], weights[f"{prefix}.bias"])
            hidden = ops.relu(hidden @ weights[f"{prefix}.weight"] + context)
        return hidden

    def logits(self, head: Tensor, x: Tensor) -> Tensor:
        """Return each candidate's learned score plus its prior."""
        return head[:, :, 0] + self.prior * x[:, :, PRIOR_FEATURE]

    def critic_input(self, ops: Ops, hidden: Tensor, mask: np.ndarray) -> Tensor:
        """Return the mean over the legal candidates."""
        return (_mean_weights(ops, mask) @ hidden)[:, 0]


def prior_rule(env: Env) -> np.ndarray:
    """Return the scores of the rule that a `Scorer` starts from, of shape (envs, candidates)."""
    return env.buffers.obs[:, :, PRIOR_FEATURE].copy()


def _mean_weights(ops: Ops, mask: np.ndarray) -> Tensor:
    """Return weights of shape (batch, 1, candidates) that average over the legal candidates."""
    legal = mask[:, None].astype(np.float32)
    legal /= np.maximum(np.add.reduce(legal, 2, keepdims=True), 1)
    return ops.tensor(legal)


class CNN(ActorCritic, frozen=True, tag="cnn"):
    """Verbakel's (2024) network: two 3×3 convolutions and a dense layer, for one grid size."""

    reads = "grid"
    filters: Units = 32
    units: Units = 256
    pooling: bool = False  # This puts 2×2 max pooling between the convolutions.

    def trunk_layout(self, name: str, space: Space) -> tuple[dict[str, Initialiser], int]:
        """Return the two convolutions and the dense layer."""
        height, width, planes = space.shape
        cells = (height // 2) * (width // 2) if self.pooling else height * width
        layout = layer(f"{name}.0", 3, 3, planes, self.filters)
        layout |= layer(f"{name}.1", 3, 3, self.filters, self.filters)
        layout |= layer(f"{name}.2", cells * self.filters, self.units)
        return layout, self.units

    def trunk(self, ops: Ops, weights: Weights, name: str, x: Tensor, mask: np.ndarray) -> Tensor:
        """Map (batch, height, width, planes) to (batch, units)."""
        x = ops.conv_relu(x, weights[f"{name}.0.weight"], weights[f"{name}.0.bias"])
        if self.pooling:
            x = ops.pool(x)
        x = ops.conv_relu(x, weights[f"{name}.1.weight"], weights[f"{name}.1.bias"])
        return ops.relu(dense(ops, weights, f"{name}.2", x.reshape(len(x), -1)))


class MLP(ActorCritic, frozen=True, tag="mlp"):
    """A network of two dense layers, for observations that are plain vectors."""

    reads = "vector"
    units: Units = 64

    def trunk_layout(self, name: str, space: Space) -> tuple[dict[str, Initialiser], int]:
        """Return the two dense layers."""
        layout = layer(f"{name}.0", space.shape[0], self.units)
        layout |= layer(f"{name}.1", self.units, self.units)
        return layout, self.units

    def trunk(self, ops: Ops, weights: Weights, name: str, x: Tensor, mask: np.ndarray) -> Tensor:
        """Map (batch, features) to (batch, units)."""
        x = ops.relu(dense(ops, weights, f"{name}.0", x))
        return ops.relu(dense(ops, weights, f"{name}.1", x))
