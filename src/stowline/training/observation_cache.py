"""The distinct observations of a rollout, each of which goes through the network only once.

Repeats are common: an agent that is lost retraces its steps, and clones often act alike.
"""

import math

import numpy as np

from stowline.core.env import Env
from stowline.jit.decorators import kernel
from stowline.policy.compiled import CompiledScorer, score_batch
from stowline.policy.networks import Scorer
from stowline.solving.decoding import DeadEnd
from stowline.training.model import Model


class ObservationCache:
    """Numbers each distinct pair of an observation and a mask, and keeps the network's outputs.

    Args:
        model: The network. The cache must be cleared whenever its weights change.
        env: An environment, which gives the shapes of observations and masks.
        capacity: The most distinct observations that it will be given.
        critic: Whether to compute values. Otherwise they are 0.

    Attributes:
        log_probs: The policy for each observation, of shape (capacity, actions). An illegal action
            has minus infinity.
        entropy: The policy's entropy, of shape (capacity,).
        values: The critic's value, of shape (capacity,).
    """

    def __init__(self, model: Model, env: Env, capacity: int, critic: bool):
        self.model = model
        self.critic = critic
        obs = env.buffers.obs
        num_actions = env.buffers.mask.shape[1]
        # The bytes of such a record are the key of an observation.
        self._record_dtype = np.dtype(
            [("obs", obs.dtype, obs.shape[1:]), ("mask", np.bool_, (num_actions,))]
        )
        self._id_by_key: dict[bytes, int] = {}
        self._pending_keys: list[bytes] = []
        self.log_probs = np.zeros((capacity, num_actions))
        self.entropy = np.zeros(capacity)
        self.values = np.zeros(capacity)

    def clear(self) -> None:
        """Forget all observations."""
        self._id_by_key.clear()

    def add(self, obs: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """Return each observation's number, which is its row in the outputs after `evaluate`.

        `obs` has the shape (batch, *observation shape), and `mask` has (batch, actions).
        """
        records = np.empty(len(obs), self._record_dtype)
        records["obs"] = obs
        records["mask"] = mask
        id_by_key = self._id_by_key
        obs_ids = []
        for key in records.view(f"V{records.itemsize}").tolist():
            if key not in id_by_key:
                id_by_key[key] = len(id_by_key)
                self._pending_keys.append(key)
            obs_ids.append(id_by_key[key])
        return np.array(obs_ids, np.int64)

    def evaluate(self) -> None:
        """Run the network, in one batch, on the observations that are new since the last call."""
        if not self._pending_keys:
            return
        records = np.frombuffer(bytearray().join(self._pending_keys), self._record_dtype)
        self._pending_keys.clear()
        new_ids = slice(len(self._id_by_key) - len(records), len(self._id_by_key))
        obs = records["obs"].copy()
        mask = records["mask"].copy()
        logits, values = self.model.predict(obs, mask, self.critic)
        self.values[new_ids] = values
        if not _masked_log_softmax(logits, mask, self.log_probs[new_ids], self.entropy[new_ids]):
            raise DeadEnd

    def sample(self, obs_ids: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
        """Draw an action for each observation, given a random number in [0, 1) for each."""
        actions = np.empty_like(obs_ids)
        _sample(self.log_probs, obs_ids, uniforms, actions)
        return actions


class UncachedScorer(ObservationCache):
    """Stands in for the cache where observations hardly ever repeat, and there is no critic.

    Every observation gets a new number, and goes through a compiled copy of the `Scorer` at once.
    """

    def clear(self) -> None:
        """Forget all observations, and copy the model's present weights."""
        network = self.model.network
        assert isinstance(network, Scorer)
        self._scorer = CompiledScorer.of(network, self.model.export(), self.log_probs.shape[1])
        self._count = 0

    def add(self, obs: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """Return each observation's number, which is its row in the outputs."""
        new_ids = slice(self._count, self._count + len(obs))
        self._count = new_ids.stop
        logits = np.empty(mask.shape, np.float32)
        score_batch(self._scorer, obs, mask, logits)
        if not _masked_log_softmax(logits, mask, self.log_probs[new_ids], self.entropy[new_ids]):
            raise DeadEnd
        return np.arange(new_ids.start, new_ids.stop)


def cache_for(model: Model, env: Env, capacity: int, critic: bool) -> ObservationCache:
    """Return the quickest way to run the model on this environment's observations."""
    can_compile = isinstance(model.network, Scorer) and not critic
    cache_type = UncachedScorer if can_compile and not env.repeats else ObservationCache
    return cache_type(model, env, capacity, critic)


@kernel
def _masked_log_softmax(
    logits: np.ndarray, mask: np.ndarray, log_probs: np.ndarray, entropy: np.ndarray
) -> bool:
    """Fill `log_probs` and `entropy`, and return whether every row has a legal action.

    `entropy` has the shape (batch,), and the other arrays have (batch, actions).
    """
    num_rows, num_actions = mask.shape
    for row in range(num_rows):
        largest = -np.inf
        has_legal_action = False
        for action in range(num_actions):
            log_probs[row, action] = logits[row, action] if mask[row, action] else -np.inf
            largest = max(largest, log_probs[row, action])
            has_legal_action |= mask[row, action]
        if not has_legal_action:
            return False

        # Subtracting the largest logit keeps the exponentials from overflowing.
        total = 0.0
        for action in range(num_actions):
            total += math.exp(log_probs[row, action] - largest)
        log_total = largest + math.log(total)

        entropy[row] = 0
        for action in range(num_actions):
            if mask[row, action]:
                log_probs[row, action] -= log_total
                entropy[row] -= math.exp(log_probs[row, action]) * log_probs[row, action]
    return True


@kernel
def _sample(
    log_probs: np.ndarray, obs_ids: np.ndarray, uniforms: np.ndarray, actions: np.ndarray
) -> None:
    """Fill `actions` by inverting each observation's cumulative distribution.

    If rounding leaves the probabilities short of the random number, the last legal action is taken.
    """
    for row, obs_id in enumerate(obs_ids):
        remaining = uniforms[row]
        for action in range(log_probs.shape[1]):
            if remaining >= 0 and log_probs[obs_id, action] != -np.inf:
                actions[row] = action
                remaining -= math.exp(log_probs[obs_id, action])
