"""Where rays start and which way they go. Flat patterns are (R, 2) offsets from a cup's axis, in cup radii."""

import numpy as np

from pcn_ros.geometry import Array, norm

RAY_OFFSET = 0.01  # a ray starts this far off the surface, so that it does not hit the face that it starts on
RAYS_PER_CHUNK = 200_000
GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def both_directions(normals: Array) -> Array:
    """(2, N, 3): the (N, 3) normals, then their opposites."""
    return normals * np.array([1, -1])[:, None, None]


def ring(radius: float, count: int) -> Array:
    """(count, 2) points on a circle. Their phase depends on the radius, so that concentric rings do not line up."""
    angles = 2 * np.pi * (np.arange(count) + 0.37 * radius) / count
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])


def disc(count: int) -> Array:
    """(count, 2) points spread evenly over the unit disc, on a Fibonacci spiral."""
    angles = GOLDEN_ANGLE * np.arange(count)
    radii = np.sqrt(np.arange(count) / count)
    return radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])


def annulus(outer_radius: float, spacing: float, max_count: int) -> Array:
    """(R, 2) points on rings outside the unit circle, the last at `outer_radius`. It is empty if that radius is 1.

    The spacing widens as needed to keep R near `max_count`.
    """
    area = np.pi * (outer_radius**2 - 1)
    spacing = max(spacing, np.sqrt(area / max_count))
    ring_count = int(np.ceil((outer_radius - 1) / spacing))
    radii = np.linspace(1, outer_radius, ring_count + 1)[1:]
    rings = [ring(radius, int(2 * np.pi * radius / spacing) + 1) for radius in radii]
    return np.vstack([np.empty((0, 2)), *rings])


def hemisphere(count: int) -> Array:
    """(count, 3) unit directions about +z, cosine-weighted. The lowest are 18 degrees above the horizon."""
    horizontal = 0.95 * disc(count)
    return np.column_stack([horizontal, np.sqrt(1 - norm(horizontal) ** 2)])
