"""Complete clusters: estimate each one's class and box, then generate its surface."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike

from pcn_ros.classes import CLASSES, DECLINED
from pcn_ros.errors import InputError
from pcn_ros.geometry import Array, Clusters, is_measured
from pcn_ros.lidar.objects import Estimates, place
from pcn_ros.limits import CLUSTERS, GENERATED, POINTS
from pcn_ros.nn.ops.linear import ROW_COUNTS, transpose_weights
from pcn_ros.nn.road.model import CompletionModel
from pcn_ros.nn.road.shape import ShapeNet
from pcn_ros.nn.road.views import BLOCK, MAX_SPAN, Views, view
from pcn_ros.nn.runtime.cuda_graph import CudaGraph
from pcn_ros.nn.runtime.device import choose_device, mixed_precision, send
from pcn_ros.settings import CompleterSettings

MAX_RANGE = 1000.0
# Clusters go through the networks this many at a time, which bounds memory and keeps the work in cache.
BATCH = 256
# With one block in each cluster, these give every number of rows that a layer is run on.
WARM_UP_COUNTS = sorted({*(rows // BLOCK for rows in ROW_COUNTS), *(rows for rows in ROW_COUNTS if rows <= BATCH)})
USUAL_OBJECTS = 64


@dataclass(frozen=True)
class Completion:
    completed: bool  # False: declined, and `points` is the input
    points: Array  # the whole outer surface, in the input's frame
    box: Array  # x y z (the centre), length, width, height, yaw
    label: str
    confidence: float  # the probability that the label is right


class Completer:
    """Turns partial LiDAR clusters into whole objects. It keeps nothing between calls."""

    def __init__(self, model: str | Path = "default", device: str = "auto", points: int = 2048) -> None:
        self.settings = CompleterSettings.checked(model=str(model), device=str(device), points=points)
        self.device = choose_device(self.settings.device)
        self._model = CompletionModel.load(self.settings.model).to(self.device)
        transpose_weights(self._model)
        self.threshold = self._model.config.threshold
        self._recorded = None
        if self.device.type == "cuda" and isinstance(self._model.shape, ShapeNet):
            self._recorded = CudaGraph(self._model, self.settings.points, BATCH, self.device)
        elif self.device.type == "cuda":
            self.warm_up()

    def complete(self, clusters: Iterable[ArrayLike]) -> list[Completion]:
        """One result for each (N, 3) array of points in the sensor's frame, in metres."""
        if not isinstance(clusters, Iterable):
            raise InputError(f"clusters must be a list of (N, 3) arrays, not {type(clusters).__name__}")
        inputs = [_as_points(cluster, index) for index, cluster in enumerate(clusters)]
        self.check_limits(np.array([len(each) for each in inputs]))
        return [
            done for start in range(0, len(inputs), BATCH) for done in self._complete(inputs[start : start + BATCH])
        ]

    def check_limits(self, counts: Array) -> None:
        """Refuse clusters of these numbers of points, if they would be too much work."""
        CLUSTERS.check(len(counts))
        POINTS.check(int(counts.max(initial=0)))
        GENERATED.check(int((counts >= self._model.config.min_points).sum()) * self.settings.points)

    def _complete(self, inputs: list[Array]) -> list[Completion]:
        joined = Clusters.join(inputs)
        measured = joined.keep_points(is_measured(joined.xyz.T))
        found = self.estimate(measured, np.zeros(len(measured)))
        surfaces = iter(place(found.shapes, found.boxes[found.objects]))
        results = []
        for points, count, class_id, box, confidence in zip(
            inputs, measured.counts, found.class_ids.tolist(), found.boxes, found.confidence.tolist(), strict=True
        ):
            if class_id != DECLINED:
                points = next(surfaces)
            elif count < len(points):
                points = points[is_measured(points)]
            results.append(Completion(class_id != DECLINED, points, box, CLASSES[class_id], confidence))
        return results

    @torch.inference_mode()
    def warm_up(self) -> None:
        """Run the networks at many sizes. That loads and compiles kernels, which would delay the first scans."""
        side = np.random.default_rng(0).uniform((10, 3, -1.5), (14, 3.1, -0.3), (BLOCK, 3))
        for count in WARM_UP_COUNTS:
            views = view(Clusters.join([side] * count), self._model.config.input_points).to(self.device)
            cars = torch.ones(count, dtype=torch.long, device=self.device)
            with mixed_precision(self.device):
                boxes = self._model.pose(views, cars > 0).boxes(cars)
                if count <= USUAL_OBJECTS:
                    self._model.shape(views, cars, boxes, self.settings.points)

    def estimate(self, clusters: Clusters, lift: Array) -> Estimates:
        """Of clusters of finite points. `lift` is from `ground.lift_to_usual_height`."""
        config, (low, high), class_ids = self._model.config, clusters.bounds, np.full(len(clusters), DECLINED)
        with np.errstate(over="ignore"):
            boxes = np.column_stack([low / 2 + high / 2, high - low, np.zeros(len(clusters))])
        too_large, probabilities = boxes[:, 3:6].max(axis=1) > MAX_SPAN, np.eye(len(CLASSES))[class_ids]
        judged = (clusters.counts >= config.min_points) & ~too_large & (np.abs(boxes[:, :3]).max(axis=1) < MAX_RANGE)
        rows, candidates = np.flatnonzero(judged), clusters.select(judged)
        shapes, filled = np.empty((len(rows), 3, self.settings.points), np.float32), 0
        for start in range(0, len(rows), BATCH):
            batch = rows[start : start + BATCH]
            views = view(candidates.part(start, start + BATCH), config.input_points, lift[batch])
            class_ids[batch], probabilities[batch, : len(config.classes)], local, made = self._run(views)
            is_object = class_ids[batch] != DECLINED
            boxes[batch[is_object]] = views.boxes_to_sensor(local)[is_object]
            objects = slice(filled, filled := filled + is_object.sum())
            np.divide(
                made if len(made) == is_object.sum() else made[is_object], local[is_object, 3:6, None], shapes[objects]
            )
        return Estimates(class_ids, probabilities, boxes, judged, too_large, shapes[:filled])

    @torch.inference_mode()
    def _run(self, views: Views) -> list[Array]:
        if self._recorded:
            return self._recorded(views)
        with mixed_precision(self.device):
            outputs = self._model(views.to(self.device), self.settings.points)
        return [each.numpy() for each in send(outputs, torch.device("cpu"))]


def _as_points(cluster: ArrayLike, index: int) -> Array:
    try:
        points = np.asarray(cluster)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"cluster {index} is not an (N, 3) array: {error}") from None
    if points.shape == (0,):
        return points.reshape(0, 3)
    if points.ndim != 2 or points.shape[1] != 3 or points.dtype.kind not in "fiu":
        raise InputError(
            f"cluster {index} has shape {points.shape} and type {points.dtype}: "
            "pass a list of (N, 3) arrays of numbers, such as [points[:, :3]]"
        )
    return points
