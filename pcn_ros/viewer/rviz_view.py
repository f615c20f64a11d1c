"""An RViz configuration whose camera shows a whole part, and its best grasp."""

from importlib.resources import files
from typing import Any

import numpy as np
import yaml

from pcn_ros.geometry import Array, norm

# RViz's camera sees 45 degrees from top to bottom. This leaves room for the arrows.
DISTANCE_IN_RADII = 3.3
# The camera looks from this far beside the best grasp's arrow, which would otherwise be a dot (rad).
ASIDE = 0.6
MAX_PITCH = np.pi / 2 - ASIDE


def part_view(fixed_frame: str, part_frame: str, vertices: Array, approach: Array | None) -> dict[str, Any]:
    """The (V, 3) vertices and the best grasp's (3,) approach are along the fixed frame's axes. There may be none."""
    config = yaml.safe_load((files("pcn_ros") / "config/gripper.rviz").read_text())
    manager = config["Visualization Manager"]
    manager["Global Options"]["Fixed Frame"] = fixed_frame
    view = manager["Views"]["Current"]
    view["Target Frame"] = part_frame
    if len(vertices):
        centre = (vertices.min(axis=0) + vertices.max(axis=0)) / 2
        radius = float(norm(vertices - centre).max())
        view["Focal Point"] = dict(zip("XYZ", centre.tolist(), strict=True))
        view["Distance"] = DISTANCE_IN_RADII * radius
        view["Near Clip Distance"] = radius / 20
        view["Focal Shape Size"] = radius / 30
        (axes,) = (display for display in manager["Displays"] if display["Class"].endswith("Axes"))
        axes |= {"Reference Frame": part_frame, "Length": radius / 4, "Radius": radius / 100}
    if approach is not None:
        x, y, z = -approach
        view["Yaw"] = float(np.arctan2(y, x) + ASIDE) % (2 * np.pi)
        view["Pitch"] = float(np.clip(np.arcsin(np.clip(z, -1, 1)) + ASIDE / 2, -MAX_PITCH, MAX_PITCH))
    return dict(config)
