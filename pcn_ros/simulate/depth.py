"""A depth camera, with the optics that made the PCN data set."""

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from pcn_ros.errors import InputError
from pcn_ros.geometry import Array
from pcn_ros.rays import RayCaster

WIDTH, HEIGHT, FOCAL_LENGTH, DISTANCE = 160, 120, 100.0, 1.0
MIN_PIXELS, ATTEMPTS = 16, 20


def depth_scan(mesh: RayCaster, rng: Generator) -> Array:
    """Look at the origin from a random side, and project the depth image back into the mesh's frame."""
    columns, rows = np.meshgrid(np.arange(WIDTH) - (WIDTH - 1) / 2, np.arange(HEIGHT) - (HEIGHT - 1) / 2)
    pixels = np.column_stack([columns.ravel() / FOCAL_LENGTH, rows.ravel() / FOCAL_LENGTH, np.ones(columns.size)])
    for _ in range(ATTEMPTS):
        axes = Rotation.from_quat(rng.normal(size=4)).as_matrix()
        eye, rays = -DISTANCE * axes[2], pixels @ axes
        depth = mesh.distances(eye, rays)
        seen = np.isfinite(depth)
        if seen.sum() >= MIN_PIXELS:
            return eye + depth[seen, None] * rays[seen]
    raise InputError(f"it is too thin to see: it fills under {MIN_PIXELS} pixels of a depth image")
