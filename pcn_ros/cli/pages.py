"""What the commands that show a page share."""

import os
import signal
import threading
import webbrowser
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from pcn_ros.cli.console import remark

if TYPE_CHECKING:
    from pcn_ros.viewer.page import Page

Port = Annotated[int, typer.Option(min=1, max=65535, help="The page's port, or the next free one.")]
Browser = Annotated[bool, typer.Option(help="Open the page, where there is a screen.")]


def open_browser(url: str) -> None:
    if os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()


def serve(page: "Page", browser: bool) -> None:
    """Until Ctrl-C."""
    with closing(page), suppress(KeyboardInterrupt):
        remark(f"Open {page.url}. Ctrl-C stops.")
        if browser:
            open_browser(page.url)
        while True:
            signal.pause()
