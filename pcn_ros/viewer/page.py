"""A browser page that only this machine can reach."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial

import numpy as np
import viser
import websockets.asyncio.server

HOST = "127.0.0.1"
BACKGROUND_COLOUR = (24, 26, 30)
LOCAL_ORIGINS = [re.compile(r"http://(127\.0\.0\.1|localhost)(:\d+)?")]


class Page:
    def __init__(self, port: int) -> None:
        """Serve on `port`, or on the next free one."""
        # viser prints a banner even when it is not verbose.
        with redirect_stdout(io.StringIO()), _local_origins_only():
            self._server = viser.ViserServer(host=HOST, port=port, label="pcn_ros", verbose=False)
        self.url = f"http://{HOST}:{self._server.get_port()}"
        self._server.gui.configure_theme(dark_mode=True, show_logo=False, show_share_button=False)
        self._server.scene.set_up_direction("+z")
        self._server.scene.set_background_image(np.full((1, 1, 3), BACKGROUND_COLOUR, np.uint8), format="png")

    def close(self) -> None:
        with redirect_stdout(io.StringIO()):
            self._server.stop()


def html_paragraph(markup: str) -> str:
    """A paragraph for the side panel. The caller escapes any text that comes from the user."""
    return f'<p style="margin:0 0.8em 0.6em;font-size:0.85em;overflow-wrap:anywhere">{markup}</p>'


@contextmanager
def _local_origins_only() -> Iterator[None]:
    """Make a viser server that starts in this block refuse WebSockets from other web sites.

    A browser lets any site open a WebSocket to 127.0.0.1. websockets can check the Origin header, but viser neither
    passes that option on nor shows a client's headers. So `serve` is wrapped while viser calls it.
    test/viewer/test_page.py fails if viser stops calling it by this name.
    """
    module = websockets.asyncio.server
    original_serve = module.serve
    module.serve = partial(original_serve, origins=LOCAL_ORIGINS)  # type: ignore[assignment, misc]
    try:
        yield
    finally:
        module.serve = original_serve  # type: ignore[misc]
