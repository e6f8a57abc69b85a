"""The processes that train one policy together. Alone, every operation does nothing."""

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

PATIENCE = timedelta(minutes=10)  # for a worker that has gone silent, or that evaluates
POLL_SECONDS = 0.05


class Crew(NamedTuple):
    rank: int = 0  # the first one evaluates and writes
    size: int = 1
    restarted: bool = False  # whether `torchrun` has started these workers before

    def add_up(self, values: np.ndarray) -> np.ndarray:
        """The sum over the workers. Each gets the same bits, so their weights never drift apart."""
        if self.size == 1:
            return values
        total = torch.from_numpy(np.array(values))
        try:
            distributed.all_reduce(total)
        except RuntimeError as error:
            raise TrainingError(f"another worker has gone: {error}") from None
        return total.numpy()

    def first(self, *values: float) -> list[float]:
        """The first worker's."""
        return self.add_up(np.array(values, float) * (self.rank == 0)).tolist()

    def minimum(self, value: int) -> int:
        """Return the smallest of the values that the workers pass."""
        values = np.zeros(self.size, np.int64)
        values[self.rank] = value
        return int(self.add_up(values).min())

    def bytes_of(self, rank: int, data: bytes) -> bytes:
        """What one worker passes, for all."""
        mine = self.rank == rank
        length = int(self.add_up(np.array([len(data) * mine]))[0])
        return self.add_up(
            np.frombuffer(data, np.uint8) if mine else np.zeros(length, np.uint8)
        ).tobytes()


ALONE = Crew()


@contextmanager
def assembled() -> Iterator[Crew]:
    """Yield the workers that `torchrun` started, if it did."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or "TORCHELASTIC_RUN_ID" not in os.environ:
        yield Crew(restarted=_local_restarts() > 0)
        return
    store, rank, size = next(rendezvous("env://", timeout=PATIENCE))
    if isinstance(store, PrefixStore):
        # Older versions of torch, such as 2.4, put this machine's restart count before every key.
        store = store.underlying_store
    # The launcher's store outlives a restart, with the dead workers' addresses in it.
    attempt = _announce_attempt(store, size) if rank == 0 else _await_attempt(store, rank)
    store = PrefixStore(f"attempt {attempt}", store)
    distributed.init_process_group(
        "gloo", store=store, rank=rank, world_size=size, timeout=PATIENCE
    )
    try:
        crew = Crew(rank, size)
        # The store is new if the first machine was replaced, but then the others have counted.
        restarts = crew.add_up(np.array([_local_restarts()])).item()
        yield crew._replace(restarted=attempt > 1 or restarts > 0)
    finally:
        distributed.destroy_process_group()


def _local_restarts() -> int:
    """Return how often this machine's workers have failed. Machines need not agree on it."""
    return int(os.environ.get("TORCHELASTIC_RESTART_COUNT", 0))


def _announce_attempt(store: Store, size: int) -> int:
    """Number this attempt, and tell each other worker until it has confirmed the number."""
    attempt = store.add("attempts", 1)
    deadline = time.monotonic() + PATIENCE.total_seconds()
    for rank in range(1, size):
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
