"""Complete clusters: estimate each one's class and box, then generate its surface."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike

from pcn_ros.classes import CLASSES, DECLINED
from pcn_ros.errors import InputError
from pcn_ros.geometry import Array, Clusters, is_measured
from pcn_ros.limits import CLUSTERS, GENERATED
from pcn_ros.nn.device import choose_device
from pcn_ros.nn.model import CompletionModel
from pcn_ros.nn.view import MAX_SPAN, Views, view
from pcn_ros.settings import CompleterSettings

MAX_RANGE = 1000.0
# Clusters go through the networks this many at a time, which bounds memory and keeps the work in cache.
BATCH = 256
WARM_UP_COUNTS = (1, 21, 40)


@dataclass(frozen=True)
class Completion:
    completed: bool  # False: declined, and `points` is the input
    points: Array  # the whole outer surface, in the input's frame
    box: Array  # x y z (the centre), length, width, height, yaw
    label: str
    confidence: float  # the probability that the label is right


@dataclass(frozen=True)
class Estimates:
    """One row for each cluster. A declined one has the box round its points."""

    class_ids: Array
    chances: Array  # of every class
    boxes: Array
    judged: Array  # False: declined by rule
    too_large: Array
    views: list[Views]  # of the objects alone, in order

    @property
    def confidence(self) -> Array:
        return self.chances[np.arange(len(self.chances)), self.class_ids]

    def declining(self, unwanted: Array) -> "Estimates":
        """The same, with the objects that a mask marks declined by rule."""
        if not (dropped := unwanted[self.objects]).any():
            return self
        masks = np.split(~dropped, np.cumsum([len(each) for each in self.views])[:-1])
        return replace(
            self,
            class_ids=np.where(unwanted, DECLINED, self.class_ids),
            chances=np.where(unwanted[:, None], np.eye(len(CLASSES))[DECLINED], self.chances),
            views=[each.select(mask) for each, mask in zip(self.views, masks, strict=True) if mask.any()],
        )

    @property
    def objects(self) -> Array:
        return np.flatnonzero(self.class_ids != DECLINED)


class Completer:
    """Turns partial LiDAR clusters into whole objects. It keeps nothing between calls."""

    def __init__(self, model: str | Path = "default", device: str = "auto", points: int = 2048) -> None:
        self.settings = CompleterSettings.checked(model=str(model), device=str(device), points=points)
        self.device = choose_device(self.settings.device)
        self._model = CompletionModel.load(self.settings.model).to(self.device)
        self.threshold = self._model.config.threshold

    def complete(self, clusters: Iterable[ArrayLike]) -> list[Completion]:
        """One result for each (N, 3) array of points in the sensor's frame, in metres."""
        if not isinstance(clusters, Iterable):
            raise InputError(f"clusters must be a list of (N, 3) arrays, not {type(clusters).__name__}")
        inputs = [_as_points(cluster, index) for index, cluster in enumerate(clusters)]
        joined = Clusters.join(inputs)
        measured = joined.keep_points(is_measured(joined.xyz.T))
        found = self.estimate(measured, np.zeros(len(measured)))
        surfaces = iter(self.generate(found.views, found.class_ids[found.objects], found.boxes[found.objects]))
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

    def warm_up(self) -> None:
        """Run both networks at several sizes. That loads and compiles kernels, which would delay the first scans."""
        side = np.random.default_rng(0).uniform((10, 3, -1.5), (14, 3.1, -0.3), (200, 3))
        for count in WARM_UP_COUNTS:
            clusters, lift = Clusters.join([side] * count), np.zeros(count)
            boxes = np.tile([12, 3.8, -1, 4, 1.7, 1.5, 0], (count, 1))
            for views in self.views(clusters, lift):
                with torch.inference_mode():
                    self._model.pose(views, torch.ones(count, dtype=torch.bool, device=self.device))
            self.generate(self.views(clusters, lift), np.ones(count, np.int64), boxes)

    @torch.inference_mode()
    def estimate(self, clusters: Clusters, lift: Array) -> Estimates:
        """Class, confidence and box of clusters of finite points. `lift` is from `ground.lift_to_usual_height`."""
        CLUSTERS.check(len(clusters))
        config, (low, high) = self._model.config, clusters.bounds
        with np.errstate(over="ignore"):
            boxes = np.column_stack([low / 2 + high / 2, high - low, np.zeros(len(clusters))])
        class_ids = np.full(len(clusters), DECLINED)
        chances = np.eye(len(CLASSES))[class_ids]
        too_large = boxes[:, 3:6].max(axis=1) > MAX_SPAN
        judged = (clusters.counts >= config.min_points) & ~too_large & (np.abs(boxes[:, :3]).max(axis=1) < MAX_RANGE)
        rows, candidates, object_views = np.flatnonzero(judged), clusters.select(judged), []
        for start, views in zip(range(0, len(rows), BATCH), self.views(candidates, lift[rows]), strict=True):
            batch = rows[start : start + BATCH]
            pose = self._model.pose(views)
            chance = pose.class_logits.softmax(1)
            best = torch.where(1 - chance[:, DECLINED] >= config.threshold, chance[:, 1:].argmax(1) + 1, DECLINED)
            class_ids[batch], chances[batch, : chance.shape[1]] = best.cpu(), chance.cpu()
            is_object = class_ids[batch] != DECLINED
            if is_object.any():
                boxes[batch[is_object]] = views.boxes_to_sensor(pose.boxes(best).cpu().numpy())[is_object]
                object_views.append(views.select(is_object))
        return Estimates(class_ids, chances, boxes, judged, too_large, object_views)

    def views(self, clusters: Clusters, lift: Array) -> Iterator[Views]:
        for start in range(0, len(clusters), BATCH):
            part = clusters.part(start, start + BATCH)
            yield view(part, self._model.config.input_points, lift[start : start + BATCH]).to(self.device)

    @torch.inference_mode()
    def generate(self, seen: Iterable[Views], class_ids: Array, boxes: Array) -> Array:
        """(objects, points, 3): the surface of each object, filling its box."""
        GENERATED.check(len(boxes) * self.settings.points)
        surfaces, start = np.empty((len(boxes), self.settings.points, 3), np.float32), 0
        for views in seen:
            batch, start = slice(start, start + len(views)), start + len(views)
            classes = torch.from_numpy(class_ids[batch]).to(self.device)
            local = self._model.shape(views, classes, views.boxes_from_sensor(boxes[batch]), self.settings.points)
            _place(local.cpu().numpy(), boxes[batch], surfaces[batch])
        return surfaces


def _place(local: Array, boxes: Array, out: Array) -> None:
    """Write (B, 3, N) points, each set in its box's frame, as (B, N, 3) in the frame of the boxes."""
    centre_x, centre_y, centre_z, *_, yaw = boxes.T.astype(np.float32)[..., None]
    cos, sin, (x, y, z) = np.cos(yaw), np.sin(yaw), local.transpose(1, 0, 2)
    np.add(cos * x - sin * y, centre_x, out=out[..., 0])
    np.add(sin * x + cos * y, centre_y, out=out[..., 1])
    np.add(z, centre_z, out=out[..., 2])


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
