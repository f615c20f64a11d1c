"""Training a completion model: pose, then shape."""

from pathlib import Path

import torch
from torch import Tensor

from pcn_ros.classes import DECLINED
from pcn_ros.io.files import read_mapping
from pcn_ros.nn.road.boxed import SWAP_UP, dense_points
from pcn_ros.nn.road.model import CompletionModel
from pcn_ros.training.data.batches import Batch, Batches
from pcn_ros.training.data.dataset import INDEX, load_split
from pcn_ros.training.jobs.calibration import calibrate
from pcn_ros.training.losses import pose_losses, shape_losses, surface_in_box
from pcn_ros.training.recipe import Recipe
from pcn_ros.training.tasks import Draw, Task

TRAINED_POINTS = 2048


@torch.no_grad()
def boxes_and_surfaces(model: CompletionModel, batch: Batch) -> tuple[Tensor, Tensor]:
    """A shape network learns from the trained pose network's boxes, since those are what it will be given."""
    assert batch.surfaces is not None
    boxes = model.pose(batch.views, batch.class_ids != DECLINED).boxes(batch.class_ids)
    return boxes, surface_in_box(batch.surfaces.float(), batch.boxes, boxes)


class PoseTask(Task):
    def losses(self, batch: Batch) -> dict[str, Tensor]:
        return pose_losses(self.network(batch.views, batch.class_ids != DECLINED), batch.class_ids, batch.boxes)


class ShapeTask(Task):
    model: CompletionModel

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        boxes, truth = boxes_and_surfaces(self.model, batch)
        points = self.network(batch.views, batch.class_ids, boxes, TRAINED_POINTS)
        clouds = {"input": dense_points(batch.views, boxes, 128), "output": points.detach().mT, "truth": truth}
        self.samples = {name: cloud[..., SWAP_UP] for name, cloud in clouds.items()}
        return shape_losses(points[..., : TRAINED_POINTS // 2].mT, truth, boxes[:, 3:6])


class CompletionJob:
    def __init__(self, recipe: Recipe, data: Path) -> None:
        self._recipe, (self._examples, self._held_out) = recipe, load_split(data)
        self.model, self.data = CompletionModel(recipe.model), read_mapping(data / INDEX)
        self.stages, self.judged_on = ["pose", "shape"], "held-out simulated streets"

    def stage(self, part: str) -> tuple[Task, Draw]:
        recipe = self._recipe
        kind, stage, clutter_weight = {
            "pose": (PoseTask, recipe.pose, recipe.clutter_weight),
            "shape": (ShapeTask, recipe.shape, 0.0),
        }[part]
        task = kind(self.model, self.model.get_submodule(part), part, stage)
        return task, Batches(self._examples, recipe.model, stage.batch, clutter_weight).draw

    def judge(self) -> dict[str, float]:
        return calibrate(self.model, self._held_out)

    def save(self, folder: Path) -> None:
        self.model.save(folder)
