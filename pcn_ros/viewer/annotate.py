"""The page on which a user corrects a part's labels. It holds no state, so closing it loses nothing."""

from collections.abc import Callable

import numpy as np
import viser

from pcn_ros.errors import PcnError
from pcn_ros.geometry import Array
from pcn_ros.suction.annotation import LabelEditor
from pcn_ros.viewer.part import PartPage

# What a click selects.
REGION_TOOL = "Smooth region"
FACE_TOOL = "Face"
SPOT_TOOL = "Spot, as wide as the cup"
# The label that a click gives. None: the opposite of the clicked face's.
LABEL_CHOICES = {"The opposite": None, "Good (cyan)": True, "Bad (red)": False}


class AnnotateView(PartPage):
    """Its callbacks are coroutines: viser runs those one at a time and in order, but plain functions in threads."""

    def __init__(self, annotation: LabelEditor, port: int) -> None:
        super().__init__(port)
        self._annotation = annotation
        self._add_controls()
        self._fit_scene_to(annotation.labels.vertices)
        self._add_wireframe()
        self._server.scene.on_click()(self._on_click)  # type: ignore[arg-type]
        self._redraw()

    def _add_controls(self) -> None:
        gui = self._server.gui
        self._tool_dropdown = gui.add_dropdown("Click", [REGION_TOOL, FACE_TOOL, SPOT_TOOL])
        self._label_dropdown = gui.add_dropdown("Mark as", list(LABEL_CHOICES))
        self._angle_slider: viser.GuiSliderHandle[int] = gui.add_slider(
            "Smooth (°)", min=1, max=60, step=1, initial_value=20, hint="A region ends at a sharper edge."
        )
        self._add_button("Undo", self._annotation.undo)
        self._add_button("Save", self._annotation.save)
        self._add_button("Reset to computed", self._annotation.reset)

    def _add_button(self, name: str, edit: Callable[[], None]) -> None:
        @self._server.gui.add_button(name).on_click
        async def _(_: object) -> None:
            self._apply_edit(edit)

    def _add_wireframe(self) -> None:
        labels = self._annotation.labels
        wireframe = self._server.scene.add_mesh_simple(
            "/edges", self._to_scene(labels.vertices), labels.faces, color=(0, 0, 0), wireframe=True, visible=False
        )
        self._add_visibility_checkbox("Show edges", wireframe)

    async def _on_click(self, event: viser.SceneClickEvent) -> None:
        ray_origin = self._from_scene(np.array(event.ray_origin))
        hit = self._annotation.pick(ray_origin, np.array(event.ray_direction))
        if hit is None:
            return
        face, point = hit
        selected_faces = self._select_faces(face, point)
        chosen_label = LABEL_CHOICES[self._label_dropdown.value]
        good = not self._annotation.labels.good[face] if chosen_label is None else chosen_label
        self._apply_edit(lambda: self._annotation.mark(selected_faces, good))

    def _select_faces(self, face: int, point: Array) -> Array:
        """The indices of the faces that the current tool selects, for a click at a (3,) point of a face."""
        tool = self._tool_dropdown.value
        if tool == REGION_TOOL:
            return self._annotation.smooth_region(face, np.radians(self._angle_slider.value))
        if tool == SPOT_TOOL:
            return self._annotation.faces_under_cup(face, point)
        return np.array([face])

    def _apply_edit(self, edit: Callable[[], None]) -> None:
        """Every edit also saves the file, which may fail."""
        try:
            edit()
        except PcnError as error:
            self._redraw(save_error=error)
        else:
            self._redraw()

    def _redraw(self, save_error: PcnError | None = None) -> None:
        labels = self._annotation.labels
        self._draw_faces(labels.vertices, labels.faces, labels.good)
        edited_count = np.count_nonzero(labels.good != labels.computed)
        save_state = f"NOT SAVED: {save_error}" if save_error else f"Saved in {self._annotation.path}"
        self._show_text(labels.source, f"Computed by {labels.computed_by}. Faces edited: {edited_count}.", save_state)
