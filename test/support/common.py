"""Helpers for all tests: simulated objects, clouds, the command line, and waiting."""

import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import numpy as np

from pcn_ros.simulate.lidar import HDL64_ELEVATIONS, Lidar
from pcn_ros.simulate.people import cyclist, pedestrian
from pcn_ros.simulate.scene import GROUND, Scene
from pcn_ros.simulate.vehicles import vehicle

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
FIRST_KITTI_STAMP = 1317042000_000000001  # ns: of the first scan of the `kitti` fixture
GROUND_CLEARANCE = 0.2  # m: the segmenter takes lower points for ground


def scan_scene(scene, lidar=None):
    """Scan a scene from its origin, by default with KITTI's sensor."""
    return scene.scan(lidar or Lidar(HDL64_ELEVATIONS), np.zeros(2), np.random.default_rng(0))


@cache
def seen_object(label="car", x=12.0, y=4.0, yaw=0.7, seed=0):
    """The (N, 3) points that a LiDAR sees of one road user, and its true (7,) box."""
    rng = np.random.default_rng(seed)
    scene = Scene(rng, ideal=True)
    scene.add_shape(0, _road_user(label, rng), np.array([x, y]), yaw, np.ones(3))
    # KITTI's sensor looks up by only two degrees, and would miss the top of a tall vehicle.
    lidar = Lidar(np.linspace(-22.5, 22.5, 128), 0.35) if label in ("truck", "bus") else None
    scan = scan_scene(scene, lidar)
    on_object = (scan.instance_ids == 0) & (scan.height > GROUND_CLEARANCE)
    return scan.points[on_object], scan.boxes[0]


def _road_user(label, rng):
    if label == "pedestrian":
        return pedestrian(rng)
    if label == "cyclist":
        return cyclist(rng)
    return vehicle(label, rng)


def seen_clutter(solid):
    """The (N, 3) points that a LiDAR sees of a solid."""
    scene = Scene(np.random.default_rng(0))
    scene.add(solid)
    scan = scan_scene(scene)
    return scan.points[(scan.instance_ids != GROUND) & (scan.height > GROUND_CLEARANCE)]


def cloud(points, **fields):
    """A structured array of (N, 3) points. Each further field is given as (values, dtype)."""
    layout = [(axis, points.dtype) for axis in "xyz"]
    layout += [(name, dtype) for name, (_, dtype) in fields.items()]
    records = np.zeros(len(points), layout)
    records["x"], records["y"], records["z"] = points.T
    for name, (values, _) in fields.items():
        records[name] = values
    return records


def cloud_of_clusters(clusters):
    """One cloud of several (N, 3) arrays. Each point's `cluster_id` is the index of its array."""
    ids = np.repeat(np.arange(len(clusters)), [len(points) for points in clusters])
    return cloud(np.vstack(clusters), cluster_id=(ids, "i4"))


def generated_points(result):
    """The (G, 3) generated points of a pipeline's result."""
    generated = result.scan.rows[result.scan.rows["generated"] == 1]
    return np.column_stack([generated[axis] for axis in "xyz"])


def run_cli(*arguments):
    return subprocess.run([BIN / "pcn_ros", *map(str, arguments)], capture_output=True, text=True, timeout=300)


def wait_until(condition, what, seconds=60, pause=lambda: time.sleep(0.05)):
    """Poll `condition` until it returns a true value, and return that. `what` names it in the failure."""
    deadline = time.monotonic() + seconds
    while True:
        value = condition()
        if value:
            return value
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        pause()
