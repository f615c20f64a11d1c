"""Clutter that is easily taken for a person or a car. Boundaries run along +x from the origin; the rest stand on it."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from pcn_ros.simulate import clutter
from pcn_ros.simulate.solids import Material, Solid, cuboid, cylinder, ellipsoid, grid_surface, merge, sphere_grid


def post(rng: Generator) -> Solid:
    """A bollard, a hydrant, a parking meter or a letter box: about as tall as a person, and stiffer."""
    height = rng.uniform(0.6, 2.1)
    radius = rng.uniform(0.03, 0.2)
    if rng.random() < 0.7:
        parts = [cylinder((0, 0, -0.2), (0, 0, height), radius, sides=8)]
    else:
        parts = [cuboid((-radius, -rng.uniform(0.05, 0.35), -0.2), (radius, radius, height))]
    for _ in range(rng.integers(3)):
        half = rng.uniform((0.04, 0.08, 0.08), (0.22, 0.3, 0.4))
        centre = np.array([*rng.normal(0, 0.06, 2), height * rng.uniform(0.5, 1)])
        parts.append(cuboid(centre - half, centre + half) if rng.random() < 0.6 else ellipsoid(centre, half))
    return merge(parts)


def sapling(rng: Generator) -> Solid:
    """A young tree between stakes, or a trunk in weeds or ivy."""
    top = np.array([*rng.normal(0, 0.12, 2), rng.uniform(1.5, 3.5)])
    parts = [cylinder((0, 0, -0.2), top, rng.uniform(0.04, 0.3), sides=8)]
    for x, y in rng.normal(0, 0.25, (rng.integers(4), 2)):
        parts.append(cylinder((x, y, 0), (x, y, rng.uniform(0.8, 2)), 0.04, sides=4))
    for _ in range(rng.integers(1, 4)):
        parts.append(clutter.foliage(top * rng.uniform(0.1, 1.3), rng.uniform(0.15, 0.6, 3), rng))
    return merge(parts)


def tree_trunk(rng: Generator) -> Solid:
    """A rough trunk that widens towards its foot. Its crown is bare, or too high for the sensor."""
    heights = np.linspace(-0.2, rng.uniform(1.4, 4.5), 8)
    radii = rng.uniform(0.06, 0.3) * (1 + rng.uniform(0, 1.2) * np.exp(-heights / rng.uniform(0.3, 1.2)))
    angles = np.linspace(0, 2 * np.pi, 9)
    rings = np.dstack([np.outer(radii, np.cos(angles)), np.outer(radii, np.sin(angles)), np.outer(heights, np.ones(9))])
    rings[..., :2] += rng.normal(0, 0.025, (len(heights), 1, 2)).cumsum(axis=0)
    return grid_surface(rings, Material.LEAVES if rng.random() < 0.3 else Material.MATTE)


def thicket(rng: Generator) -> Solid:
    """Loose twigs and tall weeds, which beams go far into. Some of its clumps have a person's size."""
    clumps = rng.normal(0, rng.uniform((0.5, 0.3), (3, 1.5)), (rng.integers(3, 16), 2))
    tops = rng.uniform(0.4, 2.6, len(clumps))
    clump_of_twig = rng.integers(len(clumps), size=rng.integers(150, 900))
    places = clumps[clump_of_twig] + rng.normal(0, rng.uniform(0.12, 0.5), (len(clump_of_twig), 2))
    centres = np.column_stack([places, tops[clump_of_twig] * rng.random(len(places))])
    corners = centres[:, None] + rng.normal(0, rng.uniform(0.04, 0.11), (len(centres), 3, 3))
    return Solid.of_material(corners.reshape(-1, 3), np.arange(3 * len(centres)).reshape(-1, 3), Material.LEAVES)


def conifer(rng: Generator) -> Solid:
    """A column or a cone of leaves, perhaps in a pot."""
    radius = rng.uniform(0.2, 0.7)
    half_height = rng.uniform(0.5, 1.3)
    base = rng.choice([0, rng.uniform(0.2, 0.7)])
    outline = sphere_grid(10) * rng.normal(1, rng.uniform(0.02, 0.15), (6, 11, 1))
    outline[..., :2] *= 1 - rng.uniform(0, 0.7) * outline[..., 2:]
    leaves = grid_surface(outline * (radius, radius, half_height) + (0, 0, base + 0.9 * half_height), Material.LEAVES)
    return merge([leaves, cylinder((0, 0, -0.1), (0, 0, base), rng.uniform(0.05, 0.35), sides=8)])


def shrubbery(rng: Generator) -> Solid:
    """Bushes that have grown together, to about a car's size."""
    spread = rng.uniform((0.3, 0.1), (1.5, 0.6))
    bushes = []
    for x, y in rng.normal(0, spread, (rng.integers(2, 7), 2)):
        radii = rng.uniform((0.4, 0.4, 0.4), (1.2, 1, 1))
        bushes.append(clutter.foliage((x, y, 0.7 * radii[2]), radii, rng))
    return merge(bushes)


def clipped_hedge(rng: Generator) -> Solid:
    """A short, squared hedge, often on a low wall."""
    half = rng.uniform((0.6, 0.3, 0.4), (2.8, 1.1, 0.95))
    outline = sphere_grid(14, rng.uniform(0.6, 1)) * half + (0, 0, 0.85 * half[2])
    parts = [grid_surface(outline + rng.normal(0, rng.uniform(0.01, 0.08), outline.shape), Material.LEAVES)]
    if rng.random() < 0.4:
        parts.append(cuboid((-half[0], -half[1] - 0.1, 0), (half[0], half[1] + 0.1, rng.uniform(0.3, 0.9))))
    return merge(parts)


def wall_corner(rng: Generator) -> Solid:
    """Two short walls at a right angle look like the two visible sides of a vehicle."""
    height = rng.uniform(0.7, 2.8)
    return merge(
        [
            cuboid((0, 0, -0.2), (rng.uniform(1, 6), 0.25, height)),
            cuboid((0, 0, -0.2), (0.25, rng.uniform(0.5, 3), height * rng.uniform(0.8, 1.2))),
        ]
    )


def stairs(rng: Generator) -> Solid:
    width = rng.uniform(1, 3)
    steps = rng.integers(3, 10)
    parts = [cuboid((0.3 * step, 0, 0), (0.3 * steps + 0.8, width, 0.18 * (step + 1))) for step in range(steps)]
    rails = [cylinder((0, y, 0.9), (0.3 * steps, y, 0.18 * steps + 0.9), 0.04, sides=4) for y in (0, width)]
    return merge(parts + rails)


def road_works(rng: Generator) -> Solid:
    """Cones, barrels and folding signs."""
    parts = []
    for x in np.arange(rng.integers(1, 6)) * rng.uniform(0.8, 3):
        height = rng.uniform(0.5, 1.4)
        if rng.random() < 0.6:
            taper = rng.uniform(0.15, 1)
            outline = sphere_grid(8, 1)
            outline = outline * np.where(outline[..., 2:] > 0, (taper, taper, 1), 1)
            parts.append(grid_surface(outline * (0.22, 0.22, height / 2) + (x, 0, height / 2), Material.REFLECTOR))
        else:
            profile = ((x - 0.3, 0), (x, height), (x + 0.3, 0))
            parts.append(grid_surface(np.array([[(along, -0.3, z), (along, 0.3, z)] for along, z in profile])))
    return merge(parts)


def scooters(rng: Generator) -> Solid:
    """Parked, with no rider."""
    parts = [cylinder((x, -0.06, 0.28), (x, 0.06, 0.28), 0.28, Material.RUBBER, 10) for x in (-0.65, 0.65)]
    parts += [
        ellipsoid((-0.3, 0, 0.6), rng.uniform((0.45, 0.15, 0.18), (0.7, 0.25, 0.3)), Material.PAINT),
        ellipsoid((0.45, 0, 0.75), rng.uniform((0.1, 0.15, 0.25), (0.3, 0.25, 0.45)), Material.PAINT),
        cylinder((0.4, -0.33, 1.05), (0.4, 0.33, 1.05), 0.03, sides=4),
    ]
    if rng.random() < 0.4:
        parts.append(ellipsoid((-0.8, 0, 1), (0.2, 0.22, 0.15), squareness=0.5))
    scooter = merge(parts)
    return merge(scooter.moved((0, 0.9 * place, 0), rng.normal(0, 0.15)) for place in range(rng.integers(1, 4)))


def cafe_table(rng: Generator) -> Solid:
    parts = [
        cylinder((0, 0, 0.7), (0, 0, 0.75), rng.uniform(0.3, 0.55), sides=8),
        cylinder((0, 0, 0), (0, 0, 0.7), 0.05),
    ]
    for yaw in rng.uniform(0, 2 * np.pi, rng.integers(1, 5)):
        parts.append(seat(0.45).moved((-0.7, 0, 0)).moved(yaw=yaw))
    if rng.random() < 0.5:
        radius = rng.uniform(0.8, 1.6)
        is_open = rng.random() < 0.5
        parasol = ellipsoid((0, 0, 2.2), (radius, radius, 0.25) if is_open else (0.15, 0.15, 0.9))
        parts += [cylinder((0, 0, 0), (0, 0, 2.3), 0.03), parasol]
    return merge(parts)


def seat(width: float) -> Solid:
    """A chair or a bench, for someone who faces +x."""
    half = width / 2
    legs = [cylinder((x, y, 0), (x, y, 0.42), 0.025, sides=4) for x in (-0.2, 0.2) for y in (-half, half)]
    back = cuboid((-0.27, -half, 0.5), (-0.22, half, 0.88))
    return merge([cuboid((-0.22, -half, 0.4), (0.22, half, 0.45)), back, *legs])


def guard_rail(length: float, rng: Generator) -> Solid:
    top = rng.uniform(0.6, 1.1)
    posts = [cuboid((x, 0.05, -0.2), (x + 0.1, 0.15, top)) for x in np.arange(0, length, rng.uniform(1.3, 4))]
    return merge([cuboid((0, 0, top - rng.uniform(0.05, 0.35)), (length, 0.05, top)), *posts])


def barriers(length: float, rng: Generator) -> Solid:
    """Concrete or plastic blocks in a row."""
    pitch = rng.uniform(1, 4)
    size = np.array([pitch - rng.uniform(0, 0.6), rng.uniform(0.3, 0.7), rng.uniform(0.6, 1.3)])
    return merge(cuboid((x, 0, 0), np.add((x, 0, 0), size)) for x in np.arange(0, length, pitch))


def overgrown_wall(length: float, rng: Generator) -> Solid:
    parts = [clutter.wall(length, rng) if rng.random() < 0.5 else clutter.fence(length, rng)]
    for x in rng.uniform(0, length, int(length / 1.5) + 1):
        parts.append(clutter.foliage((x, 0.4, rng.uniform(0.4, 1.8)), rng.uniform(0.3, 1, 3), rng))
    return merge(parts)


# How common each is.
BOUNDARIES: dict[Callable[[float, Generator], Solid], float] = {guard_rail: 2, barriers: 1, overgrown_wall: 3}
FREESTANDING: dict[Callable[[Generator], Solid], float] = {
    post: 7,
    sapling: 3,
    tree_trunk: 3,
    thicket: 4,
    conifer: 3,
    shrubbery: 3,
    clipped_hedge: 3,
    wall_corner: 1.5,
    stairs: 1,
    road_works: 1.2,
    scooters: 1,
    cafe_table: 1,
}
