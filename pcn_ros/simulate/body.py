"""The left half of a vehicle's body, lofted through cross-sections. x runs backwards from the nose."""

import numpy as np
from numpy.random import Generator

from pcn_ros.geometry import Array
from pcn_ros.simulate.body_styles import BodyStyle
from pcn_ros.simulate.solids import Material, Solid, cuboid, ellipsoid, grid_surface

PILLAR_WIDTH = 0.14  # metres
ARCH_RADIUS = 1.15  # of a wheel arch, in wheel radii
SEAT_ROW_SPACING = 0.9  # metres

# A cross-section has 11 points, from the middle of the floor to the middle of the roof. Bands lie between them.
BAND_COUNT = 10
UNDERSIDE_BANDS = slice(0, 3)
BUMPER_BAND = 3
FLANK_BAND = 4
WINDOW_BAND = 5
TOP_BANDS = slice(8, None)


class VehicleBody:
    """`size` is the (3,) length, width and height, and `axles` holds the x of each axle that needs a wheel arch."""

    def __init__(self, style: BodyStyle, size: Array, axles: list[float], wheel_radius: float, rng: Generator) -> None:
        self._style = style
        self._axles = axles
        self._wheel_radius = wheel_radius
        self._rng = rng
        self.length, self.width, self.height = size

        self.bonnet_length = rng.uniform(*style.bonnet_length)
        self.windscreen_length = rng.uniform(*style.windscreen_length)
        rear_window_length = rng.uniform(*style.rear_window_length)
        boot_length = rng.uniform(*style.boot_length)
        self.beltline = self.height * rng.uniform(*style.beltline)

        self.roof_start = self.bonnet_length + self.windscreen_length
        self.roof_end = max(self.length - boot_length - rear_window_length, self.roof_start + 0.5)
        self.boot_start = min(self.roof_end + rear_window_length, self.length - 0.04)
        side_windows = max(2, round((self.roof_end - self.roof_start) / 1.1))
        self.pillar_ends = np.linspace(self.roof_start, self.roof_end, side_windows + 1)[1:]
        self.roundness = _roundness(self.height)

    def parts(self) -> list[Solid]:
        """The shell, the wing mirror and the interior."""
        x, top = self._side_profile()
        sections = self._cross_sections(x, top)
        grid = self._close_ends(sections)
        shell = grid_surface(grid, self._shell_materials(x))
        return [shell, self._wing_mirror(), *self._interior()]

    def _side_profile(self) -> tuple[Array, Array]:
        """The x of each of S cross-sections, and the height of the body there: (S,) each."""
        rng = self._rng
        roof_x = np.linspace(self.roof_start, self.roof_end, 6)
        roof_z = self.height - rng.uniform(0.02, 0.09) * np.linspace(-1, 1, 6) ** 2
        nose_z = self.beltline * rng.uniform(0.68, 0.92)
        boot_z = self.beltline if self._style.has_open_bed else self.beltline + rng.uniform(0, 0.12)
        bumper_z = rng.uniform(0.42, 0.62) * min(self.beltline, 1.2)
        outline = [
            (0, bumper_z),
            (min(0.07, self.bonnet_length / 3), 0.92 * nose_z),
            (min(0.3, self.bonnet_length / 1.5), 0.7 * nose_z + 0.3 * self.beltline),
            (self.bonnet_length, self.beltline + 0.03),
            *zip(roof_x, roof_z, strict=True),
            (self.boot_start, boot_z),
            (max(self.length - 0.1, self.boot_start + 0.01), boot_z - 0.04),
            (self.length, bumper_z + 0.1),
        ]
        outline_x, outline_z = np.array(outline).T

        # Wheel arches and windows need cross-sections of their own.
        arch_offsets = ARCH_RADIUS * self._wheel_radius * np.array([-1, -0.75, 0, 0.75, 1])
        arch_x = np.add.outer(self._axles, arch_offsets).ravel()
        windscreen_middle = self.bonnet_length + self.windscreen_length / 2
        rear_window_middle = (self.roof_end + self.boot_start) / 2
        window_x = [windscreen_middle, rear_window_middle, *(self.pillar_ends - PILLAR_WIDTH), *self.pillar_ends]
        x = np.unique(np.clip([*outline_x, *arch_x, *window_x], 0, self.length).round(3))
        return x, np.interp(x, outline_x, outline_z)

    def _cross_sections(self, x: Array, top: Array) -> Array:
        """(S, 11, 3) points, from the (S,) position and height of each cross-section."""
        rng = self._rng
        distance_to_end = np.minimum(x, self.length - x)

        # Heights, (S,) each. The sill rises towards both ends, and the shoulder towards the rear.
        ground_clearance = rng.uniform(0.45, 0.8) * self._wheel_radius
        sill = ground_clearance + rng.uniform(0, 0.15) * np.exp(-distance_to_end / 0.3)
        shoulder = np.minimum(self.beltline + rng.uniform(0, 0.1) * (x / self.length - 0.3), top - 0.09)
        flank_bottom = np.minimum(np.maximum(sill, self._arch_height(x)), shoulder - 0.04)
        floor = np.minimum(sill, flank_bottom)
        widest = np.maximum(0.55 * shoulder + 0.1 * sill, 0.7 * flank_bottom + 0.3 * shoulder)
        window_top = np.maximum(np.minimum(top - 0.1, shoulder + 0.35 * self.beltline + 0.35), shoulder + 0.02)
        is_bed = self._style.has_open_bed & (x > self.boot_start + 0.05) & (x < self.length - 0.11)
        bed_depth = np.where(is_bed, 0.45, 0)

        # Half widths, (S,) each. The body narrows towards both ends, and the cabin towards the roof.
        taper_at_end = self.roundness * rng.uniform(0.03, 0.16)
        taper_length = rng.uniform(0.2, 0.5)
        flank_y = self.width / 2 * (1 - taper_at_end * np.exp(-distance_to_end / taper_length))
        cabin_fraction = np.clip((top - shoulder - 0.09) / (self.height - self.beltline - 0.09), 0, 1)
        roof_y = flank_y * (0.93 - cabin_fraction * self.roundness * rng.uniform(0.1, 0.22))
        window_fraction = (window_top - shoulder) / (top - shoulder)
        window_top_y = 0.96 * flank_y * (1 - window_fraction) + roof_y * window_fraction
        centre_y = np.zeros_like(x)

        section = [
            (centre_y, floor),
            (flank_y - 0.3, floor),
            (flank_y - 0.29, flank_bottom),
            (0.96 * flank_y, flank_bottom),
            (flank_y, widest),
            (0.96 * flank_y, shoulder),
            (window_top_y, window_top),
            (roof_y - 0.02, top - 0.055),
            (roof_y - 0.1, top - 0.03),
            (0.5 * roof_y, top - 0.008 - bed_depth),
            (centre_y, top - bed_depth),
        ]
        return np.stack([np.stack([x, y, z], axis=1) for y, z in section], axis=1)

    def _arch_height(self, x: Array) -> Array:
        """(S,): the height of the wheel arch at each x, or 0 away from the axles."""
        relative_distance = np.abs(x[:, None] - self._axles).min(axis=1) / (ARCH_RADIUS * self._wheel_radius)
        height = self._wheel_radius * (1 + ARCH_RADIUS * np.sqrt(np.maximum(1 - relative_distance**2, 0)))
        return np.where(relative_distance < 0.99, height, 0)

    def _close_ends(self, sections: Array) -> Array:
        """(S + 4, 11, 3): close each end with two narrower sections, and curve the ends as seen from above."""
        narrowing = np.array([[[1, 0, 1]], [[1, 0.55, 1]]])
        grid = np.concatenate([sections[0] * narrowing, sections, sections[-1] * narrowing[::-1]])
        front_sweep = self._rng.uniform(0.1, 0.42)
        rear_sweep = self._rng.uniform(0.05, 0.28)
        longitudinal = 1 - 2 * grid[..., 0] / self.length  # 1 at the nose, -1 at the tail
        lateral = np.abs(grid[..., 1] / (self.width / 2))  # 0 on the centre line, 1 at the flank
        sweep = self.roundness * np.where(longitudinal > 0, front_sweep, rear_sweep)
        grid[..., 0] += sweep * longitudinal * lateral**2.5
        return grid

    def _shell_materials(self, x: Array) -> Array:
        """(S + 3, BAND_COUNT): the material of each quad of the closed shell."""
        rng = self._rng
        quad_x = np.concatenate([[0, 0], (x[1:] + x[:-1]) / 2, [self.length] * 2])

        def is_between(start: float, end: float) -> Array:
            return (quad_x > start) & (quad_x < end)

        materials = np.full((len(quad_x), BAND_COUNT), Material.PAINT)
        # Number plates and lamps return light whatever the paint. Far away, they are all that is seen of a dark car.
        materials[[0, -1]] = Material.REFLECTOR
        materials[:, UNDERSIDE_BANDS] = Material.RUBBER
        is_end = (quad_x < 0.2) | (quad_x > self.length - 0.2)
        materials[is_end, BUMPER_BAND] = rng.choice([Material.REFLECTOR, Material.MATTE, Material.PAINT])
        materials[is_end, FLANK_BAND] = rng.choice([Material.REFLECTOR, Material.PAINT], p=(0.25, 0.75))

        has_rear_glazing = rng.random() < self._style.rear_glazing_probability
        side_windows_end = self.roof_end if has_rear_glazing else self.roof_start + 0.6
        is_pillar = np.any([is_between(end - PILLAR_WIDTH, end) for end in self.pillar_ends], axis=0)
        is_side_window = is_between(self.bonnet_length + 0.2, side_windows_end) & ~is_pillar
        materials[is_side_window, WINDOW_BAND] = Material.GLASS
        materials[is_between(self.bonnet_length, self.roof_start), TOP_BANDS] = Material.GLASS
        if has_rear_glazing:
            materials[is_between(self.roof_end, self.boot_start), TOP_BANDS] = Material.GLASS
        return materials

    def _wing_mirror(self) -> Solid:
        centre = (self.bonnet_length + 0.6 * self.windscreen_length, self.width / 2 + 0.03, self.beltline + 0.08)
        return ellipsoid(centre, (0.05, self._rng.uniform(0.07, 0.13), 0.065), Material.PAINT)

    def _interior(self) -> list[Solid]:
        """A floor and seats, which beams reach through the windows."""
        rng = self._rng
        floor_low = (self.bonnet_length + 0.1, 0, self.beltline - 0.3)
        floor_high = (self.boot_start - 0.1, 0.4 * self.width, self.beltline - 0.15)
        parts = [cuboid(floor_low, floor_high, Material.RUBBER)]
        y = 0.21 * self.width
        first_row = self.roof_start + rng.uniform(0.35, 0.6)
        for x in np.arange(first_row, self.roof_end, SEAT_ROW_SPACING):
            top = min(self.beltline + rng.uniform(0.2, 0.35), self.height - 0.14)
            backrest = cuboid((x, y - 0.23, self.beltline - 0.2), (x + 0.14, y + 0.23, top - 0.2), Material.RUBBER)
            headrest = cuboid((x + 0.05, y - 0.11, top - 0.18), (x + 0.16, y + 0.11, top), Material.RUBBER)
            parts += [backrest, headrest]
        return parts


def _roundness(height: float) -> float:
    """Tall vehicles have flatter sides and ends."""
    if height > 2.05:
        return 0.35
    if height > 1.75:
        return 0.65
    return 1.0
