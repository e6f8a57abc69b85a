"""The processes that train one policy together. Alone, every operation does nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import NamedTuple

import numpy as np
import torch
from torch import distributed
from torch.distributed.distributed_c10d import PrefixStore
from torch.distributed.rendezvous import rendezvous

from stowline.core.errors import TrainingError

PATIENCE = timedelta(minutes=10)  # for a worker that has gone silent, or that evaluates


class Crew(NamedTuple):
    rank: int = 0  # the first one evaluates and writes
    size: int = 1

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
    """The workers that `torchrun` started, if it did."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or "TORCHELASTIC_RUN_ID" not in os.environ:
        yield ALONE
        return
    # The launcher's store outlives a restart, with the dead workers' addresses in it.
    store, rank, size = next(rendezvous("env://", timeout=PATIENCE))
    store = PrefixStore(f"attempt {restarts()}", store)
    distributed.init_process_group(
        "gloo", store=store, rank=rank, world_size=size, timeout=PATIENCE
    )
    try:
        yield Crew(rank, size)
    finally:
        distributed.destroy_process_group()


def restarts() -> int:
    return int(os.environ.get("TORCHELASTIC_RESTART_COUNT", 0))
