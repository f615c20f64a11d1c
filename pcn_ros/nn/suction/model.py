"""A suction model: one of the face networks, and the head that says good or bad."""

from pathlib import Path
from typing import Any

import torch
from pydantic import Field, field_validator
from torch import Tensor, nn

from pcn_ros.nn.encoders import ENCODERS
from pcn_ros.nn.layers import mlp
from pcn_ros.nn.runtime.model_folder import load_model, save_model
from pcn_ros.nn.suction.faces import ARCHITECTURES, EncodedFaces, Patches
from pcn_ros.settings import Settings

TASK = "suction"


class SuctionConfig(Settings):
    architecture: str = Field(default="dgcnn_center", description="One of the thesis's four, or an encoder.")
    width: int = Field(default=32, ge=4, le=1024)
    neighbours: int = Field(default=13, ge=2, le=32, description="In DGCNN's graph, the face itself among them.")
    patch: int = Field(default=256, ge=32, le=4096, description="Faces in a patch.")
    context: float = Field(default=1.3, ge=0, le=10, description="Cup radii of patch round each face that it labels.")
    oriented: bool = Field(default=False, description="Whether it knows which way a face looks in the part's frame.")
    compliance: float = Field(default=0.1, gt=0, description="Of the lip that its labels were computed for.")
    own_rules: bool = Field(default=False, description="Whether its labels were other than the seal model's.")
    threshold: float = Field(default=0.5, gt=0, lt=1, description="A face more likely than this to seal is good.")
    proposal: float = Field(default=0.001, gt=0, lt=1, description="The same, where the seal model checks it after.")

    @field_validator("architecture")
    @classmethod
    def _known(cls, name: str) -> str:
        if name not in (known := [*ARCHITECTURES, *ENCODERS]):
            raise ValueError(f"architecture '{name}' is unknown: use {', '.join(known)}")
        return name

    @property
    def reads_corners(self) -> bool:
        return self.architecture in ("meshnet", "pointnet_mesh")


class SuctionModel(nn.Module):
    def __init__(self, config: SuctionConfig) -> None:
        super().__init__()
        self.config, width = config, 2 * config.width
        self.faces = (
            ARCHITECTURES[config.architecture](config.width, config.neighbours)
            if config.architecture in ARCHITECTURES
            else EncodedFaces(config.architecture, config.width, config.neighbours, config.patch)
        )
        self.pool = mlp(self.faces.local_width, width)
        self.local = nn.Linear(self.faces.local_width, width)
        self.whole = nn.Sequential(mlp(width, width), nn.Linear(width, width))
        self.facing = nn.Parameter(torch.zeros(3, width))
        self.mix, self.head = mlp(width, config.width), nn.Linear(config.width, 1)

    def forward(self, patches: Patches) -> Tensor:
        """(B, P) logits of being good."""
        features = self.faces(patches)
        joined = self.local(features) + self.whole(self.pool(features).max(1).values)[:, None]
        if self.config.oriented:
            joined = joined + 4 * patches.facing @ self.facing
        return self.head(self.mix(joined.relu_()))[..., 0].float()

    def save(self, folder: Path) -> None:
        save_model(self, TASK, self.config.model_dump(), folder)

    @classmethod
    def load(cls, name: str) -> "SuctionModel":
        return load_model(name, {TASK: build})


def build(values: dict[str, Any]) -> SuctionModel:
    return SuctionModel(SuctionConfig.checked(**values))
