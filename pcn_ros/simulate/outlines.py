"""Flat outlines for procedural parts, in millimetres."""

from itertools import pairwise

import numpy as np
from manifold3d import CrossSection, OpType
from numpy.random import Generator

from pcn_ros.geometry import Array

# Strokes between the points of a 3 x 3 grid, numbered as on a telephone.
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


def between(rng: Generator, low: float, high: float) -> float:
    """Even in the logarithm, as sizes are."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def union(shapes: list[CrossSection]) -> CrossSection:
    return CrossSection.batch_boolean(shapes, OpType.Add)


def polygon(points: Array) -> CrossSection:
    return CrossSection([np.asarray(points, float)])


def on_circle(radii: Array | float, count: int, phase: float = 0.0) -> Array:
    angles = phase + 2 * np.pi * np.arange(count) / count
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])


def disc(radius: float, sides: int = 24) -> CrossSection:
    return polygon(on_circle(radius, sides))


def stroke(start: Array, end: Array, width: float, sides: int = 12) -> CrossSection:
    return CrossSection.hull_points(np.vstack([on_circle(width / 2, sides) + at for at in (start, end)]))


def rectangle(length: float, width: float, corner: float = 0.0) -> CrossSection:
    corner = min(corner, 0.49 * length, 0.49 * width)
    sharp = CrossSection.square((length - 2 * corner, width - 2 * corner), True)
    return sharp.offset(corner) if corner else sharp


def footprint(rng: Generator, length: float, width: float) -> CrossSection:
    """A rectangle, a disc, a polygon, a notched plate or a link."""
    kind, corner = rng.integers(7), rng.choice([0, between(rng, 1, 15)])
    if kind == 0:
        return disc(0.5, int(rng.choice([3, 6, 8, 24, 48, 96]))).scale((length, rng.choice([length, width])))
    if kind == 1:
        notches = [
            rectangle(rng.uniform(0.1, 0.9) * length, rng.uniform(0.1, 0.9) * width, corner)
            .rotate(rng.choice([0, 0, 30, 45]))
            .translate(rng.choice([-0.5, 0.5], 2) * (length * rng.choice([1, rng.random()]), width))
            for _ in range(rng.integers(1, 4))
        ]
        return rectangle(length, width, corner) - union(notches)
    if kind == 2:
        ends = rng.uniform(-0.5, 0.5, (rng.integers(2, 5), 2)) * (length, width)
        return union([stroke(np.zeros(2), end, between(rng, 8, 40), 32) for end in ends])
    return rectangle(length, width, corner)


def openings(rng: Generator, length: float, width: float) -> CrossSection:
    """Holes, slots or windows: scattered, in rows, or on a bolt circle."""
    size, kind = between(rng, 2, max(min(length, width) / 2, 4)), rng.integers(5)
    if kind < 3:
        shape = disc(size / 2, int(rng.choice([6, 12, 24, 32])))
    elif kind == 3:
        shape = stroke(np.zeros(2), np.array([between(rng, 3, 40), 0]), min(size, 10))
    else:
        shape = rectangle(size, between(rng, 1.5, 40), rng.choice([0, 1.5]))
    layout = rng.integers(4)
    if layout == 0:
        places = on_circle(
            rng.uniform(0.2, 0.45) * min(length, width), int(rng.integers(2, 9)), rng.choice([0, np.pi / 4])
        )
    elif layout == 1:
        counts = rng.integers(1, 6, 2)
        places = (np.indices(counts.tolist()).reshape(2, -1).T - (counts - 1) / 2) * (size + between(rng, 2, 35))
    else:
        places = rng.uniform(-0.45, 0.45, (rng.integers(1, 6), 2)) * (length, width)
    shape = shape.rotate(rng.choice([0, 90, rng.uniform(0, 180)]))
    return union([shape.translate(place) for place in places])


def lettering(rng: Generator) -> CrossSection:
    height, strokes = between(rng, 3, 16), []
    for place, glyph in enumerate(rng.choice(GLYPHS, rng.integers(1, 7))):
        for line in glyph.split():
            row, column = np.divmod(np.array(list(line), int) - 1, 3)
            points = height * np.column_stack([0.3 * column + 0.9 * place - 1, 0.5 - 0.5 * row])
            strokes += [stroke(start, end, 0.15 * height, 8) for start, end in pairwise(points)]
    return union(strokes)


def gear(rng: Generator, radius: float) -> CrossSection:
    teeth = int(np.clip(2 * np.pi * radius / between(rng, 3, 25), 8, 90))
    depth = min(4.4 * radius / teeth, radius / 3)
    return polygon(on_circle(radius - depth * np.tile([1, 1, 0, 0], teeth), 4 * teeth))
