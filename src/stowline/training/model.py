"""A network in torch, with all its weights in one tensor, and the threads that share its work."""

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
from stowline.solving.decoding import score_running

BATCH_STEP = 16
CUBLAS_WORKSPACE = "CUBLAS_WORKSPACE_CONFIG"
WARN_IF_NONDETERMINISTIC = 1  # a mode of `torch.set_deterministic_debug_mode`


class TorchOps(Ops):
    def __init__(self, device: torch.device):
        self.device = device

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device).float()

    def numpy(self, tensor: Tensor) -> np.ndarray:
        return tensor.detach().cpu().numpy()

    def linear(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return (x @ weight).add_(bias)

    def relu(self, x: Tensor) -> Tensor:
        return x.relu_()

    def conv_relu(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        # Permuting moves no data: it is torch's channels-last layout, the fast one on a processor.
        out = functional.conv2d(x.permute(0, 3, 1, 2), weight.permute(3, 2, 0, 1), bias, padding=1)
        return out.relu_().permute(0, 2, 3, 1)

    def pool(self, x: Tensor) -> Tensor:
        return functional.max_pool2d(x.permute(0, 3, 1, 2), 2).permute(0, 2, 3, 1)


class Model:
    """One flat tensor makes Adam, gradient clipping and checkpoints a single operation each."""

    def __init__(self, network: Network, weights: Mapping[str, np.ndarray], device: str = "cpu"):
        self.network, self.ops = network, TorchOps(find_device(device))
        names = sorted(weights)
        self.flat = self.ops.tensor(np.concatenate([weights[name].ravel() for name in names]))
        pieces = self.flat.split([weights[name].size for name in names])
        self.weights = {
            name: piece.view(weights[name].shape).detach().requires_grad_()
            for name, piece in zip(names, pieces, strict=True)
        }

    def forward(self, obs: np.ndarray, mask: np.ndarray, critic: bool) -> Output:
        # Torch compiles a convolution for each batch size, so sizes are rounded up to a few.
        count = len(obs)
        rows = np.arange(-(-count // BATCH_STEP) * BATCH_STEP).clip(None, count - 1)
        logits, value = self.network.forward(self.ops, self.weights, obs[rows], mask[rows], critic)
        return Output(logits[:count], None if value is None else value[:count])

    def predict(self, obs: np.ndarray, mask: np.ndarray, critic: bool) -> tuple[np.ndarray, Any]:
        """Logits and values as arrays, without gradients. Without a critic, values are 0."""
        with torch.inference_mode():
            logits, value = self.forward(obs, mask, critic)
        return self.ops.numpy(logits), 0.0 if value is None else self.ops.numpy(value)

    def __call__(self, env: Env) -> np.ndarray:
        """The model as a rule."""
        return score_running(env, lambda obs, mask: self.predict(obs, mask, critic=False)[0])

    def gradient(self, loss: Tensor) -> Tensor:
        """Flat, like the weights. It touches no shared state, so threads may call it at once."""
        pieces = torch.autograd.grad(loss, list(self.weights.values()), materialize_grads=True)
        return torch.cat([piece.reshape(-1) for piece in pieces])

    def export(self) -> dict[str, np.ndarray]:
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
