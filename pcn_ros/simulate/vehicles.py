"""Procedural cars, vans, trucks and buses."""

import numpy as np
from numpy.random import Generator

from pcn_ros.simulate.body import Body
from pcn_ros.simulate.builds import BUILDS
from pcn_ros.simulate.shapes import Shape
from pcn_ros.simulate.solids import Material, Solid, block, join, tube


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
    parts = Body(build, np.array([length, width, height]), axles, wheel, rng).parts()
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
