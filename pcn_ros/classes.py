"""The object classes and the display colours. A `class_id` is an index into `CLASSES`, so add new ones at the end."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pcn_ros.geometry import Array

CLASSES = ("declined", "car", "van", "truck", "bus", "pedestrian", "cyclist")
DECLINED = 0  # the class of a cluster that is not recognised, and so is not completed

# Red, green and blue of each class, in RViz and in the browser.
COLOURS = (
    (150, 150, 150),
    (0, 190, 255),
    (80, 220, 110),
    (255, 160, 40),
    (245, 220, 50),
    (255, 70, 90),
    (215, 110, 255),
)
# A part's faces: red where a cup leaks, cyan where it seals.
FACE_COLOURS = ((220, 40, 40), (0, 220, 220))
# Grasps: yellow for the best one, white for the others.
GRASP_COLOURS = ((255, 220, 0), (245, 245, 245))


def is_person(class_ids: Array) -> Array:
    """Which of these are a pedestrian or a cyclist."""
    return (class_ids == CLASSES.index("pedestrian")) | (class_ids == CLASSES.index("cyclist"))


def is_vehicle(class_ids: Array) -> Array:
    return (class_ids != DECLINED) & ~is_person(class_ids)
