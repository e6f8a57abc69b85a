"""The processes, or workers, that `torchrun` starts to train one policy together.

Every worker must call a group's operations in the same order. In a group of one, they only return
their arguments, so the rest of training need not know whether it is distributed.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import NamedTuple

import numpy as np
import torch
from torch import distributed
from torch.distributed.distributed_c10d import PrefixStore, Store
from torch.distributed.rendezvous import rendezvous

from stowline.core.errors import TrainingError

TIMEOUT = timedelta(minutes=10)  # It must outlast a validation, for which the others wait.
POLL_SECONDS = 0.05
MAIN_RANK = 0


class ProcessGroup(NamedTuple):
    """The workers that train together, as one of them sees them.

    Attributes:
        rank: This worker's number, from 0.
        world_size: The number of workers.
        restarted: Whether `torchrun` has started these workers before.
    """

    rank: int = MAIN_RANK
    world_size: int = 1
    restarted: bool = False

    @property
    def is_main(self) -> bool:
        """Return whether this is the worker that validates and writes the files."""
        return self.rank == MAIN_RANK

    def own_seed(self, seed: int) -> int:
        """Return this worker's seed, given that of the run."""
        # The rank goes above the 64 bits of a seed, so that no two processes share a stream.
        return seed + (self.rank << 64)

    def all_reduce(self, values: np.ndarray) -> np.ndarray:
        """Return the sum over the workers. All get the same bits, so their weights stay equal."""
        if self.world_size == 1:
            return values
        total = torch.from_numpy(np.array(values))
        try:
            distributed.all_reduce(total)
        except RuntimeError as error:
            raise TrainingError(f"another worker has gone: {error}") from None
        return total.numpy()

    def any(self, *flags: bool) -> list[bool]:
        """Return, for each flag, whether any worker has set it."""
        counts = self.all_reduce(np.array(flags, np.int64))
        return (counts > 0).tolist()

    def minimum(self, value: int) -> int:
        """Return the smallest of the values that the workers pass."""
        values = np.zeros(self.world_size, np.int64)
        values[self.rank] = value
        return int(self.all_reduce(values).min())

    def broadcast_float(self, value: float) -> float:
        """Return the value that the main worker passes."""
        contribution = value if self.is_main else 0.0
        return self.all_reduce(np.array([contribution], float)).item()

    def broadcast_bytes(self, data: bytes, source: int = MAIN_RANK) -> bytes:
        """Return the data that the worker of rank `source` passes."""
        # The other workers contribute zeros to a sum, for which they first need the length.
        is_source = self.rank == source
        length = self.all_reduce(np.array([len(data) if is_source else 0])).item()
        contribution = np.frombuffer(data, np.uint8) if is_source else np.zeros(length, np.uint8)
        return self.all_reduce(contribution).tobytes()


SINGLE_PROCESS = ProcessGroup()


@contextmanager
def join_process_group() -> Iterator[ProcessGroup]:
    """Yield the group of workers that `torchrun` started, or else a group of this process alone."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or "TORCHELASTIC_RUN_ID" not in os.environ:
        yield ProcessGroup(restarted=_local_restarts() > 0)
        return
    store, rank, world_size = next(rendezvous("env://", timeout=TIMEOUT))
    if isinstance(store, PrefixStore):
        # Older versions of torch, such as 2.4, put this machine's restart count before every key.
        store = store.underlying_store
    # The launcher's store outlives a restart, with the dead workers' addresses in it. The workers
    # therefore agree on a number for this attempt, and put it before their keys.
    group = ProcessGroup(rank, world_size)
    attempt = _announce_attempt(store, world_size) if group.is_main else _await_attempt(store, rank)
    store = PrefixStore(f"attempt {attempt}", store)
    distributed.init_process_group(
        "gloo", store=store, rank=rank, world_size=world_size, timeout=TIMEOUT
    )
    try:
        # The store is new if the first machine was replaced, but then the others have counted.
        restarts = group.all_reduce(np.array([_local_restarts()])).item()
        yield group._replace(restarted=attempt > 1 or restarts > 0)
    finally:
        distributed.destroy_process_group()


def _local_restarts() -> int:
    """Return how often this machine's workers have failed. Machines need not agree on it."""
    return int(os.environ.get("TORCHELASTIC_RESTART_COUNT", 0))


def _announce_attempt(store: Store, world_size: int) -> int:
    """Number this attempt, and tell each other worker until it has confirmed the number."""
    attempt = store.add("attempts", 1)
    deadline = time.monotonic() + TIMEOUT.total_seconds()
    for rank in range(1, world_size):
        while not store.add(f"confirmed/{rank}/{attempt}", 0):
            if time.monotonic() > deadline:
                raise TrainingError(f"worker {rank} has not started")
            # The latest request may still be a dead worker's, so it is looked up every time.
            request = store.add(f"requests/{rank}", 0)
            store.set(f"answer/{rank}/{request}", str(attempt))
            time.sleep(POLL_SECONDS)
    return attempt


def _await_attempt(store: Store, rank: int) -> int:
    """Ask the first worker for this attempt's number, under a key that holds no old answer."""
    request = store.add(f"requests/{rank}", 1)
    try:
        attempt = int(store.get(f"answer/{rank}/{request}"))
    except RuntimeError as error:
        raise TrainingError(f"the first worker has not started: {error}") from None
    store.add(f"confirmed/{rank}/{attempt}", 1)
    return attempt
