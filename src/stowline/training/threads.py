"""The threads that share a training run's work."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import torch
from threadpoolctl import threadpool_limits

# Like `map`, it applies a function to each item and keeps their order. It needs at least one item.
ParallelMap = Callable[[Callable[[Any], Any], Iterable[Any]], list[Any]]


@contextmanager
def thread_pool(num_threads: int) -> Iterator[ParallelMap]:
    """Yield a parallel `map`, and turn torch's and NumPy's own threads off meanwhile.

    Torch's threads meet after every operation and spin while they wait, so training all but
    stops when another process takes a core. These threads meet once a minibatch, and sleep.
    """
    previous_threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with (
            threadpool_limits(1, user_api="blas"),
            ThreadPoolExecutor(
                num_threads, initializer=torch.set_num_threads, initargs=(1,)
            ) as pool,
        ):

            def parallel_map(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
                first, *others = items
                futures = [pool.submit(function, item) for item in others]
                # The calling thread would only wait, so it takes the first item itself.
                return [function(first), *(future.result() for future in futures)]

            yield parallel_map
    finally:
        torch.set_num_threads(previous_threads)
