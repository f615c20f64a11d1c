"""A browser page that only this machine can reach."""

import contextlib
import io
import re
from functools import partial
from unittest.mock import patch

import numpy as np
import viser
import websockets.asyncio.server

HOST = "127.0.0.1"
BACKGROUND = (24, 26, 30)
OWN_ORIGINS = [re.compile(r"http://(127\.0\.0\.1|localhost)(:\d+)?")]


class Page:
    def __init__(self, port: int) -> None:
        # Any web site may open a socket to this machine, and viser has no setting to turn one away.
        serve = partial(websockets.asyncio.server.serve, origins=OWN_ORIGINS)
        with contextlib.redirect_stdout(io.StringIO()), patch.object(websockets.asyncio.server, "serve", serve):
            self._server = viser.ViserServer(host=HOST, port=port, label="pcn_ros", verbose=False)
        self.url = f"http://{HOST}:{self._server.get_port()}"
        self._server.gui.configure_theme(dark_mode=True, show_logo=False, show_share_button=False)
        self._server.scene.set_up_direction("+z")
        self._server.scene.set_background_image(np.full((1, 1, 3), BACKGROUND, np.uint8), format="png")

    def close(self) -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            self._server.stop()


def paragraph(markup: str) -> str:
    return f'<p style="margin:0 0.8em 0.6em;font-size:0.85em;overflow-wrap:anywhere">{markup}</p>'
