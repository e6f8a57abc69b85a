import numpy as np
import pytest

from stowline.core.env import Space
from stowline.policy.compiled import CompiledScorer, score_batch
from stowline.policy.networks import Scorer
from stowline.policy.ops import NUMPY


@pytest.mark.parametrize(
    "network", [Scorer(), Scorer(units=7, layers=4, prior=3), Scorer(layers=3, shared=False)]
)
def test_the_compiled_scorer_gives_the_logits_of_the_network(network):
    rng = np.random.default_rng(0)
    layout = network.layout(Space("candidates", (5, 11), tuple("abcde"), tuple("fghijklmnop")))
    weights = {
        name: rng.normal(0, 0.3, entry.shape).astype(np.float32) for name, entry in layout.items()
    }
    obs = rng.normal(size=(40, 5, 11)).astype(np.float32)
    mask = rng.random((40, 5)) < 0.6
    mask[:, 2] = True
    expected = network.forward(NUMPY, weights, obs, mask, critic=False).logits
    logits = np.empty(mask.shape, np.float32)
    score_batch(CompiledScorer.of(network, weights, 5), obs, mask, logits)
    np.testing.assert_allclose(logits, np.where(mask, expected, -np.inf), atol=1e-4)
