"""A network's opinion of a whole surface."""

import numpy as np
import torch

from pcn_ros.errors import SettingsError
from pcn_ros.geometry import Array
from pcn_ros.nn.device import choose_device
from pcn_ros.nn.suction import SuctionModel
from pcn_ros.settings import SuctionSettings
from pcn_ros.suction.patches import Patchwork
from pcn_ros.suction.seal import Seal
from pcn_ros.suction.spots import GOOD, Spots
from pcn_ros.suction.work import pieces

FACES_AT_ONCE = {"cpu": 8192, "cuda": 131_072}


class Network:
    def __init__(self, settings: SuctionSettings) -> None:
        self._device = choose_device(settings.device)
        self._model = SuctionModel.load(settings.model).to(self._device)
        if settings.compliance > (learnt := self._model.config.compliance):
            raise SettingsError(
                f"model '{settings.model}' learnt a lip of compliance {learnt:g}, and would miss curves that one of "
                f"{settings.compliance:g} follows: use method seal"
            )

    def score(self, seal: Seal, samples: Spots, generous: bool) -> Array:
        """Each sample's probability, bent so that the threshold falls on GOOD. What no line reaches is bad."""
        config, reached = self._model.config, seal.open_sides(samples).any(axis=0)
        chances = np.zeros(len(samples))
        chances[reached] = predict(self._model, Patchwork.of(seal.surface, samples[reached], config), self._device)
        return np.interp(chances, [0, config.proposal if generous else config.threshold, 1], [0, GOOD, 1])


@torch.inference_mode()
def predict(model: SuctionModel, patchwork: Patchwork, device: torch.device) -> Array:
    """Each face's probability of being good, from the patches that have it in their core."""
    chances = np.empty(patchwork.members.shape, np.float32)
    for piece in pieces(len(chances), max(FACES_AT_ONCE[device.type] // model.config.patch, 1)):
        chances[piece] = model(patchwork.patches(piece).to(device)).sigmoid().cpu().numpy()
    core = patchwork.depths > 0
    rows, weights, count = patchwork.members[core], patchwork.depths[core], len(patchwork.faces)
    return np.bincount(rows, weights * chances[core], count) / np.bincount(rows, weights, count)
