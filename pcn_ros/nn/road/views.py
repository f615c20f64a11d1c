"""The networks' input: each cluster in its view frame. Training and inference both get it here.

A cluster's view frame is turned about z so that the sensor looks along +x, and centred on the cluster's bounds. Points
stay in metres, and are downsampled. No step depends on the order of the points or on the other clusters.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pcn_ros.geometry import Array, Clusters, index_in_group, rotate_z, wrap_angle
from pcn_ros.nn.road import z_order
from pcn_ros.nn.runtime.device import to_device

# Points go through the networks in blocks of this many, so that a small cluster costs little and needs little padding.
BLOCK_POINTS = 16
GRID_STEP = 0.004  # m: points are rounded to this grid
VOXEL_BITS = 4  # a voxel is 2**4 grid steps wide, which is 64 mm
MAX_SPAN = 22.0  # m: a cluster's diagonal must fit in 2**z_order.AXIS_BITS grid steps
CONTEXT_WIDTH = 6  # range, number of points, height, and the size along three axes


@dataclass(frozen=True)
class Views:
    """A batch of clusters, each in its view frame."""

    points: Tensor  # (blocks, BLOCK, 3)
    cluster_index: Tensor  # (blocks,): the cluster of each block, in rising order
    context: Tensor  # (clusters, CONTEXT_WIDTH): features of each cluster as a whole

    def __len__(self) -> int:
        return len(self.context)

    def to(self, device: torch.device) -> "Views":
        return Views(*to_device([self.points, self.cluster_index, self.context], device))

    def select(self, wanted: Array) -> "Views":
        """The clusters that a (clusters,) mask marks."""
        if wanted.all():
            return self
        cluster_mask = torch.from_numpy(wanted)
        block_mask = cluster_mask[self.cluster_index]
        new_indices = cluster_mask.cumsum(0) - 1
        cluster_index = new_indices[self.cluster_index[block_mask]]
        return Views(self.points[block_mask], cluster_index, self.context[cluster_mask])


@dataclass(frozen=True)
class PlacedViews(Views):
    """Views with the transform between each view frame and the sensor's frame."""

    centre: Array  # (clusters, 3): the centre of the bounds, after the rotation
    azimuth: Array  # (clusters,): the direction from the sensor to the cluster

    def boxes_to_sensor(self, boxes: Array) -> Array:
        """(clusters, 7) boxes, from the view frames to the sensor's frame."""
        centres = rotate_z(boxes[:, :3] + self.centre, self.azimuth)
        yaws = wrap_angle(boxes[:, 6] + self.azimuth)
        return np.column_stack([centres, boxes[:, 3:6], yaws])

    def boxes_from_sensor(self, boxes: Array) -> Tensor:
        """(clusters, 7) boxes, from the sensor's frame to the view frames."""
        centres = rotate_z(boxes[:, :3], -self.azimuth) - self.centre
        yaws = boxes[:, 6] - self.azimuth
        return torch.from_numpy(np.column_stack([centres, boxes[:, 3:6], yaws])).float()


def make_views(clusters: Clusters, max_points: int, lift: Array | float = 0.0) -> PlacedViews:
    """Put each cluster in its view frame, downsampled to about `max_points`.

    Clusters must be finite, not empty, and within `MAX_SPAN` along each axis. `lift` is added to the height that the
    networks are told, in metres: one number, or (clusters,).
    """
    low, high = clusters.bounds
    azimuth = np.arctan2(low[:, 1] + high[:, 1], low[:, 0] + high[:, 0])
    rotated = Clusters(clusters.xyz.astype(float, copy=False), clusters.counts).rotated(-azimuth)
    low, high = rotated.bounds
    centre = (high + low) / 2
    half_size = (high - low) / 2

    samples = _downsample(_round_to_grid(rotated), rotated, max_points)
    cluster_index = np.repeat(np.arange(len(clusters)), samples.block_counts)
    points = samples.grid_points.reshape(-1, BLOCK_POINTS, 3) * GRID_STEP - half_size[cluster_index, None]
    return PlacedViews(
        points=torch.from_numpy(points.astype(np.float32, order="C")),
        cluster_index=torch.from_numpy(cluster_index),
        context=torch.from_numpy(_context(centre, half_size, samples.distinct_counts, lift)),
        centre=centre,
        azimuth=azimuth,
    )


def blocks_for(point_count: int) -> int:
    """The number of blocks that hold this many points."""
    return (point_count + BLOCK_POINTS - 1) // BLOCK_POINTS


def _context(centre: Array, half_size: Array, point_counts: Array, lift: Array | float) -> Array:
    """(clusters, CONTEXT_WIDTH) features, each shifted and scaled to lie near 0."""
    log_range = np.log1p(np.abs(centre[:, 0])) - 3
    log_count = np.log(point_counts) - 4
    height = np.tanh((centre[:, 2] + lift + 1) / 3) * 3
    log_sizes = np.log(half_size.T + 0.1)
    return np.stack([log_range, log_count, height, *log_sizes], axis=1, dtype=np.float32)


def _round_to_grid(clusters: Clusters) -> Array:
    """(3, N) grid coordinates, counted from each cluster's lowest corner."""
    low, _ = clusters.bounds
    steps = clusters.xyz - clusters.per_point(low.T)
    steps *= 1 / GRID_STEP
    steps += 0.5
    return steps.astype(np.int16)


class _Downsampled(NamedTuple):
    grid_points: Array  # (blocks * BLOCK, 3): points are repeated to fill a cluster's blocks
    block_counts: Array  # (clusters,)
    distinct_counts: Array  # (clusters,): the number of voxels, at most `max_points`


def _downsample(grid_points: Array, clusters: Clusters, max_points: int) -> _Downsampled:
    """Take one point from each of some voxels. Even strides along a Z-order curve spread them over the cluster."""
    # The cluster's index is above the Z-order bits, so one sort orders every cluster.
    keys = clusters.per_point(np.arange(len(clusters)) << z_order.KEY_BITS)
    z_order.encode_into(keys, grid_points)
    # A key holds its whole point, and sorting values is several times faster than sorting indices.
    keys.sort()

    # The points of one voxel are now a run of keys that differ only in their low bits.
    starts_new_voxel = (keys[1:] ^ keys[:-1]) >= (1 << (3 * VOXEL_BITS))
    voxel_bounds = np.flatnonzero(np.concatenate([[True], starts_new_voxel, [True]]))
    first_voxels = np.searchsorted(voxel_bounds, clusters.starts)
    voxel_counts = np.diff(first_voxels, append=len(voxel_bounds) - 1)

    distinct_counts = np.minimum(voxel_counts, max_points)
    block_counts = (distinct_counts + (BLOCK_POINTS - 1)) // BLOCK_POINTS
    chosen_voxels = _even_strides(first_voxels, voxel_counts, block_counts * BLOCK_POINTS)
    middle_points = (voxel_bounds[chosen_voxels] + voxel_bounds[chosen_voxels + 1]) // 2
    return _Downsampled(z_order.decode(keys[middle_points]), block_counts, distinct_counts)


def _even_strides(starts: Array, lengths: Array, sample_counts: Array) -> Array:
    """Cut each range of indices into `sample_counts` equal parts, and return the index in the middle of each part."""
    half_parts = 2 * index_in_group(sample_counts) + 1
    offsets = half_parts * np.repeat(lengths, sample_counts) // np.repeat(2 * sample_counts, sample_counts)
    return np.repeat(starts, sample_counts) + offsets
