"""Running a network on the episodes of an environment that still need a decision."""

from collections.abc import Callable
from weakref import WeakKeyDictionary

import numpy as np

from stowline.core.env import Env

Network = Callable[[np.ndarray, np.ndarray], np.ndarray]  # It takes observations and masks.

MAX_CACHE_BYTES = 2**24

# These are scores by observation. One network plays an environment, and they go when that does.
_score_caches: WeakKeyDictionary[Env, dict[bytes, np.ndarray]] = WeakKeyDictionary()


def score_running(env: Env, network: Network) -> np.ndarray:
    """Return a network's scores as (episodes, actions), without running it on finished episodes."""
    obs = env.buffers.obs
    mask = env.buffers.mask
    if env.size == 1:
        return network(obs, mask)
    scores = np.zeros(mask.shape, np.float32)
    rows = np.flatnonzero(~env.done)
    if env.space.kind != "grid":
        scores[rows] = network(obs[rows], mask[rows])
    elif len(rows):
        scores[rows] = _cached_scores(env, network, rows.tolist())
    return scores


def _cached_scores(env: Env, network: Network, rows: list[int]) -> list[np.ndarray]:
    """Return the scores of these episodes, and run the network only on observations that are new.

    This pays on a grid, where a greedy agent that is lost walks in circles until its steps run out.
    """
    obs = env.buffers.obs
    mask = env.buffers.mask
    cache = _score_caches.setdefault(env, {})
    if len(cache) * obs[0].nbytes > MAX_CACHE_BYTES:
        cache.clear()
    keys = [obs[row].tobytes() + mask[row].tobytes() for row in rows]
    new = {key: row for key, row in zip(keys, rows, strict=True) if key not in cache}
    if new:
        new_rows = list(new.values())
        cache.update(zip(new, network(obs[new_rows], mask[new_rows]), strict=True))
    return [cache[key] for key in keys]
