"""Triangle meshes with a material on each face, and the primitives that shapes are built from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache

import numpy as np

from pcn_ros.geometry import Array, yaw_matrix

Vector = Sequence[float] | Array


class Material(IntEnum):
    """Decides how much of a LiDAR's light a face returns."""

    MATTE = 0
    PAINT = 1
    GLASS = 2
    RUBBER = 3
    LEAVES = 4
    REFLECTOR = 5


@dataclass(frozen=True)
class Solid:
    """A triangle mesh, in metres. It need not be closed."""

    vertices: Array  # (V, 3)
    faces: Array  # (F, 3) vertex indices
    material: Array  # (F,) Material values

    @classmethod
    def of_material(cls, vertices: Array, faces: Array, material: Material) -> "Solid":
        """A mesh with the same material on every face."""
        return cls(vertices, faces, np.full(len(faces), material, np.uint8))

    def moved(self, offset: Vector = (0, 0, 0), yaw: float = 0.0, scale: Vector | float = 1.0) -> "Solid":
        """Scale, then rotate about z, then translate."""
        return replace(self, vertices=(self.vertices * scale) @ yaw_matrix(yaw).T + offset)

    def with_mirror_image(self) -> "Solid":
        """This mesh together with its reflection in the plane y = 0."""
        return merge([self, self.moved(scale=(1, -1, 1))])

    def select_faces(self, mask: Array) -> "Solid":
        """Keep the faces that the (F,) mask marks, and all vertices."""
        return Solid(self.vertices, self.faces[mask], self.material[mask])


def merge(solids: Iterable[Solid]) -> Solid:
    """Concatenate meshes, in order. This is not a boolean union: overlapping faces stay."""
    parts = list(solids)
    vertex_offsets = np.cumsum([0] + [len(part.vertices) for part in parts[:-1]])
    return Solid(
        vertices=np.concatenate([part.vertices for part in parts]),
        faces=np.concatenate([part.faces + offset for part, offset in zip(parts, vertex_offsets, strict=True)]),
        material=np.concatenate([part.material for part in parts]),
    )


@cache
def _grid_faces(rows: int, columns: int) -> Array:
    """(2 * quads, 3): two consecutive triangles for each quad of a grid of vertices."""
    first_corners = (np.arange(rows - 1)[:, None] * columns + np.arange(columns - 1)).reshape(-1, 1)
    corner_offsets = np.array([0, 1, columns, 1, columns + 1, columns])
    return (first_corners + corner_offsets).reshape(-1, 3)


def grid_surface(grid: Array, material: Material | Array = Material.MATTE) -> Solid:
    """The surface through an (R, C, 3) grid of points. `material` is one value, or (R - 1, C - 1): one per quad."""
    rows, columns, _ = grid.shape
    quad_materials = np.broadcast_to(material, (rows - 1, columns - 1)).astype(np.uint8)
    return Solid(grid.reshape(-1, 3), _grid_faces(rows, columns), np.repeat(quad_materials.ravel(), 2))


# (8, 3): whether each corner of a block takes the high or the low coordinate on each axis.
_CORNER_IS_HIGH = np.indices((2, 2, 2)).reshape(3, -1).T.astype(bool)
# The corners of its sides, in the order -x, +x, -y, +y, -z, +z.
_BLOCK_QUADS = np.array([[0, 1, 3, 2], [4, 5, 7, 6], [0, 1, 5, 4], [2, 3, 7, 6], [0, 2, 6, 4], [1, 3, 7, 5]])
_BLOCK_FACES = _BLOCK_QUADS[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
BLOCK_LOW_Y_FACES = slice(4, 6)


def cuboid(low: Vector, high: Vector, material: Material = Material.MATTE) -> Solid:
    """An axis-aligned cuboid between two opposite corners."""
    corners = np.where(_CORNER_IS_HIGH, high, low).astype(float)
    return Solid.of_material(corners, _BLOCK_FACES, material)


@cache
def _unit_circle(sides: int) -> Array:
    """(sides + 1, 2). The last point repeats the first."""
    angles = np.linspace(0, 2 * np.pi, sides + 1)
    return np.stack([np.cos(angles), np.sin(angles)], axis=1)


def cylinder(start: Vector, end: Vector, radius: float, material: Material = Material.MATTE, sides: int = 6) -> Solid:
    """A cylinder from `start` to `end`, closed at both."""
    ends = np.array([start, end], float)
    axis = ends[1] - ends[0]
    x, y, z = axis / np.linalg.norm(axis)
    horizontal = np.hypot(x, y)
    cos, sin = (x / horizontal, y / horizontal) if horizontal > 1e-6 else (1.0, 0.0)
    perpendicular_axes = np.array([[-sin, cos, 0], [z * cos, z * sin, -horizontal]])
    rim = radius * _unit_circle(sides) @ perpendicular_axes
    # Four rings. The first and the last have no radius, which closes the ends.
    ring_centres = ends[[0, 0, 1, 1], None]
    ring_scales = np.array([0, 1, 1, 0])[:, None, None]
    return grid_surface(ring_centres + ring_scales * rim, material)


@cache
def sphere_grid(sides: int, squareness: float = 0.0) -> Array:
    """(sides // 2 + 1, sides + 1, 3): rings of points on the unit sphere, or at `squareness` 1 on a cube."""
    circle = _unit_circle(sides)
    ring_heights, ring_radii = circle[: sides // 2 + 1].T
    xy = ring_radii[:, None, None] * circle
    z = np.repeat(ring_heights[:, None], sides + 1, axis=1)
    grid = np.dstack([xy, z])
    return grid / np.abs(grid).max(axis=2, keepdims=True) ** squareness


def ellipsoid(centre: Vector, radii: Vector, material: Material = Material.MATTE, squareness: float = 0.0) -> Solid:
    """A coarse axis-aligned ellipsoid. It becomes a cuboid as `squareness` goes from 0 to 1."""
    return grid_surface(sphere_grid(8, squareness) * radii + centre, material)
