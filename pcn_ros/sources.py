"""Open a source of scans by its name: a KITTI folder, a bag, a cloud file or the demo."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from pcn_ros.cloud import XYZ, Scan, from_columns
from pcn_ros.errors import InputError
from pcn_ros.io.clouds import read_cloud
from pcn_ros.io.recording import DEFAULT_PERIOD_NS, FIRST_STAMP_NS, SCAN_FRAME, RecordedMessage, Recording
from pcn_ros.io.transform_buffer import TransformBuffer

DEMO = "demo"  # the name of the simulated street
DEMO_SCAN_COUNT = 80
BAG_SUFFIXES = (".bag", ".db3", ".mcap")
LOOKAHEAD_NS = 500_000_000
MAX_WAITING_SCANS = 10  # bounds the memory, whatever the times


def is_bag(path: Path) -> bool:
    if path.is_dir():
        return (path / "metadata.yaml").is_file()
    return path.suffix.lower() in BAG_SUFFIXES


def open_source(source: str, bag_topic: str = "", skip: Callable[[str], None] | None = None) -> Recording:
    """Open a KITTI folder, a bag, a cloud file, or `demo`: a simulated street.

    A malformed cloud in a bag is an error. If `skip` is given, the cloud is skipped and `skip` gets the message.
    """
    path = Path(source).expanduser()
    if source == DEMO:
        return _open_demo()
    if not source or not path.exists():
        raise InputError(f"{source or 'an empty name'}: no such file or folder")
    if is_bag(path):
        from pcn_ros.io.bags import open_bag

        return open_bag(path, bag_topic, skip)
    if path.is_dir():
        from pcn_ros.io.kitti import open_kitti

        return open_kitti(path)
    return _open_cloud_file(path)


def with_transforms_ahead(
    events: Iterable[RecordedMessage], buffer: TransformBuffer, report: Callable[[str], None]
) -> Iterator[RecordedMessage]:
    """The same events. When one is yielded, the buffer also holds the transforms that were recorded soon after it."""
    waiting: deque[RecordedMessage] = deque()
    waiting_scans = 0
    for event in events:
        waiting.append(event)
        if isinstance(event.content, Scan):
            waiting_scans += 1
        else:
            buffer.add_all(event.content.items, event.content.static, report)
        while waiting_scans > MAX_WAITING_SCANS or event.time - waiting[0].time > LOOKAHEAD_NS:
            waiting_scans -= isinstance(waiting[0].content, Scan)
            yield waiting.popleft()
    yield from waiting


def _open_cloud_file(path: Path) -> Recording:
    scan = Scan(read_cloud(path), FIRST_STAMP_NS, SCAN_FRAME)
    event = RecordedMessage(FIRST_STAMP_NS, scan, path.stem)
    return Recording(1, lambda: iter([event]))


def _open_demo() -> Recording:
    from pcn_ros.simulate.street import demo_drive

    # Each scan is simulated when it is first played and then cached, so that later loops cost nothing.
    drive = demo_drive(DEMO_SCAN_COUNT)
    cached_points = [next(drive)]

    def play() -> Iterator[RecordedMessage]:
        for index in range(DEMO_SCAN_COUNT):
            if index == len(cached_points):
                cached_points.append(next(drive))
            stamp = FIRST_STAMP_NS + index * DEFAULT_PERIOD_NS
            cloud = from_columns(cached_points[index], XYZ)
            yield RecordedMessage(stamp, Scan(cloud, stamp, SCAN_FRAME))

    return Recording(DEMO_SCAN_COUNT, play)
