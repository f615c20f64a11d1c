"""Scores on KITTI's cars, whose complete shapes are unknown. Fidelity, MMD and consistency are the PCN paper's."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from pcn_ros.geometry import Array, yaw_matrix
from pcn_ros.io.kitti_cars import LabelledCar
from pcn_ros.io.pairs import ScannedShape, read_points
from pcn_ros.nn.network import CompletionNetwork
from pcn_ros.nn.ops.chamfer import chamfer, nearest_distances
from pcn_ros.nn.ops.sampling import resample
from pcn_ros.nn.road.boxed import SWAP_Y_Z
from pcn_ros.training.evaluation.registration import register_icp
from pcn_ros.training.evaluation.report import CHAMFER_DEFINITION, Scores

# These definitions are stored in report.json.
MEASURES = {
    "completed": "Share of the scans that were not declined. The other measures cover only those scans",
    "fidelity": "Mean distance from each measured point to the nearest output point (m)",
    "mmd": f"Minimal matching distance: {CHAMFER_DEFINITION} to the nearest reference car, at the labelled length (m)",
    "consistency": f"{CHAMFER_DEFINITION} between the outputs of two scans of a car, each in its labelled box (m)",
    "rotation_error": "Rotation error of point-to-point ICP between those two outputs, against the labels (degrees)",
    "translation_error": "Translation error of the same registration, at the box's centre (m)",
}
# All reference cars are compared on a few points, and then a shortlist of the nearest on many.
SCREENING_POINTS = 256
SHORTLIST_SIZE = 4
REFERENCE_POINTS = 4096


class CompletedCar(NamedTuple):
    car: LabelledCar
    output: Array  # (N, 3) in the sensor's frame


def read_references(shapes: list[ScannedShape]) -> Tensor:
    """(cars, REFERENCE_POINTS, 3), each of length 1 and with z up."""
    rng = np.random.default_rng(0)
    clouds = np.stack([resample(read_points(shape.complete), REFERENCE_POINTS, rng) for shape in shapes])
    lengths = np.ptp(clouds[..., :1], axis=1, keepdims=True)
    return torch.from_numpy(clouds[..., SWAP_Y_Z] / lengths)


@torch.no_grad()
def complete_in_box(network: CompletionNetwork, car: LabelledCar) -> Array:
    """Run a network for aligned shapes, using the labelled box to align the scan as the PCN paper does.

    Return (N, 3) points in the sensor's frame.
    """
    diagonal = np.linalg.norm(car.box[3:6])
    aligned = car.to_box_frame(car.points)[:, SWAP_Y_Z] / diagonal
    inputs = resample(aligned, network.config.input_points, np.random.default_rng(0))
    device = next(network.parameters()).device
    outputs = network(_as_batch(inputs).to(device))
    finest = outputs[-1][0].cpu().numpy()
    return car.to_sensor_frame(finest[:, SWAP_Y_Z] * diagonal)


def score_cars(
    cars: list[LabelledCar], outputs: list[Array | None], references: Tensor | None, frame_gap: int
) -> Iterator[Scores]:
    """Yield the scores of each scan. An output is None where the model declined.

    Consistency and registration compare a scan with the scan of the same car that is `frame_gap` frames later.
    """
    tracked = {
        (car.track, car.frame): CompletedCar(car, output)
        for car, output in zip(cars, outputs, strict=True)
        if car.track and output is not None
    }
    for car, output in zip(cars, outputs, strict=True):
        if output is None:
            yield {"completed": 0.0}
            continue
        fidelity = nearest_distances(_as_batch(car.points), _as_batch(output)).mean().item()
        scores = {"completed": 1.0, "fidelity": fidelity}
        if references is not None:
            length = car.box[3]
            scores["mmd"] = length * _minimal_matching_distance(car.to_box_frame(output) / length, references)
        later = tracked.get((car.track, car.frame + frame_gap))
        if later is not None:
            scores |= _score_pair(CompletedCar(car, output), later)
        yield scores


def _as_batch(points: Array) -> Tensor:
    """(1, N, 3) from (N, 3)."""
    return torch.from_numpy(points).float()[None]


def _minimal_matching_distance(points: Array, references: Tensor) -> float:
    subsample = _as_batch(resample(points, SCREENING_POINTS, np.random.default_rng(0)))
    rough_distances = chamfer(subsample.expand(len(references), -1, -1), references[:, :SCREENING_POINTS])
    shortlist = references[rough_distances.argsort()[:SHORTLIST_SIZE]]
    return chamfer(_as_batch(points).expand(len(shortlist), -1, -1), shortlist).min().item()


def _score_pair(earlier: CompletedCar, later: CompletedCar) -> Scores:
    earlier_shape = _as_batch(earlier.car.to_box_frame(earlier.output))
    later_shape = _as_batch(later.car.to_box_frame(later.output))

    rotation, translation = register_icp(earlier.output.astype(float), later.output.astype(float))
    inverse_true_rotation = yaw_matrix(earlier.car.box[6] - later.car.box[6])
    rotation_error = Rotation.from_matrix(rotation @ inverse_true_rotation).magnitude()
    moved_centre = rotation @ earlier.car.box[:3] + translation
    return {
        "consistency": chamfer(earlier_shape, later_shape).item(),
        "rotation_error": float(np.degrees(rotation_error)),
        "translation_error": float(np.linalg.norm(moved_centre - later.car.box[:3])),
    }
