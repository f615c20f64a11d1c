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
FIRST_KITTI_STAMP = 1317042000_000000001


def scan_scene(scene, lidar=None):
    return scene.scan(lidar or Lidar(HDL64_ELEVATIONS), np.zeros(2), np.random.default_rng(0))


@cache
def seen_object(label="car", x=12.0, y=4.0, yaw=0.7, seed=0):
    """The points that a LiDAR sees of one road user, and its true box."""
    rng = np.random.default_rng(seed)
    makers = {"pedestrian": pedestrian, "cyclist": cyclist}
    scene = Scene(rng, ideal=True)
    scene.add_shape(
        0, makers[label](rng) if label in makers else vehicle(label, rng), np.array([x, y]), yaw, np.ones(3)
    )
    # KITTI's sensor looks up by only two degrees, and would miss the top of a tall vehicle.
    scan = scan_scene(scene, Lidar(np.linspace(-22.5, 22.5, 128), 0.35) if label in ("truck", "bus") else None)
    return scan.points[(scan.owner == 0) & (scan.height > 0.2)], scan.boxes[0]


def seen_clutter(solid):
    scene = Scene(np.random.default_rng(0))
    scene.add(solid)
    scan = scan_scene(scene)
    return scan.points[(scan.owner != GROUND) & (scan.height > 0.2)]


def cloud(points, **fields):
    """A structured array. Each field is (values, type)."""
    layout = [(axis, points.dtype) for axis in "xyz"] + [(name, kind) for name, (_, kind) in fields.items()]
    rows = np.zeros(len(points), layout)
    rows["x"], rows["y"], rows["z"] = points.T
    for name, (values, _) in fields.items():
        rows[name] = values
    return rows


def run_cli(*arguments):
    return subprocess.run([BIN / "pcn_ros", *map(str, arguments)], capture_output=True, text=True, timeout=300)


def wait_until(condition, what, seconds=60, pause=lambda: time.sleep(0.05)):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        pause()
    return value
