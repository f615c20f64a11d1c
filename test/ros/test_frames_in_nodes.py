"""TF, several LiDARs, and the order of topics, in the real nodes."""

import re
import time

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import QoSProfile
from sensor_msgs.msg import PointCloud2
from support.common import ROOT, cloud
from support.drives import SCAN_PERIOD_NS
from support.frames import PARKED_CARS, odometry, scan_in, static_transforms
from support.ros import SCANS, car_message, status_values

from pcn_ros import Segmenter
from pcn_ros.cloud import Scan, points_of
from pcn_ros.io.pointcloud2 import decode, stamp_of
from pcn_ros.ros.messages import cloud_message
from pcn_ros.ros.tf import HAS_TF, TransformPublisher

needs_tf = pytest.mark.skipif(not HAS_TF, reason="needs tf2_msgs, which only a full ROS 2 has")


@needs_tf
def test_the_nodes_take_a_cloud_in_map_and_give_parked_cars_in_odom(robot):
    transforms = TransformPublisher(robot.node)
    robot.start("segmentation", "sensor_frame:=lidar")
    robot.start("completion", "sensor_frame:=lidar", "output_frame:=odom", "points:=256")
    received = robot.subscribe_and_wait("completed/velocities")
    publisher = robot.advertise_and_wait(SCANS)

    def is_named():
        publisher.publish(cloud_message(Scan(cloud(np.ones((1, 3))), 1, "map")))
        time.sleep(0.1)
        return "no transform between 'map' and 'lidar'" in robot.log("segmentation")

    robot.spin_until(is_named, "the missing transform")
    transforms.publish(static_transforms(), is_static=True)
    for number in range(5):
        scan = scan_in("map", number)

        def is_answered(scan=scan, number=number):
            transforms.publish([odometry(number)], is_static=False)
            robot.spin_briefly(0.01)
            publisher.publish(cloud_message(scan))
            robot.spin_briefly(0.1)
            return received and (stamp_of(received[-1].header), received[-1].header.frame_id) == (scan.stamp, "odom")

        robot.spin_until(is_answered, f"scan {number}")
    cars = np.sort(decode(received[-1]).rows, order="x")
    assert points_of(cars)[:, :2] == pytest.approx(np.array(sorted(PARKED_CARS)), abs=0.4)
    assert not cars["ground_vx"].any()
    assert robot.log("segmentation").count("no transform between 'map'") == 1


def test_the_merge_node_joins_two_topics_and_outlives_the_silence_of_one(robot):
    robot.start("merge", "topics:=front,rear")
    merged = robot.subscribe_and_wait("merged")
    publishers = [robot.advertise_and_wait(topic) for topic in ("front", "rear")]
    numbers = iter(range(1, 999))

    def last_width(senders):
        stamp = next(numbers) * SCAN_PERIOD_NS
        for publisher in senders:
            publisher.publish(cloud_message(Scan(cloud(np.ones((10, 3))), stamp, "base_link")))
        robot.spin_briefly(0.01)
        return merged[-1].width if merged else 0

    robot.spin_until(lambda: last_width(publishers) == 20, "both sensors' points")
    robot.spin_until(lambda: last_width(publishers[1:]) == 10 and "front is silent" in robot.log("merge"), "the rear's")


def test_the_answer_is_the_same_whether_the_ground_or_the_clusters_come_first(robot, scans):
    robot.start("completion", "track:=false", "points:=256")
    completed = robot.subscribe_and_wait("completed")
    clusters, ground = Segmenter().split(scans[0])
    publishers = {
        "clusters": robot.advertise_and_wait("clusters"),
        "ground": robot.advertise_and_wait("clusters/ground"),
    }
    robot.publish_until_answered(publishers["clusters"], car_message(1), completed)

    def answer(stamp, order):
        for name in order:
            publishers[name].publish(
                cloud_message(Scan({"clusters": clusters, "ground": ground}[name], stamp, "lidar"))
            )
            time.sleep(0.1)
        robot.spin_until(lambda: stamp_of(completed[-1].header) == stamp, "the answer")
        return points_of(decode(completed[-1]).rows)

    assert np.array_equal(answer(2, ["ground", "clusters"]), answer(3, ["clusters", "ground"]))


def test_a_parameter_change_ends_the_tracks_only_if_it_moves_the_sensor(robot):
    robot.start("completion")
    received = robot.subscribe_and_wait("completed/velocities")
    publisher = robot.advertise_and_wait("clusters")
    changes = [
        ("track", True),
        ("points", 300),
        ("model", "pcn"),
        ("min_range", 1.0),
        ("sensor_origin", [0.1, 0.0, 0.0]),
    ]
    robot.publish_until_answered(publisher, car_message(SCAN_PERIOD_NS), received)
    track_ids = []
    for number, (name, value) in enumerate(changes, 2):
        assert robot.set_parameter("completion", name, value).successful
        answer = robot.publish_until_answered(publisher, car_message(number * SCAN_PERIOD_NS), received)
        track_ids += decode(answer).rows["track_id"].tolist()
    assert track_ids == [0, 0, 0, 0, 1]


def test_every_cloud_of_a_burst_is_answered_or_counted_as_dropped(robot):
    robot.start("completion", "points:=256")
    completed = robot.subscribe_and_wait("completed")
    reports, _ = robot.subscribe("/diagnostics", DiagnosticArray)
    publisher = robot.node.create_publisher(PointCloud2, "clusters", QoSProfile(depth=100))
    robot.publish_until_answered(publisher, car_message(1), completed)

    def accounted_for():
        ours = [status_values(report.status[0]) for report in reports if f"{robot.namespace}/" in report.status[0].name]
        return sum(int(ours[-1].get(key, 0)) for key in ("answered", "dropped")) if ours else 0

    reports.clear()
    before = robot.spin_until(accounted_for, "a report")
    for message in [car_message(stamp) for stamp in range(100, 160)]:
        publisher.publish(message)
    robot.spin_until(lambda: accounted_for() >= before + 60, "all 60 clouds")


def test_the_manual_s_reader_node_gets_the_generated_points(robot):
    pytest.importorskip("sensor_msgs_py", reason="needs sensor_msgs_py")
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/robot.md").read_text(), re.S)
    namespace = {}
    exec(example, namespace)
    robot.start("completion", "points:=256")
    completed = robot.subscribe_and_wait("completed")
    answer = robot.publish_until_answered(robot.advertise_and_wait("clusters"), car_message(1), completed)
    assert {track: points.shape for track, points in namespace["surfaces_by_track"](answer).items()} == {0: (256, 3)}
