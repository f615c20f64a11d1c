"""A car park for training: close rows of bays, in the open or among pillars under a ceiling."""

import numpy as np

from pcn_ros.simulate import clutter, street_furniture
from pcn_ros.simulate.distributions import weighted_choice
from pcn_ros.simulate.solids import cuboid, grid_surface
from pcn_ros.simulate.street import HALF_LENGTH, LEFT, PARKED_MIX, RIGHT
from pcn_ros.simulate.town import Town

INDOOR_PROBABILITY = 0.45
INDOOR_MIX = {"car": 92.0, "van": 8.0}
PILLAR = cuboid((0, 0, -0.2), (0.45, 0.45, 4.5))
PILLAR_ROW_SPACING = 5.2  # metres


class CarPark(Town):
    def _add_traffic_and_surroundings(self) -> None:
        rng = self._rng
        is_indoors = rng.random() < INDOOR_PROBABILITY
        bay_yaw = rng.choice([np.pi / 2, np.pi / 2, rng.uniform(0.8, 2.3)])
        edges = {}
        for side in (LEFT, RIGHT):
            edges[side] = self._add_bays(side, INDOOR_MIX if is_indoors else PARKED_MIX, bay_yaw)
            if is_indoors:
                self._add_pillars_and_wall(side, edges[side])
            else:
                self._add_boundary_and_clutter(side, edges[side])
        if is_indoors:
            self._add_ceiling(-edges[RIGHT], edges[LEFT])

    def _add_bays(self, side: int, class_mix: dict[str, float], yaw: float) -> float:
        """Rows back to back, with an aisle after each pair. Return the offset of their outer edge."""
        rng = self._rng
        offset = rng.uniform(1.8, 4)
        for row in range(rng.integers(1, 4)):
            self._add_vehicle_row(side * (offset + 2.6), class_mix, yaw, mean_gap=rng.uniform(0.15, 3))
            offset += rng.uniform(5, 5.8)
            if row % 2:
                offset += rng.uniform(5, 7)
        return offset

    def _add_pillars_and_wall(self, side: int, edge: float) -> None:
        rng = self._rng
        offsets = np.arange(rng.uniform(2, 3), edge, PILLAR_ROW_SPACING)
        for x in np.arange(-50, 50, rng.uniform(5, 9)):
            for offset in offsets:
                self._add_furniture(PILLAR, x, side * offset, yaw=0)
        for x, length in self._plots(min_length=8, max_length=30, mean_gap=0.1):
            self._add_structure(clutter.building(length, rng), length, x, side * (edge + 0.2), 0, depth_sign=side)

    def _add_boundary_and_clutter(self, side: int, edge: float) -> None:
        rng = self._rng
        weights = {clutter.building: 7.0, **clutter.BOUNDARIES, **street_furniture.BOUNDARIES}
        for x, length in self._plots(min_length=8, max_length=30, mean_gap=5):
            boundary = weighted_choice(rng, weights)(length, rng)
            self._add_structure(boundary, length, x, side * (edge + 0.2), 0, depth_sign=side)
        self._add_clutter(side, 2, edge + 8, count=int(rng.integers(15, 60)))

    def _add_ceiling(self, min_y: float, max_y: float) -> None:
        rng = self._rng
        height = rng.uniform(2.35, 4)
        x, y = np.meshgrid(np.arange(-HALF_LENGTH, HALF_LENGTH + 1, 4.0), np.linspace(min_y, max_y, 10))
        self.scene.add(grid_surface(np.dstack([x, y, np.full_like(x, height)])))
        if rng.random() < 0.6:
            for beam_x in np.arange(-60, 60, 6.0):
                self.scene.add(cuboid((beam_x, min_y, max(height - 0.4, 2.2)), (beam_x + 0.4, max_y, height)))
