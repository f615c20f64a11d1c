"""Scores of a network on aligned shapes, whose complete clouds are known."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pcn_ros.geometry import Array
from pcn_ros.io.pairs import ScannedShape, read_points
from pcn_ros.nn.network import CompletionNetwork
from pcn_ros.nn.ops.chamfer import Gaps, chamfer
from pcn_ros.nn.ops.emd import earth_movers
from pcn_ros.nn.ops.sampling import farthest_points, resample
from pcn_ros.training.evaluation.report import CHAMFER_DEFINITION, Scores

F_SCORE_RADIUS = 0.01  # in diagonals of the shape
# These definitions are stored in report.json.
MEASURES = {
    "chamfer": CHAMFER_DEFINITION,
    "f_score": f"F-score at {F_SCORE_RADIUS}",
    "coarse_emd": "EMD of the coarse output (exact, to the truth's farthest points)",
    "coarse_chamfer": f"{CHAMFER_DEFINITION} of the coarse output",
}


class ScoredScan(NamedTuple):
    scores: Scores
    inputs: Array  # (input_points, 3)
    output: Array  # (N, 3): the network's last output
    truth: Array  # (M, 3)


@torch.no_grad()
def score_shape(network: CompletionNetwork, shape: ScannedShape, max_scans: int | None = None) -> Iterator[ScoredScan]:
    """Yield one result for each scan. Models with the same input size get the same points of it."""
    config = network.config
    device = next(network.parameters()).device
    complete = read_points(shape.complete)
    truth = torch.from_numpy(complete)[None]
    emd_target = farthest_points(truth, config.coarse_points) if config.outputs[0] == "coarse" else None
    paths = [shape.complete] if config.autoencoder else shape.partials[:max_scans]
    for path in paths:
        inputs = resample(read_points(path), config.input_points, np.random.default_rng(0))
        outputs = [cloud.cpu() for cloud in network(torch.from_numpy(inputs)[None].to(device))]
        scores = _score_outputs(outputs, truth, emd_target)
        yield ScoredScan(scores, inputs, outputs[-1][0].numpy(), complete)


def _score_outputs(outputs: list[Tensor], truth: Tensor, emd_target: Tensor | None) -> Scores:
    """All clouds are (1, points, 3). `emd_target` is None if the network has no coarse output."""
    distances = Gaps.between(outputs[-1], truth)
    scores = {"chamfer": distances.chamfer(), "f_score": distances.f_score(F_SCORE_RADIUS)}
    if emd_target is not None:
        coarse = outputs[0]
        scores["coarse_emd"] = earth_movers(coarse, emd_target, exact=True)
        scores["coarse_chamfer"] = chamfer(coarse, truth) if len(outputs) > 1 else scores["chamfer"]
    return {measure: value.item() for measure, value in scores.items()}
