"""A depth camera, with the optics that made the PCN data set."""

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from pcn_ros.errors import InputError
from pcn_ros.geometry import Array
from pcn_ros.rays import RayCaster

IMAGE_WIDTH = 160  # pixels
IMAGE_HEIGHT = 120  # pixels
FOCAL_LENGTH = 100.0  # pixels
CAMERA_DISTANCE = 1.0  # from the origin, where the mesh lies with a diagonal of 1
MIN_PIXELS = 16  # a view that shows fewer is drawn again
MAX_ATTEMPTS = 20


def depth_scan(mesh: RayCaster, rng: Generator) -> Array:
    """Look at the origin from a random side, and return the depth image as (N, 3) points in the mesh's frame."""
    pixel_rays = _pixel_rays()
    for _ in range(MAX_ATTEMPTS):
        camera_axes = Rotation.from_quat(rng.normal(size=4)).as_matrix()
        camera_position = -CAMERA_DISTANCE * camera_axes[2]
        rays = pixel_rays @ camera_axes
        depth = mesh.distances(camera_position, rays)
        is_hit = np.isfinite(depth)
        if is_hit.sum() >= MIN_PIXELS:
            return camera_position + depth[is_hit, None] * rays[is_hit]
    raise InputError(f"it is too thin to see: it fills under {MIN_PIXELS} pixels of a depth image")


def _pixel_rays() -> Array:
    """(pixels, 3): the ray through each pixel, in the camera's frame, with z = 1."""
    u, v = np.meshgrid(np.arange(IMAGE_WIDTH) - (IMAGE_WIDTH - 1) / 2, np.arange(IMAGE_HEIGHT) - (IMAGE_HEIGHT - 1) / 2)
    return np.column_stack([u.ravel() / FOCAL_LENGTH, v.ravel() / FOCAL_LENGTH, np.ones(u.size)])
