"""A completion model: a pose network and a shape network."""

from pathlib import Path
from typing import Any

from pydantic import Field
from torch import nn

from pcn_ros.classes import CLASSES
from pcn_ros.errors import ModelError
from pcn_ros.nn.folder import load_model, save_model
from pcn_ros.nn.pose import PoseConfig, PoseNet
from pcn_ros.nn.shape import ShapeConfig, ShapeNet
from pcn_ros.settings import Settings

TASK = "completion"


class ModelConfig(Settings):
    classes: list[str] = Field(default=list(CLASSES), min_length=2)
    min_points: int = Field(default=10, ge=1, description="A cluster with fewer points is declined.")
    input_points: int = Field(default=128, ge=16, le=4096, description="A cluster is thinned to this many points.")
    threshold: float = Field(default=0.5, gt=0, lt=1, description="A cluster less likely to be an object is declined.")
    pose: PoseConfig = PoseConfig()
    shape: ShapeConfig = ShapeConfig()


class CompletionModel(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        self.pose = PoseNet(config.pose, config.classes)
        self.shape = ShapeNet(config.shape, config.classes)

    def save(self, folder: Path) -> None:
        save_model(self, TASK, self.config.model_dump(), folder)

    @classmethod
    def load(cls, name: str) -> "CompletionModel":
        return load_model(name, TASK, lambda values: cls(_checked(values)))


def _checked(values: dict[str, Any]) -> ModelConfig:
    if values.get("pose") is None:
        raise ModelError("this model has no pose part, so it needs aligned shapes and cannot take raw clusters")
    config = ModelConfig.checked(**values)
    if config.classes != list(CLASSES[: len(config.classes)]):
        raise ModelError(f"its classes are not those of this pcn_ros ({', '.join(CLASSES)})")
    return config
