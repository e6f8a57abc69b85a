"""The gradient of a minibatch, computed by several threads and averaged over several processes."""

import numpy as np

from stowline.policy.ops import Tensor
from stowline.training.buffer import Batch
from stowline.training.distributed import ProcessGroup
from stowline.training.model import Model
from stowline.training.ppo import LossFunction
from stowline.training.threads import ParallelMap

MIN_OBS_PER_THREAD = 32  # A thread that is given fewer observations costs more than it saves.


class DataParallel:
    """Shares out the backward pass, as torch's `DistributedDataParallel` does.

    Args:
        model: The model to differentiate.
        max_threads: The most threads that share one minibatch.
        parallel_map: Runs the threads.
        process_group: The processes that each bring a minibatch of their own.
    """

    def __init__(
        self, model: Model, max_threads: int, parallel_map: ParallelMap, process_group: ProcessGroup
    ):
        self.model = model
        self.max_threads = max_threads
        self.parallel_map = parallel_map
        self.process_group = process_group

    def compute_gradient(
        self, loss_function: LossFunction, minibatch: Batch
    ) -> tuple[Tensor, np.ndarray]:
        """Return the gradient of the mean loss, and the metrics summed over the minibatch.

        The gradient is the average over all processes. The metrics are this process's own.
        """
        # The threads take the minibatch's distinct observations in turn, each with its samples.
        table_rows, obs_index = np.unique(minibatch.obs_index, return_inverse=True)
        num_threads = max(1, min(self.max_threads, len(table_rows) // MIN_OBS_PER_THREAD))

        def differentiate(thread: int) -> tuple[Tensor, Tensor]:
            own_rows = table_rows[thread::num_threads]
            own_samples = obs_index % num_threads == thread
            shard = minibatch.select(own_samples)._replace(
                obs=minibatch.obs[own_rows],
                mask=minibatch.mask[own_rows],
                obs_index=obs_index[own_samples] // num_threads,
            )
            loss, metrics = loss_function(shard)
            return self.model.gradient(loss / minibatch.num_samples), metrics

        results = self.parallel_map(differentiate, range(num_threads))
        gradient, metrics = results[0]
        for shard_gradient, shard_metrics in results[1:]:
            gradient += shard_gradient
            metrics += shard_metrics

        ops = self.model.ops
        if self.process_group.world_size > 1:
            total = self.process_group.all_reduce(ops.numpy(gradient))
            gradient = ops.tensor(total) / self.process_group.world_size
        return gradient, ops.numpy(metrics)
