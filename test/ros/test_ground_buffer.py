import numpy as np

from pcn_ros.cloud import Scan
from pcn_ros.ros.ground import GroundBuffer


def test_ground_is_given_once_and_only_to_the_one_scan_with_its_header():
    scans = [Scan(np.zeros(size), stamp, "lidar") for size, stamp in enumerate([1, 2, 3, 3, 4])]
    oldest, second, same_stamp_twice, _, newest = scans
    buffer = GroundBuffer(10)
    for scan in scans:
        buffer.add(scan)

    assert buffer.pop_matching(Scan(np.zeros(0), second.stamp, "another frame")) is None
    assert buffer.pop_matching(second) is second.rows
    assert buffer.pop_matching(oldest) is None
    assert buffer.pop_matching(second) is None
    assert buffer.pop_matching(same_stamp_twice) is None
    assert buffer.pop_matching(newest) is newest.rows
