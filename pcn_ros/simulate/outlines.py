"""2D outlines that procedural CAD parts are extruded from, in millimetres."""

from itertools import pairwise

import numpy as np
from manifold3d import CrossSection, OpType
from numpy.random import Generator

from pcn_ros.geometry import Array
from pcn_ros.simulate.distributions import log_uniform

# Letters as polylines, separated by spaces. A digit is a point of a 3 x 3 grid, numbered like a telephone's keys.
GLYPHS = (
    "3179",
    "31469 87",
    "317 46",
    "17 46 39",
    "13 28",
    "7139",
    "13971",
    "71364",
    "1593",
    "19 37",
    "179",
    "7159 53",
)


def union(outlines: list[CrossSection]) -> CrossSection:
    return CrossSection.batch_boolean(outlines, OpType.Add)


def polygon(points: Array) -> CrossSection:
    """From (N, 2) corners, anticlockwise."""
    return CrossSection([np.asarray(points, float)])


def circle_points(radii: Array | float, count: int, phase: float = 0.0) -> Array:
    """(count, 2) points at equal angles about the origin, with one radius or (count,) of them."""
    angles = phase + 2 * np.pi * np.arange(count) / count
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])


def disc(radius: float, sides: int = 24) -> CrossSection:
    return polygon(circle_points(radius, sides))


def stroke(start: Array, end: Array, width: float, sides: int = 12) -> CrossSection:
    """A thick line with round ends, between two (2,) points."""
    cap = circle_points(width / 2, sides)
    return CrossSection.hull_points(np.vstack([cap + start, cap + end]))


def rectangle(length: float, width: float, corner_radius: float = 0.0) -> CrossSection:
    """Centred on the origin."""
    corner_radius = min(corner_radius, 0.49 * length, 0.49 * width)
    core = CrossSection.square((length - 2 * corner_radius, width - 2 * corner_radius), center=True)
    return core.offset(corner_radius) if corner_radius else core


def footprint(rng: Generator, length: float, width: float) -> CrossSection:
    """The outline of a part: a disc or polygon, a notched plate, a link with several arms, or a rectangle."""
    variant = rng.integers(7)
    corner_radius = rng.choice([0, log_uniform(rng, 1, 15)])
    if variant == 0:
        sides = int(rng.choice([3, 6, 8, 24, 48, 96]))
        return disc(0.5, sides).scale((length, rng.choice([length, width])))
    if variant == 1:
        notches = [_notch(rng, length, width, corner_radius) for _ in range(rng.integers(1, 4))]
        return rectangle(length, width, corner_radius) - union(notches)
    if variant == 2:
        arm_count = rng.integers(2, 5)
        arm_tips = rng.uniform(-0.5, 0.5, (arm_count, 2)) * (length, width)
        return union([stroke(np.zeros(2), tip, log_uniform(rng, 8, 40), sides=32) for tip in arm_tips])
    return rectangle(length, width, corner_radius)


def _notch(rng: Generator, plate_length: float, plate_width: float, corner_radius: float) -> CrossSection:
    """A rectangle centred on a corner of a plate, or on one of the edges along its length."""
    length = rng.uniform(0.1, 0.9) * plate_length
    width = rng.uniform(0.1, 0.9) * plate_width
    degrees = rng.choice([0, 0, 30, 45])
    corner = rng.choice([-0.5, 0.5], 2)
    fraction_to_corner = rng.choice([1, rng.random()])
    centre = corner * (plate_length * fraction_to_corner, plate_width)
    return rectangle(length, width, corner_radius).rotate(degrees).translate(centre)


def hole_pattern(rng: Generator, length: float, width: float) -> CrossSection:
    """Equal holes, slots or windows, for a face of this length and width."""
    size = log_uniform(rng, 2, max(min(length, width) / 2, 4))
    hole = _hole(rng, size)
    centres = _hole_centres(rng, size, length, width)
    hole = hole.rotate(rng.choice([0, 90, rng.uniform(0, 180)]))
    return union([hole.translate(centre) for centre in centres])


def _hole(rng: Generator, size: float) -> CrossSection:
    """A round hole, a slot or a rectangular window."""
    variant = rng.integers(5)
    if variant < 3:
        return disc(size / 2, sides=int(rng.choice([6, 12, 24, 32])))
    if variant == 3:
        slot_length = log_uniform(rng, 3, 40)
        return stroke(np.zeros(2), np.array([slot_length, 0]), width=min(size, 10))
    window_width = log_uniform(rng, 1.5, 40)
    return rectangle(size, window_width, corner_radius=rng.choice([0, 1.5]))


def _hole_centres(rng: Generator, hole_size: float, length: float, width: float) -> Array:
    """(N, 2) positions: on a bolt circle, in a grid, or scattered."""
    layout = rng.integers(4)
    if layout == 0:
        radius = rng.uniform(0.2, 0.45) * min(length, width)
        count = int(rng.integers(2, 9))
        return circle_points(radius, count, phase=rng.choice([0, np.pi / 4]))
    if layout == 1:
        grid_shape = rng.integers(1, 6, 2)
        pitch = hole_size + log_uniform(rng, 2, 35)
        cells = np.indices(grid_shape.tolist()).reshape(2, -1).T
        return (cells - (grid_shape - 1) / 2) * pitch
    count = int(rng.integers(1, 6))
    return rng.uniform(-0.45, 0.45, (count, 2)) * (length, width)


def lettering(rng: Generator) -> CrossSection:
    """A line of one to six random letters."""
    height = log_uniform(rng, 3, 16)
    glyphs = rng.choice(GLYPHS, rng.integers(1, 7))
    strokes = []
    for position, glyph in enumerate(glyphs):
        for polyline in glyph.split():
            rows, columns = np.divmod(np.array(list(polyline), int) - 1, 3)
            points = height * np.column_stack([0.3 * columns + 0.9 * position - 1, 0.5 - 0.5 * rows])
            strokes += [stroke(start, end, 0.15 * height, sides=8) for start, end in pairwise(points)]
    return union(strokes)


def ribs(rng: Generator, length: float) -> CrossSection:
    """Four parallel strips along x."""
    pitch = log_uniform(rng, 6, 50)
    return union([rectangle(length, log_uniform(rng, 1, 5)).translate((0, pitch * index)) for index in range(-2, 2)])


def gear(rng: Generator, radius: float) -> CrossSection:
    """Trapezoidal teeth, with their tips at `radius`."""
    pitch = log_uniform(rng, 3, 25)
    teeth = int(np.clip(2 * np.pi * radius / pitch, 8, 90))
    tooth_depth = min(4.4 * radius / teeth, radius / 3)
    radii = radius - tooth_depth * np.tile([1, 1, 0, 0], teeth)
    return polygon(circle_points(radii, 4 * teeth))
