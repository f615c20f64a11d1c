"""The common form of every source of scans: scans and transforms, in the order in which they were recorded."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from pcn_ros.cloud import Scan
from pcn_ros.io.transforms import Transform

# The names that kitti2bag uses.
SCAN_TOPIC = "/kitti/velo/pointcloud"
SCAN_FRAME = "velo_link"
# For scans that come without times, in nanoseconds.
DEFAULT_PERIOD_NS = 100_000_000  # 10 Hz
FIRST_STAMP_NS = 1_000_000_000  # not 0, which to TF means "the latest"


@dataclass(frozen=True)
class Transforms:
    """The content of one TF message."""

    items: list[Transform]
    static: bool  # whether it belongs on /tf_static


@dataclass(frozen=True)
class RecordedMessage:
    """One recorded message."""

    time: int  # when it was recorded, in nanoseconds
    content: Scan | Transforms
    name: str = ""  # the stem of a scan's file, if it has one


@dataclass(frozen=True)
class Recording:
    scans: int  # how many it holds
    play: Callable[[], Iterator[RecordedMessage]]  # each call starts from the beginning
