"""The few operations that NumPy and torch spell differently.

A network's forward pass is written once against `Ops`: NumPy runs it to decide, torch to learn.
Grids are (batch, height, width, planes) in both.
"""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

Tensor = Any


class Ops:
    """The operations in NumPy. `training.model.TorchOps` overrides each of them."""

    def tensor(self, array: np.ndarray) -> Tensor:
        """Return the array as a float32 tensor."""
        return array.astype(np.float32, copy=False)

    def numpy(self, tensor: Tensor) -> np.ndarray:
        """Return the tensor as an array."""
        return tensor

    def linear(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        """Return `x @ weight + bias`, where `weight` has the shape (inputs, outputs)."""
        out = x @ weight
        out += bias
        return out

    def relu(self, x: Tensor) -> Tensor:
        """Apply ReLU in place, and return `x`."""
        return np.maximum(x, 0, out=x)

    def conv_relu(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        """Return a 3×3 convolution followed by ReLU, padded with zeros to keep the grid's size.

        `weight` has the shape (3, 3, input planes, output planes).
        """
        batch, height, width, planes = x.shape
        padded = np.zeros((batch, height + 2, width + 2, planes), x.dtype)
        padded[:, 1:-1, 1:-1] = x
        windows = sliding_window_view(padded, (3, 3), axis=(1, 2))
        # With the planes last, as in the weight, the convolution is one matrix product.
        patches = windows.transpose(0, 1, 2, 4, 5, 3)
        out = self.linear(patches.reshape(-1, 9 * planes), weight.reshape(9 * planes, -1), bias)
        return self.relu(out).reshape(batch, height, width, -1)

    def pool(self, x: Tensor) -> Tensor:
        """Return the maximum of each 2×2 block."""
        batch, height, width, planes = x.shape
        # An odd last row or column is dropped.
        even = x[:, : height // 2 * 2, : width // 2 * 2]
        return even.reshape(batch, height // 2, 2, width // 2, 2, planes).max(axis=(2, 4))


NUMPY = Ops()
