"""Scores on KITTI's cars, whose complete shapes nobody knows. The first three are PCN's."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from pcn_ros.geometry import Array, yaw_matrix
from pcn_ros.io.kitti_cars import Car
from pcn_ros.io.pairs import ScannedShape, read_points
from pcn_ros.nn.network import CompletionNetwork
from pcn_ros.nn.ops.chamfer import chamfer, nearest_distances
from pcn_ros.nn.ops.sampling import resample
from pcn_ros.nn.road.boxed import SWAP_UP
from pcn_ros.training.evaluation.registration import register
from pcn_ros.training.evaluation.report import CHAMFER

MEASURES = {
    "completed": "Share of the scans that were not declined. The other measures are of those alone",
    "fidelity": "Mean distance from each measured point to the nearest output point (m)",
    "mmd": f"Minimal matching distance: {CHAMFER} to the nearest reference car, at the labelled length (m)",
    "consistency": f"{CHAMFER} between the outputs of two scans of a car, each in its labelled box (m)",
    "rotation_error": "Of point-to-point ICP between those two outputs, against the labels (degrees)",
    "translation_error": "Of the same registration, at the box's centre (m)",
}
# The nearest reference is looked for with few points, and the best few are then measured with many.
ROUGH_POINTS, SHORTLIST, REFERENCE_POINTS = 256, 4, 4096


def read_references(shapes: list[ScannedShape]) -> Tensor:
    """(cars, REFERENCE_POINTS, 3), each of length 1 and with z up."""
    rng = np.random.default_rng(0)
    clouds = np.stack([resample(read_points(shape.complete), REFERENCE_POINTS, rng) for shape in shapes])
    return torch.from_numpy(clouds[..., SWAP_UP] / np.ptp(clouds[..., :1], axis=1, keepdims=True))


@torch.no_grad()
def complete_in_box(network: CompletionNetwork, car: Car) -> Array:
    """A network for aligned shapes must be given the labelled box, as in the PCN paper."""
    diagonal = np.linalg.norm(car.box[3:6])
    seen = resample(car.in_box(car.points)[:, SWAP_UP] / diagonal, network.plan.input_points, np.random.default_rng(0))
    output = network(_batch(seen).to(next(network.parameters()).device))[-1][0].cpu().numpy()
    return car.from_box(output[:, SWAP_UP] * diagonal)


def score_cars(
    cars: list[Car], outputs: list[Array | None], references: Tensor | None, gap: int
) -> Iterator[dict[str, float]]:
    """One result for each scan. An output is None where the model declined. Scans `gap` frames apart are compared."""
    done = [(car, output) for car, output in zip(cars, outputs, strict=True) if output is not None]
    tracked = {(car.track, car.frame): (car, output) for car, output in done if car.track}
    for car, output in zip(cars, outputs, strict=True):
        scores = {"completed": float(output is not None)}
        if output is not None:
            scores["fidelity"] = nearest_distances(_batch(car.points), _batch(output)).mean().item()
            if references is not None:
                scores["mmd"] = car.box[3] * _least_chamfer(car.in_box(output) / car.box[3], references)
            if later := tracked.get((car.track, car.frame + gap)):
                scores |= _compare(car, output, *later)
        yield scores


def _batch(points: Array) -> Tensor:
    return torch.from_numpy(points).float()[None]


def _least_chamfer(points: Array, references: Tensor) -> float:
    few = _batch(resample(points, ROUGH_POINTS, np.random.default_rng(0))).expand(len(references), -1, -1)
    best = references[chamfer(few, references[:, :ROUGH_POINTS]).argsort()[:SHORTLIST]]
    return chamfer(_batch(points).expand(len(best), -1, -1), best).min().item()


def _compare(car: Car, output: Array, later: Car, later_output: Array) -> dict[str, float]:
    rotation, shift = register(output.astype(float), later_output.astype(float))
    wrong_turn = Rotation.from_matrix(rotation @ yaw_matrix(car.box[6] - later.box[6]))
    return {
        "consistency": chamfer(_batch(car.in_box(output)), _batch(later.in_box(later_output))).item(),
        "rotation_error": float(np.degrees(wrong_turn.magnitude())),
        "translation_error": float(np.linalg.norm(rotation @ car.box[:3] + shift - later.box[:3])),
    }
