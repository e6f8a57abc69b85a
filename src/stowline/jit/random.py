"""Random numbers inside kernels. Each stream is one 64-bit state."""

import numpy as np

from stowline.jit.decorators import inline


@inline
def scramble(bits: np.uint64) -> np.uint64:
    """Mix the bits as SplitMix64 does, so that a different input gives unrelated ones."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inline
def uniform(streams: np.ndarray, row: int) -> float:
    """Return the next number in [0, 1) of stream `row`."""
    streams[row] += np.uint64(0x9E3779B97F4A7C15)
    return float(scramble(streams[row]) >> np.uint64(11)) * 2.0**-53


@inline
def below(streams: np.ndarray, row: int, limit: int) -> int:
    """Return the next whole number in [0, limit) of stream `row`."""
    return int(uniform(streams, row) * limit)
