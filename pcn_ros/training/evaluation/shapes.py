"""Scores of a network on aligned shapes, whose complete clouds are known."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch

from pcn_ros.geometry import Array
from pcn_ros.io.pairs import ScannedShape, read_points
from pcn_ros.nn.network import CompletionNetwork
from pcn_ros.nn.ops.chamfer import Gaps, chamfer
from pcn_ros.nn.ops.emd import earth_movers
from pcn_ros.nn.ops.sampling import farthest_points, resample
from pcn_ros.training.evaluation.report import CHAMFER

F_RADIUS = 0.01
MEASURES = {
    "chamfer": CHAMFER,
    "f_score": f"F-score at {F_RADIUS}",
    "coarse_emd": "EMD of the coarse output (exact, to the truth's farthest points)",
    "coarse_chamfer": f"{CHAMFER} of the coarse output",
}


class Scored(NamedTuple):
    scores: dict[str, float]
    seen: Array
    output: Array
    truth: Array


@torch.no_grad()
def score_shape(network: CompletionNetwork, shape: ScannedShape, views: int | None = None) -> Iterator[Scored]:
    """One result for each scan. Every model of one input size gets the same points of it."""
    plan, device = network.plan, next(network.parameters()).device
    whole = read_points(shape.complete)
    truth = torch.from_numpy(whole)[None]
    even = farthest_points(truth, plan.coarse_points) if plan.outputs[0] == "coarse" else None
    for path in [shape.complete] if plan.autoencoder else shape.partials[:views]:
        seen = resample(read_points(path), plan.input_points, np.random.default_rng(0))
        outputs = [cloud.cpu() for cloud in network(torch.from_numpy(seen)[None].to(device))]
        gaps = Gaps.between(outputs[-1], truth)
        scores = {"chamfer": gaps.chamfer(), "f_score": gaps.f_score(F_RADIUS)}
        if even is not None:
            scores["coarse_emd"] = earth_movers(outputs[0], even, exact=True)
            scores["coarse_chamfer"] = chamfer(outputs[0], truth) if len(outputs) > 1 else scores["chamfer"]
        figures = {name: value.item() for name, value in scores.items()}
        yield Scored(figures, seen, outputs[-1][0].numpy(), whole)
