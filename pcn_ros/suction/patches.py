"""A network's input, in training and in use: surface samples, grouped into overlapping patches of P samples.

The networks were designed for mesh faces, so each sample stands for one small face. A patch labels only its core. The
rim round the core is context.
"""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.spatial import cKDTree

from pcn_ros.geometry import Array, dot, plane_axes
from pcn_ros.nn.suction.faces import Patches
from pcn_ros.nn.suction.model import SuctionConfig
from pcn_ros.suction.cancellation import chunks, raise_if_cancelled
from pcn_ros.suction.samples import SurfaceSamples
from pcn_ros.suction.surface import Surface

NORMAL_WEIGHT = 2.5  # high, so that a patch stays mostly on one side of the part
MIN_CORE_RADIUS = 0.1
MAX_CORE_RADIUS = 4.0
MAX_PATCH_RADIUS = 8.0  # a member further from the patch's centre is masked
UNIT_TRIANGLE = np.array([[-1, 0], [0.5, -(0.75**0.5)], [0.5, 0.75**0.5]])
TRIANGLE_RADIUS = 0.45
SAMPLES_PER_CHUNK = 100_000

# Along the second axis of `Patchwork.faces`.
CENTRE = 0
NORMAL = 1
CORNERS = slice(2, None)


@dataclass(frozen=True)
class Patchwork:
    """The faces of a surface, and the patches that cover them."""

    faces: Array  # (N, 2 or 5, 3): centre, normal and, if the network reads them, three corners relative to the centre
    members: Array  # (patches, P) indices into `faces`, with the patch's central face first
    depths: Array  # (patches, P): how far each member is inside the patch's core; negative in the rim

    @classmethod
    def of(cls, surface: Surface, samples: SurfaceSamples, config: SuctionConfig) -> "Patchwork":
        faces = np.empty((len(samples), 5 if config.reads_corners else 2, 3), np.float32)
        faces[:, CENTRE] = samples.points
        faces[:, NORMAL] = samples.normals
        if config.reads_corners:
            for chunk in chunks(len(samples), SAMPLES_PER_CHUNK):
                faces[chunk, CORNERS] = _projected_triangles(surface, samples[chunk])
        members, depths = _cover_with_patches(samples.features(NORMAL_WEIGHT), config)
        return cls(faces, members, depths)

    def patches(self, selection: Array | slice, augmentations: Array | None = None) -> Patches:
        """A batch of B patches, each in the frame of its central face.

        For training, `augmentations` are (B, 2, 2) matrices that rotate or mirror each patch about its normal.
        """
        faces = self.faces[self.members[selection]]  # (B, P, 2 or 5, 3)
        part_frame_normals = faces[:, :, NORMAL].copy()
        central_faces = faces[:, 0].copy()

        frames = _patch_frames(central_faces[:, NORMAL], augmentations)
        faces[:, :, CENTRE] -= central_faces[:, None, CENTRE]
        faces = (faces.reshape(len(faces), -1, 3) @ frames.transpose(0, 2, 1)).reshape(faces.shape)
        _mask_outliers(faces)

        local = torch.from_numpy(faces)
        return Patches(
            local[:, :, CENTRE].contiguous(),
            local[:, :, CORNERS],
            local[:, :, NORMAL],
            torch.from_numpy(part_frame_normals),
        )


def _patch_frames(normals: Array, augmentations: Array | None) -> Array:
    """(B, 3, 3): the x, y and z axes of each patch as rows. The z axes are the (B, 3) normals."""
    tangents = plane_axes(normals.astype(float))
    if augmentations is not None:
        tangents = augmentations @ tangents
    return np.concatenate([tangents, normals[:, None]], axis=1, dtype=np.float32)


def _mask_outliers(faces: Array) -> None:
    """Move faces that are far off, or on the back of a thin wall, to a place where they are no face's neighbour."""
    centres = faces[:, :, CENTRE]
    facing_away = faces[:, :, NORMAL, 2] < -0.5
    too_far = dot(centres, centres) > MAX_PATCH_RADIUS**2
    outliers = facing_away | too_far
    faces[outliers] = 0
    faces[outliers, CENTRE, 2] = -MAX_PATCH_RADIUS


def _projected_triangles(surface: Surface, samples: SurfaceSamples) -> Array:
    """(N, 3, 3) corners of a small triangle round each sample, relative to it.

    The corners are projected onto the surface, so an edge or a hole nearby deforms the triangle.
    """
    centres = samples.points[:, None]
    tangent_corners = centres + (TRIANGLE_RADIUS * UNIT_TRIANGLE) @ plane_axes(samples.normals)
    projected, _ = surface.rays.nearest(tangent_corners.reshape(-1, 3))
    return projected.reshape(-1, 3, 3) - centres


def _cover_with_patches(features: Array, config: SuctionConfig) -> tuple[Array, Array]:
    """Add patches greedily until each sample is in the core of one. Returns `Patchwork.members` and `.depths`.

    `features` are the samples' (N, 6) positions and weighted normals.
    """
    tree = cKDTree(features, balanced_tree=False)
    member_count = min(config.patch, len(features))
    # On a part with fewer than P samples, a patch repeats its last member.
    padded = np.minimum(np.arange(config.patch), member_count - 1)

    def patch_around(centre: int) -> tuple[Array, Array]:
        distances, members = np.atleast_1d(*tree.query(features[centre], member_count))
        core_radius = np.clip(distances[-1] - config.context, MIN_CORE_RADIUS, MAX_CORE_RADIUS)
        return members, core_radius - distances

    uncovered = np.ones(len(features), bool)
    all_members = []
    all_depths = []
    for seed in tree.indices.tolist():
        if not uncovered[seed]:
            continue
        raise_if_cancelled()
        members, depths = patch_around(seed)

        # Fewer patches are needed if each moves towards the uncovered samples, but its core must keep the seed.
        uncovered_mean = features[members[uncovered[members]]].mean(axis=0)
        core = members[depths > 0]
        offsets = features[core] - uncovered_mean
        moved_members, moved_depths = patch_around(core[dot(offsets, offsets).argmin()])
        if seed in moved_members[moved_depths > 0]:
            members, depths = moved_members, moved_depths

        uncovered[members[depths > 0]] = False
        all_members.append(members[padded])
        all_depths.append(depths[padded])

    shape = (-1, config.patch)
    return np.array(all_members, np.int32).reshape(shape), np.array(all_depths, np.float32).reshape(shape)
