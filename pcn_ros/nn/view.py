"""What the networks see of a cluster. Training and inference both get it here.

A cluster is turned so that the sensor looks along +x, centred, kept in metres, and thinned. No step
depends on the order of its points or on the other clusters.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from pcn_ros.geometry import Array, Clusters, ranks, turn, wrap
from pcn_ros.nn.device import send

# Points go through the networks in blocks, so a small cluster costs little and nothing is padded far.
BLOCK = 16
STEP, STEP_BITS, VOXEL_BITS = 0.004, 13, 4
MAX_SPAN = 22.0  # its diagonal must fit in 2**STEP_BITS steps
CONTEXT = 6
_SPREAD = np.sum([((np.arange(1 << STEP_BITS) >> bit) & 1) << (3 * bit) for bit in range(STEP_BITS)], axis=0)


@dataclass(frozen=True)
class Views:
    points: Tensor  # (blocks, BLOCK, 3)
    owner: Tensor  # the cluster of each block
    context: Tensor  # (clusters, CONTEXT)
    centre: Array  # of each cluster, after the turn
    azimuth: Array

    def __len__(self) -> int:
        return len(self.context)

    def to(self, device: torch.device) -> "Views":
        points, owner, context = send([self.points, self.owner, self.context], device)
        return replace(self, points=points, owner=owner, context=context)

    def select(self, wanted: Array) -> "Views":
        if wanted.all():
            return self
        mask = torch.from_numpy(wanted)
        blocks = mask[self.owner]
        owner = (mask.cumsum(0) - 1)[self.owner[blocks]]
        return Views(self.points[blocks], owner, self.context[mask], self.centre[wanted], self.azimuth[wanted])

    def boxes_to_sensor(self, boxes: Array) -> Array:
        centres = turn(boxes[:, :3] + self.centre, self.azimuth)
        return np.column_stack([centres, boxes[:, 3:6], wrap(boxes[:, 6] + self.azimuth)])

    def boxes_from_sensor(self, boxes: Array) -> Tensor:
        centres = turn(boxes[:, :3], -self.azimuth) - self.centre
        local = np.column_stack([centres, boxes[:, 3:6], boxes[:, 6] - self.azimuth])
        return torch.from_numpy(local).float()


def view(clusters: Clusters, max_points: int, lift: Array | float = 0.0) -> Views:
    """Clusters must be finite, not empty, and within MAX_SPAN along each axis. Each is taken to be `lift` higher."""
    low, high = clusters.bounds
    azimuth = np.arctan2(low[:, 1] + high[:, 1], low[:, 0] + high[:, 0])
    turned = clusters.turned(-azimuth)
    low, high = turned.bounds
    steps = ((turned.xyz - turned.per_point(low.T)) * (1 / STEP) + 0.5).astype(np.intp)
    chosen, blocks, kept = _thin(steps, turned, max_points)

    owner = np.repeat(np.arange(len(clusters)), blocks)
    half, centre = (high - low) / 2, (high + low) / 2
    points = steps.take(chosen, axis=1).T.reshape(-1, BLOCK, 3) * STEP - half[owner, None]
    distance = np.abs(centre[:, 0])
    context = [
        np.log1p(distance) - 3,
        np.log(kept) - 4,
        np.tanh((centre[:, 2] + lift + 1) / 3) * 3,
        *np.log(half.T + 0.1),
    ]
    return Views(
        torch.from_numpy(points.astype(np.float32, order="C")),
        torch.from_numpy(owner),
        torch.from_numpy(np.stack(context, axis=1, dtype=np.float32)),
        centre,
        azimuth,
    )


def _thin(steps: Array, clusters: Clusters, max_points: int) -> tuple[Array, Array, Array]:
    """Take voxels at even strides along a Z-order curve, which spreads them over the cluster.

    Return the chosen points, and each cluster's number of blocks and of distinct chosen points.
    """
    x, y, z = (_SPREAD.take(axis) for axis in steps)
    key = clusters.per_point(np.arange(len(clusters)) << 3 * STEP_BITS) | (x << 2) | (y << 1) | z
    order = np.argsort(key)
    voxel = key[order] >> 3 * VOXEL_BITS
    edges = np.flatnonzero(np.concatenate([[True], voxel[1:] != voxel[:-1], [True]]))
    first = np.searchsorted(edges, clusters.starts)
    voxels = np.diff(first, append=len(edges) - 1)
    kept = np.minimum(voxels, max_points)
    blocks = -(-kept // BLOCK)
    slots = blocks * BLOCK
    picked = np.repeat(first, slots) + (2 * ranks(slots) + 1) * np.repeat(voxels, slots) // np.repeat(2 * slots, slots)
    return order[(edges[picked] + edges[picked + 1]) // 2], blocks, kept
