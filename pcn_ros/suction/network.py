"""A network's opinion of a whole surface."""

import numpy as np
import torch

from pcn_ros.errors import SettingsError
from pcn_ros.geometry import Array
from pcn_ros.nn.runtime.device import choose_device, mixed_precision
from pcn_ros.nn.suction.model import SuctionModel
from pcn_ros.settings import SuctionSettings
from pcn_ros.suction.cancellation import pieces
from pcn_ros.suction.lattice import blend
from pcn_ros.suction.patches import Patchwork
from pcn_ros.suction.samples import GOOD, Field, Spots
from pcn_ros.suction.seal import Seal

# Over 1, so that a clear proposal reaches most of the way to a rejected sample beside it.
AMPLE_PROPOSAL = 3.0
FACES_AT_ONCE = {"cpu": 8192, "cuda": 262_144}


class FacePredictor:
    def __init__(self, settings: SuctionSettings) -> None:
        self._device = choose_device(settings.device)
        self._model = SuctionModel.load(settings.model).to(self._device)
        if settings.compliance > (learnt := self._model.config.compliance):
            raise SettingsError(
                f"model '{settings.model}' learnt a lip of compliance {learnt:g}, and would miss curves that one of "
                f"{settings.compliance:g} follows: use method seal"
            )

    def score(self, seal: Seal, samples: Spots) -> Array:
        """Each sample's probability, bent so that the threshold falls on GOOD."""
        return np.interp(self._chances(seal, samples), [0, self._model.config.threshold, 1], [0, GOOD, 1])

    def propose(self, seal: Seal, samples: Spots, islands: Spots) -> tuple[Array, Field]:
        """Scores at the lower threshold, for the samples and for any spot."""
        config = self._model.config
        scores = np.minimum(GOOD * self._chances(seal, samples) / config.proposal, AMPLE_PROPOSAL)
        # It cannot see a fit that lies between its samples, so only a user's rule may veto one.
        unseen = samples[:0] if config.own_rules else islands
        return scores, blend(samples + unseen, np.append(scores, np.full(len(unseen), AMPLE_PROPOSAL)))

    def _chances(self, seal: Seal, samples: Spots) -> Array:
        """What no line reaches is bad."""
        probabilities, reached = np.zeros(len(samples)), seal.reached(samples)
        patchwork = Patchwork.of(seal.surface, samples[reached], self._model.config)
        probabilities[reached] = predict(self._model, patchwork, self._device)
        return probabilities


@torch.inference_mode()
def predict(model: SuctionModel, patchwork: Patchwork, device: torch.device) -> Array:
    """Each face's probability of being good, from the patches that have it in their core."""
    probabilities = np.empty(patchwork.members.shape, np.float32)
    for piece in pieces(len(probabilities), max(FACES_AT_ONCE[device.type] // model.config.patch, 1)):
        with mixed_precision(device):
            probabilities[piece] = model(patchwork.patches(piece).to(device)).sigmoid().cpu().numpy()
    core = patchwork.depths > 0
    rows, weights, count = patchwork.members[core], patchwork.depths[core], len(patchwork.faces)
    return np.bincount(rows, weights * probabilities[core], count) / np.bincount(rows, weights, count)
