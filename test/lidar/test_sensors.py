"""A sensor on a mast, and real recordings from sensors of other makes."""

import json

import numpy as np
import pytest
from support.common import run_cli
from support.drives import object_index_at, simulate_scan

from pcn_ros import Pipeline, Segmenter
from pcn_ros.classes import CLASSES
from pcn_ros.io.pointcloud2 import decode
from pcn_ros.simulate.lidar import Lidar
from pcn_ros.simulate.solids import cuboid

ROAD_USERS = [("car", 10, 4, 0.5), ("car", -9, -5, 2), ("pedestrian", 6, -3, 0)]
SCAN_COUNTS = {
    "luminar.bag": 5,
    "ouster_os1_64": 1,
    "packed26": 1,
    "nuscenes/scan.pcd.bin": 1,
    "sustech/000950.pcd": 1,
}


def clusters_from_a_mast(block_width, block_height, segmenter="segmenter"):
    """The clusters and the true boxes of ROAD_USERS, seen from 6 m up among 28 blocks that show where the ground is."""
    blocks = [
        cuboid((x, y, 0), (x + block_width, y + block_width, block_height))
        for x in range(-27, 30, 9)
        for y in (-21, -15, 15, 21)
    ]
    scan = simulate_scan(ROAD_USERS, blocks, Lidar(np.linspace(-50, 0, 128), height=6))
    return Segmenter(model=segmenter).step(scan.points), scan.boxes


def test_the_height_of_a_sensor_on_a_mast_is_estimated():
    clusters, true_boxes = clusters_from_a_mast(block_width=0.8, block_height=0.7, segmenter="none")
    pipeline = Pipeline(track=False, points=256, device="cpu")
    result = pipeline.step(clusters)
    assert len(result.boxes) == len(ROAD_USERS)
    labels = [CLASSES[result.class_ids[object_index_at(result, box)]] for box in true_boxes]
    assert labels == ["car", "car", "pedestrian"]

    # The networks take a cluster's height as an input. If the mast's height is estimated and removed from it, the same
    # points give the same boxes under a mast that is 3 m shorter. If not, the boxes differ by centimetres.
    # The surroundings network is left out, since it rightly sees the beams from another angle.
    pipeline.completer.surroundings_network = None
    result = pipeline.step(clusters)
    clusters["z"] += 3
    from_shorter_mast = pipeline.step(clusters)
    assert from_shorter_mast.boxes - (0, 0, 3, 0, 0, 0, 0) == pytest.approx(result.boxes, abs=0.003)


def test_posts_seen_from_a_mast_are_not_taken_for_people():
    clusters, _ = clusters_from_a_mast(block_width=0.3, block_height=1.2)
    assert len(Pipeline(points=256).step(clusters).boxes) == len(ROAD_USERS)


@pytest.mark.parametrize(("name", "scan_count"), SCAN_COUNTS.items())
def test_the_command_and_the_nodes_agree_on_real_recordings(shared, robot, name, scan_count):
    source = shared / "data/clouds" / name
    received, _ = robot.subscribe("completed")
    robot.start("segmentation")
    robot.start("completion")
    robot.replay_when_connected([received], f"source:={source}", "rate:=0.3")
    reports = [json.loads(line) for line in run_cli("complete", source, "--json").stdout.splitlines()]
    robot.spin_until(lambda: len(received) == scan_count, "every scan's answer")
    for message, report in zip(received, reports, strict=True):
        completed = decode(message).rows
        published_ids = set(completed["track_id"][completed["generated"] == 1])
        # The Ouster scan is of a room.
        assert bool(published_ids) == (name != "ouster_os1_64")
        assert published_ids == {reported["track_id"] for reported in report["objects"]}
        # The recording vehicle itself is not reported.
        assert all(np.hypot(*reported["box"][:2]) > 2 for reported in report["objects"])
