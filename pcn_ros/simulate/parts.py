"""Procedural CAD parts: plates, brackets, housings, gears, pipes and turned and moulded shapes."""

from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise

import numpy as np
from manifold3d import CrossSection, Manifold, ManifoldError, OpType
from numpy.random import Generator
from scipy.spatial.transform import Rotation
from trimesh.remesh import subdivide_to_size

from pcn_ros.geometry import Array
from pcn_ros.simulate import outlines
from pcn_ros.simulate.outlines import between, disc, footprint, openings, polygon, rectangle, union

# Turns that bring each side to the top, the top itself twice as often.
SIDES = (
    Rotation.from_euler("xy", [(0, 0), (0, 0), (180, 0), (90, 0), (-90, 0), (0, 90), (0, -90)], True)
    .as_matrix()
    .round()
)


def _slab(outline: CrossSection, low: float, high: float) -> Manifold:
    # manifold3d can crash on a union with the extrusion of nothing.
    if outline.is_empty():
        return Manifold()
    return Manifold.extrude(outline, high - low).translate((0, 0, low))


def _turned(profile: CrossSection, rng: Generator, degrees: float = 360) -> Manifold:
    return Manifold.revolve(profile, int(rng.choice([20, 32, 48, 72])), degrees)


def _sphere(radius: float, count: int) -> Array:
    heights = np.linspace(-1, 1, count)
    angles = np.pi * (3 - np.sqrt(5)) * np.arange(count)
    return radius * np.column_stack(
        [np.sqrt(1 - heights**2) * [np.cos(angles), np.sin(angles)][i] for i in (0, 1)] + [heights]
    )


def _rounded_block(rng: Generator, size: Array, radius: float) -> Manifold:
    """With fillets, or chamfers where the ball at each corner is an octahedron."""
    radius = min(radius, 0.45 * size.min())
    ball = np.asarray(Manifold.sphere(radius, int(rng.choice([4, 12, 20, 28]))).to_mesh64().vert_properties)
    corners = (np.indices((2, 2, 2)).reshape(3, -1).T - 0.5) * (size - 2 * radius)
    return Manifold.hull_points((corners[:, None] + ball).reshape(-1, 3))


def _worked(rng: Generator, solid: Manifold, most: int) -> Manifold:
    """Add holes, pockets, bosses, ribs and lettering, each from one of the six sides."""
    for _ in range(rng.integers(most + 1)):
        if solid.is_empty():
            break
        turn = SIDES[rng.integers(len(SIDES))]
        solid = solid.transform(np.column_stack([turn, np.zeros(3)]))
        low, high = np.reshape(solid.bounding_box(), (2, 3))
        (length, width, depth), top, kind = high - low, high[2], rng.integers(8)
        shape = outlines.lettering(rng) if kind >= 6 else openings(rng, length, width)
        if kind == 5:
            pitch = between(rng, 6, 50)
            shape = union([rectangle(length, between(rng, 1, 5)).translate((0, pitch * i)) for i in range(-2, 2)])
        shape = shape.translate((low + high)[:2] / 2)
        relief = between(rng, 0.3, 2) if kind >= 6 else between(rng, 0.8, 20)
        if kind < 3:
            solid -= _slab(shape, low[2] - 1, top + 1)
            if kind == 0:
                solid -= _slab(shape.offset(between(rng, 0.5, 3)), top - min(relief, depth / 2), top + 1)
        elif kind in (3, 6):
            solid -= _slab(shape, top - relief, top + 1)
        else:
            floor = top - min(depth / 2, 15) * rng.uniform(0.5, 1.9)
            solid += _slab(shape ^ solid.slice(floor + 0.01).hull().offset(-0.05), floor, top + relief)
        solid = solid.transform(np.column_stack([turn.T, np.zeros(3)]))
    return solid


def plate(rng: Generator) -> Manifold:
    length, width, thickness = between(rng, 25, 180), between(rng, 14, 110), between(rng, 1, 25)
    if rng.random() < 0.3:
        return _worked(rng, _rounded_block(rng, np.array([length, width, thickness]), between(rng, 0.5, 8)), 5)
    return _worked(rng, _slab(footprint(rng, length, width), 0, thickness), 5)


def bracket(rng: Generator) -> Manifold:
    """Sheet metal, bent up to three times."""
    legs = rng.integers(2, 5)
    angles = np.radians(np.cumsum([0, *rng.choice([90, 90, 90, -90, -90, 45, -30, 15, 120], legs - 1)]))
    steps = np.column_stack([np.cos(angles), np.sin(angles)]) * [[between(rng, 12, 80)] for _ in range(legs)]
    joints, thickness = np.vstack([[0, 0], np.cumsum(steps, axis=0)]), between(rng, 1, 12)
    profile = union([outlines.stroke(start, end, thickness, rng.choice([4, 24])) for start, end in pairwise(joints)])
    if rng.random() < 0.6:
        fillet = between(rng, 1, 12)
        profile = profile.offset(fillet).offset(-fillet)
    solid = _slab(profile, 0, between(rng, 14, 90))
    if rng.random() < 0.3:
        solid += _slab(CrossSection.hull_points(joints[1] + 0.6 * (joints[:3] - joints[1])), 4, 4 + thickness)
    return _worked(rng, solid, 5)


def housing(rng: Generator) -> Manifold:
    size, wall = np.array([between(rng, 30, 120), between(rng, 25, 90), between(rng, 10, 60)]), between(rng, 1, 6)
    if rng.random() < 0.5:
        radius = between(rng, 1, 25)
        hollow = _rounded_block(rng, size * (1, 1, 2) - (2 * wall, 2 * wall, 0), max(radius - wall, 0.5))
        return _worked(rng, _rounded_block(rng, size, radius) - hollow.translate((0, 0, size[2] / 2 + wall)), 5)
    outline, draft = footprint(rng, *size[:2]), rng.choice([1, 1, rng.uniform(0.6, 1.3)])
    outer, inner = (
        Manifold.extrude(each, size[2], scale_top=(draft, draft)) for each in (outline, outline.offset(-wall))
    )
    solid = outer - inner.translate((0, 0, wall))
    if rng.random() < 0.4:
        solid += _slab(outline.offset(between(rng, 4, 22)), 0, wall)
    return _worked(rng, solid, 5)


def gear(rng: Generator) -> Manifold:
    radius, width = between(rng, 12, 70), between(rng, 3, 30)
    hub = radius * rng.uniform(0.15, 0.5)
    solid = _slab(outlines.gear(rng, radius), 0, width)
    if rng.random() < 0.6:
        solid -= _slab(disc(radius * rng.uniform(0.55, 0.8), 48), width * rng.uniform(0.3, 0.9), width + 1)
    solid += _slab(disc(hub, 32), 0, width * rng.uniform(1, 2))
    return _worked(rng, solid - _slab(disc(hub * rng.uniform(0.3, 0.8)), -1, 3 * width), 2)


def pipe(rng: Generator) -> Manifold:
    radius, length = between(rng, 6, 45), between(rng, 20, 110)
    bore = disc(max(radius - between(rng, 1, 8), 1), 24)
    ring = disc(radius, int(rng.choice([16, 24, 32, 64]))) - bore
    solid = _slab(ring, 0, length)
    if rng.random() < 0.5:
        bend = radius * rng.uniform(1.2, 4)
        elbow = _turned(ring.translate((bend, 0)), rng, rng.choice([45, 90, 180]))
        solid += elbow.rotate((-90, 0, 0)).translate((-bend, 0, 0.01))
    elif rng.random() < 0.5:
        solid += _slab(ring.scale((0.7, 0.7)), 0, 2 * radius).rotate((90, 0, 0)).translate((0, 0, length / 2))
    if rng.random() < 0.6:
        solid += _slab(disc(radius + between(rng, 3, 25), 48) - bore, length - between(rng, 2, 12), length + 0.5)
    return _worked(rng, solid, 2)


def turned(rng: Generator) -> Manifold:
    """Shafts, pulleys, bottles and bowls."""
    count, radius = rng.integers(1, 6), between(rng, 10, 60)
    radii = radius * rng.uniform(0.35, 1, (count, 1)) * rng.choice([1, 1, 1, 0.8, 1.25], (count, 2))
    heights = np.cumsum([0, *(between(rng, 3, 45) for _ in range(count))]).repeat(2)[1:-1]
    side = np.column_stack([radii.ravel(), heights])
    profile = polygon(np.vstack([side, side[::-1] * (-1, 1)]))
    if rng.random() < 0.65:
        fillet = between(rng, 1, max(min(radii.min(), heights[-1] / 2), 1.1) * 0.95)
        profile = profile.offset(fillet).offset(-2 * fillet).offset(fillet)
    if rng.random() < 0.35:
        wall = between(rng, 1.5, 6)
        profile -= profile.offset(-wall) + rectangle(400, heights[-1]).translate((0, 1.2 * heights[-1]))
    return _worked(rng, _turned(profile, rng), 3)


def moulded(rng: Generator) -> Manifold:
    """Free forms: the hulls of a few balls, some fine and some coarse."""
    lumps = []
    for _ in range(rng.integers(1, 3)):
        count = int(rng.choice([20, 80, 400, 1200]))
        balls = [_sphere(between(rng, 5, 40), count) + rng.normal(0, 16, 3) for _ in range(rng.integers(1, 4))]
        lumps.append(Manifold.hull_points(np.vstack(balls) * rng.uniform(0.6, 1.3, 3)))
    solid = Manifold.batch_boolean(lumps, OpType.Add)
    return _worked(rng, solid.trim_by_plane((0, 0, 1), -rng.uniform(0, 40)), 3)


KINDS: tuple[Callable[[Generator], Manifold], ...] = (
    *(plate, bracket, housing, gear, pipe, turned, moulded),
    *(plate, bracket, housing),
)


def random_part(rng: Generator) -> tuple[str, Array, Array]:
    """A kind's name, and vertices in metres and faces. Some lie askew, and some are as rough as a scan."""
    while True:
        kind = KINDS[rng.integers(len(KINDS))]
        # Drawn sizes can leave nothing of an outline or a solid.
        with suppress(ManifoldError):
            if (solid := kind(rng)).surface_area() > 800:
                break
    mesh = solid.to_mesh64()
    vertices, faces = np.array(mesh.vert_properties), np.array(mesh.tri_verts, np.int64)
    if rng.random() < 0.1:
        vertices, faces = subdivide_to_size(vertices, faces, 4.0, max_iter=30)
        # The height follows from the place alone, so that slivers are not crumpled.
        waves = np.sin(vertices @ rng.normal(0, 0.8, (3, 12)) + rng.uniform(0, 7, 12))
        vertices += waves @ rng.normal(0, between(rng, 0.005, 0.04), (12, 3))
    angles = rng.choice([0, 90, 180, 270], 3) + rng.uniform(0, 360, 3) * (rng.random(3) < 0.17)
    return (
        kind.__name__,
        Rotation.from_euler("xyz", angles, True).apply(vertices) * between(rng, 0.9, 2) / 1000,
        faces,
    )
