"""A suction model: a backbone from `faces.py`, and a head that says whether a cup seals on each face."""

from pathlib import Path
from typing import Any

import torch
from pydantic import Field, field_validator
from torch import Tensor, nn

from pcn_ros.nn.encoders import ENCODERS
from pcn_ros.nn.layers import mlp
from pcn_ros.nn.runtime.model_folder import load_model, save_model
from pcn_ros.nn.suction.faces import ARCHITECTURES, EncoderBackbone, Patches
from pcn_ros.settings import Settings

TASK = "suction"


class SuctionConfig(Settings):
    architecture: str = Field(default="dgcnn_center", description="One of the thesis's four networks, or an encoder.")
    width: int = Field(default=32, ge=4, le=1024, description="Every layer's width scales with this.")
    neighbours: int = Field(default=13, ge=2, le=32, description="The k of the graph, counting the face itself.")
    patch: int = Field(default=256, ge=32, le=4096, description="Faces in a patch.")
    context: float = Field(
        default=1.3, ge=0, le=10, description="How far a patch reaches past each face that it labels, in cup radii."
    )
    oriented: bool = Field(default=False, description="Whether the network also gets the normals in the part's frame.")
    compliance: float = Field(default=0.1, gt=0, description="The cup's compliance in the training labels.")
    own_rules: bool = Field(default=False, description="Whether the training labels differed from the seal model's.")
    threshold: float = Field(default=0.5, gt=0, lt=1, description="A face more likely than this to seal is good.")
    proposal: float = Field(
        default=0.001, gt=0, lt=1, description="The threshold to use when the seal model checks the faces afterwards."
    )

    @field_validator("architecture")
    @classmethod
    def _check_architecture(cls, name: str) -> str:
        known_names = [*ARCHITECTURES, *ENCODERS]
        if name not in known_names:
            raise ValueError(f"architecture '{name}' is unknown: use {', '.join(known_names)}")
        return name

    @property
    def reads_corners(self) -> bool:
        return self.architecture in ("meshnet", "pointnet_mesh")


class SuctionModel(nn.Module):
    def __init__(self, config: SuctionConfig) -> None:
        super().__init__()
        self.config = config
        self.faces = (
            ARCHITECTURES[config.architecture](config.width, config.neighbours)
            if config.architecture in ARCHITECTURES
            else EncoderBackbone(config.architecture, config.width, config.neighbours, config.patch)
        )
        width = 2 * config.width
        self.pool = mlp(self.faces.local_width, width)  # before max pooling over the patch
        # The head's first layer is the sum of three terms: the face's own, the whole patch's, and its orientation's.
        self.local = nn.Linear(self.faces.local_width, width)
        self.whole = nn.Sequential(mlp(width, width), nn.Linear(width, width))
        self.facing = nn.Parameter(torch.zeros(3, width))
        self.mix = mlp(width, config.width)
        self.head = nn.Linear(config.width, 1)

    def forward(self, patches: Patches) -> Tensor:
        """(B, P) logits that a cup seals on each face."""
        face_features = self.faces(patches)
        face_term = self.local(face_features)
        patch_term = self.whole(self.pool(face_features).max(1).values)
        hidden = face_term + patch_term[:, None]
        if self.config.oriented:
            hidden = hidden + 4 * patches.facing @ self.facing
        logits = self.head(self.mix(hidden.relu_()))
        return logits[..., 0].float()

    def save(self, folder: Path) -> None:
        save_model(self, TASK, self.config.model_dump(), folder)

    @classmethod
    def load(cls, name: str) -> "SuctionModel":
        return load_model(name, {TASK: build_suction_model})


def build_suction_model(values: dict[str, Any]) -> SuctionModel:
    """The untrained model that a `config.yaml` describes."""
    return SuctionModel(SuctionConfig.checked(**values))
