import numpy as np
import pytest
import trimesh

from pcn_ros.rays import RayCaster
from pcn_ros.simulate.depth import depth_scan


def test_a_depth_scan_sees_only_the_near_side():
    radius = 0.3
    focal_length = 100  # pixels; the camera is at a distance of 1
    ball = trimesh.creation.icosphere(4, radius=radius)
    scan = depth_scan(RayCaster(ball.vertices, ball.faces), np.random.default_rng(0))
    assert np.allclose(np.linalg.norm(scan, axis=1), radius, atol=1e-3)

    towards_camera = scan.mean(axis=0) / np.linalg.norm(scan.mean(axis=0))
    assert (scan @ towards_camera).min() == pytest.approx(radius**2, abs=0.03)
    silhouette_pixels = np.pi * focal_length**2 * radius**2 / (1 - radius**2)
    assert len(scan) == pytest.approx(silhouette_pixels, rel=0.02)
