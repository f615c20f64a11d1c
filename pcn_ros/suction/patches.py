"""A network's input: the samples that can be reached, as even faces, in patches. Training uses the same code."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.spatial import cKDTree

from pcn_ros.geometry import Array, dot, plane_axes
from pcn_ros.nn.suction.faces import Patches
from pcn_ros.nn.suction.model import SuctionConfig
from pcn_ros.suction.cancellation import check_stop, pieces
from pcn_ros.suction.samples import Spots
from pcn_ros.suction.surface import Surface

# Distance within a patch counts the turn of the normal, so a patch is mostly one side of the part.
SIDE_WEIGHT, WIDEST_CORE, FURTHEST = 2.5, 4.0, 8.0
TRIANGLE = 0.45 * np.array([[-1, 0], [0.5, -(0.75**0.5)], [0.5, 0.75**0.5]])


@dataclass(frozen=True)
class Patchwork:
    faces: Array  # (N, 2 or 5, 3): each one's centre, its normal and, if wanted, its corners from the centre
    members: Array  # (patches, P) rows of `faces`, the middle one first
    depths: Array  # (patches, P): how far inside the patch's core each is; negative in its rim

    @classmethod
    def of(cls, surface: Surface, samples: Spots, config: SuctionConfig) -> "Patchwork":
        faces = np.empty((len(samples), 5 if config.reads_corners else 2, 3), np.float32)
        faces[:, 0], faces[:, 1] = samples.points, samples.normals
        for piece in pieces(len(samples) * config.reads_corners, 100_000):
            faces[piece, 2:] = _draped(surface, samples[piece])
        return cls(faces, *_cover(samples.keys(SIDE_WEIGHT), config))

    def patches(self, rows: Array | slice, turns: Array | None = None) -> Patches:
        """`turns` are (B, 2, 2) matrices that vary each patch about its normal, for training."""
        faces = self.faces[self.members[rows]]
        facing, middle = faces[:, :, 1].copy(), faces[:, 0].copy()
        across = plane_axes(middle[:, 1].astype(float))
        frames = np.concatenate([across if turns is None else turns @ across, middle[:, 1:2]], axis=1, dtype=np.float32)
        faces[:, :, 0] -= middle[:, None, 0]
        faces = (faces.reshape(len(faces), -1, 3) @ frames.transpose(0, 2, 1)).reshape(faces.shape)
        # What is far off, or on the back of a thin wall, is set aside where it is no one's neighbour.
        aside = (faces[:, :, 1, 2] < -0.5) | (dot(faces[:, :, 0], faces[:, :, 0]) > FURTHEST**2)
        faces[aside] = 0
        faces[aside, 0, 2] = -FURTHEST
        local = torch.from_numpy(faces)
        return Patches(local[:, :, 0].contiguous(), local[:, :, 2:], local[:, :, 1], torch.from_numpy(facing))


def _draped(surface: Surface, samples: Spots) -> Array:
    """A small triangle round each sample, with its corners drawn to the surface. Edges and holes deform it."""
    flat = samples.points[:, None] + TRIANGLE @ plane_axes(samples.normals)
    return surface.rays.nearest(flat.reshape(-1, 3))[0].reshape(-1, 3, 3) - samples.points[:, None]


def _cover(keys: Array, config: SuctionConfig) -> tuple[Array, Array]:
    """Add patches until every sample is in the core of one."""
    tree, count = cKDTree(keys, balanced_tree=False), min(config.patch, len(keys))
    padded = np.minimum(np.arange(config.patch), count - 1)
    waiting, members, depths = np.ones(len(keys), bool), [], []

    def round_about(middle: int) -> tuple[Array, Array]:
        distance, rows = (np.atleast_1d(each) for each in tree.query(keys[middle], count))
        return rows, np.clip(distance[-1] - config.context, 0.1, WIDEST_CORE) - distance

    for first in tree.indices.tolist():
        if not waiting[first]:
            continue
        check_stop()
        # The middle is the place in this sample's reach that lies furthest towards the others that wait.
        rows, depth = round_about(first)
        aim, options = keys[rows[waiting[rows]]].mean(axis=0), rows[depth > 0]
        offsets = keys[options] - aim
        shifted = round_about(options[dot(offsets, offsets).argmin()])
        if first in shifted[0][shifted[1] > 0]:
            rows, depth = shifted
        waiting[rows[depth > 0]] = False
        members.append(rows[padded])
        depths.append(depth[padded])
    return np.array(members, np.int32).reshape(-1, config.patch), np.array(depths, np.float32).reshape(-1, config.patch)
