"""Running a face network over a whole surface."""

import numpy as np
import torch

from pcn_ros.errors import SettingsError
from pcn_ros.geometry import Array
from pcn_ros.nn.runtime.device import choose_device, mixed_precision
from pcn_ros.nn.suction.model import SuctionModel
from pcn_ros.settings import SuctionSettings
from pcn_ros.suction.cancellation import chunks
from pcn_ros.suction.lattice import interpolate_scores
from pcn_ros.suction.patches import Patchwork
from pcn_ros.suction.samples import SCORE_THRESHOLD, ScoreField, SurfaceSamples
from pcn_ros.suction.seal import SealModel

# It is over 1 so that, once interpolated, a confident proposal reaches most of the way to a rejected neighbour.
MAX_PROPOSAL_SCORE = 3.0
FACES_PER_BATCH = {"cpu": 8192, "cuda": 262_144}


class NetworkScorer:
    """Turns a suction model's probabilities into scores."""

    def __init__(self, settings: SuctionSettings) -> None:
        self._device = choose_device(settings.device)
        self._model = SuctionModel.load(settings.model).to(self._device)
        trained_compliance = self._model.config.compliance
        if settings.compliance > trained_compliance:
            raise SettingsError(
                f"model '{settings.model}' was trained for a compliance of {trained_compliance:g}, and would miss "
                f"curves that a lip with {settings.compliance:g} can follow: use method seal"
            )

    def score(self, seal: SealModel, samples: SurfaceSamples) -> Array:
        """(N,) probabilities, rescaled so that the model's own threshold falls on SCORE_THRESHOLD."""
        probabilities = self._probabilities(seal, samples)
        return np.interp(probabilities, [0, self._model.config.threshold, 1], [0, SCORE_THRESHOLD, 1])

    def propose(self, seal: SealModel, samples: SurfaceSamples, islands: SurfaceSamples) -> tuple[Array, ScoreField]:
        """Scores that meet SCORE_THRESHOLD at the model's lower, proposal threshold: (N,) and as a field."""
        config = self._model.config
        probabilities = self._probabilities(seal, samples)
        scores = np.minimum(SCORE_THRESHOLD * probabilities / config.proposal, MAX_PROPOSAL_SCORE)
        if config.own_rules:
            return scores, interpolate_scores(samples, scores)

        # The network cannot see an island between its samples, so it may veto one only if it learnt a user's rules.
        island_scores = np.full(len(islands), MAX_PROPOSAL_SCORE)
        return scores, interpolate_scores(samples + islands, np.append(scores, island_scores))

    def _probabilities(self, seal: SealModel, samples: SurfaceSamples) -> Array:
        """(N,). A sample that the tool cannot reach gets 0."""
        reachable = seal.reachable(samples)
        patchwork = Patchwork.of(seal.surface, samples[reachable], self._model.config)
        probabilities = np.zeros(len(samples))
        probabilities[reachable] = predict(self._model, patchwork, self._device)
        return probabilities


@torch.inference_mode()
def predict(model: SuctionModel, patchwork: Patchwork, device: torch.device) -> Array:
    """(N,): each face's probability of being good, averaged over the patches that have it in their core."""
    probabilities = np.empty(patchwork.members.shape, np.float32)
    patches_per_batch = max(FACES_PER_BATCH[device.type] // model.config.patch, 1)
    for batch in chunks(len(probabilities), patches_per_batch):
        with mixed_precision(device):
            logits = model(patchwork.patches(batch).to(device))
            probabilities[batch] = logits.sigmoid().cpu().numpy()

    in_core = patchwork.depths > 0
    face_indices = patchwork.members[in_core]
    weights = patchwork.depths[in_core]
    face_count = len(patchwork.faces)
    weighted_sums = np.bincount(face_indices, weights * probabilities[in_core], face_count)
    return weighted_sums / np.bincount(face_indices, weights, face_count)
