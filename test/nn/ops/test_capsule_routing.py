import numpy as np
import torch

from pcn_ros.nn.ops.routing import route


def test_routing_follows_the_published_procedure():
    votes = np.random.default_rng(0).normal(size=(4, 7, 5))  # latent, primary, size
    logits = np.zeros((4, 7))
    for _ in range(3):
        coupling = np.exp(logits) / np.exp(logits).sum(axis=0)
        sums = np.einsum("ji,jid->jd", coupling, votes)
        squared_lengths = (sums**2).sum(axis=1, keepdims=True)
        capsules = squared_lengths / (1 + squared_lengths) * sums / np.sqrt(squared_lengths)
        logits += np.einsum("jid,jd->ji", votes, capsules)
    assert np.allclose(route(torch.from_numpy(votes)[None])[0], capsules)
