"""Objects on uneven ground, and the scan that a LiDAR among them measures."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from pcn_ros.geometry import Array
from pcn_ros.rays import RayCaster
from pcn_ros.simulate.distributions import log_uniform
from pcn_ros.simulate.lidar import Lidar
from pcn_ros.simulate.shapes import RoadUserShape
from pcn_ros.simulate.solids import Material, Solid, grid_surface, merge

# The instance IDs of what is not a road user. Road users count from 0, in the order in which they were added.
GROUND = -2
CLUTTER = -1

# Reflectance falls with the cosine of the angle of incidence, raised to this power. Paint and glass have a higher one.
MATTE_FALLOFF = 0.35
HILL_BEND = 2.0  # metres: about the length over which the ground bends into a hill


@dataclass(frozen=True)
class SimulatedScan:
    """N points with their ground truth, in a scene of M road users. Everything is in the sensor's frame."""

    points: Array  # (N, 3)
    instance_ids: Array  # (N,) instance IDs: an index into `boxes` and `shapes`, or GROUND or CLUTTER
    height: Array  # (N,) above the ground
    boxes: Array  # (M, 7) centre, size and yaw
    shapes: Array  # (M,) the `index` that each road user was added with


class Terrain:
    """The height of the ground: a slope, three long waves, a shallow bowl, and perhaps a hill."""

    def __init__(self, rng: Generator) -> None:
        self._slope = rng.normal(0, 0.02, 2)
        self._wave_vectors = rng.normal(0, 0.05, (3, 2))
        roughness = rng.uniform(0, 0.2)
        self._wave_amplitudes = rng.normal(0, roughness, 3)
        self._curvature = rng.normal(4e-5, 6e-5)  # more streets lie in a dip than on a crest
        self._hill_grade = 0.0
        self._hill_foot = 0.0

    def add_hill(self, grade: float, foot: float) -> None:
        """Past x = `foot` the ground climbs at `grade`, or falls if that is negative. Add it before any road user."""
        self._hill_grade = grade
        self._hill_foot = foot

    def height(self, xy: Array) -> Array:
        """(...) heights at (..., 2) positions."""
        phases = xy @ self._wave_vectors.T + np.arange(3)
        waves = np.sin(phases, dtype=np.float32) @ self._wave_amplitudes
        bowl = self._curvature * (xy[..., 0] ** 2 + xy[..., 1] ** 2)
        heights = xy @ self._slope + waves + bowl
        if self._hill_grade:
            past_foot = HILL_BEND * np.logaddexp(0, (xy[..., 0] - self._hill_foot) / HILL_BEND)
            heights = heights + self._hill_grade * past_foot
        return heights


class _SceneMesh(NamedTuple):
    """All F faces of a scene, ready for ray casting."""

    caster: RayCaster
    materials: Array  # (F,)
    reflectance: Array  # (F,) at normal incidence
    instance_ids: Array  # (F,)


class _RayHits(NamedTuple):
    """What each ray hits, before the sensor's errors. Each array is (beams, azimuths)."""

    ranges: Array  # infinite for a miss
    reflectance: Array
    instance_ids: Array


class Scene:
    """Add everything first, then scan: the first scan fixes the geometry.

    In an ideal scene, as in a robot simulator, glass reflects like paint.
    """

    def __init__(self, rng: Generator, ideal: bool = False) -> None:
        self._rng = rng
        self._ideal = ideal
        self.terrain = Terrain(rng)
        # One entry per solid.
        self._solids: list[Solid] = []
        self._face_reflectance: list[Array] = []
        self._instance_ids: list[int] = []
        # One entry per road user.
        self._boxes: list[Array] = []
        self._shape_indices: list[int] = []

        x, y = np.meshgrid(np.arange(-120, 121, 4.0), np.arange(-80, 81, 4.0))
        self.add(grid_surface(np.dstack([x, y, np.zeros_like(x)])), GROUND)

    def add(self, solid: Solid, instance_id: int = CLUTTER) -> None:
        """Add a solid, placed as if the ground were flat. It gets a random reflectance for each material."""
        rng = self._rng
        is_dark = rng.random() < 0.65
        paint = log_uniform(rng, 0.012, 0.4) if is_dark else rng.uniform(0.15, 0.7)
        glass = paint if self._ideal else log_uniform(rng, 0.002, 0.15)
        if not self._ideal and rng.random() < 0.6:
            solid = _with_transparent_glass(solid, rng)
        matte, rubber, leaves, reflector = rng.uniform((0.08, 0.02, 0.2, 0.2), (0.6, 0.2, 0.6, 1.5))
        reflectance_by_material = np.array([matte, paint, glass, rubber, leaves, reflector])
        self._solids.append(solid)
        self._face_reflectance.append(reflectance_by_material[solid.material])
        self._instance_ids.append(instance_id)

    def add_shape(self, index: int, shape: RoadUserShape, xy: Array, yaw: float, scale: Array) -> None:
        """Add a road user at (2,) `xy`, with a (3,) `scale`. Each scan reports `index` in its `shapes`."""
        self.add(shape.solid.moved((*xy, 0), yaw, scale), instance_id=len(self._boxes))
        size = shape.size * scale
        centre_height = self.terrain.height(xy) + size[2] / 2
        self._boxes.append(np.array([*xy, centre_height, *size, yaw]))
        self._shape_indices.append(index)

    def scan(self, lidar: Lidar, xy: Array, rng: Generator, tilt: float = 0.0) -> SimulatedScan:
        """Scan from a vehicle at (2,) `xy` that faces +x. `tilt` is the standard deviation of its roll and pitch."""
        position, rotation = self._sensor_pose(xy, lidar.height, tilt, rng)
        directions = lidar.ray_directions(rng)
        origins = lidar.ray_origins(directions, rng)
        hits = self._cast_rays(origins, directions, position, rotation, rng)
        returns = lidar.measure(hits.ranges, hits.reflectance, rng)

        points = returns.ranges[:, None] * directions.reshape(-1, 3).take(returns.ray_indices, axis=0)
        world_points = points @ rotation.T + position.astype(np.float32)
        heights = world_points[:, 2] - self.terrain.height(world_points[:, :2])
        instance_ids = hits.instance_ids.take(returns.source_indices)
        boxes = np.array(self._boxes).reshape(-1, 7)
        boxes[:, :3] = (boxes[:, :3] - position) @ rotation
        return SimulatedScan(points, instance_ids, heights, boxes, np.array(self._shape_indices))

    def _sensor_pose(self, xy: Array, mount_height: float, tilt: float, rng: Generator) -> tuple[Array, Array]:
        """The (3,) position and (3, 3) rotation, in the world, of a sensor whose vehicle leans with the ground."""
        ground, ground_ahead, ground_left = self.terrain.height(xy + np.array([[0, 0], [1, 0], [0, 1]]))
        position = np.array([*xy, ground + mount_height])
        roll, pitch = np.array([ground_left - ground, ground - ground_ahead]) + rng.normal(0, tilt, 2)
        rotation = Rotation.from_rotvec([roll, pitch, 0]).as_matrix().astype(np.float32)
        return position, rotation

    def _cast_rays(
        self, origins: Array, directions: Array, position: Array, rotation: Array, rng: Generator
    ) -> _RayHits:
        """Cast (beams, azimuths, 3) rays, given in the frame of a sensor at `position` and `rotation`."""
        mesh = self._mesh
        world_origins = origins.reshape(-1, 3) @ rotation.T + position.astype(np.float32)
        world_directions = directions.reshape(-1, 3) @ rotation.T
        hit_rays, distances, faces, normals = mesh.caster.cast(world_origins, world_directions)
        materials = mesh.materials[faces]

        # A glossy surface returns little light unless it faces the sensor.
        cos_incidence = np.abs(np.einsum("ij,ij->i", normals, world_directions.take(hit_rays, axis=0)))
        is_glossy = (materials == Material.PAINT) | (materials == Material.GLASS)
        falloff = np.where(is_glossy, rng.uniform(0.7, 2.6), MATTE_FALLOFF)

        # A beam goes some way into foliage before it returns.
        foliage_hits = np.flatnonzero(materials == Material.LEAVES)
        mean_penetration = rng.uniform(0.03, 0.25)
        distances[foliage_hits] += rng.exponential(mean_penetration, len(foliage_hits))

        grid_shape = directions.shape[:2]
        hits = _RayHits(
            ranges=np.full(grid_shape, np.inf, np.float32),
            reflectance=np.zeros(grid_shape, np.float32),
            instance_ids=np.full(grid_shape, GROUND),
        )
        hits.ranges.reshape(-1)[hit_rays] = distances
        hits.reflectance.reshape(-1)[hit_rays] = mesh.reflectance[faces] * cos_incidence**falloff
        hits.instance_ids.reshape(-1)[hit_rays] = mesh.instance_ids[faces]
        return hits

    @cached_property
    def _mesh(self) -> _SceneMesh:
        """Merge the solids and lift them onto the terrain."""
        merged = merge(self._solids)
        merged.vertices[:, 2] += self.terrain.height(merged.vertices[:, :2])
        face_counts = [len(solid.faces) for solid in self._solids]
        return _SceneMesh(
            caster=RayCaster(merged.vertices, merged.faces),
            materials=merged.material,
            reflectance=np.concatenate(self._face_reflectance),
            instance_ids=np.repeat(self._instance_ids, face_counts),
        )


def _with_transparent_glass(solid: Solid, rng: Generator) -> Solid:
    """Remove most or all glass faces, so that beams pass through the windows."""
    face_draws = rng.random(len(solid.faces))
    keep_probability = rng.uniform(-0.3, 0.4)  # below zero, no glass stays
    return solid.select_faces((solid.material != Material.GLASS) | (face_draws < keep_probability))
