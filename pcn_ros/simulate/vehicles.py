"""Procedural cars, vans, trucks and buses: a body lofted along a side profile, with windows, wheels and seats."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from pcn_ros.geometry import Array
from pcn_ros.simulate.shapes import Shape
from pcn_ros.simulate.solids import Material, Solid, blob, block, join, sheet, tube

Span = tuple[float, float]


@dataclass(frozen=True)
class Build:
    """Ranges in metres. Bonnet, screen, rear window and boot are lengths along the vehicle."""

    share: float
    length: Span
    width: Span
    height: Span
    bonnet: Span
    screen: Span
    rear_window: Span
    boot: Span = (0.04, 0.14)
    waist: Span = (0.6, 0.68)
    wheel: Span = (0.28, 0.33)
    glazed: float = 1.0  # the chance of windows behind the front doors
    open_bed: bool = False


BUILDS = {
    "car": {
        "micro": Build(1.5, (2.5, 3.1), (1.48, 1.62), (1.48, 1.58), (0.3, 0.5), (0.5, 0.7), (0.1, 0.25)),
        "city": Build(25, (3.3, 3.8), (1.5, 1.66), (1.38, 1.58), (0.55, 0.9), (0.6, 0.8), (0.2, 0.5)),
        "hatchback": Build(32, (3.65, 4.25), (1.58, 1.77), (1.4, 1.55), (0.8, 1.1), (0.65, 0.9), (0.3, 0.75)),
        "saloon": Build(11, (4.0, 4.8), (1.64, 1.83), (1.36, 1.5), (1, 1.35), (0.65, 0.9), (0.6, 1), (0.3, 0.8)),
        "estate": Build(9, (4.05, 4.75), (1.64, 1.82), (1.41, 1.55), (1, 1.3), (0.7, 0.9), (0.3, 0.7)),
        "mpv": Build(8, (3.7, 4.6), (1.62, 1.82), (1.55, 1.82), (0.65, 1), (0.7, 1.1), (0.12, 0.45)),
        "suv": Build(
            7, (3.8, 4.95), (1.68, 1.96), (1.6, 1.95), (1, 1.35), (0.35, 0.8), (0.1, 0.55), wheel=(0.33, 0.4)
        ),
        "sports": Build(
            4, (3.8, 4.6), (1.68, 2), (1.1, 1.36), (1.1, 1.7), (0.6, 0.9), (0.6, 1.2), (0.2, 0.8), (0.62, 0.72)
        ),
        "limousine": Build(2, (4.7, 5.5), (1.78, 2), (1.3, 1.55), (1.3, 1.7), (0.5, 0.8), (0.45, 0.8), (0.7, 1.2)),
        "pickup": Build(
            2, (4.6, 5.7), (1.74, 2.05), (1.6, 1.95), (1.1, 1.4), (0.45, 0.7), (0.08, 0.2), (1.4, 2.2),
            wheel=(0.35, 0.42), open_bed=True,
        ),
    },
    "van": {
        "minibus": Build(
            6, (4.2, 5.3), (1.7, 1.96), (1.78, 2.1), (0.5, 1), (0.55, 0.95), (0.08, 0.3), waist=(0.53, 0.62),
            glazed=0.6,
        ),
        "panel": Build(
            4, (4.8, 6.6), (1.85, 2.08), (2.1, 2.75), (0.55, 0.95), (0.7, 1.2), (0.05, 0.15), waist=(0.46, 0.54),
            wheel=(0.33, 0.37), glazed=0.25,
        ),
    },
    "bus": {
        "bus": Build(
            1, (7.5, 13.5), (2.3, 2.55), (2.8, 3.7), (0.04, 0.1), (0.15, 0.5), (0.06, 0.2), waist=(0.38, 0.52),
            wheel=(0.44, 0.52),
        ),
    },
    "truck": {
        "cab": Build(
            1, (1.7, 2.4), (2, 2.5), (2.2, 3.4), (0.05, 0.4), (0.15, 0.45), (0.04, 0.08), waist=(0.52, 0.62),
            wheel=(0.38, 0.52), glazed=0,
        ),
    },
}  # fmt: skip


def vehicle(label: str, rng: Generator) -> Shape:
    builds = list(BUILDS[label].values())
    shares = np.array([build.share for build in builds])
    build = builds[rng.choice(len(builds), p=shares / shares.sum())]
    # Long vehicles of a build tend to be wide too.
    bulk = rng.random()
    length, width = (
        float(np.interp(0.7 * bulk + 0.3 * rng.random(), (0.1, 0.9), s)) for s in (build.length, build.width)
    )
    height, wheel = rng.uniform(*build.height), rng.uniform(*build.wheel)
    overhang = min(0.19 * length, 2.3) * rng.uniform(0.85, 1.15, 2)
    axles = [1.2] if label == "truck" else [overhang[0], length - overhang[1]]
    parts = _body(build, np.array([length, width, height]), axles, wheel, rng)
    if label == "truck":
        load, rear_axles = _load(length, width, height, wheel, rng)
        parts += load
        axles += rear_axles
    for axle in axles:
        parts.append(
            tube((axle, width / 2 - 0.75 * wheel, wheel), (axle, width / 2 - 0.02, wheel), wheel, Material.RUBBER, 12)
        )
    # The parts run backwards from the nose, on the left side.
    return Shape.of(label, join(parts).mirrored().moved(scale=(-1, 1, 1)))


def _body(build: Build, size: Array, axles: list[float], wheel: float, rng: Generator) -> list[Solid]:
    length, width, height = size
    bonnet, screen, rear_window, boot = (
        rng.uniform(*span) for span in (build.bonnet, build.screen, build.rear_window, build.boot)
    )
    waist = height * rng.uniform(*build.waist)
    roof_start = bonnet + screen
    roof_end = max(length - boot - rear_window, roof_start + 0.5)
    tail = min(roof_end + rear_window, length - 0.04)
    roof = np.linspace(roof_start, roof_end, 6)
    roof_height = height - rng.uniform(0.02, 0.09) * np.linspace(-1, 1, 6) ** 2
    nose = waist * rng.uniform(0.68, 0.92)
    deck = waist + (0 if build.open_bed else rng.uniform(0, 0.12))
    bumper = rng.uniform(0.42, 0.62) * min(waist, 1.2)
    knots = [
        0,
        min(0.07, bonnet / 3),
        min(0.3, bonnet / 1.5),
        bonnet,
        *roof,
        tail,
        max(length - 0.1, tail + 0.01),
        length,
    ]
    tops = [bumper, 0.92 * nose, 0.7 * nose + 0.3 * waist, waist + 0.03, *roof_height, deck, deck - 0.04, bumper + 0.1]

    pillars = np.linspace(roof_start, roof_end, max(3, round((roof_end - roof_start) / 1.1) + 1))[1:]
    arches = np.add.outer(axles, 1.15 * wheel * np.array([-1, -0.75, 0, 0.75, 1])).ravel()
    panes = [bonnet + screen / 2, (roof_end + tail) / 2, *(pillars - 0.14), *pillars]
    x = np.unique(np.clip([*knots, *arches, *panes], 0, length).round(3))
    top = np.interp(x, knots, tops)
    end_gap = np.minimum(x, length - x)
    sill = rng.uniform(0.45, 0.8) * wheel + rng.uniform(0, 0.15) * np.exp(-end_gap / 0.3)
    to_axle = np.abs(x[:, None] - axles).min(axis=1) / (1.15 * wheel)
    arch = np.where(to_axle < 0.99, wheel * (1 + 1.15 * np.sqrt(np.maximum(1 - to_axle**2, 0))), 0)
    shoulder = np.minimum(waist + rng.uniform(0, 0.1) * (x / length - 0.3), top - 0.09)
    bottom = np.minimum(np.maximum(sill, arch), shoulder - 0.04)
    cabin = np.clip((top - shoulder - 0.09) / (height - waist - 0.09), 0, 1)
    upright = 0.35 if height > 2.05 else 0.65 if height > 1.75 else 1.0
    side = width / 2 * (1 - upright * rng.uniform(0.03, 0.16) * np.exp(-end_gap / rng.uniform(0.2, 0.5)))
    eaves = side * (0.93 - cabin * upright * rng.uniform(0.1, 0.22))
    glass_top = np.maximum(np.minimum(top - 0.1, shoulder + 0.35 * waist + 0.35), shoulder + 0.02)
    lean = (glass_top - shoulder) / (top - shoulder)
    bed = np.where(build.open_bed & (x > tail + 0.05) & (x < length - 0.11), 0.45, 0)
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
    grid = np.stack([np.stack([x, y, z], axis=1) for y, z in section], axis=1)
    # Close both ends, then bow them, so that the nose, the screen and the tail are curved in plan.
    grid = np.concatenate(
        [grid[:1] * (1, 0, 1), grid[:1] * (1, 0.55, 1), grid, grid[-1:] * (1, 0.55, 1), grid[-1:] * (1, 0, 1)]
    )
    along = 1 - 2 * grid[..., 0] / length
    bow = upright * np.where(along > 0, rng.uniform(0.1, 0.42), rng.uniform(0.05, 0.28))
    grid[..., 0] += bow * along * np.abs(grid[..., 1] / (width / 2)) ** 2.5

    middle = np.concatenate([[0, 0], (x[1:] + x[:-1]) / 2, [length, length]])
    material = np.full((len(middle), len(section) - 1), Material.PAINT)
    material[:, :3] = Material.RUBBER
    # Number plates and lamps return light whatever the paint. Far away, they are all that is seen of a dark car.
    material[[0, -1], 3:] = Material.REFLECTOR
    ends = (middle > length - 0.2) | (middle < 0.2)
    material[ends, 3] = rng.choice([Material.REFLECTOR, Material.MATTE, Material.PAINT])
    material[ends, 4] = rng.choice([Material.REFLECTOR, Material.PAINT], p=(0.25, 0.75))
    glazed = rng.random() < build.glazed
    pillar = ((middle[:, None] > pillars - 0.14) & (middle[:, None] < pillars)).any(axis=1)
    material[(middle > bonnet + 0.2) & (middle < (roof_end if glazed else roof_start + 0.6)) & ~pillar, 5] = (
        Material.GLASS
    )
    material[((middle > bonnet) & (middle < roof_start)) | (glazed & (middle > roof_end) & (middle < tail)), 8:] = (
        Material.GLASS
    )

    mirror = (bonnet + 0.6 * screen, width / 2 + 0.03, waist + 0.08)
    parts = [sheet(grid, material), blob(mirror, (0.05, rng.uniform(0.07, 0.13), 0.065), Material.PAINT)]
    parts.append(block((bonnet + 0.1, 0, waist - 0.3), (tail - 0.1, 0.4 * width, waist - 0.15), Material.RUBBER))
    for row in np.arange(roof_start + rng.uniform(0.35, 0.6), roof_end, 0.9):
        seat, head = 0.21 * width, min(waist + rng.uniform(0.2, 0.35), height - 0.14)
        parts.append(block((row, seat - 0.23, waist - 0.2), (row + 0.14, seat + 0.23, head - 0.2), Material.RUBBER))
        parts.append(block((row + 0.05, seat - 0.11, head - 0.18), (row + 0.16, seat + 0.11, head), Material.RUBBER))
    return parts


def _load(cab: float, width: float, height: float, wheel: float, rng: Generator) -> tuple[list[Solid], list[float]]:
    """A truck's chassis with a box, a flat bed or a tank, and its rear axles."""
    start, end = cab + 0.12, cab + rng.uniform(3, 5.5 + 8 * (width - 2))
    deck, kind = 2 * wheel + 0.12, rng.random()
    top = min(height + rng.uniform(0, 0.9), 4) if kind < 0.65 else deck + rng.uniform(0.4, 1.3)
    parts = [
        block((cab, 0, wheel), (end - 0.1, 0.45, deck), Material.RUBBER),
        block((end - 0.2, 0, wheel), (end - 0.1, 0.47 * width, wheel + 0.15)),
        block((start, 0.4, 0.8 * wheel), (start + rng.uniform(0.6, 2), width / 2, deck - 0.15)),
        block((start, 0, deck), (end, width / 2, top)),
    ]
    if kind > 0.9:
        parts[-1] = tube(
            (start, 0, deck + 0.45 * width), (end, 0, deck + 0.45 * width), 0.48 * width, Material.PAINT, 12
        )
    last = end - rng.uniform(0.2, 0.3) * (end - cab)
    return parts, [last, last - 1.3] if end > 8.5 else [last]
