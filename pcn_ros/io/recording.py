"""What every source of scans gives: scans and transforms, in the order in which they were recorded."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from pcn_ros.cloud import Scan
from pcn_ros.io.transforms import Transform

SCAN_TOPIC, SCAN_FRAME = "/kitti/velo/pointcloud", "velo_link"
# For scans that come with no times: 10 Hz, from one second on, because to TF a stamp of 0 means "latest".
PERIOD, FIRST_STAMP = 100_000_000, 1_000_000_000


@dataclass(frozen=True)
class Transforms:
    items: list[Transform]
    static: bool


@dataclass(frozen=True)
class Event:
    time: int  # when it was recorded, in nanoseconds
    content: Scan | Transforms
    name: str = ""  # of a scan's file, if it has one


@dataclass(frozen=True)
class Recording:
    scans: int
    play: Callable[[], Iterator[Event]]
