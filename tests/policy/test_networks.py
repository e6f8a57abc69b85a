import numpy as np
import pytest

from stowline import problems
from stowline.core.env import Space
from stowline.policy.networks import CNN, MLP, Scorer
from stowline.policy.ops import NUMPY
from stowline.policy.planner import Planner
from stowline.problems.maze.instance import MazeSettings
from stowline.training.model import Model

CANDIDATES = Space("candidates", (5, 3), tuple("abcde"), tuple("xyz"))
VECTOR = Space("vector", (3,), tuple("ab"), tuple("xyz"))


def mazes(count=8):
    env = problems.get("maze").simulator.make_env(MazeSettings(size=7), count, 0)
    env.reset(np.arange(count))
    return env


def example(network):
    rng = np.random.default_rng(0)
    if network.reads == "grid":
        env = mazes()
        space = env.space
        obs = env.buffers.obs
        mask = env.buffers.mask
    else:
        space = CANDIDATES if network.reads == "candidates" else VECTOR
        obs = rng.normal(size=(8, *space.shape)).astype(np.float32)
        mask = np.arange(len(space.actions)) != 1 + np.zeros((8, 1))
    weights = network.initial(space, rng)
    for weight in weights.values():
        weight += rng.uniform(0, 0.1, weight.shape).astype(np.float32)
    return weights, obs, mask


@pytest.mark.parametrize(
    "network",
    [
        Scorer(prior=2),
        Scorer(shared=False, layers=3),
        CNN(),
        CNN(pooling=True, shared=False),
        MLP(),
        Planner(),
    ],
    ids=repr,
)
def test_numpy_and_torch_agree(network):
    weights, obs, mask = example(network)
    ours = network.forward(NUMPY, weights, obs, mask, critic=True)
    for got, expected in zip(ours, Model(network, weights).predict(obs, mask, True), strict=True):
        np.testing.assert_allclose(got, expected, rtol=1e-4, atol=1e-4)


def test_the_scorer_ignores_masked_candidates_and_their_order():
    network = Scorer()
    weights, obs, mask = example(network)
    logits = network.forward(NUMPY, weights, obs, mask, False).logits
    legal = [4, 0, 3, 2]
    fewer = network.forward(NUMPY, weights, obs[:, legal], mask[:, legal], False).logits
    np.testing.assert_allclose(fewer, logits[:, legal], rtol=1e-5)


def test_an_untrained_scorer_follows_its_prior():
    network = Scorer(prior=10)
    _, obs, mask = example(network)
    weights = network.initial(CANDIDATES, np.random.default_rng(1))
    logits = network.forward(NUMPY, weights, obs, mask, False).logits
    np.testing.assert_allclose(logits, 10 * obs[:, :, 0], atol=0.1)


def test_the_planners_gradient_matches_finite_differences():
    network = Planner()
    weights, obs, mask = example(network)
    weights["passing"][:] = (1, 0.37, 0.9)
    weights["source"][:] = (0.3, 0.1, 1)
    model = Model(network, weights)
    model.forward(obs, mask, False).logits.sum().backward()
    for name, kind in (("passing", 1), ("source", 0)):
        totals = []
        for change in (1e-3, -2e-3):
            weights[name][kind] += change
            totals.append(network.forward(NUMPY, weights, obs, mask, False).logits.sum())
        weights[name][kind] += 1e-3
        slope = (totals[0] - totals[1]) / 2e-3
        assert slope > 1
        assert model.weights[name].grad[kind].item() == pytest.approx(slope, rel=0.02)
