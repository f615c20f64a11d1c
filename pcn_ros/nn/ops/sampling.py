"""Choosing points of a cloud: by index, by farthest-point sampling, or at random."""

import numpy as np
import torch
from torch import Tensor

from pcn_ros.geometry import Array


def take_points(values: Tensor, indices: Tensor) -> Tensor:
    """(B, N, C) values at (B, M) indices into each cloud: (B, M, C)."""
    return values.gather(1, indices[..., None].expand(-1, -1, values.shape[2]))


@torch.no_grad()
def farthest_indices(points: Tensor, count: int) -> Tensor:
    """(B, count) indices into (B, N, 3) points: the first point, then each time the furthest from all chosen so far."""
    if torch.compiler.is_compiling():
        raise NotImplementedError("farthest-point sampling, a loop with one pass for each point")
    coordinates = points.float().permute(2, 0, 1).contiguous()  # (3, B, N)
    clouds = torch.arange(len(points), device=points.device)
    squared_distances = torch.full_like(coordinates[0], torch.inf)  # to the nearest chosen point
    chosen = [torch.zeros_like(clouds)]
    for _ in range(count - 1):
        x, y, z = coordinates - coordinates[:, clouds, chosen[-1], None]
        to_latest = x.square_().addcmul_(y, y).addcmul_(z, z)
        torch.minimum(squared_distances, to_latest, out=squared_distances)
        if squared_distances.is_cpu:
            # NumPy's argmax is vectorised, and torch's is not.
            chosen.append(torch.from_numpy(squared_distances.numpy().argmax(1)))
        else:
            chosen.append(squared_distances.argmax(1))
    return torch.stack(chosen, 1)


def farthest_points(points: Tensor, count: int) -> Tensor:
    """(B, count, 3) farthest-point samples of (B, N, 3) points."""
    return take_points(points, farthest_indices(points, count))


def resample(points: Array, count: int, rng: np.random.Generator) -> Array:
    """`count` of (N, ...) points, at random. Points are repeated only if there are fewer than `count`."""
    distinct_indices = rng.choice(len(points), min(count, len(points)), replace=False)
    return points.take(np.resize(distinct_indices, count), axis=0)
