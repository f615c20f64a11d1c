"""The nodes when things go wrong around them."""

import time

import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from lifecycle_msgs.msg import Transition
from sensor_msgs.msg import PointCloud2
from support.ros import SCANS, car_message, status_values

STATE_AFTER = {
    "configure": "inactive",
    "activate": "active",
    "deactivate": "inactive",
    "cleanup": "unconfigured",
    "shutdown": "finalized",
}


def wait_for_diagnostics(robot, name, condition):
    """The node's next report that meets the condition: its level, its message and its values in one dict."""
    arrays, _ = robot.subscribe("/diagnostics", DiagnosticArray)
    full_name = f"{robot.namespace}/{name}_node"

    def matching_reports():
        statuses = [status for array in arrays for status in array.status if status.name == full_name]
        reports = [{"level": status.level, "message": status.message, **status_values(status)} for status in statuses]
        return [report for report in reports if condition(report)]

    return robot.spin_until(matching_reports, "a report")[0]


def test_diagnostics_count_what_is_answered_and_refused_and_no_bad_cloud_displaces_a_good_one(robot):
    robot.start("completion")
    completed = robot.subscribe_and_wait("completed")
    publisher = robot.advertise_and_wait("clusters")
    robot.publish_until_answered(publisher, car_message(1), completed)
    truncated = car_message(0)
    truncated.data.pop()
    for stamp in range(2, 12):
        for message in (car_message(stamp), truncated, truncated):
            publisher.publish(message)
        robot.spin_until(lambda stamp=stamp: completed[-1].header.stamp.nanosec == stamp, "its answer")

    report = wait_for_diagnostics(robot, "completion", lambda report: report.get("refused") == "20")
    assert int(report["received"]) == 20 + int(report["answered"]) + int(report["dropped"])
    assert int(report["answered"]) >= 11
    assert report["level"] == DiagnosticStatus.WARN
    assert "data length" in report["message"]
    assert float(report["rate_hz"]) > 0
    assert 0 < float(report["latency_p50_ms"]) <= float(report["latency_p95_ms"])


def test_a_short_stall_loses_no_scan(robot):
    robot.start("completion", "points:=256")
    completed = robot.subscribe_and_wait("completed")
    publisher = robot.advertise_and_wait("clusters")
    robot.publish_until_answered(publisher, car_message(1), completed)
    for stamp in (2, 3, 4):
        publisher.publish(car_message(stamp))
    robot.spin_until(lambda: completed[-1].header.stamp.nanosec == 4, "the last answer")
    assert [answer.header.stamp.nanosec for answer in completed[-3:]] == [2, 3, 4]


def test_a_node_with_no_input_names_its_topic_and_the_other_cloud_topics_even_with_no_clock(robot):
    robot.node.create_publisher(PointCloud2, "ouster/points", 1)
    robot.start("segmentation", "use_sim_time:=true")
    report = wait_for_diagnostics(robot, "segmentation", lambda report: "waiting" in report["message"])
    assert f"{robot.namespace}/{SCANS}, which has no publisher" in report["message"]
    assert report["message"].endswith(f"topics: {robot.namespace}/ouster/points")
    assert robot.log("segmentation").count("waiting for clouds") == 1

    clusters = robot.subscribe_and_wait("clusters")
    robot.publish_until_answered(robot.advertise_and_wait(SCANS), car_message(1), clusters)
    report = wait_for_diagnostics(robot, "segmentation", lambda report: report["level"] == DiagnosticStatus.OK)
    assert report["answered"] != "0"


def test_any_node_can_be_killed_and_started_again(robot, scans, tmp_path):
    scans[0][::4].tofile(tmp_path / "scan.bin")
    parameters_by_node = {"completion": [], "segmentation": [], "replay": [f"source:={tmp_path / 'scan.bin'}"]}
    completed, _ = robot.subscribe("completed")
    for name, parameters in parameters_by_node.items():
        robot.start(name, *parameters)
    for name, parameters in parameters_by_node.items():
        robot.spin_until(lambda: len(completed) > 3, f"answers before {name} is killed")
        robot.processes[name].kill()
        robot.processes[name].wait()
        robot.start(name, *parameters)
        deadline = time.monotonic() + 0.5
        robot.spin_until(lambda deadline=deadline: time.monotonic() > deadline, "the scans that were under way")
        completed.clear()
    robot.spin_until(lambda: len(completed) > 3, "answers at the end")


@pytest.mark.parametrize(
    ("name", "parameters", "last_transitions"),
    [
        ("replay", ["source:={scan}"], ["configure", "activate", "shutdown"]),
        ("segmentation", [], ["shutdown"]),
        ("completion", [], ["configure", "shutdown"]),
        ("gripper", ["method:=seal"], ["configure", "activate", "shutdown"]),
    ],
)
def test_every_transition_works_from_outside_and_an_invalid_one_is_refused(
    robot, scans, tmp_path, name, parameters, last_transitions
):
    scan_file = tmp_path / "scan.bin"
    scans[0][:100].tofile(scan_file)
    robot.start(name, "autostart:=false", *(parameter.format(scan=scan_file) for parameter in parameters))

    for invalid_transition in ({"id": Transition.TRANSITION_ACTIVATE}, {"label": "cleanup"}):
        assert not robot.change_state(name, **invalid_transition)
        assert robot.lifecycle_state(name) == "unconfigured"
    for label in ["configure", "activate", "deactivate", "activate", "deactivate", "cleanup", *last_transitions]:
        assert robot.change_state(name, label=label)
        assert robot.lifecycle_state(name) == STATE_AFTER[label]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_parameter_file_saved_on_windows_is_read(robot, tmp_path, encoding):
    path = tmp_path / "mes paramètres.YAML"
    path.write_bytes("# é\r\n/**/segmentation_node:\r\n  ros__parameters:\r\n    min_range: 40\r\n".encode(encoding))
    robot.start("segmentation", arguments=("--params-file", path))
    clusters = robot.subscribe_and_wait("clusters")
    # The car is nearer than min_range.
    assert robot.publish_until_answered(robot.advertise_and_wait(SCANS), car_message(1), clusters).width == 0
