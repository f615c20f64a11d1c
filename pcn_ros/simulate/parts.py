"""Procedural CAD parts: plates, brackets, housings, gears, pipes, and turned and moulded shapes.

They are modelled in millimetres. In manifold3d, `+` is a union, `-` a difference and `^` an intersection.
"""

from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from manifold3d import CrossSection, Manifold, ManifoldError, OpType
from numpy.random import Generator
from scipy.spatial.transform import Rotation
from trimesh.remesh import subdivide_to_size

from pcn_ros.geometry import Array
from pcn_ros.simulate import outlines
from pcn_ros.simulate.distributions import log_uniform
from pcn_ros.simulate.features import add_features, extrude, revolve, rounded_block
from pcn_ros.simulate.outlines import disc, footprint, polygon, rectangle, union

MIN_SURFACE_AREA = 800  # square millimetres


class GeneratedPart(NamedTuple):
    family: str  # the name of the function that built it, such as "bracket"
    vertices: Array  # (V, 3) metres
    faces: Array  # (F, 3)


def plate(rng: Generator) -> Manifold:
    length = log_uniform(rng, 25, 180)
    width = log_uniform(rng, 14, 110)
    thickness = log_uniform(rng, 1, 25)
    if rng.random() < 0.3:
        edge_radius = log_uniform(rng, 0.5, 8)
        body = rounded_block(rng, np.array([length, width, thickness]), edge_radius)
    else:
        body = extrude(footprint(rng, length, width), 0, thickness)
    return add_features(rng, body, max_features=5)


def bracket(rng: Generator) -> Manifold:
    """Sheet metal, bent up to three times, perhaps with a gusset in the first bend."""
    leg_count = rng.integers(2, 5)
    bend_degrees = rng.choice([90, 90, 90, -90, -90, 45, -30, 15, 120], leg_count - 1)
    leg_angles = np.radians(np.cumsum([0, *bend_degrees]))
    leg_lengths = np.array([log_uniform(rng, 12, 80) for _ in range(leg_count)])
    legs = np.column_stack([np.cos(leg_angles), np.sin(leg_angles)]) * leg_lengths[:, None]
    corners = np.vstack([[0, 0], np.cumsum(legs, axis=0)])
    thickness = log_uniform(rng, 1, 12)
    profile = union([outlines.stroke(start, end, thickness, rng.choice([4, 24])) for start, end in pairwise(corners)])
    if rng.random() < 0.6:
        fillet_radius = log_uniform(rng, 1, 12)
        profile = profile.offset(fillet_radius).offset(-fillet_radius)
    body = extrude(profile, 0, log_uniform(rng, 14, 90))
    if rng.random() < 0.3:
        gusset = CrossSection.hull_points(corners[1] + 0.6 * (corners[:3] - corners[1]))
        body += extrude(gusset, 4, 4 + thickness)
    return add_features(rng, body, max_features=5)


def housing(rng: Generator) -> Manifold:
    """A shell that is open at the top."""
    size = np.array([log_uniform(rng, 30, 120), log_uniform(rng, 25, 90), log_uniform(rng, 10, 60)])
    wall_thickness = log_uniform(rng, 1, 6)
    build_shell = _rounded_shell if rng.random() < 0.5 else _drafted_shell
    return add_features(rng, build_shell(rng, size, wall_thickness), max_features=5)


def _rounded_shell(rng: Generator, size: Array, wall_thickness: float) -> Manifold:
    edge_radius = log_uniform(rng, 1, 25)
    cavity_size = size * (1, 1, 2) - (2 * wall_thickness, 2 * wall_thickness, 0)
    cavity = rounded_block(rng, cavity_size, max(edge_radius - wall_thickness, 0.5))
    outer = rounded_block(rng, size, edge_radius)
    return outer - cavity.translate((0, 0, size[2] / 2 + wall_thickness))


def _drafted_shell(rng: Generator, size: Array, wall_thickness: float) -> Manifold:
    """Any footprint, with upright or sloping walls, perhaps on a flange."""
    length, width, height = size
    outline = footprint(rng, length, width)
    top_scale = rng.choice([1, 1, rng.uniform(0.6, 1.3)])
    outer = Manifold.extrude(outline, height, scale_top=(top_scale, top_scale))
    cavity = Manifold.extrude(outline.offset(-wall_thickness), height, scale_top=(top_scale, top_scale))
    shell = outer - cavity.translate((0, 0, wall_thickness))
    if rng.random() < 0.4:
        flange = outline.offset(log_uniform(rng, 4, 22))
        shell += extrude(flange, 0, wall_thickness)
    return shell


def gear(rng: Generator) -> Manifold:
    """A spur gear with a hub and a bore, perhaps recessed on one side."""
    radius = log_uniform(rng, 12, 70)
    width = log_uniform(rng, 3, 30)
    hub_radius = radius * rng.uniform(0.15, 0.5)
    body = extrude(outlines.gear(rng, radius), 0, width)
    if rng.random() < 0.6:
        recess = disc(radius * rng.uniform(0.55, 0.8), 48)
        body -= extrude(recess, width * rng.uniform(0.3, 0.9), width + 1)
    body += extrude(disc(hub_radius, 32), 0, width * rng.uniform(1, 2))
    bore = disc(hub_radius * rng.uniform(0.3, 0.8))
    body -= extrude(bore, -1, 3 * width)
    return add_features(rng, body, max_features=2)


def pipe(rng: Generator) -> Manifold:
    """A straight pipe, an elbow or a tee, perhaps with a flange."""
    radius = log_uniform(rng, 6, 45)
    length = log_uniform(rng, 20, 110)
    wall_thickness = log_uniform(rng, 1, 8)
    bore = disc(max(radius - wall_thickness, 1), 24)
    ring = disc(radius, int(rng.choice([16, 24, 32, 64]))) - bore
    body = extrude(ring, 0, length)
    if rng.random() < 0.5:
        bend_radius = radius * rng.uniform(1.2, 4)
        bend_degrees = rng.choice([45, 90, 180])
        elbow = revolve(rng, ring.translate((bend_radius, 0)), bend_degrees)
        body += elbow.rotate((-90, 0, 0)).translate((-bend_radius, 0, 0.01))
    elif rng.random() < 0.5:
        branch = extrude(ring.scale((0.7, 0.7)), 0, 2 * radius)
        body += branch.rotate((90, 0, 0)).translate((0, 0, length / 2))
    if rng.random() < 0.6:
        flange = disc(radius + log_uniform(rng, 3, 25), 48) - bore
        body += extrude(flange, length - log_uniform(rng, 2, 12), length + 0.5)
    return add_features(rng, body, max_features=2)


def turned(rng: Generator) -> Manifold:
    """Shafts, pulleys, bottles and bowls: a stack of cylinders and cones."""
    segment_count = rng.integers(1, 6)
    nominal_radius = log_uniform(rng, 10, 60)
    segment_radii = nominal_radius * rng.uniform(0.35, 1, (segment_count, 1))
    # Each segment has a radius and a height at its bottom, and at its top.
    radii = segment_radii * rng.choice([1, 1, 1, 0.8, 1.25], (segment_count, 2))
    segment_lengths = [log_uniform(rng, 3, 45) for _ in range(segment_count)]
    heights = np.cumsum([0, *segment_lengths]).repeat(2)[1:-1]
    total_height = heights[-1]
    right_side = np.column_stack([radii.ravel(), heights])
    profile = polygon(np.vstack([right_side, right_side[::-1] * (-1, 1)]))
    if rng.random() < 0.65:
        max_fillet_radius = max(min(radii.min(), total_height / 2), 1.1) * 0.95
        fillet_radius = log_uniform(rng, 1, max_fillet_radius)
        # Growing and shrinking rounds both the concave and the convex corners.
        profile = profile.offset(fillet_radius).offset(-2 * fillet_radius).offset(fillet_radius)
    if rng.random() < 0.35:
        cavity = profile.offset(-log_uniform(rng, 1.5, 6))
        open_top = rectangle(400, total_height).translate((0, 1.2 * total_height))
        profile -= cavity + open_top
    return add_features(rng, revolve(rng, profile), max_features=3)


def moulded(rng: Generator) -> Manifold:
    """A free-form shape with a flat base: one or two convex hulls of spheres, finely or coarsely faceted."""
    hulls = [_hull_of_spheres(rng) for _ in range(rng.integers(1, 3))]
    body = Manifold.batch_boolean(hulls, OpType.Add)
    body = body.trim_by_plane((0, 0, 1), -rng.uniform(0, 40))
    return add_features(rng, body, max_features=3)


def _hull_of_spheres(rng: Generator) -> Manifold:
    points_per_sphere = int(rng.choice([20, 80, 400, 1200]))
    spheres = []
    for _ in range(rng.integers(1, 4)):
        radius = log_uniform(rng, 5, 40)
        centre = rng.normal(0, 16, 3)
        spheres.append(radius * _fibonacci_sphere(points_per_sphere) + centre)
    stretch = rng.uniform(0.6, 1.3, 3)
    return Manifold.hull_points(np.vstack(spheres) * stretch)


def _fibonacci_sphere(count: int) -> Array:
    """(count, 3) points spread evenly over the unit sphere."""
    z = np.linspace(-1, 1, count)
    golden_angle = np.pi * (3 - np.sqrt(5))
    angles = golden_angle * np.arange(count)
    ring_radii = np.sqrt(1 - z**2)
    return np.column_stack([ring_radii * np.cos(angles), ring_radii * np.sin(angles), z])


# Each entry is equally likely, so plates, brackets and housings come twice as often as the rest.
FAMILIES: tuple[Callable[[Generator], Manifold], ...] = (
    *(plate, bracket, housing, gear, pipe, turned, moulded),
    *(plate, bracket, housing),
)


def random_part(rng: Generator) -> GeneratedPart:
    """A part of a random family, size and orientation. Some are as rough as a 3D scan."""
    family, body = _random_body(rng)
    mesh = body.to_mesh64()
    vertices = np.array(mesh.vert_properties)
    faces = np.array(mesh.tri_verts, np.int64)
    if rng.random() < 0.1:
        vertices, faces = _roughen(rng, vertices, faces)
    vertices = _random_orientation(rng).apply(vertices)
    scale = log_uniform(rng, 0.9, 2)
    return GeneratedPart(family, vertices * scale / 1000, faces)


def _random_body(rng: Generator) -> tuple[str, Manifold]:
    """A family's name and a body. Random sizes can leave an outline or a body empty; it is then drawn again."""
    while True:
        build = FAMILIES[rng.integers(len(FAMILIES))]
        with suppress(ManifoldError):
            body = build(rng)
            if body.surface_area() > MIN_SURFACE_AREA:
                return build.__name__, body


def _roughen(rng: Generator, vertices: Array, faces: Array) -> tuple[Array, Array]:
    """Subdivide a mesh and displace its vertices by a sum of waves. Independent noise would crumple thin triangles."""
    vertices, faces = subdivide_to_size(vertices, faces, 4.0, max_iter=30)
    wave_count = 12
    wave_vectors = rng.normal(0, 0.8, (3, wave_count))
    phases = rng.uniform(0, 7, wave_count)
    amplitudes = rng.normal(0, log_uniform(rng, 0.005, 0.04), (wave_count, 3))
    vertices += np.sin(vertices @ wave_vectors + phases) @ amplitudes
    return vertices, faces


def _random_orientation(rng: Generator) -> Rotation:
    """Quarter turns about each axis, as in most CAD files, and sometimes an arbitrary angle."""
    quarter_turns = rng.choice([0, 90, 180, 270], 3)
    arbitrary_degrees = rng.uniform(0, 360, 3)
    is_oblique = rng.random(3) < 0.17
    return Rotation.from_euler("xyz", quarter_turns + np.where(is_oblique, arbitrary_degrees, 0), degrees=True)
