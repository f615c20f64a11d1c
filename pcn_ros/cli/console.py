"""Progress and remarks, on standard error."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from pcn_ros.errors import MissingDependencyError

if TYPE_CHECKING:
    from rich.progress import Progress

    from pcn_ros.io.recording import Event, Recording


def remark(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


@contextmanager
def extra(name: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        command = shlex.join([sys.executable, "-m", "pip", "install", f".[{name}]"])
        raise MissingDependencyError(
            f"this needs {error.name}, of the extra [{name}]: in a clone of pcn_ros, run `{command}`"
        ) from None


@contextmanager
def progress_bar() -> Iterator["Progress"]:
    """It leaves nothing behind, so that an error is the only line."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    ) as bar:
        yield bar


def play_with_progress(recording: "Recording", bar: "Progress", title: str) -> Iterator["Event"]:
    from pcn_ros.cloud import Scan

    task = bar.add_task(title, total=recording.scans)
    for event in recording.play():
        yield event
        bar.advance(task, isinstance(event.content, Scan))
