"""What the networks see of a cluster. Training and inference both get it here.

A cluster is turned so that the sensor looks along +x, centred, kept in metres, and thinned. No step
depends on the order of its points or on the other clusters.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from pcn_ros.geometry import Array, Clusters, index_in_group, rotate_z, wrap_angle
from pcn_ros.nn.runtime.device import send

# Points go through the networks in blocks, so a small cluster costs little and nothing is padded far.
BLOCK = 16
STEP, STEP_BITS, VOXEL_BITS = 0.004, 13, 4
MAX_SPAN = 22.0  # its diagonal must fit in 2**STEP_BITS steps
CONTEXT = 6
# A place on the Z-order curve has the bits of x, y and z in turn. These tables spread them, and gather 15 at a time.
_SPREAD = np.sum([((np.arange(1 << STEP_BITS) >> bit) & 1) << (3 * bit) for bit in range(STEP_BITS)], axis=0)
_BITS = np.arange(1 << 15, dtype=np.int16)[:, None] >> np.arange(15, dtype=np.int16) & 1
_GATHER = (1 << np.arange(5, dtype=np.int16)) @ _BITS.reshape(-1, 5, 3)[..., ::-1]


@dataclass(frozen=True)
class Views:
    points: Tensor  # (blocks, BLOCK, 3)
    owner: Tensor  # the cluster of each block
    context: Tensor  # (clusters, CONTEXT)

    def __len__(self) -> int:
        return len(self.context)

    def to(self, device: torch.device) -> "Views":
        return Views(*send([self.points, self.owner, self.context], device))

    def select(self, wanted: Array) -> "Views":
        if wanted.all():
            return self
        mask = torch.from_numpy(wanted)
        blocks = mask[self.owner]
        owner = (mask.cumsum(0) - 1)[self.owner[blocks]]
        return Views(self.points[blocks], owner, self.context[mask])


@dataclass(frozen=True)
class PlacedViews(Views):
    """Views that know the way to and from the sensor's frame."""

    centre: Array  # of each cluster, after its turn
    azimuth: Array

    def boxes_to_sensor(self, boxes: Array) -> Array:
        centres = rotate_z(boxes[:, :3] + self.centre, self.azimuth)
        return np.column_stack([centres, boxes[:, 3:6], wrap_angle(boxes[:, 6] + self.azimuth)])

    def boxes_from_sensor(self, boxes: Array) -> Tensor:
        centres = rotate_z(boxes[:, :3], -self.azimuth) - self.centre
        local = np.column_stack([centres, boxes[:, 3:6], boxes[:, 6] - self.azimuth])
        return torch.from_numpy(local).float()


def view(clusters: Clusters, max_points: int, lift: Array | float = 0.0) -> PlacedViews:
    """Clusters must be finite, not empty, and within MAX_SPAN along each axis. Each is taken to be `lift` higher."""
    low, high = clusters.bounds
    azimuth = np.arctan2(low[:, 1] + high[:, 1], low[:, 0] + high[:, 0])
    turned = Clusters(clusters.xyz.astype(float, copy=False), clusters.counts).rotated(-azimuth)
    low, high = turned.bounds
    steps = turned.xyz - turned.per_point(low.T)
    steps *= 1 / STEP
    steps += 0.5
    chosen, blocks, kept = _thin(steps.astype(np.int16), turned, max_points)

    owner = np.repeat(np.arange(len(clusters)), blocks)
    half, centre = (high - low) / 2, (high + low) / 2
    points = chosen.reshape(-1, BLOCK, 3) * STEP - half[owner, None]
    distance = np.abs(centre[:, 0])
    context = [
        np.log1p(distance) - 3,
        np.log(kept) - 4,
        np.tanh((centre[:, 2] + lift + 1) / 3) * 3,
        *np.log(half.T + 0.1),
    ]
    return PlacedViews(
        torch.from_numpy(points.astype(np.float32, order="C")),
        torch.from_numpy(owner),
        torch.from_numpy(np.stack(context, axis=1, dtype=np.float32)),
        centre,
        azimuth,
    )


def _thin(steps: Array, clusters: Clusters, max_points: int) -> tuple[Array, Array, Array]:
    """Take voxels at even strides along a Z-order curve, which spreads them over the cluster.

    Return the (N, 3) steps of the chosen points, and each cluster's number of blocks and of distinct chosen points.
    """
    key = clusters.per_point(np.arange(len(clusters)) << 3 * STEP_BITS)
    for axis, shift in zip(steps, (2, 1, 0), strict=True):
        key |= (_SPREAD << shift).take(axis)
    # A key holds its whole point, and sorting values is several times faster than sorting indices.
    key.sort()
    edges = np.flatnonzero(np.concatenate([[True], (key[1:] ^ key[:-1]) >= 1 << 3 * VOXEL_BITS, [True]]))
    first = np.searchsorted(edges, clusters.starts)
    voxels = np.diff(first, append=len(edges) - 1)
    kept = np.minimum(voxels, max_points)
    blocks = -(-kept // BLOCK)
    slots = blocks * BLOCK
    picked = np.repeat(first, slots) + (2 * index_in_group(slots) + 1) * np.repeat(voxels, slots) // np.repeat(
        2 * slots, slots
    )
    chosen = key[(edges[picked] + edges[picked + 1]) // 2] & (1 << 3 * STEP_BITS) - 1
    low, middle, high = (_GATHER.take(chosen >> 15 * part & 0x7FFF, axis=0) << 5 * part for part in range(3))
    return low | middle | high, blocks, kept
