"""Choosing points of a cloud."""

import numpy as np
import torch
from torch import Tensor

from pcn_ros.geometry import Array


@torch.no_grad()
def farthest_indices(points: Tensor, count: int) -> Tensor:
    """(B, count) of (B, N, 3) points: the first, then each time the one furthest from all chosen so far."""
    columns = points.float().permute(2, 0, 1).contiguous()
    if torch.compiler.is_compiling():
        raise NotImplementedError("farthest-point sampling, a loop with one pass for each point")
    rows = torch.arange(len(points), device=points.device)
    gaps, chosen = torch.full_like(columns[0], torch.inf), [torch.zeros_like(rows)]
    for _ in range(count - 1):
        x, y, z = columns - columns[:, rows, chosen[-1], None]
        torch.minimum(gaps, x.square_().addcmul_(y, y).addcmul_(z, z), out=gaps)
        # NumPy's argmax is vectorised where torch's is not.
        chosen.append(torch.from_numpy(gaps.numpy().argmax(1)) if gaps.is_cpu else gaps.argmax(1))
    return torch.stack(chosen, 1)


def take(values: Tensor, indices: Tensor) -> Tensor:
    """(B, M, C) rows of (B, N, C) values."""
    return values.gather(1, indices[..., None].expand(-1, -1, values.shape[2]))


def farthest_points(points: Tensor, count: int) -> Tensor:
    return take(points, farthest_indices(points, count))


def resample(points: Array, count: int, rng: np.random.Generator) -> Array:
    """`count` of (N, 3) points at random. None comes twice unless all come."""
    return points.take(np.resize(rng.choice(len(points), min(count, len(points)), replace=False), count), axis=0)
