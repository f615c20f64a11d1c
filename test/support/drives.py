"""Road users that move, scanned by the simulated LiDAR."""

from functools import cache

import numpy as np

from pcn_ros.simulate.lidar import HDL64_ELEVATIONS, Lidar
from pcn_ros.simulate.people import pedestrian
from pcn_ros.simulate.scene import Scene
from pcn_ros.simulate.vehicles import vehicle

TENTH = 100_000_000


@cache
def shape(label, seed):
    rng = np.random.default_rng(seed)
    return pedestrian(rng) if label == "pedestrian" else vehicle(label, rng)


def scan_of(users, solids=(), lidar=None, ideal=True, seed=0):
    """Each road user is (label, x, y, yaw)."""
    scene = Scene(np.random.default_rng(0), ideal)
    for number, (label, x, y, yaw) in enumerate(users):
        scene.add_shape(number, shape(label, number), np.array([x, y], float), yaw, np.ones(3))
    for solid in solids:
        scene.add(solid)
    return scene.scan(lidar or Lidar(HDL64_ELEVATIONS), np.zeros(2), np.random.default_rng(seed))


def row_at(result, box, within=1.0):
    """The result's object at a true box, or None."""
    distances = np.hypot(*(result.boxes[:, :2] - box[:2]).T)
    return int(distances.argmin()) if (distances < within).any() else None
