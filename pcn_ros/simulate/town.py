"""A street for training: a plain one, with all that makes real streets hard to segment."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from pcn_ros.geometry import Array, yaw_matrix
from pcn_ros.simulate import street_furniture
from pcn_ros.simulate.body_styles import AMERICAN_CAR_STYLES
from pcn_ros.simulate.distributions import weighted_choice
from pcn_ros.simulate.occupancy import Footprint
from pcn_ros.simulate.people import seated_person, standing_person
from pcn_ros.simulate.scene import GROUND
from pcn_ros.simulate.shapes import RoadUserShape
from pcn_ros.simulate.solids import Material, Solid, grid_surface
from pcn_ros.simulate.street import LEFT, RIGHT, Street, procedural_shapes
from pcn_ros.simulate.vehicles import heavy_truck, vehicle

HILL_PROBABILITY = 0.15
MAX_GRADE = 0.15
AMERICAN_TOWN_PROBABILITY = 0.3
# A large vehicle alongside looks like a wall, and is rare among random traffic.
LARGE_NEIGHBOUR_PROBABILITY = 0.3
SEAT_WIDTH = 0.65  # metres


def town_shapes(count: int, rng: Generator) -> list[RoadUserShape]:
    """About `count` road users, with at least one of each kind."""

    def share_of_count(share: float) -> range:
        return range(max(round(share * count), 1))

    return [
        *procedural_shapes(round(0.68 * count), rng),
        *(vehicle("car", rng, AMERICAN_CAR_STYLES) for _ in share_of_count(0.16)),
        *(heavy_truck(rng) for _ in share_of_count(0.04)),
        *(standing_person(rng) for _ in share_of_count(0.09)),
        *(seated_person(rng) for _ in share_of_count(0.03)),
    ]


class Town(Street):
    """Adds hills, large vehicles, street furniture, groups of people, and people who sit or stand against things."""

    def _lay_out(self) -> None:
        rng = self._rng
        if rng.random() < HILL_PROBABILITY:
            self.scene.terrain.add_hill(rng.uniform(-MAX_GRADE, MAX_GRADE), foot=rng.uniform(-30, 30))
        self._choose_fleet()
        seated = self._set_seated_people_aside()
        self._add_traffic_and_surroundings()
        self._add_people_against_things()
        for _ in range(rng.integers(0, 5)):
            self._add_group(rng.normal(0, (20, 9)))
        for _ in range(rng.integers(0, 3) if seated else 0):
            self._add_bench(rng.normal(0, (16, 9)), seated)
        for _ in range(rng.integers(0, 5)):
            self._add_rough_grass(rng.normal(0, 25), rng.choice([LEFT, RIGHT]) * rng.uniform(4, 25))

    def _add_traffic_and_surroundings(self) -> None:
        rng = self._rng
        if rng.random() < LARGE_NEIGHBOUR_PROBABILITY:
            shape_index = self._random_shape_index(rng.choice(["truck", "truck", "bus"]))
            y = rng.choice([LEFT, RIGHT]) * rng.uniform(2.8, 6)
            self._add_road_user(shape_index, rng.uniform(-20, 20), y, rng.normal(np.pi * rng.integers(2), 0.03))
        super()._lay_out()

    def _choose_fleet(self) -> None:
        """Make long cars common in some towns, and short ones in the rest."""
        rng = self._rng
        is_american = rng.random() < AMERICAN_TOWN_PROBABILITY
        preference = rng.normal(2.2, 1) if is_american else rng.normal(-2, 0.7)
        cars = self._indices_by_label["car"]
        lengths = np.array([self._shapes[index].size[0] for index in cars])
        weights = np.exp(preference * lengths.clip(4.0, 4.7))
        self._indices_by_label["car"] = list(rng.choice(cars, 200, p=weights / weights.sum()))

    def _set_seated_people_aside(self) -> list[int]:
        people = self._indices_by_label["pedestrian"]
        seated = [index for index in people if _is_seated(self._shapes[index])]
        self._indices_by_label["pedestrian"] = [index for index in people if index not in seated] or people
        return seated

    def _add_roadside(self, side: int) -> None:
        super()._add_roadside(side)
        rng = self._rng
        for x, offset, length in rng.uniform((-55, 3, 2), (45, 22, 20), (rng.integers(0, 7), 3)):
            boundary = weighted_choice(rng, street_furniture.BOUNDARIES)(length, rng)
            yaw = side * np.pi / 2 if rng.random() < 0.25 else 0.0
            self._add_structure(boundary, length, x, side * offset, yaw, depth_sign=side)

    def _add_clutter(self, side: int, min_offset: float, max_offset: float, count: int) -> None:
        super()._add_clutter(side, min_offset, max_offset, round(0.7 * count))
        rng = self._rng
        weights = {build: weight * rng.exponential() for build, weight in street_furniture.FREESTANDING.items()}
        for x, offset in rng.uniform((-50, min_offset), (50, max_offset), (round(0.7 * count), 2)):
            yaw = rng.uniform(0, 7) if rng.random() < 0.4 else np.pi / 2 * rng.integers(4)
            self._add_furniture(weighted_choice(rng, weights)(rng), x, side * offset, yaw)

    def _add_furniture(self, solid: Solid, x: float, y: float, yaw: float) -> None:
        """Centre it on x, y, unless something is in the way. Its outermost parts may touch a neighbour."""
        low, high = solid.vertices[:, :2].min(axis=0), solid.vertices[:, :2].max(axis=0)
        position, road_heading = self._world_pose(x, y)
        if self._occupancy.try_occupy(position, road_heading + yaw, 0.7 * (high - low)):
            self.scene.add(self._to_world(solid.moved(np.append(-(low + high) / 2, 0)), x, y, yaw))
            self._footprints.append(Footprint(position, road_heading + yaw, high - low))

    def _add_people_against_things(self) -> None:
        rng = self._rng
        near = [footprint for footprint in self._footprints if np.hypot(*footprint.centre) < 42]
        for _ in range(rng.integers(1, 14) if near else 0):
            centre, yaw, size = near[rng.integers(len(near))]
            axes = yaw_matrix(yaw)[:2, :2]
            axis = 1 if rng.random() < 0.75 else 0
            towards_sensor = -np.sign(centre @ axes[:, axis])
            side = towards_sensor if rng.random() < 0.8 else -towards_sensor
            place = rng.uniform(-0.5, 0.5, 2) * size
            place[axis] = side * (size[axis] / 2 + 0.22 + rng.exponential(0.15))
            self._add_person(centre + axes @ place, rng.uniform(0, 7))

    def _add_group(self, position: Array) -> None:
        """People who walk abreast, or stand and talk."""
        rng = self._rng
        heading = rng.uniform(0, 7)
        heading_spread = 0.15 if rng.random() < 0.6 else 3
        for _ in range(rng.integers(2, 8)):
            self._add_person(position, rng.normal(heading, heading_spread))
            direction = rng.normal(heading + np.pi / 2, 0.9)
            position = position + rng.uniform(0.52, 1.1) * np.array([np.cos(direction), np.sin(direction)])

    def _add_person(self, position: Array, yaw: float) -> None:
        """People come closer to things than their boxes would allow."""
        if self._occupancy.try_occupy(position, yaw, (0.2, 0.2)):
            index = self._random_shape_index("pedestrian")
            self.scene.add_shape(index, self._shapes[index], position, yaw, self._rng.normal(1, 0.03, 3))

    def _add_bench(self, position: Array, seated: Sequence[int]) -> None:
        rng = self._rng
        seats = rng.integers(1, 4)
        yaw = rng.uniform(0, 7)
        if not self._occupancy.try_occupy(position, yaw, (1, SEAT_WIDTH * seats)):
            return
        self.scene.add(street_furniture.seat(SEAT_WIDTH * seats).moved((*position, 0), yaw))
        for across in SEAT_WIDTH * (np.arange(seats) - (seats - 1) / 2):
            if rng.random() < 0.65:
                index = rng.choice(seated)
                place = position + yaw_matrix(yaw)[:2, :2] @ (0.22, across)
                self.scene.add_shape(index, self._shapes[index], place, yaw, np.ones(3))

    def _add_rough_grass(self, x: float, y: float) -> None:
        rng = self._rng
        along, across = np.meshgrid(np.arange(0, rng.uniform(4, 20), 0.6), np.arange(0, rng.uniform(1.5, 6), 0.6))
        heights = rng.exponential(rng.uniform(0.03, 0.14), along.shape)
        self.scene.add(grid_surface(np.dstack([x + along, y + np.sign(y) * across, heights]), Material.LEAVES), GROUND)


def _is_seated(shape: RoadUserShape) -> bool:
    length, _, height = shape.size
    return bool(height < 1.5 and length > 0.5 * height)
