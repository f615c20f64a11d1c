"""Open whatever a user names as a source of scans."""

from collections.abc import Callable, Iterator
from pathlib import Path

from pcn_ros.cloud import XYZ, Scan, from_columns
from pcn_ros.errors import InputError
from pcn_ros.io.clouds import read_cloud
from pcn_ros.io.recording import FIRST_STAMP, PERIOD, SCAN_FRAME, Event, Recording

DEMO, DEMO_SCANS = "demo", 80
BAG_SUFFIXES = (".bag", ".db3", ".mcap")


def is_bag(path: Path) -> bool:
    return (path / "metadata.yaml").is_file() if path.is_dir() else path.suffix.lower() in BAG_SUFFIXES


def open_source(source: str, bag_topic: str = "", skip: Callable[[str], None] | None = None) -> Recording:
    """A KITTI folder, a bag, a cloud file, or `demo`: a simulated street.

    A malformed cloud in a bag is an error, unless `skip` is given: that then hears of it.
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
    event = Event(FIRST_STAMP, Scan(read_cloud(path), FIRST_STAMP, SCAN_FRAME), path.stem)
    return Recording(1, lambda: iter([event]))


def _open_demo() -> Recording:
    from pcn_ros.simulate.street import demo_drive

    # Each scan is cast once, when first played, so that later laps cost nothing.
    drive = demo_drive(DEMO_SCANS)
    scans = [next(drive)]

    def play() -> Iterator[Event]:
        for i in range(DEMO_SCANS):
            if i == len(scans):
                scans.append(next(drive))
            stamp = FIRST_STAMP + i * PERIOD
            yield Event(stamp, Scan(from_columns(scans[i], XYZ), stamp, SCAN_FRAME))

    return Recording(DEMO_SCANS, play)
