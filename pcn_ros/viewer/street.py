"""A live view of a scan and the objects completed in it."""

import html
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import viser

from pcn_ros.classes import CLASSES, COLOURS
from pcn_ros.geometry import Array, is_measured
from pcn_ros.viewer.page import Page, html_paragraph

LAYERS = ("Scan", "Generated", "Boxes")
SCAN_COLOUR = (135, 135, 135)
CLASS_COLOURS = np.array(COLOURS, np.float32)
MAX_SCAN_POINTS = 130_000  # a larger scan is thinned
RATE_WINDOW = 20  # frames over which the rate is measured
LINE_ENDS_PER_BOX = 24


class BoxLabel(NamedTuple):
    text: str  # such as "car 97% #12", where 12 is the track ID
    position: tuple[float, float, float]


@dataclass(frozen=True)
class StreetFrame:
    """One scan of N points, and its M objects of P generated points each."""

    scan: Array  # (N, 3)
    generated: Array  # (M * P, 3), object by object
    class_ids: Array  # (M * P,)
    box_edges: Array  # (M, 12, 2, 3)
    labels: list[BoxLabel]


class StreetView(Page):
    def __init__(self, title: str, port: int) -> None:
        super().__init__(port)
        camera = self._server.initial_camera
        camera.position = (-15.0, -13.0, 11.0)
        camera.look_at = (7.0, 0.0, -1.7)
        camera.fov = 0.65

        gui = self._server.gui
        gui.add_html(html_paragraph(html.escape(title)))
        self._status_line = gui.add_html(html_paragraph("Waiting for the nodes"))
        gui.add_html(html_paragraph(_class_legend()))
        self._pause_checkbox = gui.add_checkbox("Pause", False)
        self._layers = {name: self._server.scene.add_frame(f"/{name}", show_axes=False) for name in LAYERS}
        for name in LAYERS:
            gui.add_checkbox(name, True).on_update(self._on_layer_toggled)

        self._label_handles: list[viser.LabelHandle] = []
        self._arrival_times: deque[float] = deque(maxlen=RATE_WINDOW)
        self._frame_count = 0

    def show(self, build_frame: Callable[[], StreetFrame]) -> None:
        """Count a frame. It is built and drawn only if a browser is connected and the view is not paused."""
        self._frame_count += 1
        self._arrival_times.append(time.monotonic())
        if not self._server.get_clients() or self._pause_checkbox.value:
            return
        frame = build_frame()
        status = f"Scan {self._frame_count}: {len(frame.labels)} objects, {self._frame_rate():.1f} Hz"
        with self._server.atomic():
            self._draw_scan(frame.scan)
            self._draw_objects(frame)
            self._draw_labels(frame.labels)
            self._status_line.content = html_paragraph(status)

    def _frame_rate(self) -> float:
        seconds = self._arrival_times[-1] - self._arrival_times[0]
        return (len(self._arrival_times) - 1) / seconds if seconds else 0

    def _draw_scan(self, points: Array) -> None:
        stride = len(points) // MAX_SCAN_POINTS + 1
        thinned = points[::stride]
        measured = thinned[is_measured(thinned)]
        self._server.scene.add_point_cloud("/Scan/points", measured, SCAN_COLOUR, point_size=0.03, precision="float32")

    def _draw_objects(self, frame: StreetFrame) -> None:
        object_count = len(frame.box_edges)
        points_per_object = len(frame.generated) // max(object_count, 1)
        object_class_ids = frame.class_ids[:: max(points_per_object, 1)]
        object_colours = CLASS_COLOURS[object_class_ids][:, None]
        point_heights = frame.generated[:, 2].reshape(object_count, points_per_object)
        point_colours = _shade_by_height(object_colours, point_heights, frame.box_edges)
        line_colours = np.repeat(object_colours, LINE_ENDS_PER_BOX, axis=1).astype(np.uint8)

        scene = self._server.scene
        scene.add_point_cloud(
            "/Generated/points",
            frame.generated,
            point_colours.reshape(-1, 3),
            point_size=0.05,
            point_shape="circle",
            precision="float32",
        )
        scene.add_line_segments("/Boxes/edges", frame.box_edges.reshape(-1, 2, 3), line_colours.reshape(-1, 2, 3))

    def _draw_labels(self, labels: list[BoxLabel]) -> None:
        """Each track keeps its own handle, because the browser moves a label sooner than it redraws its text."""
        self._add_label_handles(len(labels))
        # An untracked object gets a key that no handle has.
        unassigned = {_track_id_in(label.text) or f"untracked {index}": label for index, label in enumerate(labels)}
        free_handles = []
        for handle in self._label_handles:
            label = unassigned.pop(_track_id_in(handle.text), None)
            if label is None:
                free_handles.append(handle)
            else:
                _show_label(handle, label)
        for handle, label in zip(free_handles, unassigned.values(), strict=False):
            _show_label(handle, label)
        for handle in free_handles[len(unassigned) :]:
            handle.visible = False

    def _add_label_handles(self, total: int) -> None:
        for index in range(len(self._label_handles), total):
            name = f"/Boxes/label{index}"
            handle = self._server.scene.add_label(name, "", anchor="bottom-center", font_screen_scale=0.75)
            self._label_handles.append(handle)

    def _on_layer_toggled(self, event: viser.GuiEvent[viser.GuiCheckboxHandle]) -> None:
        self._layers[event.target.label].visible = event.target.value


def _class_legend() -> str:
    """The name of each class in its colour. The first class, declined, is never drawn."""
    spans = [f'<span style="color:rgb{rgb}">{name}</span>' for name, rgb in zip(CLASSES, COLOURS, strict=True)]
    return " ".join(spans[1:])


def _shade_by_height(object_colours: Array, point_heights: Array, box_edges: Array) -> Array:
    """(M, P, 3) colours, from (M, 1, 3) colours and (M, P) heights. Points are unlit, so this shows their shape."""
    corner_heights = box_edges[..., 2]
    bottoms = corner_heights.min(axis=(1, 2))[:, None]
    tops = corner_heights.max(axis=(1, 2))[:, None]
    relative_heights = np.clip((point_heights - bottoms) / (tops - bottoms), 0, 1)[..., None]
    darkened = object_colours * (0.4 + 0.6 * relative_heights)
    roof_highlight = (255 - object_colours) * 0.55 * relative_heights**6
    return (darkened + roof_highlight).astype(np.uint8)


def _track_id_in(label_text: str) -> str:
    """Empty for an untracked object."""
    return label_text.partition("#")[2]


def _show_label(handle: viser.LabelHandle, label: BoxLabel) -> None:
    handle.text = label.text
    handle.position = label.position
    handle.visible = True
