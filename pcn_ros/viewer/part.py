"""A part with cyan and red faces, and its grasps."""

import html

import numpy as np
import viser

from pcn_ros.classes import FACE_COLOURS, GRASP_COLOURS
from pcn_ros.geometry import Array, norm
from pcn_ros.suction.analyse import Analysis
from pcn_ros.suction.grasps import Grasp
from pcn_ros.viewer.page import Page, html_paragraph

ARROW_LENGTH = 0.1  # as a share of the diagonal of the part's bounding box
FACE_BRIGHTNESS = 0.85  # at full brightness, lit faces would fade to white


class PartPage(Page):
    """The scene has its own units: every part is centred on the origin, and scaled to a diagonal of 1."""

    def __init__(self, port: int) -> None:
        super().__init__(port)
        camera = self._server.initial_camera
        camera.position = (0.75, -1.1, 1.0)
        camera.look_at = (0.0, 0.0, 0.0)
        camera.fov = 0.65
        self._server.scene.configure_environment_map(environment_intensity=0.35)
        self._text_panel = self._server.gui.add_html("")

    def _show_text(self, *lines: str) -> None:
        self._text_panel.content = "".join(html_paragraph(html.escape(line)) for line in lines)

    def _add_visibility_checkbox(self, label: str, scene_node: viser.SceneNodeHandle) -> None:
        checkbox = self._server.gui.add_checkbox(label, scene_node.visible)

        @checkbox.on_update
        def _(_: object) -> None:
            scene_node.visible = checkbox.value

    def _fit_scene_to(self, vertices: Array) -> None:
        """Choose the scene's origin and scale for (V, 3) vertices."""
        self._part_centre = (vertices.min(axis=0) + vertices.max(axis=0)) / 2
        self._part_diagonal = norm(np.ptp(vertices, axis=0))

    def _to_scene(self, points: Array) -> Array:
        """(N, 3) points of the part's frame, in the scene's."""
        return ((points - self._part_centre) / self._part_diagonal).astype(np.float32)

    def _from_scene(self, points: Array) -> Array:
        return points * self._part_diagonal + self._part_centre

    def _draw_faces(self, vertices: Array, faces: Array, good: Array) -> None:
        """Draw (V, 3) vertices and (F, 3) faces as two meshes, split by the (F,) mask `good`."""
        bad_colour, good_colour = FACE_COLOURS
        with self._server.atomic():
            self._draw_mesh("/bad_faces", vertices, faces[~good], bad_colour)
            self._draw_mesh("/good_faces", vertices, faces[good], good_colour)

    def _draw_mesh(self, name: str, vertices: Array, faces: Array, colour: tuple[int, int, int]) -> None:
        # Only the vertices that these faces use are sent to the browser.
        used_vertices, renumbered_faces = np.unique(faces, return_inverse=True)
        self._server.scene.add_mesh_simple(
            name,
            self._to_scene(vertices[used_vertices]),
            renumbered_faces.reshape(-1, 3),
            color=FACE_BRIGHTNESS * np.array(colour) / 255,
            flat_shading=True,
            side="double",
            cast_shadow=False,
            receive_shadow=False,
        )


class GraspView(PartPage):
    def __init__(self, parts: list[tuple[str, Analysis]], port: int) -> None:
        """Each part is a summary, whose first line names it, and an analysis."""
        super().__init__(port)
        parts_by_title = {
            f"{number}. {summary.splitlines()[0]}": (summary, analysis)
            for number, (summary, analysis) in enumerate(parts, 1)
        }
        dropdown = self._server.gui.add_dropdown("Part", list(parts_by_title), visible=len(parts) > 1)
        dropdown.on_update(lambda _: self._show_part(*parts_by_title[dropdown.value]))
        grasps_frame = self._server.scene.add_frame("/grasps", show_axes=False)
        self._add_visibility_checkbox("Grasps", grasps_frame)
        self._show_part(*parts[0])

    def _show_part(self, summary: str, analysis: Analysis) -> None:
        self._show_text(*summary.splitlines())
        self._fit_scene_to(analysis.vertices)
        self._draw_faces(analysis.vertices, analysis.faces, analysis.good)
        self._draw_grasps(analysis.grasps)

    def _draw_grasps(self, grasps: list[Grasp]) -> None:
        positions = np.reshape([grasp.position for grasp in grasps], (-1, 3))
        approaches = np.reshape([grasp.approach for grasp in grasps], (-1, 3))
        tips = self._to_scene(positions)
        tails = tips - ARROW_LENGTH * approaches
        best_colour, other_colour = GRASP_COLOURS
        colours = np.full((len(grasps), 3), other_colour, np.uint8)
        colours[:1] = best_colour
        self._server.scene.add_arrows(
            "/grasps/arrows",
            np.stack([tails, tips], axis=1),
            colours,
            shaft_radius=ARROW_LENGTH / 50,
            head_radius=ARROW_LENGTH / 14,
            head_length=ARROW_LENGTH / 4,
        )
