"""Options and helpers for the commands that show a page in a browser."""

import os
import signal
import threading
import webbrowser
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from pcn_ros.cli.console import log

if TYPE_CHECKING:
    from pcn_ros.viewer.page import Page

DEFAULT_PORT = 8080
PortOption = Annotated[int, typer.Option(min=1, max=65535, help="The page's port. If it is taken, the next free one.")]
BrowserOption = Annotated[bool, typer.Option(help="Open the page in a browser, if there is a display.")]


def open_browser(url: str) -> None:
    has_display = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if has_display:
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()


def serve(page: "Page", browser: bool) -> None:
    """Keep the page up until Ctrl-C, then close it."""
    with closing(page), suppress(KeyboardInterrupt):
        log(f"Open {page.url}. Ctrl-C stops.")
        if browser:
            open_browser(page.url)
        while True:
            signal.pause()
