"""A road user's mesh with its class and size, and points sampled on its outer surface."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from pcn_ros.geometry import Array
from pcn_ros.rays import RayCaster
from pcn_ros.simulate.solids import Material, Solid

VEHICLE_CLASSES = ("car", "van", "truck", "bus")
RAYS_PER_SAMPLE = 8


@dataclass(frozen=True)
class RoadUserShape:
    """A road user that faces +x, stands on z = 0 and is centred on the z axis."""

    label: str  # its class, such as "car"
    solid: Solid
    size: Array  # (3,) length, width and height; a vehicle's width excludes its mirrors

    @classmethod
    def from_solid(cls, label: str, solid: Solid) -> "RoadUserShape":
        """Measure a solid that faces +x, centre it and stand it on z = 0."""
        vertices = solid.vertices[np.unique(solid.faces)]
        low, high = vertices.min(axis=0), vertices.max(axis=0)
        if label in VEHICLE_CLASSES:
            mirror_height = low[2] + min(0.55 * (high[2] - low[2]), 1.1)
            body_y = vertices[vertices[:, 2] <= mirror_height, 1]
            # A coarse mesh may have too few low vertices to give its width.
            if np.ptp(body_y) > 0.7 * (high[1] - low[1]):
                low[1], high[1] = body_y.min(), body_y.max()
        bottom_centre = np.append((low + high)[:2] / 2, low[2])
        return cls(label, solid.moved(-bottom_centre), high - low)

    @classmethod
    def from_mesh(cls, label: str, vertices: Array, faces: Array) -> "RoadUserShape":
        """From (V, 3) vertices and (F, 3) faces with no materials. A vehicle gets paint, and glass by a guess."""
        shape = cls.from_solid(label, Solid.of_material(vertices, faces, Material.MATTE))
        if label in VEHICLE_CLASSES:
            shape.solid.material[:] = Material.PAINT
            # At a car's window height, most of a truck is its load.
            if label != "truck":
                shape.solid.material[shape._likely_windows()] = Material.GLASS
        return shape

    def _likely_windows(self) -> Array:
        """(F,) mask of the steep faces between the beltline and the roof. Every sixth face is left as a pillar."""
        faces = self.solid.faces
        a, b, c = self.solid.vertices[faces].transpose(1, 0, 2)
        normals = np.cross(b - a, c - a)
        is_steep = np.abs(normals[:, 2]) < 0.92 * np.linalg.norm(normals, axis=1)
        relative_height = (a + b + c)[:, 2] / 3 / self.size[2]
        is_pillar = np.arange(len(faces)) % 6 == 0
        return is_steep & ~is_pillar & (relative_height > 0.66) & (relative_height < 0.93)

    def outer_surface(self, count: int, rng: Generator) -> Array:
        """(count, 3) evenly spread points on what is visible from above the horizon, scaled to [-0.5, 0.5]."""
        points = self._visible_points(RAYS_PER_SAMPLE * count, rng)
        # Keep one point per voxel. Otherwise the faces that many rays reach would count for more than their area.
        length, width, height = self.size
        box_area = length * width + 2 * height * (length + width)
        voxel_size = 0.8 * np.sqrt(box_area / count)
        voxel_keys = np.floor(points / voxel_size) @ np.array([1, 1e3, 1e6])
        _, first_in_voxel = np.unique(voxel_keys, return_index=True)
        indices = np.resize(rng.permutation(first_in_voxel), count)
        return np.clip(points[indices] / self.size, -0.5, 0.5)

    def _visible_points(self, ray_count: int, rng: Generator) -> Array:
        """(N, 3): where random downward rays through the bounding box hit, relative to its centre."""
        directions = rng.normal(size=(ray_count, 3))
        directions[:, 2] = -0.6 * np.abs(directions[:, 2])
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        centre = np.array([0, 0, self.size[2] / 2])
        targets = rng.uniform(-0.5, 0.5, (ray_count, 3)) * self.size + centre
        origins = targets - 2 * self.size.max() * directions
        caster = RayCaster(self.solid.vertices, self.solid.faces)
        hit_rays, distances, _, _ = caster.cast(origins, directions)
        return origins[hit_rays] + distances[:, None] * directions[hit_rays] - centre
