"""The nodes when things go wrong round them."""

import time

import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from sensor_msgs.msg import PointCloud2
from support.ros import car_message

SCANS = "kitti/velo/pointcloud"


def diagnosis(robot, name, wanted):
    """The node's first report from now on that is as wanted."""
    heard, _ = robot.listen("/diagnostics", DiagnosticArray)

    def reports():
        ours = [each for array in heard for each in array.status if each.name == f"{robot.namespace}/{name}_node"]
        found = [{"level": s.level, "message": s.message, **{pair.key: pair.value for pair in s.values}} for s in ours]
        return [each for each in found if wanted(each)]

    return robot.until(reports, "a report")[0]


def test_diagnostics_count_what_is_answered_and_refused_and_no_bad_cloud_displaces_a_good_one(robot):
    robot.start("completion")
    heard, publisher = robot.hear("completed"), robot.talk("clusters")
    robot.ask(publisher, car_message(1), heard)
    bad = car_message(0)
    bad.data.pop()
    for stamp in range(2, 12):
        for message in (car_message(stamp), bad, bad):
            publisher.publish(message)
        robot.until(lambda stamp=stamp: heard[-1].header.stamp.nanosec == stamp, "its answer")
    report = diagnosis(robot, "completion", lambda report: report.get("refused") == "20")
    assert int(report["received"]) == 20 + int(report["answered"]) + int(report["dropped"])
    assert int(report["answered"]) >= 11
    assert (report["level"], "data length" in report["message"]) == (DiagnosticStatus.WARN, True)
    assert float(report["rate_hz"]) > 0
    assert 0 < float(report["latency_p50_ms"]) <= float(report["latency_p95_ms"])


def test_a_short_stall_loses_no_scan(robot):
    robot.start("completion", "points:=256")
    heard, publisher = robot.hear("completed"), robot.talk("clusters")
    robot.ask(publisher, car_message(1), heard)
    for stamp in (2, 3, 4):
        publisher.publish(car_message(stamp))
    robot.until(lambda: heard[-1].header.stamp.nanosec == 4, "the last answer")
    assert [each.header.stamp.nanosec for each in heard[-3:]] == [2, 3, 4]


def test_a_node_that_hears_nothing_names_its_topic_and_the_others_even_with_no_clock(robot):
    robot.node.create_publisher(PointCloud2, "ouster/points", 1)
    robot.start("segmentation", "use_sim_time:=true")
    report = diagnosis(robot, "segmentation", lambda report: "waiting" in report["message"])
    assert f"{robot.namespace}/{SCANS}, which has no publisher" in report["message"]
    assert report["message"].endswith(f"topics: {robot.namespace}/ouster/points")
    assert robot.log("segmentation").count("waiting for clouds") == 1
    heard = robot.hear("clusters")
    robot.ask(robot.talk(SCANS), car_message(1), heard)
    assert diagnosis(robot, "segmentation", lambda report: report["level"] == DiagnosticStatus.OK)["answered"] != "0"


def test_any_node_can_be_killed_and_started_again(robot, scans, tmp_path):
    scans[0][::4].tofile(tmp_path / "scan.bin")
    nodes = {"completion": [], "segmentation": [], "replay": [f"source:={tmp_path / 'scan.bin'}"]}
    heard, _ = robot.listen("completed")
    for name, parameters in nodes.items():
        robot.start(name, *parameters)
    for name, parameters in nodes.items():
        robot.until(lambda: len(heard) > 3, f"answers before {name} is killed")
        robot.processes[name].kill()
        robot.processes[name].wait()
        robot.start(name, *parameters)
        gone = time.monotonic() + 0.5
        robot.until(lambda gone=gone: time.monotonic() > gone, "what was under way")
        heard.clear()
    robot.until(lambda: len(heard) > 3, "answers at the end")


@pytest.mark.parametrize(
    ("name", "parameters", "end"),
    [
        ("replay", ["source:={scan}"], ["configure", "activate", "shutdown"]),
        ("segmentation", [], ["shutdown"]),
        ("completion", [], ["configure", "shutdown"]),
        ("gripper", ["method:=seal"], ["configure", "activate", "shutdown"]),
    ],
)
def test_every_transition_works_from_outside_and_a_wrong_one_is_refused(robot, scans, tmp_path, name, parameters, end):
    scans[0][:100].tofile(tmp_path / "scan.bin")
    robot.start(name, "autostart:=false", *(each.format(scan=tmp_path / "scan.bin") for each in parameters))

    def go(**transition):
        done = robot.call(ChangeState, f"{name}_node/change_state", transition=Transition(**transition)).success
        return done, robot.call(GetState, f"{name}_node/get_state").current_state.label

    assert go(id=Transition.TRANSITION_ACTIVATE) == go(label="cleanup") == (False, "unconfigured")
    states = {"configure": "inactive", "activate": "active", "deactivate": "inactive", "cleanup": "unconfigured"}
    for label in ["configure", "activate", "deactivate", "activate", "deactivate", "cleanup", *end]:
        assert go(label=label) == (True, states.get(label, "finalized"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_parameter_file_as_windows_saves_it(robot, tmp_path, encoding):
    path = tmp_path / "mes paramètres.YAML"
    path.write_bytes("# é\r\n/**/segmentation_node:\r\n  ros__parameters:\r\n    min_range: 40\r\n".encode(encoding))
    robot.start("segmentation", arguments=("--params-file", path))
    heard = robot.hear("clusters")
    assert robot.ask(robot.talk(SCANS), car_message(1), heard).width == 0
