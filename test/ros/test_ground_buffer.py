import threading

import numpy as np
from support.common import wait_until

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


def test_ground_that_never_matches_is_waited_for_only_once_and_late_ground_again():
    def scan(stamp, frame="lidar"):
        return Scan(np.zeros(1), stamp, frame)

    buffer = GroundBuffer(10)
    assert buffer.pop_matching(scan(5), timeout=0.01) is None
    buffer.add(scan(1, "other"))
    threading.Timer(0.2, buffer.add, [scan(6)]).start()
    assert buffer.pop_matching(scan(6), timeout=30) is None

    wait_until(lambda: len(buffer._scans) == 2, "the late ground")
    threading.Timer(0.05, buffer.add, [scan(7)]).start()
    assert buffer.pop_matching(scan(7), timeout=30) is not None
