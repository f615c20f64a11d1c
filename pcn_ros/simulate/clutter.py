"""What else stands in a street. Runs lie along +x from the origin; the rest stand on it."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from pcn_ros.simulate.people import bicycle
from pcn_ros.simulate.solids import Material, Solid, Vector, ball, blob, block, join, made_of, sheet, tube


def wall(length: float, rng: Generator) -> Solid:
    height, depth = rng.uniform(0.4, 2.4), rng.uniform(0.12, 0.5)
    parts = [block((0, 0, -0.3), (length, depth, height))]
    if rng.random() < 0.4:
        piers = np.arange(0, length, rng.uniform(1.5, 4))
        parts += [block((x, -0.08, 0), (x + 0.4, depth + 0.08, height + 0.25)) for x in piers]
    if rng.random() < 0.5:
        parts.append(block((0, 0, -0.3), (depth, rng.uniform(0.5, 6), height)))
    return join(parts)


def fence(length: float, rng: Generator) -> Solid:
    height, pitch = rng.uniform(0.7, 2), rng.uniform(0.2, 0.35) if rng.random() < 0.5 else rng.uniform(1, 2.5)
    x = np.arange(0, length, pitch)
    slat = sheet(np.array([[[0, 0, 0], [0, 0, height]], [[0.1, 0.05, 0], [0.1, 0.05, height]]]))
    slats = made_of(
        (slat.vertices + np.outer(x, (1, 0, 0))[:, None]).reshape(-1, 3),
        (slat.faces + 4 * np.arange(len(x))[:, None, None]).reshape(-1, 3),
        Material.MATTE,
    )
    rail = rng.uniform(0.03, 0.3)
    return join(
        [slats, *(block((0, 0, z - rail), (length, 0.05, z)) for z in np.linspace(height, 0.3, rng.integers(1, 4)))]
    )


def hedge(length: float, rng: Generator) -> Solid:
    height, depth = rng.uniform(0.5, 2.6), rng.uniform(0.5, 1.6)
    section = np.array([[0, 0.1, 0], [0, 0, 0.45], [0, 0.05, 0.9], [0, 0.5, 1], [0, 0.95, 0.9], [0, 1, 0]]) * (
        1,
        depth,
        height,
    )
    grid = section + np.outer(np.linspace(0, length, int(length / 0.5) + 4), (1, 0, 0))[:, None]
    grid[[0, -1], :, 1] = depth / 2
    grid[[1, -2], :, 0] = [[0.1], [length - 0.1]]
    return sheet(grid + rng.normal(0, rng.uniform(0.02, 0.2), grid.shape), Material.LEAVES)


def bank(length: float, rng: Generator) -> Solid:
    """A mound or an embankment: ground that a segmenter may leave standing."""
    x, y = np.meshgrid(np.linspace(0, 1, 9), np.linspace(0, 1, 7))
    z = rng.uniform(0.3, 2) * np.sqrt(np.abs(np.sin(np.pi * x))) * np.sin(np.pi * y) * rng.uniform(0.8, 1.2, x.shape)
    return sheet(
        np.dstack([x * length, y * rng.uniform(2, 9), z]), Material.LEAVES if rng.random() < 0.5 else Material.MATTE
    )


def building(length: float, rng: Generator) -> Solid:
    """A front with recessed doors and windows, some of them dark, and porches, steps and balconies."""
    height, depth = rng.uniform(2.2, 3.2) if rng.random() < 0.2 else rng.uniform(4, 12), rng.uniform(4, 12)
    bays = max(int(length / rng.uniform(1, 2)), 2)
    x, z = np.meshgrid(np.linspace(0, length, bays + 1), [-0.5, rng.uniform(0.3, 1.1), 2.15, height], indexing="ij")
    front = sheet(np.dstack([x, 0 * x, z]))
    opening = np.zeros((bays, 3), bool)
    opening[1::2, 1] = rng.random(bays // 2) < 0.7
    opening[1::2, 0] = opening[1::2, 1] & (rng.random(bays // 2) < 0.25)
    recess = rng.uniform(0.15, 1.5)
    parts = [front.keep(~np.repeat(opening.ravel(), 2)), block((0, recess, -0.5), (length, depth, height))]
    parts[1].material[4:6] = Material.GLASS if rng.random() < 0.5 else Material.MATTE
    parts += [block((end - 0.1, 0, -0.5), (end + 0.1, recess, height)) for end in (0.1, length - 0.1)]
    for start in rng.uniform(0, length, rng.integers(0, 4)):
        base = rng.choice([0, 0, rng.uniform(1, 3)])
        parts.append(
            block((start, -rng.uniform(0.15, 1.5), base), (start + rng.uniform(0.3, 3), 0, base + rng.uniform(0.3, 3)))
        )
    return join(parts)


def _foliage(centre: Vector, radii: Vector, rng: Generator) -> Solid:
    """A lumpy core, loose leaves, or both."""
    count = int(rng.integers(30, 160))
    spots = rng.normal(size=(count, 1, 3))
    spots *= rng.uniform(0.4, 1.1, (count, 1, 1)) / np.linalg.norm(spots, axis=2, keepdims=True)
    corners = spots * radii + centre + rng.normal(0, rng.uniform(0.06, 0.16) * np.mean(radii) ** 0.7, (count, 3, 3))
    leaves = made_of(corners.reshape(-1, 3), np.arange(3 * count).reshape(-1, 3), Material.LEAVES)
    lumps = ball(10) * rng.normal(rng.uniform(0.6, 1), rng.uniform(0.03, 0.16), (6, 11, 1))
    core, kind = sheet(lumps * radii + centre, Material.LEAVES), rng.random()
    return leaves if kind < 0.3 else core if kind < 0.5 else join([core, leaves])


def bush(rng: Generator) -> Solid:
    radii = rng.uniform(0.25, 1.3) * rng.uniform(0.6, 1.5, 3)
    return _foliage((0, 0, rng.uniform(0.3, 0.9) * radii[2]), radii, rng)


def weeds(rng: Generator) -> Solid:
    return _foliage((0, 0, 0.1), (*rng.uniform(0.3, 2, 2), rng.uniform(0.15, 0.6)), rng)


def tree(rng: Generator) -> Solid:
    trunk, radii = rng.uniform(1.2, 4), rng.uniform(0.7, 3) * rng.uniform(0.8, 1.3, 3)
    fork = np.array([*rng.normal(0, 0.15, 2), trunk + 0.3])
    parts = [
        tube((0, 0, -0.2), fork, rng.uniform(0.04, 0.35)),
        _foliage(fork + np.array([0, 0, 0.85 * radii[2]]), radii, rng),
    ]
    return join(parts + [tube(fork, fork + radii * (*rng.normal(0, 0.5, 2), 0.8), 0.06, sides=3) for _ in range(3)])


def pole(rng: Generator) -> Solid:
    """A row of bollards, a lamp post, a sign or a signal."""
    if rng.random() < 0.3:
        bollard = tube((0, 0, -0.2), (0, 0, rng.uniform(0.6, 1.6)), rng.uniform(0.03, 0.16))
        return join(bollard.moved((x, 0, 0)) for x in np.arange(rng.integers(1, 7)) * rng.uniform(1.2, 3))
    height = rng.uniform(1.6, 6)
    parts = [tube((0, 0, -0.2), (0, 0, height), rng.uniform(0.03, 0.14))]
    for _ in range(rng.integers(0, 3)):
        half, top = rng.uniform(0.12, 0.45), rng.uniform(0.6, 1) * min(height, 3.5)
        parts.append(block((0, -half, top - rng.uniform(0.2, 0.9)), (rng.choice([0.05, 0.3]), half, top)))
    return join(parts)


def board(rng: Generator) -> Solid:
    """A notice board or a bus shelter."""
    half, base = rng.uniform(0.3, 2), rng.uniform(0.1, 2.4)
    top = base + rng.uniform(0.5, 2)
    parts = [block((0, 0, base), (0.08, half, top)), block((0, half - 0.08, 0), (0.08, half, top))]
    if top > 2.1 and half > 1:
        parts += [block((0, 0, top), (1.4, half, top + 0.1)), block((0, half - 0.05, base), (1.2, half, top))]
    return join(parts).mirrored()


def bins(rng: Generator) -> Solid:
    """Bins, cabinets, planters or a skip, alone or in a row."""
    size = rng.uniform((0.3, 0.3, 0.4), (1.5, 1.1, 2))
    count = rng.choice([1, 1, 1, 2, 3, 4])
    if rng.random() < 0.1:
        size, count = rng.uniform((1.5, 1, 0.8), (6, 2.6, 2.7)), 1
    one = block((0, 0, 0), size) if rng.random() < 0.7 else tube((0, 0, 0), (0, 0, size[2]), size[1] / 2, sides=10)
    # Worn, rounded or stacked on something.
    if rng.random() < 0.25:
        one = blob(size / 2, size / 2, squareness=rng.uniform(0.5, 1))
    if rng.random() < 0.2:
        one = one.moved((0, 0, rng.uniform(0.2, 1.5)))
    return join(one.moved((i * (size[0] + 0.12), rng.normal(0, 0.06), 0), rng.normal(0, 0.1)) for i in range(count))


def furniture(rng: Generator) -> Solid:
    """A bench, tables and chairs, or a heap of odds and ends."""
    parts = []
    for _ in range(rng.integers(2, 8)):
        centre, half = rng.uniform((-1, -0.5, 0.2), (1, 0.5, 1.1)), rng.uniform(0.02, 0.6, 3) ** 1.5 + 0.02
        parts.append(block(centre - half, centre + half) if rng.random() < 0.7 else blob(centre, half + 0.1))
        parts.append(tube(centre * (1, 1, 0), centre, 0.03, sides=3))
    return join(parts)


def parked_bicycles(rng: Generator) -> Solid:
    return join(bicycle(rng).moved((0, 0.6 * i, 0), rng.normal(0, 0.2)) for i in range(rng.integers(1, 5)))


RUNS: dict[Callable[[float, Generator], Solid], float] = {wall: 3, fence: 3, hedge: 4, bank: 1}
THINGS: dict[Callable[[Generator], Solid], float] = {
    bush: 8, weeds: 3, tree: 5, pole: 5, board: 1.5, bins: 4, furniture: 1.5, parked_bicycles: 0.6,
}  # fmt: skip
