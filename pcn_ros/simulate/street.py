"""Lay out a random street along the x axis: traffic, parked cars, pavements, gardens and buildings.

Positions are chosen as if the road were straight, and then bent with it. `side` is +1 for the left of the road and
-1 for the right. An `offset` is a distance from the ego lane's centre line, towards that side.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.random import Generator

from pcn_ros.geometry import Array, yaw_matrix
from pcn_ros.simulate import clutter
from pcn_ros.simulate.distributions import weighted_choice
from pcn_ros.simulate.lidar import HDL64_ELEVATIONS, Lidar
from pcn_ros.simulate.occupancy import Footprint, OccupancyGrid
from pcn_ros.simulate.people import cyclist, pedestrian
from pcn_ros.simulate.scene import GROUND, Scene
from pcn_ros.simulate.shapes import VEHICLE_CLASSES, RoadUserShape
from pcn_ros.simulate.solids import Solid, cuboid
from pcn_ros.simulate.vehicles import vehicle

LEFT = 1
RIGHT = -1
HALF_LENGTH = 80.0  # of the street, in metres
LANE_WIDTH = 3.2
MIN_VEHICLE_GAP = 0.55
# The ego vehicle drives along y = 0, up to this far from the origin. That stretch is straight and kept clear.
EGO_PATH_HALF_LENGTH = 16.0

# The percentage of each class among parked vehicles, in traffic, and among the generated shapes.
PARKED_MIX = {"car": 86.0, "van": 11.0, "truck": 2.5, "bus": 0.5}
TRAFFIC_MIX = {"car": 62.0, "van": 12.0, "truck": 8.0, "bus": 5.0, "cyclist": 13.0}
SHAPE_MIX = {"car": 56.0, "van": 12.0, "truck": 6.0, "bus": 3.0, "pedestrian": 15.0, "cyclist": 8.0}


def procedural_shapes(count: int, rng: Generator) -> list[RoadUserShape]:
    """About `count` road users, with at least one of each class."""
    shapes = []
    for label, percentage in SHAPE_MIX.items():
        class_count = max(round(count * percentage / 100), 1)
        shapes += [_road_user(label, rng) for _ in range(class_count)]
    return shapes


def _road_user(label: str, rng: Generator) -> RoadUserShape:
    if label == "pedestrian":
        return pedestrian(rng)
    if label == "cyclist":
        return cyclist(rng)
    return vehicle(label, rng)


class Street:
    """Builds `scene`, with road users drawn from `shapes`, which must hold at least one of each class."""

    def __init__(self, shapes: Sequence[RoadUserShape], rng: Generator, ideal: bool = False) -> None:
        self.scene = Scene(rng, ideal)
        self._rng = rng
        self._shapes = shapes
        self._indices_by_label = {
            label: [index for index, shape in enumerate(shapes) if shape.label == label] for label in SHAPE_MIX
        }
        self._occupancy = OccupancyGrid()
        self._footprints: list[Footprint] = []  # of the structures and road users so far
        self._curvature = rng.normal(0, 0.003)
        self._gap_scale = np.exp(rng.uniform(0, 1.3))  # a quiet street has longer gaps between vehicles

        self._occupancy.try_occupy(np.zeros(2), 0, (2 * EGO_PATH_HALF_LENGTH + 5, 2.4))  # the ego vehicle's path
        self._lay_out()

    def _lay_out(self) -> None:
        self._add_vehicle_row(0, TRAFFIC_MIX, yaw=0, mean_gap=20 * self._gap_scale)
        self._add_roadside(LEFT)
        self._add_roadside(RIGHT)

    def _add_roadside(self, side: int) -> None:
        """Fill one side of the street, from the ego lane outwards."""
        rng = self._rng
        ego_lane_edge = rng.uniform(1.3, 2.2)
        road_edge = self._add_lanes(side, ego_lane_edge)
        kerb_offset = self._add_parking(side, road_edge)
        pavement_width = rng.uniform(1.2, 5)
        pavement_edge = kerb_offset + pavement_width
        self._add_kerb(side, kerb_offset)
        self._add_people(side, kerb_offset, pavement_width)
        self._add_stray_traffic(side, kerb_offset + 20)
        self._add_clutter(side, kerb_offset, pavement_edge, count=int(rng.integers(8, 45)))
        garden_depth = 0 if rng.random() < 0.25 else rng.uniform(2, 22)
        if garden_depth:
            self._add_gardens(side, pavement_edge, garden_depth)
        self._add_background(side, pavement_edge)
        if rng.random() < 0.85:
            self._add_houses(side, pavement_edge + garden_depth)

    def _add_lanes(self, side: int, offset: float) -> float:
        """Add up to two lanes of traffic beyond `offset`, and return the offset of their outer edge."""
        rng = self._rng
        lane_count = rng.choice([0, 1, 1, 2] if side == LEFT else [0, 0, 1])
        for _ in range(lane_count):
            mean_gap = rng.uniform(6, 30) * self._gap_scale
            self._add_vehicle_row(side * (offset + 1.5), TRAFFIC_MIX, _traffic_yaw(side), mean_gap)
            offset += LANE_WIDTH
        return offset

    def _add_parking(self, side: int, offset: float) -> float:
        """Add parallel parking, parking bays or neither beyond `offset`, and return the offset of the outer edge."""
        rng = self._rng
        layout_draw = rng.random()
        if layout_draw < 0.6:
            mean_gap = rng.uniform(0.4, 4) * self._gap_scale
            self._add_vehicle_row(side * (offset + 1), PARKED_MIX, _traffic_yaw(side), mean_gap)
            offset += rng.uniform(1.2, 2.2)
        elif layout_draw < 0.69:
            for _ in range(rng.choice([1, 1, 2])):
                bay_yaw = rng.choice([np.pi / 2, rng.uniform(0.6, 2.5)])
                self._add_vehicle_row(side * (offset + 2.8), PARKED_MIX, bay_yaw, mean_gap=rng.uniform(0.3, 5))
                offset += rng.uniform(5.5, 8)
        return offset

    def _add_kerb(self, side: int, offset: float) -> None:
        segment = cuboid((0, 0, -0.2), (10.1, side * 0.3, 0.13))
        for x in np.arange(-HALF_LENGTH, HALF_LENGTH, 10):
            self.scene.add(self._to_world(segment, x, side * offset, 0), GROUND)

    def _add_people(self, side: int, kerb_offset: float, pavement_width: float) -> None:
        """Pedestrians and cyclists, on the pavement or just off it. Most face along the road."""
        rng = self._rng
        for _ in range(rng.integers(2, 14)):
            label = "cyclist" if rng.random() < 0.2 else "pedestrian"
            faces_anywhere = rng.random() < 0.4
            yaw = rng.uniform(0, 2 * np.pi) if faces_anywhere else rng.normal(np.pi * rng.integers(2), 0.15)
            shape_index = self._random_shape_index(label)
            x = rng.normal(0, 26)
            y = side * (kerb_offset + rng.uniform(-2, pavement_width))
            self._add_road_user(shape_index, x, y, yaw)

    def _add_stray_traffic(self, side: int, max_offset: float) -> None:
        """Road users at any position and yaw, as at junctions and in driveways."""
        rng = self._rng
        for _ in range(rng.integers(0, 7)):
            shape_index = self._random_shape_index(weighted_choice(rng, TRAFFIC_MIX))
            x = rng.uniform(-55, 55)
            y = side * rng.uniform(0, max_offset)
            self._add_road_user(shape_index, x, y, yaw=rng.uniform(0, 7))

    def _add_clutter(self, side: int, min_offset: float, max_offset: float, count: int) -> None:
        """Scatter up to `count` bushes, poles, bins and the like. Each strip has its own mix of them."""
        rng = self._rng
        weights = {build: weight * rng.exponential() for build, weight in clutter.FREESTANDING.items()}
        for x, offset in rng.uniform((-70, min_offset), (70, max_offset), (count, 2)):
            y = side * offset
            position, _ = self._world_pose(x, y)
            if self._occupancy.is_free(position, 0, (0.8, 0.8)):
                yaw = rng.uniform(0, 7) if rng.random() < 0.5 else np.pi / 2 * rng.integers(4)
                build = weighted_choice(rng, weights)
                self.scene.add(self._to_world(build(rng), x, y, yaw))

    def _add_gardens(self, side: int, offset: float, depth: float) -> None:
        """Clutter, behind walls, fences and hedges. Some of those run away from the road, between two plots."""
        rng = self._rng
        self._add_clutter(side, offset, offset + depth + 3, count=int(rng.integers(10, 70)))
        for x, length in self._plots(min_length=1.5, max_length=14, mean_gap=rng.uniform(0.5, 12)):
            build = weighted_choice(rng, clutter.BOUNDARIES)
            boundary = build(length, rng)
            yaw = side * np.pi / 2 if rng.random() < 0.2 else 0.0
            y = side * (offset + rng.exponential(0.8))
            self._add_structure(boundary, length, x, y, yaw, depth_sign=side)

    def _add_background(self, side: int, min_offset: float) -> None:
        """Buildings and boundaries further from the road, at an angle to it."""
        rng = self._rng
        count = rng.integers(2, 14)
        for x, offset, length in rng.uniform((-75, min_offset, 2), (75, min_offset + 35, 16), (count, 3)):
            build = clutter.building if rng.random() < 0.5 else weighted_choice(rng, clutter.BOUNDARIES)
            structure = build(length, rng)
            yaw = side * rng.uniform(0.3, 1.7)
            self._add_structure(structure, length, x, side * offset, yaw, depth_sign=-side)

    def _add_houses(self, side: int, offset: float) -> None:
        """A row of buildings that face the road."""
        rng = self._rng
        for x, length in self._plots(min_length=5, max_length=28, mean_gap=rng.uniform(0.5, 12)):
            y = side * (offset + rng.exponential(1))
            house = clutter.building(length, rng)
            self._add_structure(house, length, x, y, yaw=rng.normal(0, 0.06), depth_sign=side)

    def _plots(self, min_length: float, max_length: float, mean_gap: float) -> Iterator[tuple[float, float]]:
        """Divide the street's length into plots, and yield the x at which each starts, and its length."""
        x = -HALF_LENGTH
        while x < HALF_LENGTH:
            length = self._rng.uniform(min_length, max_length)
            yield x, length
            x += length + self._rng.exponential(mean_gap)

    def _add_vehicle_row(self, y: float, class_mix: Mapping[str, float], yaw: float, mean_gap: float) -> None:
        """A lane of traffic or a row of parked vehicles, along the whole street."""
        rng = self._rng
        is_along_road = yaw % np.pi == 0
        reversed_probability = 0.15 if is_along_road else 0.5
        x = -HALF_LENGTH + rng.uniform(0, mean_gap)
        while x < HALF_LENGTH:
            shape_index = self._random_shape_index(weighted_choice(rng, class_mix))
            length, width, _ = self._shapes[shape_index].size
            slot_length = min(length / max(abs(np.cos(yaw)), 1e-3), width / max(abs(np.sin(yaw)), 1e-3))
            heading = yaw + np.pi if rng.random() < reversed_probability else yaw
            lateral_error = rng.normal(0, 0.25)
            heading_error = rng.normal(0, 0.04)
            self._add_road_user(shape_index, x + slot_length / 2, y + lateral_error, heading + heading_error)
            x += slot_length + MIN_VEHICLE_GAP + rng.exponential(mean_gap)

    def _add_structure(self, solid: Solid, length: float, x: float, y: float, yaw: float, depth_sign: int) -> None:
        """Add a building or a boundary that starts at x, y, unless a road user is in the way.

        With a `depth_sign` of -1 it is mirrored, so that its depth lies to the right of its length.
        """
        start, road_heading = self._world_pose(x, y)
        world_yaw = road_heading + yaw
        depth = depth_sign * solid.vertices[:, 1].max()
        centre = start + yaw_matrix(world_yaw)[:2, :2] @ (length / 2, depth / 2)
        if self._occupancy.is_free(centre, world_yaw, (length, abs(depth))):
            self.scene.add(self._to_world(solid.moved(scale=(1, depth_sign, 1)), x, y, yaw))
            self._footprints.append(Footprint(centre, world_yaw, np.array([length, abs(depth)])))

    def _add_road_user(self, shape_index: int, x: float, y: float, yaw: float) -> None:
        """Add one of the shapes, slightly resized, unless another is in the way."""
        shape = self._shapes[shape_index]
        position, road_heading = self._world_pose(x, y)
        world_yaw = road_heading + yaw
        scale = self._rng.normal(1, 0.02 if shape.label in VEHICLE_CLASSES else 0.03, 3)
        if self._occupancy.try_occupy(position, world_yaw, shape.size[:2] * scale[:2]):
            self.scene.add_shape(shape_index, shape, position, world_yaw, scale)
            self._footprints.append(Footprint(position, world_yaw, shape.size[:2] * scale[:2]))

    def _random_shape_index(self, label: str) -> int:
        indices = self._indices_by_label[label]
        return indices[self._rng.integers(len(indices))]

    def _world_pose(self, x: float, y: float) -> tuple[Array, float]:
        """The (2,) world position of a point of the straight layout, and the road's heading there."""
        distance_into_bend = np.sign(x) * max(abs(x) - EGO_PATH_HALF_LENGTH, 0)
        position = np.array([x, y + self._curvature * distance_into_bend**2])
        heading = float(np.arctan(2 * self._curvature * distance_into_bend))
        return position, heading

    def _to_world(self, solid: Solid, x: float, y: float, yaw: float) -> Solid:
        position, road_heading = self._world_pose(x, y)
        return solid.moved((*position, 0), road_heading + yaw)


def _traffic_yaw(side: int) -> float:
    """Traffic keeps to the right, so the left side is oncoming."""
    return np.pi if side == LEFT else 0.0


def demo_drive(scans: int) -> Iterator[Array]:
    """The (N, 3) scans of a drive down a street that is the same every time."""
    rng = np.random.default_rng(2)
    scene = Street(procedural_shapes(60, rng), rng).scene
    lidar = Lidar(HDL64_ELEVATIONS)
    for x in np.linspace(-EGO_PATH_HALF_LENGTH, EGO_PATH_HALF_LENGTH, scans):
        yield scene.scan(lidar, np.array([x, 0]), rng).points
