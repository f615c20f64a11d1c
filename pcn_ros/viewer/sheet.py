"""A contact sheet: a picture of clouds in rows and columns. The clouds have y up, and those of one row share a view."""

import numpy as np
from PIL import Image, ImageDraw
from scipy.spatial.transform import Rotation

from pcn_ros.geometry import Array

CELL_SIZE = 200  # pixels
LEFT_MARGIN = 70  # pixels, for the rows' names
TOP_MARGIN = 18  # pixels, for the columns' titles
MAX_TITLE_LENGTH = 36  # characters that fit over a cell
MAX_NAME_LENGTH = 11  # characters that fit in the left margin
VIEW_ROTATION = Rotation.from_euler("yx", [-50, 22], degrees=True).as_matrix()
FAR_COLOUR = np.array([165, 205, 235])  # of shade 0
NEAR_COLOUR = np.array([10, 45, 115])  # of shade 1
# A point is drawn as a dot of 2 x 2 pixels.
DOT_ROWS = np.array([0, 0, 1, 1])
DOT_COLUMNS = np.array([0, 1, 0, 1])
MAX_OFFSET = 0.49  # from a cell's centre, in cells: a dot further out would cross its edge


def draw_sheet(columns: list[str], rows: list[tuple[str, list[Array]]]) -> Image.Image:
    """`columns` are titles. Each row is a name and one cloud for each column; its last cloud sets the view.

    A cloud is (N, 3), coloured by depth, or (N, 4) with a shade from 0 to 1.
    """
    size = (LEFT_MARGIN + CELL_SIZE * len(columns), TOP_MARGIN + CELL_SIZE * len(rows))
    sheet = Image.new("RGB", size, "white")
    draw = ImageDraw.Draw(sheet)
    for column, title in enumerate(columns):
        draw.text((LEFT_MARGIN + CELL_SIZE * column + 4, 3), title[-MAX_TITLE_LENGTH:], "black")
    for row, (name, clouds) in enumerate(rows):
        top = TOP_MARGIN + CELL_SIZE * row
        draw.text((4, top + CELL_SIZE // 2), name[:MAX_NAME_LENGTH], "black")
        for column, cell in enumerate(_draw_row(clouds)):
            sheet.paste(cell, (LEFT_MARGIN + CELL_SIZE * column, top))
    return sheet


def _draw_row(clouds: list[Array]) -> list[Image.Image]:
    reference = clouds[-1][:, :3]
    low, high = reference.min(axis=0), reference.max(axis=0)
    centre = (low + high) / 2
    diagonal = np.linalg.norm(high - low) or 1
    cells = []
    for cloud in clouds:
        view_points = (cloud[:, :3] - centre) / diagonal @ VIEW_ROTATION.T
        has_shades = cloud.shape[1] > 3
        shades = cloud[:, 3] if has_shades else 0.5 + 1.6 * view_points[:, 2]
        cells.append(_draw_cell(np.column_stack([view_points, shades])))
    return cells


def _draw_cell(points: Array) -> Image.Image:
    """(N, 4) points: x to the right, y up and z towards the viewer, in cells; then the shade."""
    in_cell = (np.abs(points[:, :2]) < MAX_OFFSET).all(axis=1)
    points = points[in_cell & np.isfinite(points[:, 3])]
    # Far points are drawn first, so that near ones cover them.
    x, y, _, shades = points[np.argsort(points[:, 2])].T
    colours = FAR_COLOUR + np.clip(shades, 0, 1)[:, None] * (NEAR_COLOUR - FAR_COLOUR)
    pixel_columns = ((0.5 + x) * CELL_SIZE).astype(int)
    pixel_rows = ((0.5 - y) * CELL_SIZE).astype(int)
    pixels = np.full((CELL_SIZE, CELL_SIZE, 3), 255, np.uint8)
    pixels[pixel_rows[:, None] + DOT_ROWS, pixel_columns[:, None] + DOT_COLUMNS] = colours[:, None]
    return Image.fromarray(pixels)
