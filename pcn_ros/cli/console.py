"""Progress bars and status messages. They go to standard error, which leaves standard output for results."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from pcn_ros.errors import MissingDependencyError

if TYPE_CHECKING:
    from rich.progress import Progress

    from pcn_ros.io.recording import RecordedMessage, Recording


def log(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


@contextmanager
def requires_extra(name: str) -> Iterator[None]:
    """Turn a failed import into an error that says how to install the package's optional extra `name`."""
    try:
        yield
    except ModuleNotFoundError as error:
        command = shlex.join([sys.executable, "-m", "pip", "install", f".[{name}]"])
        raise MissingDependencyError(
            f"this needs {error.name}, from the extra [{name}]: in a clone of pcn_ros, run `{command}`"
        ) from None


@contextmanager
def progress_bar() -> Iterator["Progress"]:
    """Shown only in a terminal, and erased at the end, so that an error message is the only line left."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    ) as bar:
        yield bar


def play_with_progress(recording: "Recording", bar: "Progress", title: str) -> Iterator["RecordedMessage"]:
    """Yield the recording's events, and advance the bar after each scan."""
    from pcn_ros.cloud import Scan

    task = bar.add_task(title, total=recording.scans)
    for event in recording.play():
        yield event
        if isinstance(event.content, Scan):
            bar.advance(task)
