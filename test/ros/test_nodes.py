"""The replay, segmentation and completion nodes as processes."""

import json
import re
import time
from pathlib import Path

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import DescribeParameters
from rclpy.qos import ReliabilityPolicy
from rclpy.serialization import serialize_message
from rosgraph_msgs.msg import Clock
from scipy.spatial import cKDTree
from sensor_msgs.msg import PointCloud2
from support.common import FIRST_KITTI_STAMP, ROOT, cloud, seen_object
from support.ros import SCANS, car_message
from visualization_msgs.msg import Marker, MarkerArray

from pcn_ros import Pipeline, Segmenter
from pcn_ros.cloud import Scan, points_of
from pcn_ros.io.bags import write_bag
from pcn_ros.io.pointcloud2 import decode, stamp_of
from pcn_ros.io.recording import RecordedMessage
from pcn_ros.ros.dds import PROFILE_VARIABLES, fast_dds_version
from pcn_ros.ros.dds_profile import profile_xml
from pcn_ros.ros.messages import cloud_message
from pcn_ros.sources import open_source

KITTI_OFFSETS = [0, 200_000_000, 400_000_000]  # nanoseconds from the `kitti` fixture's first scan to each


def generated_count(message):
    return int(decode(message).rows["generated"].sum())


def kitti_offsets(messages):
    return [stamp_of(message.header) - FIRST_KITTI_STAMP for message in messages]


def source_parameter(path):
    """ROS reads a value as YAML, so an awkward path needs quotes."""
    return f"source:={json.dumps(str(path), ensure_ascii=False)}"


def test_a_drive_goes_through_all_three_nodes(robot, kitti):
    completed, _ = robot.subscribe("completed")
    coloured, _ = robot.subscribe("completed/generated")
    markers, _ = robot.subscribe("completed/markers", MarkerArray)
    shipped_file = ("--params-file", ROOT / "config/completion.yaml")
    robot.start("segmentation", arguments=shipped_file)
    robot.start("completion", arguments=shipped_file)
    inboxes = [completed, coloured, markers]
    robot.replay_when_connected(inboxes, source_parameter(kitti), "rate:=0.25", arguments=shipped_file)
    robot.spin_until(lambda: len(completed) == len(coloured) == len(markers) == 3, "three answers")

    assert kitti_offsets(completed) == KITTI_OFFSETS
    scan = decode(completed[0])
    generated = scan.rows[scan.rows["generated"] == 1]
    object_count = len(np.unique(generated["cluster_id"]))
    assert scan.frame == "velo_link"
    assert object_count >= 5
    assert len(generated) == 2048 * object_count
    assert scan.rows["intensity"].max() > 0
    assert np.array_equal(points_of(decode(coloured[0]).rows), points_of(generated))

    delete_all, *boxes_and_labels = markers[0].markers
    assert delete_all.action == Marker.DELETEALL
    assert len({(marker.ns, marker.id) for marker in boxes_and_labels}) == 2 * object_count
    assert any(marker.text.startswith("car") for marker in boxes_and_labels)


def test_completion_uses_the_segmenters_ground_for_free_space_even_when_remapped(robot, scans):
    robot.start("segmentation", arguments=("-r", "clusters:=cut"))
    robot.start("completion", "track:=false", arguments=("-r", "clusters:=cut"))
    completed = robot.subscribe_and_wait("completed")
    grounds = robot.subscribe_and_wait("cut/ground")
    publisher = robot.advertise_and_wait(SCANS)
    street = cloud(scans[0][:, :3])
    robot.publish_until_answered(publisher, cloud_message(Scan(street, 1, "lidar")), completed)
    robot.advertise_and_wait("cut/ground").publish(PointCloud2(height=1, width=5))
    robot.spin_until(lambda: "skipped a cloud of ground" in robot.log("completion"), "the malformed ground's cause")
    answer = robot.publish_until_answered(publisher, cloud_message(Scan(street, 2, "lidar")), completed)

    clusters, ground = Segmenter().split(street)
    assert len(clusters) + len(ground) == len(street)
    assert np.array_equal(decode(grounds[0]).rows, ground)

    def share_that_the_library_gives(ground):
        expected = Pipeline(track=False).step(clusters, ground=ground).scan.rows
        distances, _ = cKDTree(points_of(expected)).query(points_of(decode(answer).rows)[len(clusters) :])
        return (distances < 0.01).mean()

    assert share_that_the_library_gives(ground) > 0.98
    assert share_that_the_library_gives(None) < 0.9


def test_the_node_loads_a_thesis_model_by_its_name(robot):
    robot.start("completion", "model:=ms_pcn", "points:=4096")
    completed = robot.subscribe_and_wait("completed")
    publisher = robot.advertise_and_wait("clusters")
    assert generated_count(robot.publish_until_answered(publisher, car_message(1), completed)) == 4096


@pytest.mark.parametrize(
    ("name", "input_topic", "output_topic"),
    [("completion", "clusters", "completed"), ("segmentation", SCANS, "clusters")],
)
def test_bad_messages_are_logged_once_and_the_next_is_answered(robot, name, input_topic, output_topic):
    robot.start(name)
    answers = robot.subscribe_and_wait(output_topic)
    publisher = robot.advertise_and_wait(input_topic)
    for lap in range(1, 4):
        truncated = car_message(0)
        del truncated.data[-lap:]
        without_x = car_message(0)
        without_x.fields[0].name = "u"
        for index, bad_message in enumerate([truncated, without_x]):
            publisher.publish(bad_message)
            time.sleep(0.1)
            assert robot.publish_until_answered(publisher, car_message(10 * lap + index), answers).width > 100
        empty = PointCloud2()
        empty.header.frame_id = f"empty{lap}"
        assert robot.publish_until_answered(publisher, empty, answers).width == 0
    assert robot.log(name).count("data length") == 1
    assert robot.log(name).count("no x, y and z") == 1


def test_a_node_survives_a_message_that_rclpy_cannot_deserialise(robot):
    robot.start("completion")
    completed = robot.subscribe_and_wait("completed")
    publisher = robot.advertise_and_wait("clusters")
    robot.publish_until_answered(publisher, car_message(1), completed)
    frame_is_not_utf8 = serialize_message(car_message(2)).replace(b"lidar", b"\xff\xfedar")
    publisher.publish(frame_is_not_utf8)
    assert generated_count(robot.publish_until_answered(publisher, car_message(3), completed)) == 2048


def test_replay_keeps_a_cloud_organised_and_skips_a_malformed_one(robot, tmp_path):
    six_points = cloud(np.ones((6, 3), "f4"))
    malformed = Scan(six_points, 1, "a", lines=5)
    organised = Scan(six_points, 2, "a", lines=2)
    write_bag(tmp_path / "bag", [RecordedMessage(1, malformed), RecordedMessage(2, organised)], "/points")
    played, _ = robot.subscribe(SCANS)
    robot.start("replay", f"source:={tmp_path / 'bag'}")
    robot.spin_until(lambda: len(played) >= 3, "three laps")
    assert {(message.height, message.width) for message in played} == {(2, 3)}
    assert robot.log("replay").count("data length") == 1


@pytest.mark.parametrize("use_template", [True, False])
def test_fast_dds_loads_the_profiles_for_other_machines(robot, monkeypatch, tmp_path, use_template):
    generated = tmp_path / "profile.xml"
    generated.write_bytes(profile_xml(fast_dds_version(), with_udp=True))
    path = ROOT / "config/fastdds.xml" if use_template else generated
    for variable in PROFILE_VARIABLES.values():
        monkeypatch.setenv(variable, str(path))
    robot.start("segmentation")
    clusters = robot.subscribe_and_wait("clusters")
    assert robot.publish_until_answered(robot.advertise_and_wait(SCANS), car_message(1), clusters).width > 0
    assert "XMLPARSER" not in robot.log("segmentation")


def test_an_unsegmented_scan_of_6_mb_is_passed_on_with_advice(robot, scans):
    robot.start("completion")
    completed = robot.subscribe_and_wait("completed")
    publisher = robot.advertise_and_wait("clusters")
    street = cloud(np.resize(scans[0][:, :3], (500_000, 3)))
    assert robot.publish_until_answered(publisher, cloud_message(Scan(street, 1, "lidar")), completed).width == 500_000
    robot.spin_until(lambda: "id_field" in robot.log("completion"), "advice")


def test_clouds_from_a_best_effort_driver_are_received(robot):
    robot.start("completion")
    completed = robot.subscribe_and_wait("completed")
    publisher = robot.advertise_and_wait("clusters", ReliabilityPolicy.BEST_EFFORT)
    assert generated_count(robot.publish_until_answered(publisher, car_message(1), completed)) == 2048


def test_a_slow_node_drops_old_scans_says_so_and_answers_the_newest(robot):
    robot.start("completion", "points:=256")
    completed = robot.subscribe_and_wait("completed")
    publisher = robot.advertise_and_wait("clusters")
    robot.publish_until_answered(publisher, car_message(1), completed)
    car = seen_object()[0][::8]
    cluster_ids = np.repeat(np.arange(300), len(car))
    many_cars = cloud(np.tile(car, (300, 1)), cluster_id=(cluster_ids, "i4"))
    burst = [cloud_message(Scan(many_cars, stamp, "lidar")) for stamp in range(100, 110)]
    for message in burst:
        publisher.publish(message)
    robot.spin_until(lambda: stamp_of(completed[-1].header) == 109, "the newest scan's answer")
    answered = sum(stamp_of(answer.header) >= 100 for answer in completed)
    dropped = len(burst) - answered
    assert dropped > 0
    robot.spin_until(lambda: f"({dropped} in all)" in robot.log("completion"), "the count of drops")


def test_parameters_are_described_checked_and_changed_while_running(robot):
    robot.start("completion", "ignore_ids:=[]", "sensor_origin:=[0, 0, 0]", "trakc:=false", "max_range:=50")
    completed = robot.subscribe_and_wait("completed")
    publisher = robot.advertise_and_wait("clusters")

    def set_parameter(name, value):
        return robot.set_parameter("completion", name, value)

    (descriptor,) = robot.call(DescribeParameters, "completion_node/describe_parameters", names=["points"]).descriptors
    assert descriptor.integer_range[0].to_value == 16384
    assert descriptor.description
    # max_range is another node's parameter, so it is not reported.
    misspellings = re.findall(r"unknown parameter '(\w+)' \(did you mean '(\w+)'", robot.log("completion"))
    assert misspellings == [("trakc", "track")]

    assert set_parameter("points", 300).successful
    assert not set_parameter("points", 3).successful
    assert not set_parameter("trakc", True).successful
    assert "cannot be deleted" in set_parameter("points", None).reason
    assert set_parameter("ego_box", []).successful
    assert "nope" in set_parameter("model", "nope").reason
    assert generated_count(robot.publish_until_answered(publisher, car_message(1), completed)) == 300
    assert set_parameter("ignore_ids", [7]).successful
    assert generated_count(robot.publish_until_answered(publisher, car_message(2), completed)) == 0


def test_a_lifecycle_manager_can_drive_a_node(robot):
    robot.start("segmentation", "autostart:=false", "max_range:=50")
    clusters, _ = robot.subscribe("clusters")

    def make_transitions(*labels):
        for label in labels:
            assert robot.change_state("segmentation", label=label)

    assert robot.lifecycle_state("segmentation") == "unconfigured"
    make_transitions("configure", "activate")
    publisher = robot.advertise_and_wait(SCANS)
    robot.publish_until_answered(publisher, car_message(1), clusters)
    make_transitions("deactivate", "cleanup")
    robot.spin_until(lambda: not publisher.get_subscription_count(), "the node to unsubscribe")
    make_transitions("configure", "activate")
    assert robot.publish_until_answered(publisher, car_message(2), clusters).width > 0
    make_transitions("shutdown")


@pytest.mark.parametrize(
    ("name", "parameter", "cause"),
    [
        ("completion", "device:=cuda:99", "CUDA GPU"),
        ("completion", "model:=nope", "nope"),
        ("completion", "points:=3", "points"),
        ("segmentation", "max_range:=far", "max_range"),
        ("replay", "source:=/no/such/drive", "/no/such/drive"),
    ],
)
def test_a_node_that_cannot_start_says_why_in_one_line(robot, name, parameter, cause):
    assert robot.start(name, parameter).wait(60) == 1
    (line,) = robot.log(name).splitlines()
    assert cause in line


def test_a_bag_loops_no_faster_than_it_was_recorded_and_publishes_the_clock(robot, kitti, tmp_path):
    write_bag(tmp_path / "bag", open_source(str(kitti)).play(), "/lidar")
    clocks, _ = robot.subscribe("/clock", Clock)
    robot.start("replay", f"source:={tmp_path / 'bag'}", "use_sim_time:=true")
    robot.spin_until(lambda: robot.node.count_publishers(f"{robot.namespace}/{SCANS}"), "replay")
    start_time = time.monotonic()
    played, _ = robot.subscribe(SCANS)
    robot.spin_until(lambda: len(played) >= 9, "three laps")
    # Each lap has two gaps of 0.2 s.
    assert time.monotonic() - start_time > 6 * 0.2
    assert kitti_offsets(played[:9]) == KITTI_OFFSETS * 3
    assert clocks[-1].clock.sec == FIRST_KITTI_STAMP // 10**9


def test_replay_forwards_transforms(robot, kitti):
    tf2_messages = pytest.importorskip("tf2_msgs.msg", reason="needs tf2_msgs, which only a full ROS 2 has")
    dynamic, _ = robot.subscribe("/tf", tf2_messages.TFMessage)
    static, _ = robot.subscribe("/tf_static", tf2_messages.TFMessage)
    robot.subscribe(SCANS)
    robot.start("replay", source_parameter(kitti))
    robot.spin_until(lambda: dynamic and static, "transforms")
    assert dynamic[0].transforms[0].child_frame_id == "base_link"
    assert static[0].transforms[0].child_frame_id == "velo_link"


@pytest.mark.parametrize("name", ["segmentation", "completion", "replay", "gripper"])
def test_a_node_has_a_large_shared_memory_segment_and_removes_it_when_stopped(robot, name):
    process = robot.start(name)
    reports, _ = robot.subscribe("/diagnostics", DiagnosticArray)
    robot.spin_until(
        lambda: any(report.status[0].name.startswith(f"{robot.namespace}/") for report in reports), "a report"
    )
    memory_map = Path(f"/proc/{process.pid}/maps").read_text()
    segments = [Path(path) for path in re.findall(r"/dev/shm/fast\w+", memory_map)]
    # Only the nodes' profile gives a segment of over 8 MB. The smaller ones are this test's own.
    large_segments = [segment for segment in segments if segment.stat().st_size > 2**23]
    assert large_segments
    process.terminate()
    assert process.wait(30) == 0
    assert not any(segment.exists() for segment in large_segments)
