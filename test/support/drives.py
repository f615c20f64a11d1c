"""Scenes of road users, scanned by the simulated LiDAR. A drive is a list of such scans."""

from functools import cache

import numpy as np

from pcn_ros.simulate.lidar import HDL64_ELEVATIONS, Lidar
from pcn_ros.simulate.people import pedestrian
from pcn_ros.simulate.scene import Scene
from pcn_ros.simulate.vehicles import vehicle

# The scan period at 10 Hz, in nanoseconds.
SCAN_PERIOD_NS = 100_000_000


@cache
def road_user_mesh(label, seed):
    """The mesh of a pedestrian or a vehicle. In `simulate_scan`, a road user's seed is its index."""
    rng = np.random.default_rng(seed)
    return pedestrian(rng) if label == "pedestrian" else vehicle(label, rng)


def simulate_scan(road_users, solids=(), lidar=None, ideal=True, seed=0):
    """A scan from the origin. Each road user is (label, x, y, yaw), and the solids are obstacles."""
    scene = Scene(np.random.default_rng(0), ideal)
    for index, (label, x, y, yaw) in enumerate(road_users):
        position = np.array([x, y], float)
        scene.add_shape(index, road_user_mesh(label, index), position, yaw, np.ones(3))
    for solid in solids:
        scene.add(solid)
    return scene.scan(lidar or Lidar(HDL64_ELEVATIONS), np.zeros(2), np.random.default_rng(seed))


def object_index_at(result, box, within=1.0):
    """The index of the result's object that is nearest a true (7,) box, or None if none is `within` metres."""
    distances = np.hypot(*(result.boxes[:, :2] - box[:2]).T)
    return int(distances.argmin()) if (distances < within).any() else None
