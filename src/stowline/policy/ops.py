"""The few operations that NumPy and torch spell differently.

A network's forward pass is written once against `Ops`: NumPy runs it to decide, torch to learn.
Grids are (batch, height, width, planes) in both.
"""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

Tensor = Any


class Ops:
    """The NumPy spelling. `learning.model.TorchOps` overrides each operation."""

    def tensor(self, array: np.ndarray) -> Tensor:
        return array.astype(np.float32, copy=False)

    def numpy(self, tensor: Tensor) -> np.ndarray:
        return tensor

    def linear(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        out = x @ weight
        out += bias
        return out

    def relu(self, x: Tensor) -> Tensor:
        """In place."""
        return np.maximum(x, 0, out=x)

    def conv_relu(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        """3×3 with the same padding, then ReLU; `weight` is (3, 3, in, out)."""
        count, height, width, planes = x.shape
        padded = np.zeros((count, height + 2, width + 2, planes), x.dtype)
        padded[:, 1:-1, 1:-1] = x
        patches = sliding_window_view(padded, (3, 3), (1, 2)).transpose(0, 1, 2, 4, 5, 3)
        out = self.linear(patches.reshape(-1, 9 * planes), weight.reshape(9 * planes, -1), bias)
        return self.relu(out).reshape(count, height, width, -1)

    def pool(self, x: Tensor) -> Tensor:
        """The maximum of each 2×2 block."""
        count, height, width, planes = x.shape
        even = x[:, : height // 2 * 2, : width // 2 * 2]
        return even.reshape(count, height // 2, 2, width // 2, 2, planes).max((2, 4))


NUMPY = Ops()
