"""Triangle meshes with a material on each face, and the primitives that shapes are built from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache

import numpy as np

from pcn_ros.geometry import Array, yaw_matrix

Vector = Sequence[float] | Array


class Material(IntEnum):
    MATTE = 0
    PAINT = 1
    GLASS = 2
    RUBBER = 3
    LEAVES = 4
    REFLECTOR = 5


@dataclass(frozen=True)
class Solid:
    vertices: Array
    faces: Array
    material: Array

    def moved(self, offset: Vector = (0, 0, 0), yaw: float = 0.0, scale: Vector | float = 1.0) -> "Solid":
        return replace(self, vertices=(self.vertices * scale) @ yaw_matrix(yaw).T + offset)

    def mirrored(self) -> "Solid":
        """This and its image in the plane y = 0."""
        return join([self, self.moved(scale=(1, -1, 1))])

    def keep(self, wanted: Array) -> "Solid":
        return Solid(self.vertices, self.faces[wanted], self.material[wanted])


def made_of(vertices: Array, faces: Array, material: Material) -> Solid:
    return Solid(vertices, faces, np.full(len(faces), material, np.uint8))


def join(solids: Iterable[Solid]) -> Solid:
    parts = list(solids)
    firsts = np.cumsum([0] + [len(part.vertices) for part in parts[:-1]])
    return Solid(
        np.concatenate([part.vertices for part in parts]),
        np.concatenate([part.faces + first for part, first in zip(parts, firsts, strict=True)]),
        np.concatenate([part.material for part in parts]),
    )


@cache
def _grid_faces(rows: int, columns: int) -> Array:
    corner = (np.arange(rows - 1)[:, None] * columns + np.arange(columns - 1)).reshape(-1, 1)
    return (corner + np.array([0, 1, columns, 1, columns + 1, columns])).reshape(-1, 3)


def sheet(grid: Array, material: Material | Array = Material.MATTE) -> Solid:
    """The surface through a (rows, columns, 3) grid of points, with one material or one for each quad."""
    rows, columns, _ = grid.shape
    quads = np.broadcast_to(material, (rows - 1, columns - 1)).astype(np.uint8)
    return Solid(grid.reshape(-1, 3), _grid_faces(rows, columns), np.repeat(quads.ravel(), 2))


_CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T.astype(bool)
_SIDES = np.array([[0, 1, 3, 2], [4, 5, 7, 6], [0, 1, 5, 4], [2, 3, 7, 6], [0, 2, 6, 4], [1, 3, 7, 5]])
_BLOCK_FACES = _SIDES[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


def block(low: Vector, high: Vector, material: Material = Material.MATTE) -> Solid:
    return made_of(np.where(_CORNERS, high, low).astype(float), _BLOCK_FACES, material)


@cache
def _circle(sides: int) -> Array:
    angle = np.linspace(0, 2 * np.pi, sides + 1)
    return np.stack([np.cos(angle), np.sin(angle)], axis=1)


def tube(start: Vector, end: Vector, radius: float, material: Material = Material.MATTE, sides: int = 6) -> Solid:
    """A closed cylinder."""
    ends = np.array([start, end], float)
    x, y, z = (ends[1] - ends[0]) / np.linalg.norm(ends[1] - ends[0])
    level = np.hypot(x, y)
    cos, sin = (x / level, y / level) if level > 1e-6 else (1.0, 0.0)
    rim = radius * _circle(sides) @ np.array([[-sin, cos, 0], [z * cos, z * sin, -level]])
    return sheet(ends[[0, 0, 1, 1], None] + np.array([0, 1, 1, 0])[:, None, None] * rim, material)


@cache
def ball(sides: int, squareness: float = 0.0) -> Array:
    """A grid of points on the unit sphere, or on something between that and a cube."""
    across, up = _circle(sides)[: sides // 2 + 1].T[::-1]
    grid = np.dstack([across[:, None, None] * _circle(sides), np.repeat(up[:, None], sides + 1, axis=1)])
    return grid / np.abs(grid).max(axis=2, keepdims=True) ** squareness


def blob(centre: Vector, radii: Vector, material: Material = Material.MATTE, squareness: float = 0.0) -> Solid:
    return sheet(ball(8, squareness) * radii + centre, material)
