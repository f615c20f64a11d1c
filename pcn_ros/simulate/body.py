"""The left half of a vehicle's body, lofted along a side profile. x runs backwards from the nose."""

import numpy as np
from numpy.random import Generator

from pcn_ros.geometry import Array
from pcn_ros.simulate.builds import Build
from pcn_ros.simulate.solids import Material, Solid, blob, block, sheet

PILLAR = 0.14
# Bands between the points of a cross-section, from the floor up to the middle of the roof.
UNDERSIDE, BUMPER, FLANK, WINDOW, TOP = slice(0, 3), 3, 4, 5, slice(8, None)


class Body:
    def __init__(self, build: Build, size: Array, axles: list[float], wheel: float, rng: Generator) -> None:
        self._build, self._axles, self._wheel, self._rng = build, axles, wheel, rng
        self.length, self.width, self.height = size
        self.bonnet, self.screen, rear_window, boot = (
            rng.uniform(*span) for span in (build.bonnet, build.screen, build.rear_window, build.boot)
        )
        self.waist = self.height * rng.uniform(*build.waist)
        self.roof_start = self.bonnet + self.screen
        self.roof_end = max(self.length - boot - rear_window, self.roof_start + 0.5)
        self.tail = min(self.roof_end + rear_window, self.length - 0.04)
        windows = max(2, round((self.roof_end - self.roof_start) / 1.1))
        self.pillars = np.linspace(self.roof_start, self.roof_end, windows + 1)[1:]
        # Tall vehicles have flatter sides and ends.
        self.roundness = 0.35 if self.height > 2.05 else 0.65 if self.height > 1.75 else 1.0

    def parts(self) -> list[Solid]:
        x, top = self._profile()
        shell = sheet(self._closed(self._sections(x, top)), self._materials(x))
        place = (self.bonnet + 0.6 * self.screen, self.width / 2 + 0.03, self.waist + 0.08)
        mirror = blob(place, (0.05, self._rng.uniform(0.07, 0.13), 0.065), Material.PAINT)
        return [shell, mirror, *self._interior()]

    def _profile(self) -> tuple[Array, Array]:
        """Where the cross-sections stand, and the height of each."""
        rng, bonnet, waist, length = self._rng, self.bonnet, self.waist, self.length
        roof = np.linspace(self.roof_start, self.roof_end, 6)
        roof_height = self.height - rng.uniform(0.02, 0.09) * np.linspace(-1, 1, 6) ** 2
        nose = waist * rng.uniform(0.68, 0.92)
        deck = waist + (0 if self._build.open_bed else rng.uniform(0, 0.12))
        bumper = rng.uniform(0.42, 0.62) * min(waist, 1.2)
        outline = [
            (0, bumper),
            (min(0.07, bonnet / 3), 0.92 * nose),
            (min(0.3, bonnet / 1.5), 0.7 * nose + 0.3 * waist),
            (bonnet, waist + 0.03),
            *zip(roof, roof_height, strict=True),
            (self.tail, deck),
            (max(length - 0.1, self.tail + 0.01), deck - 0.04),
            (length, bumper + 0.1),
        ]
        knots, tops = np.array(outline).T
        arches = np.add.outer(self._axles, 1.15 * self._wheel * np.array([-1, -0.75, 0, 0.75, 1])).ravel()
        panes = [bonnet + self.screen / 2, (self.roof_end + self.tail) / 2, *(self.pillars - PILLAR), *self.pillars]
        x = np.unique(np.clip([*knots, *arches, *panes], 0, length).round(3))
        return x, np.interp(x, knots, tops)

    def _sections(self, x: Array, top: Array) -> Array:
        """(sections, points, 3)."""
        rng, waist, wheel = self._rng, self.waist, self._wheel
        end_gap = np.minimum(x, self.length - x)
        sill = rng.uniform(0.45, 0.8) * wheel + rng.uniform(0, 0.15) * np.exp(-end_gap / 0.3)
        to_axle = np.abs(x[:, None] - self._axles).min(axis=1) / (1.15 * wheel)
        arch = np.where(to_axle < 0.99, wheel * (1 + 1.15 * np.sqrt(np.maximum(1 - to_axle**2, 0))), 0)
        shoulder = np.minimum(waist + rng.uniform(0, 0.1) * (x / self.length - 0.3), top - 0.09)
        bottom = np.minimum(np.maximum(sill, arch), shoulder - 0.04)
        cabin = np.clip((top - shoulder - 0.09) / (self.height - waist - 0.09), 0, 1)
        taper = self.roundness * rng.uniform(0.03, 0.16) * np.exp(-end_gap / rng.uniform(0.2, 0.5))
        side = self.width / 2 * (1 - taper)
        eaves = side * (0.93 - cabin * self.roundness * rng.uniform(0.1, 0.22))
        glass_top = np.maximum(np.minimum(top - 0.1, shoulder + 0.35 * waist + 0.35), shoulder + 0.02)
        lean = (glass_top - shoulder) / (top - shoulder)
        bed = np.where(self._build.open_bed & (x > self.tail + 0.05) & (x < self.length - 0.11), 0.45, 0)
        section = [
            (0 * x, np.minimum(sill, bottom)),
            (side - 0.3, np.minimum(sill, bottom)),
            (side - 0.29, bottom),
            (0.96 * side, bottom),
            (side, np.maximum(0.55 * shoulder + 0.1 * sill, 0.7 * bottom + 0.3 * shoulder)),
            (0.96 * side, shoulder),
            (0.96 * side * (1 - lean) + eaves * lean, glass_top),
            (eaves - 0.02, top - 0.055),
            (eaves - 0.1, top - 0.03),
            (0.5 * eaves, top - 0.008 - bed),
            (0 * x, top - bed),
        ]
        return np.stack([np.stack([x, y, z], axis=1) for y, z in section], axis=1)

    def _closed(self, sections: Array) -> Array:
        """Close both ends, then bow them, so that the nose, the screen and the tail are curved in plan."""
        narrowing = np.array([[[1, 0, 1]], [[1, 0.55, 1]]])
        grid = np.concatenate([sections[0] * narrowing, sections, sections[-1] * narrowing[::-1]])
        along = 1 - 2 * grid[..., 0] / self.length
        bow = self.roundness * np.where(along > 0, self._rng.uniform(0.1, 0.42), self._rng.uniform(0.05, 0.28))
        grid[..., 0] += bow * along * np.abs(grid[..., 1] / (self.width / 2)) ** 2.5
        return grid

    def _materials(self, x: Array) -> Array:
        """One for each quad of the closed shell."""
        middle = np.concatenate([[0, 0], (x[1:] + x[:-1]) / 2, [self.length] * 2])

        def between(start: float, end: float) -> Array:
            return (middle > start) & (middle < end)

        material = np.full((len(middle), 10), Material.PAINT)
        # Number plates and lamps return light whatever the paint. Far away, they are all that is seen of a dark car.
        material[[0, -1]] = Material.REFLECTOR
        material[:, UNDERSIDE] = Material.RUBBER
        ends = (middle < 0.2) | (middle > self.length - 0.2)
        material[ends, BUMPER] = self._rng.choice([Material.REFLECTOR, Material.MATTE, Material.PAINT])
        material[ends, FLANK] = self._rng.choice([Material.REFLECTOR, Material.PAINT], p=(0.25, 0.75))
        glazed = self._rng.random() < self._build.glazed
        pillar = np.any([between(end - PILLAR, end) for end in self.pillars], axis=0)
        windows = between(self.bonnet + 0.2, self.roof_end if glazed else self.roof_start + 0.6) & ~pillar
        screens = between(self.bonnet, self.roof_start) | (glazed & between(self.roof_end, self.tail))
        material[windows, WINDOW] = material[screens, TOP] = Material.GLASS
        return material

    def _interior(self) -> list[Solid]:
        """A floor and seats, which beams reach through the windows."""
        rng, waist, seat = self._rng, self.waist, 0.21 * self.width
        blocks = [((self.bonnet + 0.1, 0, waist - 0.3), (self.tail - 0.1, 0.4 * self.width, waist - 0.15))]
        for row in np.arange(self.roof_start + rng.uniform(0.35, 0.6), self.roof_end, 0.9):
            head = min(waist + rng.uniform(0.2, 0.35), self.height - 0.14)
            blocks.append(((row, seat - 0.23, waist - 0.2), (row + 0.14, seat + 0.23, head - 0.2)))
            blocks.append(((row + 0.05, seat - 0.11, head - 0.18), (row + 0.16, seat + 0.11, head)))
        return [block(low, high, Material.RUBBER) for low, high in blocks]
