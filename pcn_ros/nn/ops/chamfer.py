"""Chamfer distance and F-score between batches of (B, N, 3) clouds. No full distance matrix is ever held."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial import cKDTree
from torch import Tensor
from torch.nn import functional

from pcn_ros.geometry import Array
from pcn_ros.nn.ops.graph import CPU_PAIRS, GPU_PAIRS
from pcn_ros.nn.ops.sampling import take

# A tree pays for itself from this many queries.
TREE_QUERIES = 1024
# It is asked only this far, in radii of the smaller cloud.
REACH = 2


class Gaps(NamedTuple):
    """From each point to the nearest of the other cloud, both ways."""

    there: Tensor
    back: Tensor

    @classmethod
    def between(cls, points: Tensor, others: Tensor) -> "Gaps":
        return cls(nearest_distances(points, others), nearest_distances(others, points))

    def chamfer(self) -> Tensor:
        return (self.there.mean(1) + self.back.mean(1)) / 2

    def f_score(self, radius: float) -> Tensor:
        """The harmonic mean of the shares of each cloud that lie within `radius` of the other."""
        precision, recall = ((each < radius).float().mean(1) for each in self)
        return 2 * precision * recall / (precision + recall).clamp(min=1e-12)


def chamfer(points: Tensor, others: Tensor) -> Tensor:
    """(B,): the mean of the two directed mean distances, unsquared."""
    return Gaps.between(points, others).chamfer()


def nearest_distances(points: Tensor, others: Tensor) -> Tensor:
    """From each of (B, N, 3) points to the nearest of (B, M, 3) others. Only the pairs found carry gradients."""
    return (points - take(others, nearest_indices(points, others))).norm(dim=2)


@torch.no_grad()
def nearest_indices(points: Tensor, others: Tensor) -> Tensor:
    # Products of coordinates lose precision far from the origin. A NaN shows later, in its distance.
    centre = others.float().mean(1, keepdim=True)
    points, others = ((each - centre).nan_to_num(0, 0, 0) for each in (points, others))
    if not points.is_cpu or points.shape[1] < TREE_QUERIES:
        return _compare_all(points, others)
    return torch.stack([_search_tree(*pair) for pair in zip(points.numpy(), others.numpy(), strict=True)])


def _search_tree(points: Array, others: Array) -> Tensor:
    """A tree is slow for a query about as far from many points as from the nearest, so far queries go without."""
    found = torch.full((len(points),), len(others))
    if reach := REACH * min(_radius(points), _radius(others)):
        tree = cKDTree(others, leafsize=64, balanced_tree=False, compact_nodes=False)
        found = torch.from_numpy(tree.query(points, distance_upper_bound=reach, workers=torch.get_num_threads())[1])
    far = found == len(others)
    if far.any():
        found[far] = _compare_all(torch.from_numpy(points)[None, far], torch.from_numpy(others)[None])[0]
    return found


def _radius(points: Array) -> float:
    """Roughly, and 0 where most points are one."""
    sample = points[:: len(points) // 64 + 1]
    return float(np.median(np.abs(sample - np.median(sample, axis=0)).max(axis=1)))


def _compare_all(points: Tensor, others: Tensor) -> Tensor:
    """|q - p|^2, less what is the same for every p, as one product. NumPy's argmin is vectorised; torch's is not."""
    queries = functional.pad(-2 * points, (0, 1), value=1)
    keys = torch.cat([others, others.square().sum(2, keepdim=True)], 2).mT.contiguous()
    rows = max((CPU_PAIRS if points.is_cpu else GPU_PAIRS) // others.shape[1], 1)
    if points.is_cpu:
        starts, clouds = range(0, points.shape[1], rows), zip(queries.numpy(), keys.numpy(), strict=True)
        found = [(query[start : start + rows] @ key).argmin(1) for query, key in clouds for start in starts]
        return torch.from_numpy(np.concatenate(found)).view(points.shape[:2])
    # A fast product (TF32 or autocast) is too coarse to tell neighbours apart.
    parts, keys = queries.double().split(max(rows // len(points), 1), 1), keys.double()
    return torch.cat([(part @ keys).argmin(2) for part in parts], 1)
