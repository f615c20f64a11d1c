"""A live view of a scan and the objects completed in it."""

import contextlib
import html
import io
import time
from collections import deque

import numpy as np
import viser

from pcn_ros.classes import CLASSES, COLOURS
from pcn_ros.geometry import Array, is_measured

HOST = "127.0.0.1"
BACKGROUND, SCAN_GREY = (24, 26, 30), (150, 150, 150)
MAX_SCAN_POINTS = 65_000
PALETTE = np.array(COLOURS, np.uint8)
NO_POINTS = np.zeros((0, 3), np.float32)


class StreetView:
    def __init__(self, title: str, port: int) -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            self._server = viser.ViserServer(host=HOST, port=port, label="pcn_ros", verbose=False)
        self.url = f"http://{HOST}:{self._server.get_port()}"
        scene, gui = self._server.scene, self._server.gui
        gui.configure_theme(dark_mode=True, show_logo=False, show_share_button=False)
        scene.set_up_direction("+z")
        scene.set_background_image(np.full((1, 1, 3), BACKGROUND, np.uint8), format="png")
        self._server.initial_camera.position = (-11.0, -7.0, 9.0)
        self._server.initial_camera.look_at = (9.0, 1.0, -1.7)

        gui.add_html(_paragraph(html.escape(title)))
        self._status = gui.add_html(_paragraph("Waiting for the nodes"))
        legend = (
            f'<span style="color:rgb{colour}">{name}</span>' for name, colour in zip(CLASSES, COLOURS, strict=True)
        )
        gui.add_html(_paragraph(" ".join(list(legend)[1:])))
        self._paused = gui.add_checkbox("Pause", False)
        self._layers = {name: scene.add_frame(f"/{name}", show_axes=False) for name in ("Scan", "Generated", "Boxes")}
        for name in self._layers:
            gui.add_checkbox(name, True).on_update(self._toggle)

        self._scan = scene.add_point_cloud("/Scan/points", NO_POINTS, SCAN_GREY, point_size=0.035, precision="float32")
        self._labels: list[viser.LabelHandle] = []
        self._newest_scan = NO_POINTS
        self._arrivals: deque[float] = deque(maxlen=20)
        self._count = 0

    def show_scan(self, points: Array) -> None:
        """It is drawn when its objects come, so that the two move together."""
        self._newest_scan = points

    def show_generated(self, points: Array, class_ids: Array) -> None:
        self._count += 1
        self._arrivals.append(time.monotonic())
        if self._is_watched():
            scan = self._newest_scan[:: len(self._newest_scan) // MAX_SCAN_POINTS + 1]
            with self._server.atomic():
                self._scan.points = scan[is_measured(scan)].astype(np.float32)
                colours = PALETTE.take(class_ids, axis=0)
                self._server.scene.add_point_cloud(
                    "/Generated/points", points, colours, point_size=0.05, precision="float32"
                )

    def show_boxes(self, edges: Array, colours: Array, labels: list[tuple[str, tuple[float, float, float]]]) -> None:
        """(B, 12, 2, 3) edges, (B, 3) colours from 0 to 1, and each label's text and place."""
        if not self._is_watched():
            return
        scene = self._server.scene
        span = self._arrivals[-1] - self._arrivals[0] if self._arrivals else 0
        rate = (len(self._arrivals) - 1) / span if span else 0
        with self._server.atomic():
            scene.add_line_segments(
                "/Boxes/edges", edges.reshape(-1, 2, 3), np.repeat(colours, 24, axis=0).reshape(-1, 2, 3)
            )
            while len(self._labels) < len(labels):
                self._labels.append(
                    scene.add_label(
                        f"/Boxes/label{len(self._labels)}", "", anchor="bottom-center", font_screen_scale=0.7
                    )
                )
            for handle, (text, position) in zip(self._labels, labels, strict=False):
                handle.text, handle.position, handle.visible = text, position, True
            for handle in self._labels[len(labels) :]:
                handle.visible = False
            self._status.content = _paragraph(f"Scan {self._count}: {len(labels)} objects, {rate:.1f} Hz")

    def close(self) -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            self._server.stop()

    def _is_watched(self) -> bool:
        return bool(self._server.get_clients()) and not self._paused.value

    def _toggle(self, event: viser.GuiEvent[viser.GuiCheckboxHandle]) -> None:
        self._layers[event.target.label].visible = event.target.value


def _paragraph(markup: str) -> str:
    return f'<p style="margin:0 0.8em 0.6em;font-size:0.85em;overflow-wrap:anywhere">{markup}</p>'
