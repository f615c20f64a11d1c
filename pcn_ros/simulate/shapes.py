"""A road user's mesh with its class and size, and its outer surface."""

from dataclasses import dataclass

import numpy as np

from pcn_ros.geometry import Array
from pcn_ros.rays import RayCaster
from pcn_ros.simulate.solids import Material, Solid

VEHICLES = ("car", "van", "truck", "bus")


@dataclass(frozen=True)
class Shape:
    """Faces +x and stands on z = 0, centred. A vehicle's size leaves its mirrors out."""

    label: str
    solid: Solid
    size: Array

    @classmethod
    def of(cls, label: str, solid: Solid) -> "Shape":
        vertices = solid.vertices[np.unique(solid.faces)]
        low, high = vertices.min(axis=0), vertices.max(axis=0)
        if label in VEHICLES:
            below_mirrors = vertices[vertices[:, 2] <= low[2] + min(0.55 * (high[2] - low[2]), 1.1), 1]
            if np.ptp(below_mirrors) > 0.7 * (high[1] - low[1]):
                low[1], high[1] = below_mirrors.min(), below_mirrors.max()
        return cls(label, solid.moved(-np.append((low + high)[:2] / 2, low[2])), high - low)

    @classmethod
    def from_mesh(cls, label: str, vertices: Array, faces: Array) -> "Shape":
        """A plain mesh has no materials: a vehicle's windows are taken to be its steep faces above the waist."""
        shape = cls.of(label, Solid(vertices, faces, np.full(len(faces), Material.MATTE, np.uint8)))
        if label in VEHICLES:
            a, b, c = shape.solid.vertices[faces].transpose(1, 0, 2)
            normal = np.cross(b - a, c - a)
            steep = np.abs(normal[:, 2]) < 0.92 * np.linalg.norm(normal, axis=1)
            height = (a + b + c)[:, 2] / 3 / shape.size[2]
            pillar = np.arange(len(faces)) % 6 == 0
            window = steep & ~pillar & (height > 0.66) & (height < 0.93) & (label != "truck")
            shape.solid.material[:] = np.where(window, Material.GLASS, Material.PAINT)
        return shape

    def outer_surface(self, count: int, rng: np.random.Generator) -> Array:
        """Evenly spread points on what can be seen from above the horizon, in a box of side 1 about the origin."""
        rays = 8 * count
        direction = rng.normal(size=(rays, 3))
        direction[:, 2] = -0.6 * np.abs(direction[:, 2])
        direction /= np.linalg.norm(direction, axis=1, keepdims=True)
        centre = np.array([0, 0, self.size[2] / 2])
        origin = rng.uniform(-0.5, 0.5, (rays, 3)) * self.size + centre - 2 * self.size.max() * direction
        hit, distance, _, _ = RayCaster(self.solid.vertices, self.solid.faces).cast(origin, direction)
        points = origin[hit] + distance[:, None] * direction[hit] - centre
        # One point a cell, or the faces that many rays reach would count for more than their area.
        length, width, height = self.size
        cell = 0.8 * np.sqrt((length * width + 2 * height * (length + width)) / count)
        first = np.unique(np.floor(points / cell) @ np.array([1, 1e3, 1e6]), return_index=True)[1]
        return np.clip(points[np.resize(rng.permutation(first), count)] / self.size, -0.5, 0.5)
