import json
import os
import re
import time
from pathlib import Path

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import DescribeParameters, SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import ReliabilityPolicy
from rclpy.serialization import serialize_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import PointCloud2
from support.common import FIRST_KITTI_STAMP, ROOT, cloud, seen_object
from support.ros import car_message
from visualization_msgs.msg import Marker, MarkerArray

from pcn_ros import Pipeline, Segmenter
from pcn_ros.cloud import Scan, points_of
from pcn_ros.geometry import norm
from pcn_ros.io.bags import write_bag
from pcn_ros.io.pointcloud2 import decode, stamp_of
from pcn_ros.io.recording import Event
from pcn_ros.ros.dds import PROFILE_VARIABLES
from pcn_ros.ros.ground import RecentGround
from pcn_ros.ros.messages import cloud_message
from pcn_ros.sources import open_source

SCANS = "kitti/velo/pointcloud"


def generated(message):
    return int(decode(message).rows["generated"].sum())


def test_a_drive_goes_through_all_three_nodes(robot, kitti):
    topics = {"completed": PointCloud2, "completed/generated": PointCloud2, "completed/markers": MarkerArray}
    completed, coloured, markers = (robot.listen(topic, kind)[0] for topic, kind in topics.items())
    shipped = ("--params-file", ROOT / "config/completion.yaml")
    robot.start("segmentation", arguments=shipped)
    robot.start("completion", arguments=shipped)
    source = json.dumps(str(kitti), ensure_ascii=False)
    robot.replay_when_linked([completed, coloured, markers], f"source:={source}", "rate:=0.25", arguments=shipped)
    robot.until(lambda: len(completed) == len(coloured) == len(markers) == 3, "three answers")

    assert [stamp_of(each.header) - FIRST_KITTI_STAMP for each in completed] == [0, 200_000_000, 400_000_000]
    scan = decode(completed[0])
    made = scan.rows[scan.rows["generated"] == 1]
    objects = len(np.unique(made["cluster_id"]))
    assert (scan.frame, len(made)) == ("velo_link", 2048 * objects)
    assert objects >= 5
    assert scan.rows["intensity"].max() > 0
    assert np.array_equal(points_of(decode(coloured[0]).rows), points_of(made))
    clear, *drawn = markers[0].markers
    assert clear.action == Marker.DELETEALL
    assert len({(each.ns, each.id) for each in drawn}) == 2 * objects
    assert any(each.text.startswith("car") for each in drawn)


def test_the_nodes_keep_generated_points_off_ground_that_was_seen(robot, scans):
    robot.start("segmentation", arguments=("-r", "clusters:=cut"))
    robot.start("completion", "track:=false", arguments=("-r", "clusters:=cut"))
    heard, grounds, publisher = robot.hear("completed"), robot.hear("cut/ground"), robot.talk(SCANS)
    rows = cloud(scans[0][:, :3])
    robot.ask(publisher, cloud_message(Scan(rows, 1, "lidar")), heard)
    robot.talk("cut/ground").publish(PointCloud2(height=1, width=5))
    robot.until(lambda: "skipped a cloud of ground" in robot.log("completion"), "the malformed ground's cause")
    answer = points_of(decode(robot.ask(publisher, cloud_message(Scan(rows, 2, "lidar")), heard)).rows)

    clusters, ground = Segmenter().split(rows)
    assert len(clusters) + len(ground) == len(rows) and np.array_equal(decode(grounds[0]).rows, ground)
    informed, blind = (
        points_of(Pipeline(track=False).step(clusters, ground=each).scan.rows) for each in (ground, None)
    )
    assert (norm(answer - informed) > 0.01).sum() < 0.1 * (norm(answer - blind) > 0.01).sum()


def test_ground_serves_only_the_one_scan_with_its_header():
    recent, scans = RecentGround(10), [Scan(np.zeros(i), stamp, "a") for i, stamp in enumerate([1, 2, 3, 3, 4])]
    for each in scans:
        recent.add(each)
    assert recent.take(Scan(np.zeros(0), 2, "b")) is None
    assert recent.take(scans[1]) is scans[1].rows
    assert recent.take(scans[0]) is recent.take(scans[1]) is recent.take(scans[2]) is None
    assert recent.take(scans[4]) is scans[4].rows


def test_a_thesis_model_serves_in_the_node_by_its_name(robot):
    robot.start("completion", "model:=ms_pcn", "points:=4096")
    heard, publisher = robot.hear("completed"), robot.talk("clusters")
    assert generated(robot.ask(publisher, car_message(1), heard)) == 4096


@pytest.mark.parametrize(
    ("name", "source", "sink"), [("completion", "clusters", "completed"), ("segmentation", SCANS, "clusters")]
)
def test_bad_messages_are_logged_once_and_the_next_is_served(robot, name, source, sink):
    robot.start(name)
    heard, publisher = robot.hear(sink), robot.talk(source)
    for lap in range(1, 4):
        short, nameless, empty = car_message(0), car_message(0), PointCloud2()
        del short.data[-lap:]
        nameless.fields[0].name = "u"
        for number, bad in enumerate([short, nameless]):
            publisher.publish(bad)
            time.sleep(0.1)
            assert robot.ask(publisher, car_message(10 * lap + number), heard).width > 100
        empty.header.frame_id = f"empty{lap}"
        assert robot.ask(publisher, empty, heard).width == 0
    assert robot.log(name).count("data length") == robot.log(name).count("no x, y and z") == 1


def test_a_message_that_rclpy_cannot_take_is_outlived(robot):
    robot.start("completion")
    heard, publisher = robot.hear("completed"), robot.talk("clusters")
    robot.ask(publisher, car_message(1), heard)
    publisher.publish(serialize_message(car_message(2)).replace(b"lidar", b"\xff\xfedar"))
    assert generated(robot.ask(publisher, car_message(3), heard)) == 2048


def test_replay_keeps_a_cloud_organised_and_skips_a_malformed_one(robot, tmp_path):
    rows = cloud(np.ones((6, 3), "f4"))
    # Five lines cannot hold six points.
    write_bag(
        tmp_path / "bag", [Event(1, Scan(rows, 1, "a", lines=5)), Event(2, Scan(rows, 2, "a", lines=2))], "/points"
    )
    heard, _ = robot.listen(SCANS)
    robot.start("replay", f"source:={tmp_path / 'bag'}")
    robot.until(lambda: len(heard) >= 3, "three laps")
    assert {(each.height, each.width) for each in heard} == {(2, 3)}
    assert robot.log("replay").count("data length") == 1


@pytest.mark.parametrize("profile", ["fastdds.xml", "dds/open3.xml"])
def test_the_profile_for_other_machines_loads(robot, monkeypatch, profile):
    if os.environ.get("ROS_DISTRO") in ("humble", "iron", "jazzy"):
        profile = profile.replace("3", "2")
    for variable in PROFILE_VARIABLES:
        monkeypatch.setenv(variable, str(ROOT / "config" / profile))
    robot.start("segmentation")
    heard = robot.hear("clusters")
    assert robot.ask(robot.talk(SCANS), car_message(1), heard).width > 0
    assert "XMLPARSER" not in robot.log("segmentation")


def test_a_whole_scene_is_passed_on_with_advice_even_at_6_mb(robot, scans):
    robot.start("completion")
    heard, publisher = robot.hear("completed"), robot.talk("clusters")
    rows = cloud(np.resize(scans[0][:, :3], (500_000, 3)))
    assert robot.ask(publisher, cloud_message(Scan(rows, 1, "lidar")), heard).width == 500_000
    robot.until(lambda: "id_field" in robot.log("completion"), "advice")


def test_a_best_effort_driver_is_heard(robot):
    robot.start("completion")
    heard, publisher = robot.hear("completed"), robot.talk("clusters", ReliabilityPolicy.BEST_EFFORT)
    assert generated(robot.ask(publisher, car_message(1), heard)) == 2048


def test_a_slow_node_drops_old_scans_says_so_and_answers_the_newest(robot):
    robot.start("completion", "points:=256")
    heard, publisher = robot.hear("completed"), robot.talk("clusters")
    robot.ask(publisher, car_message(1), heard)
    car = seen_object()[0][::8]
    crowd = cloud(np.tile(car, (300, 1)), cluster_id=(np.repeat(np.arange(300), len(car)), "i4"))
    for message in [cloud_message(Scan(crowd, 100 + i, "lidar")) for i in range(10)]:
        publisher.publish(message)
    robot.until(lambda: stamp_of(heard[-1].header) == 109, "the newest scan's answer")
    answered = sum(stamp_of(each.header) >= 100 for each in heard)
    assert answered < 10
    robot.until(lambda: f"({10 - answered} in all)" in robot.log("completion"), "the count of drops")


def test_parameters_are_described_checked_and_changed_while_running(robot):
    robot.start("completion", "ignore_ids:=[]", "sensor_origin:=[0, 0, 0]", "trakc:=false", "max_range:=50")
    heard, publisher = robot.hear("completed"), robot.talk("clusters")

    def change(name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return robot.call(SetParameters, "completion_node/set_parameters", parameters=parameters).results[0]

    (points,) = robot.call(DescribeParameters, "completion_node/describe_parameters", names=["points"]).descriptors
    assert (points.integer_range[0].to_value, bool(points.description)) == (16384, True)
    assert change("points", 300).successful
    assert not change("points", 3).successful
    assert "cannot be deleted" in change("points", None).reason
    assert change("ego_box", []).successful
    assert re.findall(r"unknown parameter '(\w+)' \(did you mean '(\w+)'", robot.log("completion")) == [
        ("trakc", "track")
    ]
    assert "nope" in change("model", "nope").reason
    assert generated(robot.ask(publisher, car_message(1), heard)) == 300
    assert change("ignore_ids", [7]).successful
    assert generated(robot.ask(publisher, car_message(2), heard)) == 0


def test_a_lifecycle_manager_can_drive_a_node(robot):
    robot.start("segmentation", "autostart:=false", "max_range:=50")
    heard, _ = robot.listen("clusters")

    def go(*labels):
        for label in labels:
            assert robot.call(ChangeState, "segmentation_node/change_state", transition=Transition(label=label)).success

    assert robot.call(GetState, "segmentation_node/get_state").current_state.label == "unconfigured"
    go("configure", "activate")
    publisher = robot.talk(SCANS)
    robot.ask(publisher, car_message(1), heard)
    go("deactivate", "cleanup")
    robot.until(lambda: not publisher.get_subscription_count(), "the node to stop listening")
    go("configure", "activate")
    assert robot.ask(publisher, car_message(2), heard).width > 0
    go("shutdown")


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


def test_a_bag_loops_no_faster_than_it_was_recorded_and_gives_the_clock(robot, kitti, tmp_path):
    write_bag(tmp_path / "bag", open_source(str(kitti)).play(), "/lidar")
    clocks, _ = robot.listen("/clock", Clock)
    robot.start("replay", f"source:={tmp_path / 'bag'}", "use_sim_time:=true")
    robot.until(lambda: robot.node.count_publishers(f"{robot.namespace}/{SCANS}"), "replay")
    start, (heard, _) = time.monotonic(), robot.listen(SCANS)
    robot.until(lambda: len(heard) >= 9, "three laps")
    assert time.monotonic() - start > 6 * 0.2
    assert [stamp_of(each.header) - FIRST_KITTI_STAMP for each in heard[:9]] == [0, 200_000_000, 400_000_000] * 3
    assert clocks[-1].clock.sec == FIRST_KITTI_STAMP // 10**9


def test_replay_forwards_transforms(robot, kitti):
    messages = pytest.importorskip("tf2_msgs.msg", reason="needs tf2_msgs, which only a full ROS 2 has")
    moving, static = (robot.listen(topic, messages.TFMessage)[0] for topic in ("/tf", "/tf_static"))
    robot.listen(SCANS)
    robot.start("replay", f"source:={json.dumps(str(kitti), ensure_ascii=False)}")
    robot.until(lambda: moving and static, "transforms")
    assert (moving[0].transforms[0].child_frame_id, static[0].transforms[0].child_frame_id) == (
        "base_link",
        "velo_link",
    )


@pytest.mark.parametrize("name", ["segmentation", "completion", "replay", "gripper"])
def test_a_node_that_is_stopped_leaves_no_shared_memory_behind(robot, name):
    node = robot.start(name)
    reports, _ = robot.listen("/diagnostics", DiagnosticArray)
    robot.until(lambda: any(each.status[0].name.startswith(f"{robot.namespace}/") for each in reports), "a report")
    maps = Path(f"/proc/{node.pid}/maps").read_text()
    ours = [path for path in map(Path, re.findall(r"/dev/shm/fast\w+", maps)) if path.stat().st_size > 2**23]
    node.terminate()
    assert node.wait(30) == 0
    assert ours and not any(path.exists() for path in ours)
