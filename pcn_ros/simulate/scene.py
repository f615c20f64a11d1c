"""Things standing on uneven ground, and what a LiDAR among them measures."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from pcn_ros.geometry import Array
from pcn_ros.rays import RayCaster
from pcn_ros.simulate.lidar import Lidar
from pcn_ros.simulate.shapes import Shape
from pcn_ros.simulate.solids import Material, Solid, join, sheet

GROUND, CLUTTER = -2, -1


@dataclass(frozen=True)
class SimulatedScan:
    """All in the sensor's frame. `owner` is a row of `boxes` and `shapes`, or GROUND or CLUTTER."""

    points: Array
    owner: Array
    height: Array  # over the ground
    boxes: Array
    shapes: Array


class Scene:
    """Add everything, then scan. In an ideal scene, as in a robot simulator, glass is like paint."""

    def __init__(self, rng: Generator, ideal: bool = False) -> None:
        self._rng, self._ideal = rng, ideal
        self._slope = rng.normal(0, 0.02, 2)
        self._waves = rng.normal(0, 0.05, (3, 2))
        self._swell = rng.normal(0, rng.uniform(0, 0.2), 3)
        self._dip = rng.normal(4e-5, 6e-5)  # more streets lie in a dip than on a crest
        self._solids: list[Solid] = []
        self._brightness: list[Array] = []
        self._owners: list[int] = []
        self._boxes: list[Array] = []
        self._shapes: list[int] = []
        x, y = np.meshgrid(np.arange(-120, 121, 4.0), np.arange(-80, 81, 4.0))
        self.add(sheet(np.dstack([x, y, 0 * x])), GROUND)

    def ground_height(self, xy: Array) -> Array:
        swell = np.sin(xy @ self._waves.T + np.arange(3), dtype=np.float32) @ self._swell
        return xy @ self._slope + swell + self._dip * (xy[..., 0] ** 2 + xy[..., 1] ** 2)

    def add(self, solid: Solid, owner: int = CLUTTER) -> None:
        """Add a solid, placed as if the ground were flat."""
        rng = self._rng
        paint = np.exp(rng.uniform(np.log(0.012), np.log(0.4))) if rng.random() < 0.65 else rng.uniform(0.15, 0.7)
        glass = paint if self._ideal else np.exp(rng.uniform(np.log(0.002), np.log(0.15)))
        if not self._ideal and rng.random() < 0.6:
            solid = solid.keep(
                (solid.material != Material.GLASS) | (rng.random(len(solid.faces)) < rng.uniform(-0.3, 0.4))
            )
        matte, rubber, leaves, reflector = rng.uniform((0.08, 0.02, 0.2, 0.2), (0.6, 0.2, 0.6, 1.5))
        by_material = np.array([matte, paint, glass, rubber, leaves, reflector])
        self._solids.append(solid)
        self._brightness.append(by_material[solid.material])
        self._owners.append(owner)

    def add_shape(self, index: int, shape: Shape, xy: Array, yaw: float, scale: Array) -> None:
        """Add a road user. `index` comes back in each scan's `shapes`."""
        size = shape.size * scale
        self.add(shape.solid.moved((*xy, 0), yaw, scale), len(self._boxes))
        self._boxes.append(np.array([*xy, self.ground_height(xy) + size[2] / 2, *size, yaw]))
        self._shapes.append(index)

    @cached_property
    def _built(self) -> tuple[RayCaster, Array, Array, Array]:
        whole = join(self._solids)
        whole.vertices[:, 2] += self.ground_height(whole.vertices[:, :2])
        owner = np.repeat(self._owners, [len(solid.faces) for solid in self._solids])
        return RayCaster(whole.vertices, whole.faces), whole.material, np.concatenate(self._brightness), owner

    def scan(self, lidar: Lidar, xy: Array, rng: Generator, tilt: float = 0.0) -> SimulatedScan:
        """Scan from a vehicle at `xy` that faces +x. `tilt` is the spread of its roll and pitch."""
        caster, materials, brightness, owners = self._built
        ground = self.ground_height(xy + np.array([[0, 0], [1, 0], [0, 1]]))
        origin = np.array([*xy, ground[0] + lidar.height])
        lean = np.array([ground[2] - ground[0], ground[0] - ground[1]]) + rng.normal(0, tilt, 2)
        to_world = Rotation.from_rotvec([*lean, 0]).as_matrix().astype(np.float32)
        rays = lidar.directions(rng)
        starts, world_rays = (each.reshape(-1, 3) @ to_world.T for each in (lidar.origins(rays, rng), rays))
        hit, distance, face, normal = caster.cast(starts + origin.astype(np.float32), world_rays)

        material, facing = materials[face], np.abs(np.einsum("ij,ij->i", normal, world_rays.take(hit, axis=0)))
        # Gloss sends little back unless it faces the sensor.
        gloss = np.where((material == Material.PAINT) | (material == Material.GLASS), rng.uniform(0.7, 2.6), 0.35)
        leaves = np.flatnonzero(material == Material.LEAVES)
        distance[leaves] += rng.exponential(rng.uniform(0.03, 0.25), len(leaves))
        ranges, light = np.full(rays.shape[:2], np.inf, np.float32), np.zeros(rays.shape[:2], np.float32)
        owner = np.full(ranges.size, GROUND)
        ranges.flat[hit], light.flat[hit], owner[hit] = distance, brightness[face] * facing**gloss, owners[face]
        ray, source, measured = lidar.measure(ranges, light, rng)

        boxes = np.array(self._boxes).reshape(-1, 7)
        boxes[:, :3] = (boxes[:, :3] - origin) @ to_world
        points = measured[:, None] * rays.reshape(-1, 3).take(ray, axis=0)
        world = points @ to_world.T + origin.astype(np.float32)
        height = world[:, 2] - self.ground_height(world[:, :2])
        return SimulatedScan(points, owner[source], height, boxes, np.array(self._shapes))
