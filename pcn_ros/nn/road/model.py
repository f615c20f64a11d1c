"""A completion model: a pose network and a shape network. One for aligned shapes has the second alone."""

from pathlib import Path
from typing import Annotated, Any

import torch
from pydantic import BeforeValidator, Field
from torch import Tensor, nn

from pcn_ros.classes import CLASSES, DECLINED
from pcn_ros.errors import ModelError
from pcn_ros.nn.network import CompletionNetwork
from pcn_ros.nn.network_config import NetworkConfig
from pcn_ros.nn.road.boxed import BoxedNetwork
from pcn_ros.nn.road.pose import PoseConfig, PoseNet, PoseOutput
from pcn_ros.nn.road.shape import ShapeConfig, ShapeNet
from pcn_ros.nn.road.views import Views
from pcn_ros.nn.runtime.device import may_branch
from pcn_ros.nn.runtime.model_folder import load_model, save_model
from pcn_ros.settings import Settings

TASK = "completion"


def _shape_config(values: Any) -> Any:
    """Choose before checking, so that a fault is reported for one kind and not for both."""
    if not isinstance(values, dict):
        return values
    return NetworkConfig(**values) if {"encoder", "decoder"} & set(values) else ShapeConfig(**values)


class ModelConfig(Settings):
    classes: list[str] = Field(default=list(CLASSES), min_length=2)
    min_points: int = Field(default=10, ge=1, description="A cluster with fewer points is declined.")
    input_points: int = Field(default=128, ge=16, le=4096, description="A cluster is thinned to this many points.")
    threshold: float = Field(default=0.5, gt=0, lt=1, description="A cluster less likely to be an object is declined.")
    pose: PoseConfig = PoseConfig()
    shape: Annotated[ShapeConfig | NetworkConfig, BeforeValidator(_shape_config)] = ShapeConfig()


class CompletionModel(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config, shape, classes = config, config.shape, config.classes
        self.pose = PoseNet(config.pose, classes)
        self.shape = BoxedNetwork(shape, classes) if isinstance(shape, NetworkConfig) else ShapeNet(shape, classes)

    def forward(self, views: Views, count: int, every: bool = False) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Each cluster's class, probabilities and box in its view; and (3, count) points in its box's frame.

        Where work may be skipped, only the objects get points, unless `every` cluster is to.
        """
        pose = self.pose(views)
        class_ids, probabilities, likeliest = self._decide(pose)
        is_object, boxes = class_ids != DECLINED, pose.boxes(likeliest)
        if every or not may_branch(is_object):
            shapes = self.shape(views, likeliest, boxes, count)
        elif is_object.any():
            shapes = self.shape(views.select(is_object.numpy()), likeliest[is_object], boxes[is_object], count)
        else:
            shapes = boxes.new_zeros(0, 3, count)
        return class_ids, probabilities, boxes, shapes

    def _decide(self, pose: PoseOutput) -> tuple[Tensor, Tensor, Tensor]:
        """Each cluster's class, its probabilities, and the class that it would have as an object."""
        probabilities = pose.class_logits.softmax(1)
        likeliest = probabilities[:, 1:].argmax(1) + 1
        return (
            torch.where(1 - probabilities[:, DECLINED] >= self.config.threshold, likeliest, DECLINED),
            probabilities,
            likeliest,
        )

    def save(self, folder: Path) -> None:
        save_model(self, TASK, self.config.model_dump(), folder)

    @classmethod
    def load(cls, name: str) -> "CompletionModel":
        return load_model(name, {TASK: build_road_model})


class AlignedModel(nn.Module):
    def __init__(self, plan: NetworkConfig) -> None:
        super().__init__()
        self.shape = CompletionNetwork(plan)

    def save(self, folder: Path) -> None:
        save_model(self, TASK, {"pose": None, "shape": self.shape.plan.model_dump()}, folder)


def build_either(values: dict[str, Any]) -> CompletionModel | AlignedModel:
    if values.get("pose") is None:
        return AlignedModel(NetworkConfig.checked(**values["shape"]))
    return build_road_model(values)


def build_road_model(values: dict[str, Any]) -> CompletionModel:
    if values.get("pose") is None:
        raise ModelError("this model has no pose part, so it needs aligned shapes and cannot take raw clusters")
    config = ModelConfig.checked(**values)
    if config.classes != list(CLASSES[: len(config.classes)]):
        raise ModelError(f"its classes are not those of this pcn_ros ({', '.join(CLASSES)})")
    return CompletionModel(config)
