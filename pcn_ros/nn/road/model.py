"""Completion models. One for raw clusters has a pose and a shape network; one for aligned shapes has no pose."""

from pathlib import Path
from typing import Annotated, Any, NamedTuple

import torch
from pydantic import BeforeValidator, Field
from torch import Tensor, nn

from pcn_ros.classes import CLASSES, DECLINED
from pcn_ros.errors import ModelError
from pcn_ros.io.shipped import shipped_models
from pcn_ros.nn.network import CompletionNetwork
from pcn_ros.nn.network_config import NetworkConfig
from pcn_ros.nn.road.boxed import BoxedNetwork
from pcn_ros.nn.road.pose import PoseConfig, PoseNet
from pcn_ros.nn.road.shape import ShapeConfig, ShapeNet
from pcn_ros.nn.road.surroundings import SurroundingsConfig, SurroundingsNet
from pcn_ros.nn.road.views import Views
from pcn_ros.nn.runtime.device import may_branch
from pcn_ros.nn.runtime.model_folder import load_model, save_model
from pcn_ros.settings import Settings

TASK = "completion"


def _parse_shape_config(values: Any) -> Any:
    """Choose the config class before validating, so that a wrong value is reported once and not for both classes."""
    if not isinstance(values, dict):
        return values
    if "encoder" in values or "decoder" in values:
        return NetworkConfig(**values)
    return ShapeConfig(**values)


class CompletionModelConfig(Settings):
    classes: list[str] = Field(default=list(CLASSES), min_length=2)
    min_points: int = Field(default=10, ge=1, description="A cluster with fewer points is declined.")
    input_points: int = Field(default=128, ge=16, le=4096, description="A cluster is downsampled to this many points.")
    threshold: float = Field(default=0.5, gt=0, lt=1, description="A cluster less likely to be an object is declined.")
    pose: PoseConfig = PoseConfig()
    shape: Annotated[ShapeConfig | NetworkConfig, BeforeValidator(_parse_shape_config)] = ShapeConfig()
    surroundings: SurroundingsConfig | None = None


class SharedPoseConfig(Settings):
    """A model that holds only its shape network."""

    pose_from: str
    shape: NetworkConfig


class CompletionModelOutput(NamedTuple):
    class_ids: Tensor  # (B,): `DECLINED` for a cluster that is no object
    probabilities: Tensor  # (B, classes)
    boxes: Tensor  # (B, 7), in the view frames
    surfaces: Tensor  # (objects or B, 3, count), in each box's own frame


def classify(probabilities: Tensor, threshold: float) -> tuple[Tensor, Tensor]:
    """From (B, classes) probabilities: each cluster's class, and the class that it would have if it were an object."""
    object_classes = probabilities[:, DECLINED + 1 :].argmax(1) + DECLINED + 1
    is_object = 1 - probabilities[:, DECLINED] >= threshold
    return torch.where(is_object, object_classes, DECLINED), object_classes


class CompletionModel(nn.Module):
    """The road model: a class, a box and a whole surface for each raw cluster."""

    def __init__(self, config: CompletionModelConfig) -> None:
        super().__init__()
        self.config = config
        self.pose = PoseNet(config.pose, config.classes)
        self.shape: BoxedNetwork | ShapeNet
        if isinstance(config.shape, NetworkConfig):
            self.shape = BoxedNetwork(config.shape, config.classes)
        else:
            self.shape = ShapeNet(config.shape, config.classes)
        # It needs a whole scan, so `forward` does not run it: see `pcn_ros.lidar.surroundings`.
        self.surroundings = SurroundingsNet(config.surroundings, config.classes) if config.surroundings else None
        self._pose_from = ""

    @property
    def shared_parts(self) -> tuple[str, ...]:
        """The parts that are another model's, and are not stored with this one."""
        return ("pose", "surroundings") if self._pose_from else ()

    @classmethod
    def behind_pose_of(cls, name: str, shape: ShapeConfig | NetworkConfig) -> "CompletionModel":
        """An untrained shape network, with all the other parts of the model `name`.

        It refers to those of a shipped model when it is saved, and copies those of a folder, which may be deleted.
        """
        base = cls.load(name)
        model = cls(base.config.model_copy(update={"shape": shape}))
        model.pose = base.pose
        model.surroundings = base.surroundings
        model._pose_from = name if name in shipped_models() else ""
        return model

    def forward(
        self, views: Views, count: int, complete_all: bool = False, threshold: float | None = None
    ) -> CompletionModelOutput:
        """Estimate each cluster's pose, and generate `count` points of its surface.

        On a CPU, only the objects get a surface. On a GPU, in an export or with `complete_all`, every cluster does.
        `threshold` replaces the model's own.
        """
        pose = self.pose(views)
        probabilities = pose.class_logits.softmax(1)
        class_ids, object_classes = classify(probabilities, threshold or self.config.threshold)
        is_object = class_ids != DECLINED
        boxes = pose.boxes(object_classes)

        if complete_all or not may_branch(is_object):
            surfaces = self.shape(views, object_classes, boxes, count)
        elif is_object.any():
            surfaces = self.shape(views.select(is_object.numpy()), object_classes[is_object], boxes[is_object], count)
        else:
            surfaces = boxes.new_zeros(0, 3, count)
        return CompletionModelOutput(class_ids, probabilities, boxes, surfaces)

    def save(self, folder: Path) -> None:
        config = self.config.model_dump()
        if self._pose_from:
            config = {"pose_from": self._pose_from, "shape": config["shape"]}
        save_model(self, TASK, config, folder)

    @classmethod
    def load(cls, name: str) -> "CompletionModel":
        return load_model(name, {TASK: build_road_model})


class AlignedModel(nn.Module):
    """A shape network alone. Its input must already be aligned and scaled."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.shape = CompletionNetwork(config)

    def save(self, folder: Path) -> None:
        save_model(self, TASK, {"pose": None, "shape": self.shape.config.model_dump()}, folder)


def build_completion_model(values: dict[str, Any]) -> CompletionModel | AlignedModel:
    """The untrained model that a `config.yaml` describes, with or without a pose network."""
    if values.get("pose") is None and "pose_from" not in values:
        return AlignedModel(NetworkConfig.checked(**values["shape"]))
    return build_road_model(values)


def build_road_model(values: dict[str, Any]) -> CompletionModel:
    """The untrained model that a `config.yaml` describes. It must have a pose network."""
    if "pose_from" in values:
        shared = SharedPoseConfig.checked(**values)
        if shared.pose_from not in shipped_models():
            raise ModelError(f"pose_from must name a shipped model, not '{shared.pose_from}'")
        return CompletionModel.behind_pose_of(shared.pose_from, shared.shape)
    if values.get("pose") is None:
        raise ModelError("this model has no pose part, so it needs aligned shapes and cannot take raw clusters")
    config = CompletionModelConfig.checked(**values)
    # The table of classes only grows at its end, so an older model has the first few.
    if config.classes != list(CLASSES[: len(config.classes)]):
        raise ModelError(f"its classes are not those of this pcn_ros ({', '.join(CLASSES)})")
    return CompletionModel(config)
