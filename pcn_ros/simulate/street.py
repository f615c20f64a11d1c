"""Lay out a street: traffic, parked rows, pavements, gardens and buildings, along the x axis."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from pcn_ros.geometry import Array, yaw_matrix
from pcn_ros.simulate import clutter
from pcn_ros.simulate.lidar import HDL64_ELEVATIONS, Lidar
from pcn_ros.simulate.people import cyclist, pedestrian
from pcn_ros.simulate.scene import GROUND, Scene
from pcn_ros.simulate.shapes import VEHICLES, Shape
from pcn_ros.simulate.solids import Solid, block
from pcn_ros.simulate.vehicles import vehicle

T = TypeVar("T")
HALF_LENGTH = 80.0
# The sensor's vehicle drives along y = 0 within this distance of the origin, and nothing stands there.
DRIVE = 16.0
PARKED = {"car": 86.0, "van": 11.0, "truck": 2.5, "bus": 0.5}
TRAFFIC = {"car": 62.0, "van": 12.0, "truck": 8.0, "bus": 5.0, "cyclist": 13.0}
CATALOGUE = {"car": 56.0, "van": 12.0, "truck": 6.0, "bus": 3.0, "pedestrian": 15.0, "cyclist": 8.0}


def _pick(shares: Mapping[T, float], rng: Generator) -> T:
    edges = np.cumsum(list(shares.values()))
    return list(shares)[int(np.searchsorted(edges, rng.random() * edges[-1]))]


def procedural_shapes(count: int, rng: Generator) -> list[Shape]:
    """About `count` road users, with at least one of each class."""
    makers = {"pedestrian": pedestrian, "cyclist": cyclist}
    labels = [label for label, share in CATALOGUE.items() for _ in range(max(round(count * share / 100), 1))]
    return [makers[label](rng) if label in makers else vehicle(label, rng) for label in labels]


class Street:
    def __init__(self, shapes: Sequence[Shape], rng: Generator, ideal: bool = False) -> None:
        self.scene, self._shapes, self._rng = Scene(rng, ideal), shapes, rng
        self._by_label = {label: [i for i, s in enumerate(shapes) if s.label == label] for label in CATALOGUE}
        self._taken = np.zeros((1000, 600), bool)
        self._bend = rng.normal(0, 0.003)
        self._quiet = np.exp(rng.uniform(0, 1.3))
        self._claim(np.zeros(2), 0, (2 * DRIVE + 5, 2.4))
        self._row(0, TRAFFIC, 0, gap=20 * self._quiet)
        for side in (1, -1):
            self._roadside(side)

    def _roadside(self, side: int) -> None:
        rng, edge = self._rng, self._rng.uniform(1.3, 2.2)
        for _ in range(rng.choice([0, 1, 1, 2] if side > 0 else [0, 0, 1])):
            self._row(side * (edge + 1.5), TRAFFIC, np.pi * (side > 0), gap=rng.uniform(6, 30) * self._quiet)
            edge += 3.2
        parking = rng.random()
        if parking < 0.6:
            self._row(side * (edge + 1), PARKED, np.pi * (side > 0), gap=rng.uniform(0.4, 4) * self._quiet)
            edge += rng.uniform(1.2, 2.2)
        elif parking < 0.69:
            for _ in range(rng.choice([1, 1, 2])):
                self._row(
                    side * (edge + 2.8), PARKED, rng.choice([np.pi / 2, rng.uniform(0.6, 2.5)]), rng.uniform(0.3, 5)
                )
                edge += rng.uniform(5.5, 8)
        pavement = rng.uniform(1.2, 5)
        for x in np.arange(-HALF_LENGTH, HALF_LENGTH, 10):
            kerb = block((0, 0, -0.2), (10.1, side * 0.3, 0.13))
            self.scene.add(self._placed(kerb, x, side * edge, 0), GROUND)
        for _ in range(rng.integers(2, 14)):
            label = "cyclist" if rng.random() < 0.2 else "pedestrian"
            yaw = rng.uniform(0, 2 * np.pi) if rng.random() < 0.4 else rng.normal(np.pi * rng.integers(2), 0.15)
            self._put(self._any(label), rng.normal(0, 26), side * (edge + rng.uniform(-2, pavement)), yaw)
        for _ in range(rng.integers(0, 7)):
            self._put(
                self._any(_pick(TRAFFIC, rng)),
                rng.uniform(-55, 55),
                side * rng.uniform(0, edge + 20),
                rng.uniform(0, 7),
            )
        self._things(side, edge, edge + pavement, int(rng.integers(8, 45)))
        edge += pavement
        garden = 0 if rng.random() < 0.25 else rng.uniform(2, 22)
        if garden:
            self._things(side, edge, edge + garden + 3, int(rng.integers(10, 70)))
            for x, length in self._plots(1.5, 14, rng.uniform(0.5, 12)):
                run, across = _pick(clutter.RUNS, rng)(length, rng), rng.random() < 0.2
                self._add_run(run, length, x, side * (edge + rng.exponential(0.8)), side * np.pi / 2 * across, side)
        for x, y, length in rng.uniform((-75, edge, 2), (75, edge + 35, 16), (rng.integers(2, 14), 3)):
            make = clutter.building if rng.random() < 0.5 else _pick(clutter.RUNS, rng)
            self._add_run(make(length, rng), length, x, side * y, side * rng.uniform(0.3, 1.7), -side)
        if rng.random() < 0.85:
            for x, length in self._plots(5, 28, rng.uniform(0.5, 12)):
                y = side * (edge + garden + rng.exponential(1))
                self._add_run(clutter.building(length, rng), length, x, y, rng.normal(0, 0.06), side)

    def _plots(self, shortest: float, longest: float, gap: float) -> Iterator[tuple[float, float]]:
        x = -HALF_LENGTH
        while x < HALF_LENGTH:
            length = self._rng.uniform(shortest, longest)
            yield x, length
            x += length + self._rng.exponential(gap)

    def _row(self, y: float, shares: Mapping[str, float], yaw: float, gap: float) -> None:
        rng = self._rng
        x = -HALF_LENGTH + rng.uniform(0, gap)
        while x < HALF_LENGTH:
            index = self._any(_pick(shares, rng))
            length, width, _ = self._shapes[index].size
            room = min(length / max(abs(np.cos(yaw)), 1e-3), width / max(abs(np.sin(yaw)), 1e-3))
            backwards = np.pi * (rng.random() < (0.15 if yaw % np.pi == 0 else 0.5))
            self._put(index, x + room / 2, y + rng.normal(0, 0.25), yaw + backwards + rng.normal(0, 0.04))
            x += room + 0.55 + rng.exponential(gap)

    def _things(self, side: int, near: float, far: float, count: int) -> None:
        rng = self._rng
        shares = {make: share * rng.exponential() for make, share in clutter.THINGS.items()}
        for x, y in rng.uniform((-70, near), (70, far), (count, 2)):
            if self._claim(self._road(x, side * y)[0], 0, (0.8, 0.8), only_look=True):
                yaw = rng.uniform(0, 7) if rng.random() < 0.5 else np.pi / 2 * rng.integers(4)
                self.scene.add(self._placed(_pick(shares, rng)(rng), x, side * y, yaw))

    def _add_run(self, run: Solid, length: float, x: float, y: float, yaw: float, side: int) -> None:
        start, heading = self._road(x, y)
        depth = side * run.vertices[:, 1].max()
        middle = start + yaw_matrix(heading + yaw)[:2, :2] @ (length / 2, depth / 2)
        if self._claim(middle, heading + yaw, (length, abs(depth)), only_look=True):
            self.scene.add(self._placed(run.moved(scale=(1, side, 1)), x, y, yaw))

    def _any(self, label: str) -> int:
        return self._by_label[label][self._rng.integers(len(self._by_label[label]))]

    def _put(self, index: int, x: float, y: float, yaw: float) -> None:
        shape, (xy, heading) = self._shapes[index], self._road(x, y)
        scale = self._rng.normal(1, 0.02 if shape.label in VEHICLES else 0.03, 3)
        if self._claim(xy, heading + yaw, shape.size[:2] * scale[:2]):
            self.scene.add_shape(index, shape, xy, heading + yaw, scale)

    def _road(self, x: float, y: float) -> tuple[Array, float]:
        """Where a place in the straight plan lies once the road bends, and the road's heading there."""
        beyond = np.sign(x) * max(abs(x) - DRIVE, 0)
        return np.array([x, y + self._bend * beyond**2]), float(np.arctan(2 * self._bend * beyond))

    def _placed(self, solid: Solid, x: float, y: float, yaw: float) -> Solid:
        xy, heading = self._road(x, y)
        return solid.moved((*xy, 0), heading + yaw)

    def _claim(self, xy: Array, yaw: float, size: Sequence[float] | Array, only_look: bool = False) -> bool:
        """Take a rectangle of ground, on a 20 cm grid, unless something stands there."""
        along, across = (np.arange(-side / 2, side / 2 + 0.1, 0.4 if only_look else 0.18) for side in size)
        axes = yaw_matrix(yaw)[:2, :2]
        spots = xy + along[:, None, None] * axes[:, 0] + across[:, None] * axes[:, 1]
        cells = tuple(np.clip(spots.reshape(-1, 2) / 0.2 + (500, 300), 0, (999, 599)).astype(int).T)
        if self._taken[cells].any():
            return False
        self._taken[cells] = not only_look
        return True


def demo_drive(scans: int) -> Iterator[Array]:
    """The scans of a drive down one fixed street."""
    rng = np.random.default_rng(2)
    scene = Street(procedural_shapes(60, rng), rng).scene
    for x in np.linspace(-DRIVE, DRIVE, scans):
        yield scene.scan(Lidar(HDL64_ELEVATIONS), np.array([x, 0]), rng).points
