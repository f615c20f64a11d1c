"""Complete clusters: estimate each one's class and box, then generate its surface."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike

from pcn_ros.arguments import arguments_from
from pcn_ros.classes import CLASSES, DECLINED
from pcn_ros.errors import InputError
from pcn_ros.geometry import Array, Clusters, is_measured
from pcn_ros.lidar.objects import Estimates, axis_aligned_boxes, fit_to_boxes
from pcn_ros.lidar.surface_fit import fit_to_measurements
from pcn_ros.limits import CLUSTERS, GENERATED, POINTS
from pcn_ros.nn.ops.linear import ROW_COUNTS, transpose_weights
from pcn_ros.nn.road.model import CompletionModel, classify
from pcn_ros.nn.road.shape import ShapeNet
from pcn_ros.nn.road.views import BLOCK_POINTS, MAX_SPAN, Views, make_views
from pcn_ros.nn.runtime.cuda_graph import CudaGraph
from pcn_ros.nn.runtime.device import choose_device, mixed_precision, to_device
from pcn_ros.settings import CompleterSettings

MAX_RANGE = 1000.0  # m, along any axis. A cluster further away is declined by rule.
# A sensor in dual-return mode reports most points twice. Those this close count as one towards `min_points`.
SAME_PLACE = 0.01  # m
PLACE_BITS = 12  # enough to count MAX_SPAN in steps of SAME_PLACE
MAX_RETURNS_PER_BEAM = 4
# Clusters go through the networks this many at a time, which bounds memory and keeps the work in cache.
BATCH_SIZE = 256
# A linear layer has one input row for each point or for each cluster, and runs on a few fixed numbers of rows.
# Batches of these many clusters, each of one block of points, exercise all of those numbers.
WARM_UP_BATCH_SIZES = sorted(
    {row_count // BLOCK_POINTS for row_count in ROW_COUNTS}
    | {row_count for row_count in ROW_COUNTS if row_count <= BATCH_SIZE}
)
MAX_WARM_UP_OBJECTS = 64  # few scans have more, so the shape network is not warmed up for more


@dataclass(frozen=True)
class Completion:
    """The result for one cluster."""

    completed: bool  # False: the cluster was declined, and `points` is the input
    points: Array  # (N, 3): the whole outer surface, in the input's frame
    box: Array  # (7,): x y z of the centre, length, width, height, yaw
    label: str
    confidence: float  # the probability that the label is right


class _BatchOutput(NamedTuple):
    """The networks' output for a batch of B clusters."""

    class_ids: Array  # (B,)
    probabilities: Array  # (B, the model's classes)
    boxes: Array  # (B, 7), each in the frame of its cluster's view
    shapes: Array  # (B, 3, points), in metres in each box's frame. A CPU leaves out those of declined clusters.


class Completer:
    """Turns partial LiDAR clusters into whole objects. It keeps no state between calls."""

    @arguments_from(CompleterSettings)
    def __init__(self, settings: CompleterSettings) -> None:
        self.settings = settings
        self.device = choose_device(settings.device)
        self._model = CompletionModel.load(settings.model).to(self.device)
        transpose_weights(self._model)
        self.threshold = self._model.config.threshold
        self.surroundings_network = self._model.surroundings
        self._cuda_graph = None
        if self.device.type == "cuda":
            if isinstance(self._model.shape, ShapeNet):
                self._cuda_graph = CudaGraph(self._model, settings.points, BATCH_SIZE, self.device)
            else:
                self.warm_up()

    def complete(self, clusters: Iterable[ArrayLike]) -> list[Completion]:
        """One result for each (N, 3) array of points in the sensor's frame, in metres."""
        if not isinstance(clusters, Iterable):
            raise InputError(f"clusters must be a list of (N, 3) arrays, not {type(clusters).__name__}")
        inputs = [_as_points(cluster, index) for index, cluster in enumerate(clusters)]
        self.check_limits(np.array([len(points) for points in inputs]))
        completions = []
        for start in range(0, len(inputs), BATCH_SIZE):
            completions += self._complete_batch(inputs[start : start + BATCH_SIZE])
        return completions

    def check_limits(self, point_counts: Array) -> None:
        """Raise InputError if clusters with these (K,) numbers of points would be too much work."""
        CLUSTERS.check(len(point_counts))
        POINTS.check(int(point_counts.max(initial=0)))
        possible_objects = np.count_nonzero(point_counts >= self._model.config.min_points)
        GENERATED.check(int(possible_objects) * self.settings.points)

    def estimate(self, clusters: Clusters, lift: Array, threshold: float, is_clutter: Array) -> Estimates:
        """Estimate the class, box and shape of K clusters of finite points.

        `lift`, (K,), is how much higher the networks should take each one to be: see `lift_to_usual_height`.
        A cluster is an object if its probability reaches `threshold`. Those that (K,) `is_clutter` marks are skipped.
        """
        config = self._model.config
        # Every cluster starts out declined, with the box round its points. The networks overwrite that.
        class_ids = np.full(len(clusters), DECLINED)
        probabilities = np.eye(len(CLASSES))[class_ids]
        boxes = axis_aligned_boxes(clusters)

        too_large = boxes[:, 3:6].max(axis=1) > MAX_SPAN
        in_range = np.abs(boxes[:, :3]).max(axis=1) < MAX_RANGE
        is_candidate = (clusters.counts >= config.min_points) & in_range & ~too_large & ~is_clutter
        is_sparse = is_candidate & (clusters.counts < MAX_RETURNS_PER_BEAM * config.min_points)
        is_candidate[is_sparse] = _count_distinct_points(clusters.select(is_sparse)) >= config.min_points
        candidate_indices = np.flatnonzero(is_candidate)
        candidates = clusters.select(is_candidate)

        unit_shapes = np.empty((len(candidates), 3, self.settings.points), np.float32)
        object_count = 0
        for start in range(0, len(candidates), BATCH_SIZE):
            indices = candidate_indices[start : start + BATCH_SIZE]
            views = make_views(candidates.slice(start, start + BATCH_SIZE), config.input_points, lift[indices])
            output = self._run_networks(views, threshold)
            class_ids[indices] = output.class_ids
            probabilities[indices, : len(config.classes)] = output.probabilities
            is_object = output.class_ids != DECLINED
            boxes[indices[is_object]] = views.boxes_to_sensor(output.boxes)[is_object]
            object_count += _write_unit_shapes(output, is_object, out=unit_shapes[object_count:])
        return Estimates(
            class_ids, probabilities, boxes, is_candidate | is_clutter, too_large, unit_shapes[:object_count]
        )

    @torch.inference_mode()
    def warm_up(self) -> None:
        """Run the networks at many batch sizes. That loads and compiles kernels, which would delay the first scans."""
        car_side = np.random.default_rng(0).uniform((10, 3, -1.5), (14, 3.1, -0.3), (BLOCK_POINTS, 3))
        for batch_size in WARM_UP_BATCH_SIZES:
            views = make_views(Clusters.join([car_side] * batch_size), self._model.config.input_points).to(self.device)
            class_ids = torch.full((batch_size,), CLASSES.index("car"), dtype=torch.long, device=self.device)
            with mixed_precision(self.device):
                boxes = self._model.pose(views, class_ids != DECLINED).boxes(class_ids)
                if batch_size <= MAX_WARM_UP_OBJECTS:
                    self._model.shape(views, class_ids, boxes, self.settings.points)

    def _complete_batch(self, inputs: list[Array]) -> list[Completion]:
        clusters = Clusters.join(inputs)
        clusters = clusters.keep_points(is_measured(clusters.xyz.T))
        estimates = self.estimate(clusters, np.zeros(len(clusters)), self.threshold, np.zeros(len(clusters), bool))
        estimates = estimates.without(estimates.confidence < self.settings.min_confidence, clusters)
        object_boxes = estimates.boxes[estimates.objects]
        fit_to_measurements(estimates.shapes, object_boxes, clusters.take(estimates.objects))
        surfaces = iter(fit_to_boxes(estimates.shapes, object_boxes))
        class_ids = estimates.class_ids.tolist()
        confidences = estimates.confidence.tolist()

        completions = []
        for index, points in enumerate(inputs):
            completed = class_ids[index] != DECLINED
            if completed:
                points = next(surfaces)
            elif clusters.counts[index] < len(points):
                points = points[is_measured(points)]
            label = CLASSES[class_ids[index]]
            completions.append(Completion(completed, points, estimates.boxes[index], label, confidences[index]))
        return completions

    @torch.inference_mode()
    def _run_networks(self, views: Views, threshold: float) -> _BatchOutput:
        if self._cuda_graph:
            # The graph gives every cluster a surface, so the threshold that it was recorded with does not matter.
            output = _BatchOutput(*self._cuda_graph(views))
            class_ids, _ = classify(torch.from_numpy(output.probabilities), threshold)
            return output._replace(class_ids=class_ids.numpy())
        with mixed_precision(self.device):
            tensors = self._model(views.to(self.device), self.settings.points, threshold=threshold)
        return _BatchOutput(*(tensor.numpy() for tensor in to_device(tensors, torch.device("cpu"))))


def _count_distinct_points(clusters: Clusters) -> Array:
    """(K,): in how many places each cluster has points. Its bounds must be within MAX_SPAN."""
    if not len(clusters):
        return clusters.counts
    low, _ = clusters.bounds
    x, y, z = np.rint((clusters.xyz - clusters.per_point(low.T)) / SAME_PLACE).astype(np.int64)
    cluster_indices = clusters.per_point(np.arange(len(clusters)))
    places = (x << 2 * PLACE_BITS) | (y << PLACE_BITS) | z
    keys = (cluster_indices << 3 * PLACE_BITS) | places
    return np.bincount(np.unique(keys) >> 3 * PLACE_BITS)


def _write_unit_shapes(output: _BatchOutput, is_object: Array, out: Array) -> int:
    """Scale the objects' shapes into a box of side 1, write them at the start of `out`, and return their number."""
    count = int(is_object.sum())
    shapes = output.shapes if len(output.shapes) == count else output.shapes[is_object]
    sizes = output.boxes[is_object, 3:6, None]
    np.divide(shapes, sizes, out=out[:count])
    return count


def _as_points(cluster: ArrayLike, index: int) -> Array:
    """Check a user's cluster and return it as an (N, 3) array. `index` names it in an error."""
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
