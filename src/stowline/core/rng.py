"""Random streams: one for each purpose in Python, one for each environment in kernels."""

import zlib

import numpy as np
from numpy.random import default_rng  # NumPy would import it at first use, inside a time limit

from stowline.core.kernels import inline


def stream(seed: int, purpose: str, *counters: int) -> np.random.Generator:
    """A generator that depends on nothing but its arguments, so it has no state to save."""
    return default_rng([zlib.crc32(purpose.encode()), len(counters), *counters, seed])


def seeds(rng: np.random.Generator, count: int) -> np.ndarray:
    """Starting states for `count` kernel streams."""
    return rng.bit_generator.random_raw(count)


@inline
def scramble(bits: np.uint64) -> np.uint64:
    """SplitMix64's mixing: a different input gives unrelated bits."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inline
def uniform(streams: np.ndarray, row: int) -> float:
    """The next number in [0, 1) of stream `row`."""
    streams[row] += np.uint64(0x9E3779B97F4A7C15)
    return float(scramble(streams[row]) >> np.uint64(11)) * 2.0**-53


@inline
def below(streams: np.ndarray, row: int, limit: int) -> int:
    """The next whole number in [0, limit) of stream `row`."""
    return int(uniform(streams, row) * limit)
