"""A part with cyan and red faces, and its grasps."""

import html

import numpy as np

from pcn_ros.classes import FACE_COLOURS, GRASP_COLOURS
from pcn_ros.geometry import Array, norm
from pcn_ros.suction.analyse import Analysis
from pcn_ros.viewer.page import Page, paragraph

ARROW = 0.1
DIMMED = 0.85  # or lit faces would fade to white


class PartPage(Page):
    """Every part is drawn about the origin, one unit across."""

    def __init__(self, port: int) -> None:
        super().__init__(port)
        camera = self._server.initial_camera
        camera.position, camera.look_at, camera.fov = (0.75, -1.1, 1.0), (0.0, 0.0, 0.0), 0.65
        self._server.scene.configure_environment_map(environment_intensity=0.35)
        self._text = self._server.gui.add_html("")

    def _say(self, *lines: str) -> None:
        self._text.content = "".join(paragraph(html.escape(line)) for line in lines)

    def _frame(self, vertices: Array) -> None:
        self._centre, self._size = (vertices.min(axis=0) + vertices.max(axis=0)) / 2, norm(np.ptp(vertices, axis=0))

    def _in_scene(self, points: Array) -> Array:
        return ((points - self._centre) / self._size).astype(np.float32)

    def _draw_faces(self, vertices: Array, faces: Array, good: Array) -> None:
        with self._server.atomic():
            for kind, colour in enumerate(FACE_COLOURS):
                used, corners = np.unique(faces[good == kind], return_inverse=True)
                self._server.scene.add_mesh_simple(
                    f"/faces{kind}",
                    self._in_scene(vertices[used]),
                    corners.reshape(-1, 3),
                    color=DIMMED * np.array(colour) / 255,
                    flat_shading=True,
                    side="double",
                    cast_shadow=False,
                    receive_shadow=False,
                )


class GraspView(PartPage):
    def __init__(self, parts: list[tuple[str, Analysis]], port: int) -> None:
        """Each part comes with its summary, whose first line names it."""
        super().__init__(port)
        gui = self._server.gui
        choices = {f"{number}. {part[0].splitlines()[0]}": part for number, part in enumerate(parts, 1)}
        chooser = gui.add_dropdown("Part", list(choices), visible=len(parts) > 1)
        chooser.on_update(lambda _: self._show(*choices[chooser.value]))
        arrows, shown = self._server.scene.add_frame("/grasps", show_axes=False), gui.add_checkbox("Grasps", True)
        shown.on_update(lambda _: setattr(arrows, "visible", shown.value))
        self._show(*parts[0])

    def _show(self, summary: str, part: Analysis) -> None:
        self._say(*summary.splitlines())
        self._frame(part.vertices)
        self._draw_faces(part.vertices, part.faces, part.good)
        tips = self._in_scene(np.reshape([grasp.position for grasp in part.grasps], (-1, 3)))
        tails = tips - ARROW * np.reshape([grasp.approach for grasp in part.grasps], (-1, 3))
        colours = np.array(GRASP_COLOURS, np.uint8)[np.minimum(np.arange(len(tips)), 1)]
        sizes = {"shaft_radius": ARROW / 50, "head_radius": ARROW / 14, "head_length": ARROW / 4}
        self._server.scene.add_arrows("/grasps/arrows", np.stack([tails, tips], axis=1), colours, **sizes)  # type: ignore[call-overload]
