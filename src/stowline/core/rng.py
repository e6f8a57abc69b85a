"""Random streams: one for each purpose in Python, one for each environment in kernels."""

import zlib

import numpy as np
from numpy.random import default_rng  # NumPy would import it at first use, inside a time limit


def stream(seed: int, purpose: str, *counters: int) -> np.random.Generator:
    """A generator that depends on nothing but its arguments, so it has no state to save."""
    return default_rng([zlib.crc32(purpose.encode()), len(counters), *counters, seed])


def seeds(rng: np.random.Generator, count: int) -> np.ndarray:
    """Starting states for `count` kernel streams."""
    return rng.bit_generator.random_raw(count)
