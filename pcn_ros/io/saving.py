"""Save a stream of scans as one cloud file, a folder of them, or a bag."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pcn_ros.cloud import Scan
from pcn_ros.errors import OutputError
from pcn_ros.io.clouds import FORMATS, write_cloud
from pcn_ros.io.files import require_force, writing
from pcn_ros.io.recording import Event


@contextmanager
def saver(
    path: Path, kind: str, scans: int, topic: str, overwrite: bool = False
) -> Iterator[Callable[[Iterable[Event]], None]]:
    """Check the name before any work, and yield what saves the events. A folder holds `kind`: bag, or a suffix."""
    is_file = path.suffix.lower() in FORMATS
    if is_file and scans != 1:
        raise OutputError(f"{path}: {scans} scans do not fit one file; name a new folder")
    if not is_file and path.suffix[1:].isalpha():
        raise OutputError(
            f"{path}: name a cloud file ({', '.join(FORMATS)}), or a new folder with no suffix (a bag is a folder)"
        )
    if is_file:
        require_force(path, overwrite)

    def save(events: Iterable[Event]) -> None:
        if kind == "bag" and not is_file:
            from pcn_ros.io.bags import write_bag

            write_bag(scratch, events, topic)
            return
        clouds = ((event.name, event.content.rows) for event in events if isinstance(event.content, Scan))
        for number, (name, rows) in enumerate(clouds):
            target = scratch if is_file else scratch / f"{name or f'{number:06}'}.{kind}"
            target.parent.mkdir(exist_ok=True)
            write_cloud(target, rows)

    with writing(path, overwrite and is_file) as scratch:
        yield save
