"""A `Scorer`'s actor inside a kernel, for environments that play long episodes.

Calling NumPy once for each decision costs ten times as much as this arithmetic.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from stowline.core.env import DROPPED_SCORE
from stowline.jit.decorators import inline, kernel, subroutine, vectorised
from stowline.policy.networks import PRIOR_FEATURE, Scorer


class CompiledScorer(NamedTuple):
    """A scorer's weights, each with its output as the first axis, and scratch space."""

    first: np.ndarray  # (units, features)
    later: np.ndarray  # (layers - 1, units, units)
    context: np.ndarray  # (layers - 1, units, units)
    biases: np.ndarray  # (layers, units)
    head: np.ndarray  # (units + 2,): the weights, then the bias and the prior
    hidden: np.ndarray  # (2, candidates + 1, units): the last row of each holds the mean
    logits: np.ndarray  # (candidates,)

    @classmethod
    def of(
        cls, network: Scorer, weights: Mapping[str, np.ndarray], num_candidates: int
    ) -> "CompiledScorer":
        """Return the actor of a trained network, for up to this many candidates."""

        def stacked(name: str, first_depth: int) -> np.ndarray:
            depths = range(first_depth, network.layers)
            return np.array([weights[f"actor.{depth}.{name}"].T for depth in depths], order="C")

        head = [*weights["actor.head.weight"][:, 0], *weights["actor.head.bias"], network.prior]
        return cls(
            first=weights["actor.0.weight"].T.copy(),
            later=stacked("weight", 1),
            context=stacked("context", 1),
            biases=stacked("bias", 0),
            head=np.array(head, np.float32),
            hidden=np.zeros((2, num_candidates + 1, network.units), np.float32),
            logits=np.zeros(num_candidates, np.float32),
        )

    @classmethod
    def empty(cls) -> "CompiledScorer":
        """Return a placeholder of the same types, for a kernel that will not use it."""
        return cls(*(np.zeros((1,) * axes, np.float32) for axes in (2, 3, 3, 2, 1, 3, 1)))


@kernel
def score_batch(scorer: CompiledScorer, obs: np.ndarray, mask: np.ndarray, out: np.ndarray) -> None:
    """Write the logits of a batch, (batch, candidates). An illegal action gets minus infinity."""
    for row in range(len(obs)):
        _score(scorer, obs[row], mask[row], out[row])


@inline
def best_action(scorer: CompiledScorer, obs: np.ndarray, mask: np.ndarray, avoided: int) -> int:
    """Return the legal action with the highest logit. `obs` is (candidates, features).

    The action `avoided` is taken only if there is no other. A negative number avoids none.
    """
    _score(scorer, obs, mask, scorer.logits)
    if avoided >= 0 and mask[avoided]:
        scorer.logits[avoided] = DROPPED_SCORE
    best = 0
    for action in range(len(mask)):
        if scorer.logits[action] > scorer.logits[best]:
            best = action
    return best


@subroutine
def _score(scorer: CompiledScorer, obs: np.ndarray, mask: np.ndarray, logits: np.ndarray) -> None:
    num_units = len(scorer.first)
    hidden = scorer.hidden[0]
    spare = scorer.hidden[1]
    for action, is_legal in enumerate(mask):
        if is_legal:
            _dense(scorer.first, scorer.biases[0], obs[action], hidden[action], 0.0)

    for depth in range(len(scorer.later)):
        _average(hidden, mask)
        _dense(scorer.context[depth], scorer.biases[depth + 1], hidden[-1], spare[-1], -np.inf)
        for action, is_legal in enumerate(mask):
            if is_legal:
                _dense(scorer.later[depth], spare[-1], hidden[action], spare[action], 0.0)
        hidden, spare = spare, hidden

    for action, is_legal in enumerate(mask):
        logits[action] = -np.inf
        if is_legal:
            logit = _dot(hidden[action], scorer.head) + scorer.head[num_units]
            logits[action] = logit + scorer.head[num_units + 1] * obs[action, PRIOR_FEATURE]


@vectorised
def _dense(
    weight: np.ndarray, bias: np.ndarray, x: np.ndarray, out: np.ndarray, floor: float
) -> None:
    """Apply a linear layer. A `floor` of 0 adds a ReLU."""
    for unit in range(len(out)):
        total = bias[unit]
        for index in range(len(x)):
            total += weight[unit, index] * x[index]
        out[unit] = total if total > floor else floor


@vectorised
def _dot(x: np.ndarray, weight: np.ndarray) -> float:
    total = np.float32(0)
    for index in range(len(x)):
        total += x[index] * weight[index]
    return float(total)


@vectorised
def _average(hidden: np.ndarray, mask: np.ndarray) -> None:
    """Write the mean of the legal candidates' rows into the last row."""
    mean = hidden[-1]
    mean.fill(0)
    num_legal = 0
    for action, is_legal in enumerate(mask):
        if is_legal:
            num_legal += 1
            for unit in range(len(mean)):
                mean[unit] += hidden[action, unit]
    for unit in range(len(mean)):
        mean[unit] /= np.float32(num_legal)
