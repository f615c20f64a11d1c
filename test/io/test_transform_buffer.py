import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from pcn_ros.geometry import pose_matrix, yaw_matrix
from pcn_ros.io.transform_buffer import TransformBuffer, TransformError
from pcn_ros.io.transforms import Transform

MS = 1_000_000
START = 1_700_000_000_000 * MS


def add(buffer, parent, child, pose, stamp=None):
    """With no stamp, it is static. Returns what was reported."""
    reports = []
    buffer.add_all([Transform.from_pose(stamp or 0, parent, child, pose)], stamp is None, reports.append)
    return reports


def driven(milliseconds):
    """The pose of a robot that drives at 10 m/s, and turns at 1 rad/s."""
    return pose_matrix(yaw_matrix(milliseconds / 1000), (milliseconds / 100, 0, 0))


def odometry(times):
    buffer = TransformBuffer()
    for milliseconds in times:
        add(buffer, "odom", "base_link", driven(milliseconds), START + milliseconds * MS)
    return buffer


@given(st.integers(0, 999))
def test_any_two_frames_of_a_tree_are_related_through_their_ancestor(seed):
    rng = np.random.default_rng(seed)
    buffer = TransformBuffer()
    in_root = [np.eye(4)]
    for child in range(1, 8):
        parent = rng.integers(child)
        pose = pose_matrix(Rotation.from_rotvec(rng.normal(size=3)).as_matrix(), rng.normal(size=3))
        in_root.append(in_root[parent] @ pose)
        add(buffer, f"/{parent}", str(child), pose)
    target, source = rng.integers(8, size=2)
    expected = np.linalg.inv(in_root[target]) @ in_root[source]
    assert buffer.lookup(str(target), f"/{source}", START) == pytest.approx(expected)


@pytest.mark.parametrize("milliseconds", [0, 30, 100, 170, 200, 340, -50])
def test_a_pose_is_interpolated_and_a_little_extrapolated_whatever_the_order_of_its_samples(milliseconds):
    pose = odometry([200, 0, 100, 100]).lookup("odom", "base_link", START + milliseconds * MS)
    assert pose == pytest.approx(driven(milliseconds))


def test_a_late_or_missing_transform_is_named():
    buffer = odometry([0, 100])
    with pytest.raises(TransformError, match=r"'odom' to 'base_link' is 0\.40 s late"):
        buffer.lookup("odom", "base_link", START + 500 * MS)
    with pytest.raises(TransformError, match="between 'odom' and 'lidar'"):
        buffer.lookup("odom", "lidar", START)
    assert buffer.lookup("odom", "base_link", 0) == pytest.approx(driven(100))


def test_old_samples_are_forgotten_and_a_recording_may_start_again():
    with pytest.raises(TransformError, match="begins"):
        odometry(range(0, 30_000, 500)).lookup("odom", "base_link", START)
    assert odometry([*range(0, 30_000, 500), 0, 500]).lookup("odom", "base_link", START) == pytest.approx(driven(0))


def test_a_broken_transform_is_reported_and_changes_nothing():
    buffer = odometry([0, 100])
    reports = add(buffer, "base_link", "odom", np.eye(4))
    for translation, rotation in [((np.nan, 0, 0), (0, 0, 0, 1)), ((0, 0, 0), (0, 0, 0, 0))]:
        buffer.add_all([Transform(START, "odom", "base_link", translation, rotation)], False, reports.append)
    assert ["loop" in report for report in reports] == [True, False, False]
    assert buffer.lookup("odom", "base_link", START) == pytest.approx(driven(0))


def test_the_fixed_frames_begin_above_the_first_link_that_moves():
    buffer = odometry([0])
    add(buffer, "map", "odom", np.eye(4))
    add(buffer, "base_link", "lidar", np.eye(4))
    assert buffer.fixed_frames("lidar") == ["odom", "map"]
    assert buffer.fixed_frames("odom") == []
