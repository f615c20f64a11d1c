"""The network that judges a box in its surroundings: it corrects the pose network's objectness and box.

It sees probes: a grid of places in and round the box, each with what the sensor's beam through it met. They show
whether beams pass through the box, what stands beside and over it, and what hides it.
"""

from typing import NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn

from pcn_ros.classes import DECLINED
from pcn_ros.nn.ops.linear import FastLinear
from pcn_ros.nn.ops.rotation import rotate_tensor_z
from pcn_ros.settings import Settings

# Along each of a box's axes, a probe lies at a share of its size from its centre, plus a distance in metres.
NEAR_HALF_PROBES = ((-0.5, -1.2), (-0.5, -0.55), (-0.5, -0.15), (-0.45, 0), (-0.3, 0), (0, 0))
FAR_HALF_PROBES = ((0.2, 0), (0.35, 0), (0.46, 0), (0.5, 0.2), (0.5, 0.6), (0.5, 1.3))
PROBES_ALONG = NEAR_HALF_PROBES + FAR_HALF_PROBES
PROBES_ACROSS = ((-0.5, -0.7), (-0.5, -0.2), (-0.4, 0), (0, 0), (0.4, 0), (0.5, 0.2), (0.5, 0.7))
PROBES_UP = ((-0.5, -0.15), (-0.5, 0.3), (-0.08, 0), (0.2, 0), (0.43, 0), (0.5, 0.2), (0.5, 0.8))
PROBES = len(PROBES_ALONG) * len(PROBES_ACROSS) * len(PROBES_UP)
PROBE_FEATURES = 2
BOX_FEATURES = 22
MIN_SIZE = 0.2  # metres
PRIOR_WEIGHT = 0.7  # of the pose network's logit, in the answer


class PersonEvidence(Settings):
    """How a person's log odds are pooled at inference. The defaults leave the network's as they are.

    The networks that see fine detail are too sure of real people, who differ most from simulated ones.
    """

    network: float = Field(default=1.0, description="The weight of this network's log odds, beside the segmenter's.")
    segmenter: float = Field(default=0.0, description="The weight of the segmenter's log odds, where it gave any.")
    points: float = Field(default=0.0, description="The weight of the log of the share of 40 points that it has.")
    bias: float = Field(default=0.0, description="Added to the log odds, where the segmenter gave any.")


class SurroundingsConfig(Settings):
    width: int = Field(default=192, ge=16, le=2048)
    depth: int = Field(default=2, ge=0, le=16)
    candidate_threshold: float = Field(
        default=0.04, gt=0, lt=1, description="A cluster that the pose network thinks less likely is not judged."
    )
    threshold: float = Field(
        default=0.5, gt=0, lt=1, description="A candidate less likely to be an object is declined."
    )
    people: PersonEvidence = PersonEvidence()


class Candidates(NamedTuple):
    """Boxes that may be objects. Each is described as if mirrored so that the sensor is behind it and to its right."""

    probes: Tensor  # (B, PROBES * PROBE_FEATURES)
    features: Tensor  # (B, BOX_FEATURES)
    log_probabilities: Tensor  # (B, classes): from the pose network
    boxes: Tensor  # (B, 7)
    mirrors: Tensor  # (B, 2): -1 for each of the box's x and y axes that was mirrored, else 1


class SurroundingsNet(nn.Module):
    def __init__(self, config: SurroundingsConfig, classes: list[str]) -> None:
        super().__init__()
        self.config = config
        self.class_count = len(classes)
        width = config.width
        self.probes = FastLinear(PROBES * PROBE_FEATURES, width)
        self.features = FastLinear(BOX_FEATURES + 2 * len(classes), width)
        self.dropout = nn.Dropout(0.15)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(width), FastLinear(width, 2 * width), nn.GELU(), FastLinear(2 * width, width))
            for _ in range(config.depth)
        )
        self.norm = nn.LayerNorm(width)
        self.head = FastLinear(width, 8)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(self, candidates: Candidates) -> tuple[Tensor, Tensor]:
        """(B,) logits of being an object, and (B, 7) boxes."""
        priors = candidates.log_probabilities
        features = torch.cat([candidates.features, priors / 3, 2 * priors.exp()], 1)
        code = self.features(features) + self.dropout(self.probes(candidates.probes.float()).relu())
        for block in self.blocks:
            code = code + block(code)
        logits, faces, turns = self.head(self.norm(code)).float().split([1, 6, 1], 1)
        prior_logits = priors[:, DECLINED + 1 :].logsumexp(1) - priors[:, DECLINED]
        return PRIOR_WEIGHT * prior_logits + logits[:, 0], _corrected(candidates, faces, turns[:, 0])


def _corrected(candidates: Candidates, faces: Tensor, turns: Tensor) -> Tensor:
    """`faces` (B, 6) move the low and then the high faces outwards, in fifths of the root of the box's size."""
    boxes = candidates.boxes
    low, high = (0.2 * faces * boxes[:, 3:6].sqrt().repeat(1, 2)).chunk(2, 1)
    shifts = (high - low) / 2 * nn.functional.pad(candidates.mirrors, (0, 1), value=1.0)
    centres = boxes[:, :3] + rotate_tensor_z(shifts, boxes[:, 6])
    sizes = (boxes[:, 3:6] + low + high).clamp(min=MIN_SIZE)
    yaws = boxes[:, 6] + 0.05 * turns * candidates.mirrors.prod(1)
    return torch.cat([centres, sizes, yaws[:, None]], 1)
