"""The dense layers that oneDNN computes give the results of torch's own."""

import numpy as np
import pytest
import torch

import stowline
from stowline.core.env import Space
from stowline.policy.networks import CNN, MLP
from stowline.training import folder
from stowline.training.model import Model, OneDNNLinear, prefers_onednn

GRID = Space("grid", (5, 5, 3), tuple("abcd"), tuple("xyz"))

needs_onednn = pytest.mark.skipif(
    not torch.backends.cpu.get_cpu_capability().startswith("AVX"), reason="needs an x86 processor"
)


@needs_onednn
def test_a_dense_layer_and_its_gradients_have_known_values():
    x = torch.tensor([[1.0, 2, 3], [4, 5, 6]], requires_grad=True)
    weight = torch.tensor([[1.0, 0], [0, 1], [2, -1]], requires_grad=True)
    bias = torch.tensor([10.0, 20], requires_grad=True)
    out = OneDNNLinear.apply(x, weight, bias)
    assert out.tolist() == [[17, 19], [26, 19]]
    # The gradient of a sum is one number with strides of zero, which oneDNN must not misread.
    out.sum().backward()
    assert x.grad.tolist() == [[1, 1, 1], [1, 1, 1]]
    assert weight.grad.tolist() == [[5, 5], [7, 7], [9, 9]]
    assert bias.grad.tolist() == [2, 2]


@needs_onednn
@pytest.mark.parametrize("size", [1, 37])
@pytest.mark.parametrize("network", [CNN(), CNN(pooling=True, shared=False)], ids=repr)
def test_the_cnn_has_the_same_gradient_with_and_without_onednn(network, size):
    rng = np.random.default_rng(0)
    model = Model(network, network.initial(GRID, rng))
    obs = rng.random((size, *GRID.shape), np.float32)
    gradients = []
    for uses_onednn in (False, True):
        model.ops.uses_onednn = uses_onednn
        logits, value = model.forward(obs, np.ones((size, 4), bool), critic=True)
        gradients.append(model.gradient(logits.square().mean() + value.square().mean()))
    assert gradients[0].abs().max() > 0.1
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=1e-5)


def test_other_devices_and_processors_keep_torchs_own_products(monkeypatch):
    assert not prefers_onednn(torch.device("cuda"))
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX2")
    assert not prefers_onednn(torch.device("cpu"))


def test_batches_of_any_size_keep_torchs_own_products():
    network = MLP(units=256)
    space = Space("vector", (3,), tuple("ab"), tuple("xyz"))
    assert not Model(network, network.initial(space, np.random.default_rng(0))).ops.uses_onednn


def test_resuming_the_cnn_on_two_threads_is_exact(tmp_path):
    settings = {
        "threads": 2,
        "ppo": {"envs": 64, "memory": 256, "minibatch": 128},
        "evaluation": {"instances": 8},
    }
    common = {"preset": "cnn", "settings": settings, "quiet": True}
    stowline.train("maze", out=tmp_path / "whole", steps=1024, **common)
    stowline.train("maze", out=tmp_path / "halves", steps=512, **common)
    stowline.train("maze", out=tmp_path / "halves", steps=1024, resume=True, **common)
    whole = folder.load(tmp_path / "whole").learner
    halves = folder.load(tmp_path / "halves").learner
    np.testing.assert_array_equal(whole["weights"], halves["weights"])
