"""A live view of a scan and the objects completed in it."""

import html
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import viser

from pcn_ros.classes import CLASSES, COLOURS
from pcn_ros.geometry import Array, is_measured
from pcn_ros.viewer.page import Page, paragraph

SCAN_GREY = (135, 135, 135)
MAX_SCAN_POINTS = 130_000
PALETTE = np.array(COLOURS, np.float32)


@dataclass(frozen=True)
class Frame:
    scan: Array
    generated: Array  # object by object, each with the same number of points
    class_ids: Array  # of each generated point
    edges: Array  # (objects, 12, 2, 3)
    labels: list[tuple[str, tuple[float, float, float]]]  # each object's text and its place


class StreetView(Page):
    def __init__(self, title: str, port: int) -> None:
        super().__init__(port)
        scene, gui, camera = self._server.scene, self._server.gui, self._server.initial_camera
        camera.position, camera.look_at, camera.fov = (-15.0, -13.0, 11.0), (7.0, 0.0, -1.7), 0.65

        gui.add_html(paragraph(html.escape(title)))
        self._status = gui.add_html(paragraph("Waiting for the nodes"))
        legend = [f'<span style="color:rgb{rgb}">{name}</span>' for name, rgb in zip(CLASSES, COLOURS, strict=True)]
        gui.add_html(paragraph(" ".join(legend[1:])))
        self._paused = gui.add_checkbox("Pause", False)
        self._layers = {name: scene.add_frame(f"/{name}", show_axes=False) for name in ("Scan", "Generated", "Boxes")}
        for name in self._layers:
            gui.add_checkbox(name, True).on_update(self._toggle)

        self._labels: list[viser.LabelHandle] = []
        self._arrivals: deque[float] = deque(maxlen=20)
        self._count = 0

    def show(self, make_frame: Callable[[], Frame]) -> None:
        """Count a frame. It is made and drawn only if someone is looking."""
        self._count += 1
        self._arrivals.append(time.monotonic())
        if not self._server.get_clients() or self._paused.value:
            return
        frame, span = make_frame(), self._arrivals[-1] - self._arrivals[0]
        rate = (len(self._arrivals) - 1) / span if span else 0
        with self._server.atomic():
            self._draw(frame)
            self._label(frame.labels)
            self._status.content = paragraph(f"Scan {self._count}: {len(frame.labels)} objects, {rate:.1f} Hz")

    def _draw(self, frame: Frame) -> None:
        scene, objects = self._server.scene, len(frame.edges)
        scan = frame.scan[:: len(frame.scan) // MAX_SCAN_POINTS + 1]
        scene.add_point_cloud("/Scan/points", scan[is_measured(scan)], SCAN_GREY, point_size=0.03, precision="float32")

        each = len(frame.generated) // max(objects, 1)
        colours = PALETTE[frame.class_ids[:: max(each, 1)]][:, None]
        # Points have no light on them, so height gives each shape its shading.
        floor, roof = (bound(frame.edges[..., 2], axis=(1, 2))[:, None] for bound in (np.min, np.max))
        height = np.clip((frame.generated[:, 2].reshape(objects, each) - floor) / (roof - floor), 0, 1)[..., None]
        shaded = (colours * (0.4 + 0.6 * height) + (255 - colours) * 0.55 * height**6).astype(np.uint8).reshape(-1, 3)
        scene.add_point_cloud(
            "/Generated/points", frame.generated, shaded, point_size=0.05, point_shape="circle", precision="float32"
        )
        line_colours = np.repeat(colours, 24, axis=1).astype(np.uint8).reshape(-1, 2, 3)
        scene.add_line_segments("/Boxes/edges", frame.edges.reshape(-1, 2, 3), line_colours)

    def _label(self, labels: list[tuple[str, tuple[float, float, float]]]) -> None:
        for number in range(len(self._labels), len(labels)):
            name = f"/Boxes/label{number}"
            self._labels.append(self._server.scene.add_label(name, "", anchor="bottom-center", font_screen_scale=0.75))
        # The browser redraws a label's text later than it moves it, so each track keeps its own label.
        wanted = {text.partition("#")[2] or f"row {row}": (text, place) for row, (text, place) in enumerate(labels)}
        spare = []
        for handle in self._labels:
            if label := wanted.pop(handle.text.partition("#")[2], None):
                (handle.text, handle.position), handle.visible = label, True
            else:
                spare.append(handle)
        for handle, label in zip(spare, wanted.values(), strict=False):
            (handle.text, handle.position), handle.visible = label, True
        for handle in spare[len(wanted) :]:
            handle.visible = False

    def _toggle(self, event: viser.GuiEvent[viser.GuiCheckboxHandle]) -> None:
        self._layers[event.target.label].visible = event.target.value
