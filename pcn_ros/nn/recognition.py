"""A model that classifies a whole shape (classification) or each of its points (labelling), on any encoder."""

from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field
from torch import Tensor, nn

from pcn_ros.geometry import Array
from pcn_ros.nn.encoders import NamedEncoderConfig
from pcn_ros.nn.layers import mlp
from pcn_ros.nn.runtime.model_folder import load_model, save_model
from pcn_ros.settings import Settings

RecognitionTask = Literal["classification", "labelling"]
TASKS = ("classification", "labelling")


class RecognitionEncoderConfig(NamedEncoderConfig):
    """The encoder's settings, with the defaults for recognition."""

    encoder: str = "pointnet2"
    input_points: int = Field(default=1024, ge=32, le=16384)
    attributes: Literal[0, 3] = Field(default=0, description="3: each point has a normal.")


class RecognitionConfig(Settings):
    network: RecognitionEncoderConfig
    names: list[str] = Field(min_length=2, description="The names of the classes, or of the point labels.")


class RecognitionModel(nn.Module):
    def __init__(self, task: str, config: RecognitionConfig) -> None:
        super().__init__()
        self.task = task
        self.config = config
        labels_points = task == "labelling"
        width = config.network.code // 2

        self.encoder = config.network.make_encoder(per_point=labels_points)
        code_width = self.encoder.code_width
        self.from_code = nn.Sequential(nn.LayerNorm(code_width), nn.Linear(code_width, width))
        self.from_point = None
        if labels_points:
            point_width = self.encoder.point_width
            self.from_point = nn.Sequential(nn.LayerNorm(point_width), nn.Linear(point_width, width, bias=False))
        self.hidden = mlp(width, width // 2)
        self.head = nn.Linear(width // 2, len(config.names))

    def forward(self, points: Tensor) -> Tensor:
        """(B, N, 3 + attributes) points to (B, names) logits, or to (B, N, names) for labelling."""
        code, point_features = self.encoder(points)
        features = self.from_code(code)
        if self.from_point is not None:
            # The code is the same for every point. At full weight it would hide their differences early in training.
            features = features[:, None] / 4 + self.from_point(point_features)
        return self.head(self.hidden(features.relu())).float()

    def save(self, folder: Path) -> None:
        save_model(self, self.task, self.config.model_dump(), folder)

    @classmethod
    def load(cls, name: str) -> "RecognitionModel":
        return load_model(name, BUILDERS)


def _build_model(task: str, values: dict[str, Any]) -> RecognitionModel:
    return RecognitionModel(task, RecognitionConfig.checked(**values))


BUILDERS = {task: partial(_build_model, task) for task in TASKS}


def to_unit_ball(points: Array) -> Array:
    """Centre and scale the x y z of (N, 3 or more) points. Training and inference both do it here."""
    xyz = points[:, :3]
    # Halving before the sum, and scaling before the norm, keep huge coordinates from overflowing.
    centre = xyz.min(axis=0) / 2 + xyz.max(axis=0) / 2
    xyz = xyz - centre
    xyz = xyz / (np.abs(xyz).max() or 1)
    radius = np.linalg.norm(xyz, axis=1).max() or 1
    return np.column_stack([xyz / radius, points[:, 3:]]).astype(np.float32)
