"""Compiling kernels with Numba: the decorators, the cache and the timer."""
