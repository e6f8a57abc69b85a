"""A network in torch, with all its weights in one tensor, and the device that it runs on."""

import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from stowline.core.env import Env
from stowline.core.errors import InputError
from stowline.policy.networks import Network, Output
from stowline.policy.ops import Ops, Tensor
from stowline.policy.scoring import score_running

BATCH_SIZE_MULTIPLE = 16
CUBLAS_WORKSPACE = "CUBLAS_WORKSPACE_CONFIG"
WARN_IF_NONDETERMINISTIC = 1  # This is a mode of `torch.set_deterministic_debug_mode`.
MIN_ONEDNN_WIDTH = 128  # A layer with fewer inputs or outputs gains too little from oneDNN.


class OneDNNLinear(torch.autograd.Function):
    """Computes `x @ weight + bias` with oneDNN, the library that runs torch's convolutions.

    Torch gives its matrix products to MKL, which leaves AVX-512 unused on AMD's processors and
    then takes twice as long. Torch's operator for oneDNN's product has no gradient of its own.
    """

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        """Return `x @ weight + bias`."""
        context.save_for_backward(x, weight)
        return _onednn_product(x, weight, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the gradients of `x`, `weight` and `bias`, given that of the output."""
        x, weight = context.saved_tensors
        return _onednn_product(gradient, weight.T), _onednn_product(x.T, gradient), gradient.sum(0)


def _onednn_product(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    """Return `left @ right`, plus the bias if there is one."""
    # oneDNN is fast only if the right matrix is contiguous, either by rows or by columns.
    if not right.T.is_contiguous():
        right = right.contiguous()
    return torch.ops.mkldnn._linear_pointwise(left, right.T, bias, "none", [], "")


def prefers_onednn(device: torch.device) -> bool:
    """Return whether this device has AVX-512, and torch can reach it through oneDNN."""
    return (
        device.type == "cpu"
        and torch.backends.cpu.get_cpu_capability() == "AVX512"
        and bool(torch.backends.mkldnn.enabled)
        and hasattr(torch.ops.mkldnn, "_linear_pointwise")
    )


class TorchOps(Ops):
    """The operations of `Ops`, in torch and on one device."""

    def __init__(self, device: torch.device, uses_onednn: bool = False):
        self.device = device
        self.uses_onednn = uses_onednn

    def to_device(self, array: np.ndarray) -> Tensor:
        """Return the array as a tensor of the same dtype on the device."""
        return torch.from_numpy(array).to(self.device)

    def tensor(self, array: np.ndarray) -> Tensor:
        """Return the array as a float32 tensor on the device."""
        return self.to_device(array).float()

    def numpy(self, tensor: Tensor) -> np.ndarray:
        """Return the tensor as an array, without its gradient."""
        return tensor.detach().cpu().numpy()

    def linear(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        """Return `x @ weight + bias`."""
        if self.uses_onednn and x.dim() == 2 and min(weight.shape) >= MIN_ONEDNN_WIDTH:
            return OneDNNLinear.apply(x, weight, bias)
        return (x @ weight).add_(bias)

    def relu(self, x: Tensor) -> Tensor:
        """Apply ReLU in place, and return `x`."""
        return x.relu_()

    def conv_relu(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        """Return a padded 3×3 convolution followed by ReLU."""
        # Permuting moves no data: it is torch's channels-last layout, the fast one on a processor.
        out = functional.conv2d(x.permute(0, 3, 1, 2), weight.permute(3, 2, 0, 1), bias, padding=1)
        return out.relu_().permute(0, 2, 3, 1)

    def pool(self, x: Tensor) -> Tensor:
        """Return the maximum of each 2×2 block."""
        return functional.max_pool2d(x.permute(0, 3, 1, 2), 2).permute(0, 2, 3, 1)


class Model:
    """A network with trainable weights.

    Args:
        network: The architecture.
        weights: The weights to start from, by name. They are copied.
        device: The name of the torch device.

    Attributes:
        flat: All weights in one vector, in order of name. It makes Adam, gradient clipping and
            checkpoints a single operation each.
        weights: Views of `flat` by name, which the forward pass uses.
    """

    def __init__(self, network: Network, weights: Mapping[str, np.ndarray], device: str = "cpu"):
        self.network = network
        found = find_device(device)
        # oneDNN compiles code for each batch size, and `forward` rounds the sizes only of grids.
        self.ops = TorchOps(found, uses_onednn=network.reads == "grid" and prefers_onednn(found))
        names = sorted(weights)
        self.flat = self.ops.tensor(np.concatenate([weights[name].ravel() for name in names]))
        pieces = self.flat.split([weights[name].size for name in names])
        self.weights = {
            name: piece.view(weights[name].shape).detach().requires_grad_()
            for name, piece in zip(names, pieces, strict=True)
        }

    def forward(self, obs: np.ndarray, mask: np.ndarray, critic: bool) -> Output:
        """Run the network with gradients. The arguments are those of `Network.forward`."""
        # Torch compiles a convolution for each batch size, so the last row is repeated until the
        # size is one of a few.
        size = len(obs)
        padded_size = math.ceil(size / BATCH_SIZE_MULTIPLE) * BATCH_SIZE_MULTIPLE
        if padded_size > size and self.network.reads == "grid":
            rows = np.minimum(np.arange(padded_size), size - 1)
            obs = obs[rows]
            mask = mask[rows]
        logits, value = self.network.forward(self.ops, self.weights, obs, mask, critic)
        return Output(logits[:size], None if value is None else value[:size])

    def predict(self, obs: np.ndarray, mask: np.ndarray, critic: bool) -> tuple[np.ndarray, Any]:
        """Return the logits and the values as arrays. Without a critic, the value is 0."""
        with torch.inference_mode():
            logits, value = self.forward(obs, mask, critic)
        if value is None:
            return self.ops.numpy(logits), 0.0
        return self.ops.numpy(logits), self.ops.numpy(value)

    def __call__(self, env: Env) -> np.ndarray:
        """Return the logits for each episode, so that the model can be played like a rule."""
        return score_running(env, lambda obs, mask: self.predict(obs, mask, critic=False)[0])

    def gradient(self, loss: Tensor) -> Tensor:
        """Return the gradient of a scalar loss, as a vector like `flat`.

        Unlike `loss.backward()`, this writes no shared state, so threads may call it at once.
        """
        pieces = torch.autograd.grad(loss, list(self.weights.values()), materialize_grads=True)
        return torch.cat([piece.reshape(-1) for piece in pieces])

    def export(self) -> dict[str, np.ndarray]:
        """Return a copy of the weights as arrays, by name."""
        return {name: self.ops.numpy(weight).copy() for name, weight in self.weights.items()}


def find_device(name: str) -> torch.device:
    """Return the named device. Under `torchrun`, a machine's workers take its GPUs in turn."""
    kind, _, index = name.partition(":")
    if kind not in ("cpu", "cuda") or not (index.isdecimal() or name == kind):
        raise InputError(f"the device is cpu, cuda or cuda:N, not {name!r}")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise InputError(f"torch finds no device {name} here; use --device cpu")
    if name == "cuda" and "LOCAL_RANK" in os.environ:
        return torch.device("cuda", int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
    return torch.device(name)


@contextmanager
def deterministic(device: str) -> Iterator[None]:
    """Use deterministic algorithms on a GPU, and put the caller's choices back afterwards."""
    if not device.startswith("cuda"):
        yield
        return
    mode = torch.get_deterministic_debug_mode()
    benchmark = torch.backends.cudnn.benchmark
    had_workspace = CUBLAS_WORKSPACE in os.environ
    os.environ.setdefault(CUBLAS_WORKSPACE, ":4096:8")
    # The strict mode would refuse a process that had used cuBLAS before the variable was set.
    torch.set_deterministic_debug_mode(max(mode, WARN_IF_NONDETERMINISTIC))
    torch.backends.cudnn.benchmark = False
    try:
        yield
    finally:
        torch.set_deterministic_debug_mode(mode)
        torch.backends.cudnn.benchmark = benchmark
        if not had_workspace:
            del os.environ[CUBLAS_WORKSPACE]
