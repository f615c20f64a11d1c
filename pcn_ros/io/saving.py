"""Save a stream of scans as one cloud file, a folder of cloud files, or a bag."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from pcn_ros.cloud import Scan
from pcn_ros.errors import OutputError
from pcn_ros.io.clouds import CLOUD_FORMATS, write_cloud
from pcn_ros.io.files import atomic_write, names_folder, require_force
from pcn_ros.io.recording import RecordedMessage

SaveEvents = Callable[[Iterable[RecordedMessage]], None]


@contextmanager
def scan_writer(
    path: Path, folder_format: str, scan_count: int, topic: str, overwrite: bool = False
) -> Iterator[SaveEvents]:
    """Check the output name before any work is done, and yield the function that saves the events.

    If `path` names a folder, `folder_format` says what it holds: "bag", with the scans on `topic`, or cloud files of
    a format such as "pcd". The output appears only when the block ends without an exception.
    """
    if names_folder(path):
        with atomic_write(path) as folder:
            yield partial(_save_folder, folder, folder_format, topic)
        return
    if path.suffix.lower() not in CLOUD_FORMATS:
        raise OutputError(
            f"{path}: name a cloud file ({', '.join(CLOUD_FORMATS)}), "
            "or a new folder with no suffix (a bag is a folder)"
        )
    if scan_count != 1:
        raise OutputError(f"{path}: {scan_count} scans do not fit one file; name a new folder")
    require_force(path, overwrite)
    with atomic_write(path, overwrite) as file:
        yield partial(_save_file, file)


def _save_file(path: Path, events: Iterable[RecordedMessage]) -> None:
    for event in events:
        if isinstance(event.content, Scan):
            write_cloud(path, event.content.rows)


def _save_folder(folder: Path, folder_format: str, topic: str, events: Iterable[RecordedMessage]) -> None:
    if folder_format == "bag":
        from pcn_ros.io.bags import write_bag

        write_bag(folder, events, topic)
        return
    named_scans = ((event.name, event.content) for event in events if isinstance(event.content, Scan))
    for number, (name, scan) in enumerate(named_scans):
        stem = name or f"{number:06}"
        folder.mkdir(exist_ok=True)
        write_cloud(folder / f"{stem}.{folder_format}", scan.rows)
