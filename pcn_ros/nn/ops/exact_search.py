"""The exact single nearest neighbour of each 3D point, for distances between clouds.

`graph.py` has the other neighbour search: it finds k neighbours in any number of dimensions, and may misjudge near
ties. That suits a network's graph, but not a loss or a score. Neither search holds a full distance matrix.
"""

import numpy as np
import torch
from scipy.spatial import cKDTree
from torch import Tensor
from torch.nn import functional

from pcn_ros.geometry import Array
from pcn_ros.nn.ops.graph import CPU_PAIRS_PER_CHUNK, GPU_PAIRS_PER_CHUNK

# From this many queries, building a k-d tree is faster than comparing all pairs.
MIN_TREE_QUERIES = 1024
# The tree is searched only this far, in radii of the smaller cloud.
TREE_SEARCH_RADII = 2


@torch.no_grad()
def exact_nearest_index(queries: Tensor, points: Tensor) -> Tensor:
    """For (B, M, 3) queries, the nearest of (B, N, 3) points: (B, M) indices into each query's own cloud."""
    # Products of coordinates lose precision far from the origin. A NaN still shows later, in its distance.
    centre = points.float().mean(1, keepdim=True)
    queries = (queries - centre).nan_to_num(0, 0, 0)
    points = (points - centre).nan_to_num(0, 0, 0)
    if not queries.is_cpu or queries.shape[1] < MIN_TREE_QUERIES:
        return _search_brute_force(queries, points)
    clouds = zip(queries.numpy(), points.numpy(), strict=True)
    return torch.stack([_search_tree(cloud_queries, cloud_points) for cloud_queries, cloud_points in clouds])


def _search_tree(queries: Array, points: Array) -> Tensor:
    """(M,) indices for one cloud. A tree is slow for a query far from all points, so those get brute force."""
    not_found = len(points)  # as SciPy marks it
    indices = torch.full((len(queries),), not_found)
    max_distance = TREE_SEARCH_RADII * min(_rough_radius(queries), _rough_radius(points))
    if max_distance:
        tree = cKDTree(points, leafsize=64, balanced_tree=False, compact_nodes=False)
        _, tree_indices = tree.query(queries, distance_upper_bound=max_distance, workers=torch.get_num_threads())
        indices = torch.from_numpy(tree_indices)
    is_far = indices == not_found
    if is_far.any():
        far_queries = torch.from_numpy(queries)[None, is_far]
        indices[is_far] = _search_brute_force(far_queries, torch.from_numpy(points)[None])[0]
    return indices


def _rough_radius(points: Array) -> float:
    """The median distance of some of (N, 3) points from their median. It is 0 if most points coincide."""
    sample = points[:: len(points) // 64 + 1]
    distances = np.abs(sample - np.median(sample, axis=0)).max(axis=1)
    return float(np.median(distances))


def _search_brute_force(queries: Tensor, points: Tensor) -> Tensor:
    """(B, M) indices, from comparing all pairs in chunks."""
    # |q - p|^2 is |q|^2 - 2 q.p + |p|^2. The first term is the same for every p, and the rest is one matrix product.
    query_terms = functional.pad(-2 * queries, (0, 1), value=1)
    point_terms = torch.cat([points, points.square().sum(2, keepdim=True)], 2).mT.contiguous()
    if queries.is_cpu:
        return _argmin_of_product_on_cpu(query_terms, point_terms)
    return _argmin_of_product_on_gpu(query_terms, point_terms)


def _argmin_of_product_on_cpu(query_terms: Tensor, point_terms: Tensor) -> Tensor:
    """(B, M, 4) and (B, 4, N) to (B, M). NumPy's argmin is vectorised, and torch's is not."""
    chunk_size = max(CPU_PAIRS_PER_CHUNK // point_terms.shape[2], 1)
    indices = []
    for cloud_queries, cloud_points in zip(query_terms.numpy(), point_terms.numpy(), strict=True):
        for start in range(0, len(cloud_queries), chunk_size):
            indices.append((cloud_queries[start : start + chunk_size] @ cloud_points).argmin(1))
    return torch.from_numpy(np.concatenate(indices)).view(query_terms.shape[:2])


def _argmin_of_product_on_gpu(query_terms: Tensor, point_terms: Tensor) -> Tensor:
    """The same in float64, since a fast product (TF32 or autocast) is too coarse to tell neighbours apart."""
    batch_size, _, point_count = point_terms.shape
    chunk_size = max(GPU_PAIRS_PER_CHUNK // point_count // batch_size, 1)
    chunks = query_terms.double().split(chunk_size, 1)
    point_terms = point_terms.double()
    return torch.cat([(chunk @ point_terms).argmin(2) for chunk in chunks], 1)
