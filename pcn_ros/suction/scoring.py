"""The three methods of scoring a surface: `seal`, `network` and `verified`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pcn_ros.geometry import Array
from pcn_ros.suction.islands import find_islands
from pcn_ros.suction.lattice import interpolate_scores
from pcn_ros.suction.samples import SCORE_THRESHOLD, ScoreField, SurfaceSamples
from pcn_ros.suction.seal import SealModel

if TYPE_CHECKING:  # the method `seal` must not load PyTorch
    from pcn_ros.suction.network import NetworkScorer


@dataclass(frozen=True)
class SurfaceScores:
    samples: SurfaceSamples
    sample_scores: Array  # (N,)
    islands: SurfaceSamples  # good places that lie between the samples
    field: ScoreField  # scores any other place by the same method

    def good_samples(self) -> SurfaceSamples:
        """Every place that is known to be good, islands included."""
        return self.samples[self.sample_scores > SCORE_THRESHOLD] + self.islands


def score_with_seal(seal: SealModel, samples: SurfaceSamples) -> SurfaceScores:
    scores = seal.score(samples)
    islands = find_islands(seal, seal.score, samples, scores)
    return SurfaceScores(samples, scores, islands, seal.score)


def score_with_network(network: "NetworkScorer", seal: SealModel, samples: SurfaceSamples) -> SurfaceScores:
    scores = network.score(seal, samples)
    field = interpolate_scores(samples, scores)
    islands = find_islands(seal, field, samples, scores)
    return SurfaceScores(samples, scores, islands, field)


def score_verified(network: "NetworkScorer", seal: SealModel, samples: SurfaceSamples) -> SurfaceScores:
    """A place is good if the network proposes it and the seal model agrees."""
    by_seal = score_with_seal(seal, samples)
    proposal_scores, proposal_field = network.propose(seal, samples, by_seal.islands)

    def field(queries: SurfaceSamples) -> Array:
        return _apply_veto(seal.score(queries), proposal_field(queries))

    scores = _apply_veto(by_seal.sample_scores, proposal_scores)
    islands = by_seal.islands[proposal_field(by_seal.islands) > SCORE_THRESHOLD]
    return SurfaceScores(samples, scores, islands, field)


def _apply_veto(seal_scores: Array, proposal_scores: Array) -> Array:
    """(N,): the lower score where a cup seals. Elsewhere the seal model's score stands, so its border does not move."""
    return np.where(seal_scores > SCORE_THRESHOLD, np.minimum(seal_scores, proposal_scores), seal_scores)
