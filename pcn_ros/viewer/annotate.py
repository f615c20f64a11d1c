"""The page on which a user corrects a part's labels. It holds no state, so closing it loses nothing."""

from collections.abc import Callable

import numpy as np
import viser

from pcn_ros.errors import PcnError
from pcn_ros.geometry import Array
from pcn_ros.suction.annotation import Annotation
from pcn_ros.viewer.part import PartPage

MARKS = {"The opposite": None, "Good (cyan)": True, "Bad (red)": False}


class AnnotateView(PartPage):
    def __init__(self, annotation: Annotation, port: int) -> None:
        super().__init__(port)
        self._annotation, gui, labels = annotation, self._server.gui, annotation.labels
        self._tools: dict[str, Callable[[int, Array], Array]] = {
            "Smooth region": lambda face, point: annotation.region(face, np.radians(self._angle.value)),
            "Face": lambda face, point: np.array([face]),
            "Spot, as wide as the cup": annotation.spot,
        }
        self._tool, self._mark = gui.add_dropdown("Click", list(self._tools)), gui.add_dropdown("Mark as", list(MARKS))
        self._angle: viser.GuiSliderHandle[int] = gui.add_slider(
            "Smooth (°)", 1, 60, 1, 20, hint="A region ends at a sharper edge."
        )
        for name, action in {
            "Undo": annotation.undo,
            "Save": annotation.save,
            "Reset to computed": annotation.reset,
        }.items():
            self._button(name, action)

        self._frame(labels.vertices)
        edges = self._server.scene.add_mesh_simple(
            "/edges", self._in_scene(labels.vertices), labels.faces, color=(0, 0, 0), wireframe=True, visible=False
        )
        shown = gui.add_checkbox("Show edges", False)
        shown.on_update(lambda _: setattr(edges, "visible", shown.value))
        self._server.scene.on_click()(self._click)  # type: ignore[arg-type]
        self._apply(lambda: None)

    # viser runs coroutines one at a time and in order, and plain functions in a pool of threads.
    def _button(self, name: str, action: Callable[[], None]) -> None:
        @self._server.gui.add_button(name).on_click
        async def _(_: object) -> None:
            self._apply(action)

    async def _click(self, event: viser.SceneClickEvent) -> None:
        origin = np.array(event.ray_origin) * self._size + self._centre
        if picked := self._annotation.pick(origin, np.array(event.ray_direction)):
            faces, mark = self._tools[self._tool.value](*picked), MARKS[self._mark.value]
            good = not self._annotation.labels.good[picked[0]] if mark is None else mark
            self._apply(lambda: self._annotation.mark(faces, good))

    def _apply(self, action: Callable[[], None]) -> None:
        annotation = self._annotation
        try:
            action()
            state = f"Saved in {annotation.path}"
        except PcnError as error:
            state = f"NOT SAVED: {error}"
        labels = annotation.labels
        self._draw_faces(labels.vertices, labels.faces, labels.good)
        edited = np.count_nonzero(labels.good != labels.computed)
        self._say(labels.source, f"Computed by {labels.computed_by}. Faces edited: {edited}.", state)
