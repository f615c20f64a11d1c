"""CAD modelling operations for procedural parts, in millimetres: basic bodies, and the features added to them."""

import numpy as np
from manifold3d import CrossSection, Manifold
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from pcn_ros.geometry import Array
from pcn_ros.simulate import outlines
from pcn_ros.simulate.distributions import log_uniform

# (7, 3, 3): the rotations that bring each side of a part to the top. The top itself is listed twice.
SIDE_TO_TOP = (
    Rotation.from_euler("xy", [(0, 0), (0, 0), (180, 0), (90, 0), (-90, 0), (0, 90), (0, -90)], degrees=True)
    .as_matrix()
    .round()
)
# Each entry is equally likely.
FEATURES = ("counterbores", "holes", "holes", "pockets", "bosses", "ribs", "engraved text", "embossed text")


def extrude(outline: CrossSection, bottom: float, top: float) -> Manifold:
    """Extrude along z, between two heights."""
    # manifold3d can crash on a union with the extrusion of an empty outline.
    if outline.is_empty():
        return Manifold()
    return Manifold.extrude(outline, top - bottom).translate((0, 0, bottom))


def revolve(rng: Generator, profile: CrossSection, degrees: float = 360) -> Manifold:
    """Revolve a profile about its y axis, which becomes z, with a random number of facets."""
    return Manifold.revolve(profile, int(rng.choice([20, 32, 48, 72])), degrees)


def rounded_block(rng: Generator, size: Array, edge_radius: float) -> Manifold:
    """A centred block of (3,) `size`, with filleted or chamfered edges: the hull of a sphere at each corner."""
    edge_radius = min(edge_radius, 0.45 * size.min())
    segments = int(rng.choice([4, 12, 20, 28]))  # 4 gives an octahedron, and so chamfers
    sphere = np.asarray(Manifold.sphere(edge_radius, segments).to_mesh64().vert_properties)
    sphere_centres = (np.indices((2, 2, 2)).reshape(3, -1).T - 0.5) * (size - 2 * edge_radius)
    return Manifold.hull_points((sphere_centres[:, None] + sphere).reshape(-1, 3))


def add_features(rng: Generator, body: Manifold, max_features: int) -> Manifold:
    """Add random holes, pockets, bosses, ribs and lettering, each on one of the six sides."""
    for _ in range(rng.integers(max_features + 1)):
        if body.is_empty():
            break
        rotation = SIDE_TO_TOP[rng.integers(len(SIDE_TO_TOP))]
        body = _rotate(body, rotation)
        body = _add_feature_on_top(rng, body)
        body = _rotate(body, rotation.T)
    return body


def _rotate(body: Manifold, rotation: Array) -> Manifold:
    return body.transform(np.column_stack([rotation, np.zeros(3)]))


def _add_feature_on_top(rng: Generator, body: Manifold) -> Manifold:
    low, high = np.reshape(body.bounding_box(), (2, 3))
    length, width, thickness = high - low
    bottom, top = low[2], high[2]
    feature = FEATURES[rng.integers(len(FEATURES))]
    is_text = feature in ("engraved text", "embossed text")

    outline = outlines.lettering(rng) if is_text else outlines.hole_pattern(rng, length, width)
    if feature == "ribs":
        # The unused hole pattern is still drawn, so that a seed keeps giving the same part.
        outline = outlines.ribs(rng, length)
    outline = outline.translate((low + high)[:2] / 2)
    relief = log_uniform(rng, 0.3, 2) if is_text else log_uniform(rng, 0.8, 20)

    if feature in ("holes", "counterbores"):
        body -= extrude(outline, bottom - 1, top + 1)
        if feature == "counterbores":
            counterbores = outline.offset(log_uniform(rng, 0.5, 3))
            body -= extrude(counterbores, top - min(relief, thickness / 2), top + 1)
    elif feature in ("pockets", "engraved text"):
        body -= extrude(outline, top - relief, top + 1)
    else:
        # A raised feature starts inside the body, and is clipped so that it does not overhang there.
        base = top - min(thickness / 2, 15) * rng.uniform(0.5, 1.9)
        support = body.slice(base + 0.01).hull().offset(-0.05)
        body += extrude(outline ^ support, base, top + relief)
    return body
