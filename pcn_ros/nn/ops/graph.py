"""k-nearest-neighbour (kNN) graphs on batches of point sets, and moving features along them.

A graph is (B, M, K) flat indices: for each of M queries, K indices into the B * N points of the whole batch.
"""

from itertools import product

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pcn_ros.geometry import Array
from pcn_ros.nn.runtime.device import in_chunks, may_branch

# How many pairs of points a search compares at once.
CPU_PAIRS_PER_CHUNK = 2**18  # few enough to stay in the cache
GPU_PAIRS_PER_CHUNK = 2**26  # enough to keep a GPU busy


@torch.no_grad()
def approximate_knn(queries: Tensor, points: Tensor, count: int) -> Tensor:
    """Approximate kNN: for (B, M, C) queries, about the `count` nearest of (B, N, C) points, as a (B, M, count) graph.

    Neighbours are in no order, and there are at most N. Distances are rounded, so of two points that are almost
    equally near, the further may be chosen. For the exact single nearest point in 3D, see `exact_search.py`.
    """
    batch_size, point_count, _ = points.shape
    count = min(count, point_count)
    with torch.autocast(points.device.type, enabled=False):
        query_terms, point_terms = _squared_distance_terms(queries.float(), points.float())
        if may_branch(points):
            indices = torch.from_numpy(_smallest_by_partition(query_terms, point_terms, count))
        else:
            indices = _smallest_by_topk(query_terms, point_terms, count)
    cloud_starts = point_count * torch.arange(batch_size, device=points.device)
    return indices + cloud_starts[:, None, None]


def _squared_distance_terms(queries: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
    """(B, M, C + 2) and (B, N, C + 2) factors, whose product is |q - p|^2 = -2 q.p + |q|^2 + |p|^2."""
    query_terms = torch.cat([queries, queries.square().sum(-1, keepdim=True), torch.ones_like(queries[..., :1])], -1)
    point_terms = torch.cat([-2 * points, torch.ones_like(points[..., :1]), points.square().sum(-1, keepdim=True)], -1)
    return query_terms, point_terms


def _smallest_by_topk(query_terms: Tensor, point_terms: Tensor, count: int) -> Tensor:
    """(B, M, count) indices of the smallest distances, on a GPU or in an export."""
    batch_size, point_count, _ = point_terms.shape
    chunks = in_chunks(query_terms, GPU_PAIRS_PER_CHUNK // (batch_size * point_count), dim=1)
    indices = [(chunk @ point_terms.mT).topk(count, largest=False, sorted=False).indices for chunk in chunks]
    return torch.cat(indices, 1)


def _smallest_by_partition(query_terms: Tensor, point_terms: Tensor, count: int) -> Array:
    """(B, M, count) indices of the smallest distances, on a CPU.

    Positive floats sort like their bits read as integers. Each point's index replaces the low bits of its distance, so
    that NumPy's vectorised partition of values can be used. That is far faster than `topk`.
    """
    batch_size, query_count, _ = query_terms.shape
    point_count = point_terms.shape[1]
    index_mask = (1 << (point_count - 1).bit_length()) - 1
    point_indices = np.arange(point_count, dtype=np.int32)
    queries_per_chunk = max(CPU_PAIRS_PER_CHUNK // point_count, 1)
    clouds_per_chunk = max(queries_per_chunk // query_count, 1)

    indices = np.empty((batch_size, query_count, count), np.int64)
    chunk_starts = product(range(0, batch_size, clouds_per_chunk), range(0, query_count, queries_per_chunk))
    for first_cloud, first_query in chunk_starts:
        clouds = slice(first_cloud, first_cloud + clouds_per_chunk)
        queries = slice(first_query, first_query + queries_per_chunk)
        keys = (query_terms[clouds, queries] @ point_terms[clouds].mT).numpy().view(np.int32)
        keys &= ~index_mask
        keys |= point_indices
        keys.partition(count - 1)
        np.bitwise_and(keys[..., :count], index_mask, out=indices[clouds, queries])
    return indices


def gather_neighbours(features: Tensor, graph: Tensor) -> Tensor:
    """The features of each query's neighbours: (B, N, C) features and a (B, M, K) graph to (B, M, K, C)."""
    return features.flatten(0, 1).index_select(0, graph.flatten()).unflatten(0, graph.shape)


def neighbour_max(features: Tensor, graph: Tensor) -> Tensor:
    """`gather(features, graph).amax(2)` for a (B, N, K) graph. Only an export holds the features of every edge."""
    flat_features = features.flatten(0, 1)
    flat_graph = graph.flatten(0, 1)
    runs_on_gpu = flat_features.is_cuda and not torch.compiler.is_compiling()
    if flat_features.requires_grad or runs_on_gpu:
        return functional.embedding_bag(flat_graph, flat_features.float(), mode="max").view_as(features)
    if not may_branch(flat_features):
        return gather_neighbours(features, graph).amax(2)

    # Inference on a CPU takes a running maximum, over one neighbour of every point at a time.
    first_neighbours, *other_neighbours = flat_graph.T.contiguous()
    maxima = flat_features.index_select(0, first_neighbours)
    buffer = torch.empty_like(flat_features)
    for neighbours in other_neighbours:
        torch.index_select(flat_features, 0, neighbours, out=buffer)
        torch.maximum(maxima, buffer, out=maxima)
    return maxima.view_as(features)


def interpolate(features: Tensor, points: Tensor, queries: Tensor) -> Tensor:
    """Carry (B, N, C) features from (B, N, 3) points to (B, M, 3) queries, which gives (B, M, C).

    Each query takes the mean of its three nearest points, weighted by inverse distance.
    """
    with torch.no_grad():
        graph = approximate_knn(queries, points, 3)
        distances = (gather_neighbours(points, graph) - queries[:, :, None]).norm(dim=3)
        weights = functional.normalize(1 / (distances + 1e-6), p=1, dim=2)
    interpolated = functional.embedding_bag(
        graph.flatten(0, 1),
        features.flatten(0, 1).float(),
        mode="sum",
        per_sample_weights=weights.flatten(0, 1).float(),
    )
    return interpolated.unflatten(0, queries.shape[:2])
