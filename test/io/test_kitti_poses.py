import numpy as np
import pytest

from pcn_ros import PcnError
from pcn_ros.io.kitti_poses import read_poses

# The camera looks along its z, with x to the right and y down.
LIDAR_TO_CAMERA = "0 -1 0 0 0 0 -1 -0.08 1 0 0 -0.27"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def lidar_travel(scan_paths):
    """Where the LiDAR is at the last scan, in its own frame at the first."""
    sensor, vehicle = read_poses(scan_paths)
    return (np.linalg.inv(vehicle[0] @ sensor) @ vehicle[-1] @ sensor)[:3, 3]


@pytest.mark.parametrize("poses_file", ["poses/05.txt", "sequences/05/poses.txt"])
def test_the_odometry_layout_s_camera_poses_become_the_lidar_s(tmp_path, poses_file):
    write(tmp_path / "sequences/05/calib.txt", f"P0: 1 2 3\nTr: {LIDAR_TO_CAMERA}\n")
    write(tmp_path / poses_file, "".join(f"1 0 0 {0.1 * i} 0 1 0 0 0 0 1 {i}\r\n" for i in range(4)))
    scans = [tmp_path / f"sequences/05/velodyne/{i:06}.bin" for i in range(6)]
    assert lidar_travel(scans[:4]) == pytest.approx((3, -0.3, 0))
    assert lidar_travel(scans[1:3]) == pytest.approx((1, -0.1, 0))
    with pytest.raises(PcnError, match=r"no line for 000004\.bin"):
        read_poses(scans)


def test_the_tracking_layout_has_one_oxts_file_for_a_sequence(tmp_path):
    write(tmp_path / "calib/0005.txt", "R_rect 1 0 0 0 1 0 0 0 1\nTr_imu_velo 1 0 0 -0.8 0 1 0 0.3 0 0 1 -0.8\n")
    write(tmp_path / "oxts/0005.txt", "".join(f"{49 + i * 1e-5} 8.4 110 0 0 1.5707963 0 0\n" for i in range(3)))
    scans = [tmp_path / f"velodyne/0005/{i:06}.bin" for i in range(3)]
    assert read_poses(scans).sensor[:3, 3] == pytest.approx((0.8, -0.3, 0.8))
    assert lidar_travel(scans) == pytest.approx((2.226, 0, 0), abs=0.002)
