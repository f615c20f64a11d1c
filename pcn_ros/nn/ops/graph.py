"""Nearest-neighbour graphs on batches of point sets, and moving features along them."""

from itertools import product

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pcn_ros.nn.runtime.device import in_parts, may_branch

# Pairs compared at once: what stays in a CPU's cache, and what keeps a GPU busy.
CPU_PAIRS, GPU_PAIRS = 2**18, 2**26


@torch.no_grad()
def nearest(queries: Tensor, points: Tensor, count: int) -> Tensor:
    """For (B, M, C) queries, the `count` nearest of (B, N, C) points: (B, M, count) rows of the flattened points."""
    batch, size, _ = points.shape
    count = min(count, size)
    with torch.autocast(points.device.type, enabled=False):
        queries, points = queries.float(), points.float()
        # |q - p|^2 as one product.
        left = torch.cat([queries, queries.square().sum(-1, keepdim=True), torch.ones_like(queries[..., :1])], -1)
        right = torch.cat([-2 * points, torch.ones_like(points[..., :1]), points.square().sum(-1, keepdim=True)], -1)
        if may_branch(points):
            found = torch.from_numpy(_smallest(left, right, count))
        else:
            parts = in_parts(left, GPU_PAIRS // (batch * size), 1)
            found = torch.cat([(part @ right.mT).topk(count, largest=False, sorted=False).indices for part in parts], 1)
    return found + size * torch.arange(batch, device=points.device)[:, None, None]


def _smallest(left: Tensor, right: Tensor, count: int) -> np.ndarray:
    """With each column's number in its distance's low bits, NumPy's vectorised partition is far faster than topk."""
    size = right.shape[1]
    low_bits, columns = (1 << (size - 1).bit_length()) - 1, np.arange(size, dtype=np.int32)
    found, rows = np.empty((*left.shape[:2], count), np.int64), max(CPU_PAIRS // size, 1)
    step = max(rows // left.shape[1], 1)
    for start, row in product(range(0, len(left), step), range(0, left.shape[1], rows)):
        clouds, queries = slice(start, start + step), slice(row, row + rows)
        keys = (left[clouds, queries] @ right[clouds].mT).numpy().view(np.int32)
        keys &= ~low_bits
        keys |= columns
        keys.partition(count - 1)
        np.bitwise_and(keys[..., :count], low_bits, out=found[clouds, queries])
    return found


def gather(features: Tensor, graph: Tensor) -> Tensor:
    """(B, N, K, C): the features of each point's neighbours."""
    return features.flatten(0, 1).index_select(0, graph.flatten()).unflatten(0, graph.shape)


def neighbour_max(features: Tensor, graph: Tensor) -> Tensor:
    """`gather(...).amax(2)`, without holding every edge, except in an export."""
    table, rows = features.flatten(0, 1), graph.flatten(0, 1)
    if table.requires_grad or (table.is_cuda and not torch.compiler.is_compiling()):
        return functional.embedding_bag(rows, table.float(), mode="max").view_as(features)
    if not may_branch(table):
        return gather(features, graph).amax(2)
    first, *others = rows.T.contiguous()
    largest, one = table.index_select(0, first), torch.empty_like(table)
    for column in others:
        torch.maximum(largest, torch.index_select(table, 0, column, out=one), out=largest)
    return largest.view_as(features)


def interpolate(features: Tensor, known: Tensor, wanted: Tensor) -> Tensor:
    """The features at `wanted` points, from those of the three nearest `known` ones, by inverse distance."""
    with torch.no_grad():
        graph = nearest(wanted, known, 3)
        weights = functional.normalize(1 / ((gather(known, graph) - wanted[:, :, None]).norm(dim=3) + 1e-6), p=1, dim=2)
    table, rows = features.flatten(0, 1).float(), graph.flatten(0, 1)
    mixed = functional.embedding_bag(rows, table, mode="sum", per_sample_weights=weights.flatten(0, 1).float())
    return mixed.unflatten(0, wanted.shape[:2])
