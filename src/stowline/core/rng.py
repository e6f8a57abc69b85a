"""Random streams. Python has one for each purpose, and kernels have one for each episode."""

import zlib

import numpy as np

# NumPy would otherwise import this at its first use, inside a time limit.
from numpy.random import default_rng


def stream(seed: int, purpose: str, *counters: int) -> np.random.Generator:
    """Return a generator that depends only on the arguments, so it has no state to save."""
    return default_rng([zlib.crc32(purpose.encode()), len(counters), *counters, seed])


def seeds(rng: np.random.Generator, count: int) -> np.ndarray:
    """Return the starting states of `count` kernel streams."""
    return rng.bit_generator.random_raw(count)
