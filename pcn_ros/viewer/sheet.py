"""A picture of clouds in rows and columns. The clouds have y up, and those of one row share a view."""

import numpy as np
from PIL import Image, ImageDraw
from scipy.spatial.transform import Rotation

from pcn_ros.geometry import Array

CELL, MARGIN, LINE = 200, 70, 18
VIEW = Rotation.from_euler("yx", [-50, 22], degrees=True).as_matrix()
FAR, NEAR = np.array([165, 205, 235]), np.array([10, 45, 115])


def draw_sheet(columns: list[str], rows: list[tuple[str, list[Array]]]) -> Image.Image:
    """Each row is a name and one cloud for each column. Its last cloud sets the view.

    A cloud is (N, 3), coloured by depth, or (N, 4) with a shade from 0 to 1.
    """
    sheet = Image.new("RGB", (MARGIN + CELL * len(columns), LINE + CELL * len(rows)), "white")
    pen = ImageDraw.Draw(sheet)
    for column, title in enumerate(columns):
        pen.text((MARGIN + CELL * column + 4, 3), title[-36:], "black")
    for row, (name, clouds) in enumerate(rows):
        pen.text((4, LINE + CELL * row + CELL // 2), name[:11], "black")
        low, high = clouds[-1][:, :3].min(axis=0), clouds[-1][:, :3].max(axis=0)
        for column, cloud in enumerate(clouds):
            fitted = (cloud[:, :3] - (low + high) / 2) / (np.linalg.norm(high - low) or 1) @ VIEW.T
            shades = cloud[:, 3] if cloud.shape[1] > 3 else 0.5 + 1.6 * fitted[:, 2]
            sheet.paste(_draw_cloud(np.column_stack([fitted, shades])), (MARGIN + CELL * column, LINE + CELL * row))
    return sheet


def _draw_cloud(points: Array) -> Image.Image:
    """(N, 4) places and shades. Near points cover far ones."""
    points = points[(np.abs(points[:, :2]) < 0.49).all(axis=1) & np.isfinite(points[:, 3])]
    x, y, _, shades = points[np.argsort(points[:, 2])].T
    colours = FAR + np.clip(shades, 0, 1)[:, None] * (NEAR - FAR)
    across, down = (((0.5 + each) * CELL).astype(int)[:, None] for each in (x, -y))
    pixels = np.full((CELL, CELL, 3), 255, np.uint8)
    pixels[down + np.array([0, 0, 1, 1]), across + np.array([0, 1, 0, 1])] = colours[:, None]
    return Image.fromarray(pixels)
