"""The distinct observations of a rollout, each put through the network only once.

Repeats are common: an agent that is lost retraces its steps, and clones often act alike.
"""

import math

import numpy as np

from stowline.jit.decorators import kernel
from stowline.solving.decoding import DeadEnd
from stowline.training.model import Model


class Views:
    def __init__(
        self, model: Model, critic: bool, capacity: int, obs: np.ndarray, mask: np.ndarray
    ):
        """`obs` and `mask` are examples, for their shapes."""
        self.model, self.critic = model, critic
        self._row = np.dtype(
            [("obs", obs.dtype, obs.shape[1:]), ("mask", np.bool_, mask.shape[1:])]
        )
        self._numbers: dict[bytes, int] = {}
        self._waiting: list[bytes] = []
        self.log_probs = np.zeros((capacity, mask.shape[1]))
        self.entropy, self.values = np.zeros(capacity), np.zeros(capacity)

    def clear(self) -> None:
        self._numbers.clear()

    def number(self, obs: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """Where the tables will hold the network's answer to each row, after `evaluate`."""
        rows = np.empty(len(obs), self._row)
        rows["obs"], rows["mask"] = obs, mask
        numbers, found = self._numbers, []
        for key in rows.view(f"V{rows.itemsize}").tolist():
            if key not in numbers:
                numbers[key] = len(numbers)
                self._waiting.append(key)
            found.append(numbers[key])
        return np.array(found, np.int64)

    def evaluate(self) -> None:
        if not self._waiting:
            return
        rows = np.frombuffer(bytearray().join(self._waiting), self._row)
        new = slice(len(self._numbers) - len(rows), len(self._numbers))
        self._waiting.clear()
        obs, mask = rows["obs"].copy(), rows["mask"].copy()
        logits, self.values[new] = self.model.predict(obs, mask, self.critic)
        if not _normalise(logits, mask, self.log_probs[new], self.entropy[new]):
            raise DeadEnd

    def sample(self, views: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
        actions = np.empty_like(views)
        _sample(self.log_probs, views, uniforms, actions)
        return actions


@kernel
def _normalise(
    logits: np.ndarray, mask: np.ndarray, log_probs: np.ndarray, entropy: np.ndarray
) -> bool:
    """A softmax over the legal actions. False if a row has none."""
    for row in range(len(mask)):
        top, total, legal = -np.inf, 0.0, 0
        for action in range(mask.shape[1]):
            log_probs[row, action] = logits[row, action] if mask[row, action] else -np.inf
            top, legal = max(top, log_probs[row, action]), legal + mask[row, action]
        if not legal:
            return False
        for action in range(mask.shape[1]):
            total += math.exp(log_probs[row, action] - top)
        entropy[row] = 0
        for action in range(mask.shape[1]):
            if mask[row, action]:
                log_probs[row, action] -= top + math.log(total)
                entropy[row] -= math.exp(log_probs[row, action]) * log_probs[row, action]
    return True


@kernel
def _sample(
    log_probs: np.ndarray, views: np.ndarray, uniforms: np.ndarray, actions: np.ndarray
) -> None:
    for row, view in enumerate(views):
        left = uniforms[row]
        for action in range(log_probs.shape[1]):
            if left >= 0 and log_probs[view, action] != -np.inf:
                actions[row] = action
                left -= math.exp(log_probs[view, action])
