"""A model that names a whole shape (classification) or each of its points (labelling), on any encoder."""

from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field
from torch import Tensor, nn

from pcn_ros.geometry import Array
from pcn_ros.nn.encoders import EncoderChoice
from pcn_ros.nn.layers import mlp
from pcn_ros.nn.runtime.model_folder import load_model, save_model
from pcn_ros.settings import Settings

RecognitionTask = Literal["classification", "labelling"]
TASKS = ("classification", "labelling")


class RecognitionNetwork(EncoderChoice):
    encoder: str = "pointnet2"
    input_points: int = Field(default=1024, ge=32, le=16384)
    attributes: Literal[0, 3] = Field(default=0, description="3: each point has a normal.")


class RecognitionConfig(Settings):
    network: RecognitionNetwork
    names: list[str] = Field(min_length=2, description="Of the classes, or of the labels.")


class RecognitionModel(nn.Module):
    def __init__(self, task: str, config: RecognitionConfig) -> None:
        super().__init__()
        self.task, self.config, width = task, config, config.network.code // 2
        self.encoder = config.network.make_encoder(per_point=task == "labelling")
        self.from_code = nn.Sequential(nn.LayerNorm(self.encoder.code_width), nn.Linear(self.encoder.code_width, width))
        self.from_point = None
        if task == "labelling":
            inputs = self.encoder.point_width
            self.from_point = nn.Sequential(nn.LayerNorm(inputs), nn.Linear(inputs, width, bias=False))
        self.hidden, self.head = mlp(width, width // 2), nn.Linear(width // 2, len(config.names))

    def forward(self, points: Tensor) -> Tensor:
        """(B, names) or (B, N, names) logits."""
        code, features = self.encoder(points)
        joined = self.from_code(code)
        if self.from_point is not None:
            # The code starts faint, or it drowns what tells one point from another.
            joined = joined[:, None] / 4 + self.from_point(features)
        return self.head(self.hidden(joined.relu())).float()

    def save(self, folder: Path) -> None:
        save_model(self, self.task, self.config.model_dump(), folder)

    @classmethod
    def load(cls, name: str) -> "RecognitionModel":
        return load_model(name, BUILDERS)


def _build(task: str, values: dict[str, Any]) -> RecognitionModel:
    return RecognitionModel(task, RecognitionConfig.checked(**values))


BUILDERS = {task: partial(_build, task) for task in TASKS}


def to_unit_ball(points: Array) -> Array:
    """Centre and scale the x y z of (N, 3 or more) points. Training and inference both do it here."""
    xyz = points[:, :3] - (points[:, :3].min(axis=0) / 2 + points[:, :3].max(axis=0) / 2)
    xyz = xyz / (np.abs(xyz).max() or 1)
    return np.column_stack([xyz / (np.linalg.norm(xyz, axis=1).max() or 1), points[:, 3:]]).astype(np.float32)
