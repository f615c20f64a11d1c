import numpy as np
import pytest
from support.common import cloud
from support.drives import object_index_at, simulate_scan

from pcn_ros import Pipeline, Segmenter
from pcn_ros.cloud import Scan, points_of
from pcn_ros.geometry import inverse_pose, pose_matrix, transform_points, yaw_matrix
from pcn_ros.io.transform_buffer import TransformBuffer
from pcn_ros.io.transforms import Transform
from pcn_ros.lidar.merge import ScanSynchroniser, merge_scans

MS = 1_000_000
REAR_IN_FRONT = pose_matrix(yaw_matrix(np.pi), (-3, 0, 0))


def synchronise(arrivals, reports=None):
    """`arrivals` is such as "a0 b10": each scan's sensor, and its stamp in ms. The sets come back in the same form."""
    synchroniser = ScanSynchroniser(["a", "b"], 0.06, pytest.fail if reports is None else reports.append)
    scans = [Scan(np.zeros(0), int(word[1:]) * MS, word[0]) for word in arrivals.split()]
    sets = [scans for scan in scans for scans in synchroniser.add(scan.frame, scan)]
    return [" ".join(f"{scan.frame}{scan.stamp // MS}" for scan in scans) for scans in sets]


def two_sensors():
    transforms = TransformBuffer()
    transforms.add_all([Transform.from_pose(0, "front", "rear", REAR_IN_FRONT)], True, pytest.fail)
    return transforms


@pytest.mark.parametrize("arrivals", ["a0 b10 a100 b110", "b10 a0 b110 a100"])
def test_a_set_is_given_out_as_soon_as_it_is_whole_in_either_order(arrivals):
    assert synchronise(arrivals) == ["a0 b10", "a100 b110"]


def test_a_lost_scan_does_not_put_the_pairs_out_of_step():
    assert synchronise("b0 a100 b100 a200 a300 b300") == ["b0", "a100 b100", "a200", "a300 b300"]


def test_a_silent_sensor_is_named_and_no_longer_waited_for():
    reports = []
    sets = synchronise("a0 b0 " + " ".join(f"a{stamp}" for stamp in range(100, 900, 100)), reports)
    assert sets[1:] == [f"a{stamp}" for stamp in range(100, 900, 100)]
    assert "b is silent" in reports[0]


def test_a_sensor_on_another_clock_is_named_and_a_recording_may_start_again():
    reports = []
    assert "a9100" in synchronise("a9000 b0 a9100 b100 a9200", reports)
    assert "clocks" in reports[0]
    assert synchronise("a900 b900 a0 b0") == ["a900 b900", "a0 b0"]


def test_merging_keeps_shared_fields_drops_missing_returns_and_follows_the_odometry():
    transforms = two_sensors()
    poses = [Transform.from_pose(t * MS, "odom", "front", pose_matrix(np.eye(3), (t / 100, 0, 0))) for t in (100, 200)]
    transforms.add_all(poses, False, pytest.fail)
    front = cloud(np.float32([[5, 0, 0]]), intensity=(7, "u1"), ring=(1, "u2"))
    rear = cloud(np.float32([[0, 0, 0], [2, 1, 0]]), intensity=(0.5, "f4"))
    scans = [Scan(front, 100 * MS, "front"), Scan(rear, 150 * MS, "rear"), Scan(rear, 150 * MS, "lost")]
    reports = []
    merged = merge_scans(scans, "front", transforms, "", reports.append)
    assert (merged.stamp, merged.frame) == (100 * MS, "front")
    assert merged.rows["intensity"].tolist() == [7, 0.5]
    assert points_of(merged.rows) == pytest.approx(np.array([[5, 0, 0], [-4.5, -1, 0]]))
    assert "'lost', so that sensor's scans are left out" in reports[-1]


def test_two_lidars_that_look_opposite_ways_give_each_car_once():
    cars = [(12, 3), (-14, -3), (-1.5, 5)]
    front = simulate_scan([("car", x, y, 0) for x, y in cars])
    rear = simulate_scan([("car", x + 3, y, 0) for x, y in cars]).points - (3, 0, 0)
    rear = transform_points(inverse_pose(REAR_IN_FRONT), rear)
    scans = [
        Scan(cloud(front.points[front.points[:, 0] > -2]), 1, "front"),
        Scan(cloud(rear[rear[:, 0] > -2]), 1, "rear"),
    ]
    clusters, ground = Segmenter().split(merge_scans(scans, "front", two_sensors(), "", pytest.fail).rows)
    result = Pipeline(points=256).step(clusters, ground=ground)
    assert sorted(object_index_at(result, box, within=0.5) for box in front.boxes) == list(range(len(result.boxes)))
