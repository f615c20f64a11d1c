"""Whole scans with a box round each road user, from folders of .npz files."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pcn_ros.classes import CLASSES, DECLINED
from pcn_ros.errors import InputError
from pcn_ros.geometry import Array, is_measured, to_box
from pcn_ros.io.files import reading
from pcn_ros.limits import POINTS

# Owners that are no object. An ignored point may be part of a road user, and teaches nothing.
BACKGROUND = -1
IGNORED = -2
NO_SURFACE = -1
# A box of any other class is background if the data set's own word for it is one of these, and else is ignored.
STREET_FURNITURE = re.compile("sign|cone|barrier|pylon|container", re.IGNORECASE)
# In metres: a point this far outside a box is still its own, and one up to this far outside is ignored.
OWN_MARGIN = 0.1
IGNORED_MARGIN = 0.2
# Annotators leave room round an object. This much is taken off a box's length, width and height, in metres.
ROOM = (0.12, 0.1, 0.05)


@dataclass(frozen=True)
class LabelledScan:
    """In the frame of a level sensor."""

    points: Array  # (N, 3)
    owners: Array  # (N,): each point's object, or BACKGROUND or IGNORED
    boxes: Array  # (objects, 7)
    class_ids: Array  # (objects,)
    surface_ids: Array  # (objects,): which of a data set's true surfaces each has, or NO_SURFACE for a real object

    def keep_points(self, wanted: Array) -> "LabelledScan":
        return replace(self, points=self.points[wanted], owners=self.owners[wanted])


def find_labelled_scans(folder: Path) -> dict[str, list[Path]]:
    """The files under a folder, by the subfolder that holds them: a drive or a street."""
    drives: dict[str, list[Path]] = {}
    for path in sorted(folder.glob("**/[!.]*.npz")):
        drives.setdefault(path.parent.relative_to(folder).as_posix(), []).append(path)
    if not drives:
        raise InputError(f"{folder}: no labelled scan (.npz) in it" if folder.is_dir() else f"{folder}: no such folder")
    return drives


def read_labelled_scan(path: Path) -> LabelledScan:
    with reading(path, "labelled scan"), np.load(path) as arrays:
        if not ({"box", "label"} <= set(arrays) and {"points", "packed"} & set(arrays)):
            raise InputError(f"it needs the arrays points, box and label, and has {', '.join(arrays) or 'none'}")
        points = _read_points(arrays)
        labels = [str(label).strip().lower() for label in arrays["label"].astype(str)]
        boxes = arrays["box"].astype(float)
        if boxes.size != 7 * len(labels) or (boxes.size and boxes.shape[-1] != 7):
            raise InputError(f"box must be ({len(labels)}, 7), one row for each label, not {boxes.shape}")
        boxes = boxes.reshape(-1, 7)
        if not np.isfinite(boxes).all() or (boxes[:, 3:6] <= 0).any():
            raise InputError("a box is not finite, or has no size")
        source_labels = arrays["source_label"].astype(str) if "source_label" in arrays else labels
        is_furniture = np.array([bool(STREET_FURNITURE.search(word)) for word in source_labels], bool)
    class_ids = np.array([CLASSES.index(label) if label in CLASSES else DECLINED for label in labels], np.int64)
    known = class_ids != DECLINED
    owners = _owners(points, boxes[known], boxes[~known & ~is_furniture])
    tight = boxes[known]
    tight[:, 3:6] = np.maximum(tight[:, 3:6] - ROOM, 0.8 * tight[:, 3:6])
    return LabelledScan(points, owners, tight, class_ids[known], np.full(len(tight), NO_SURFACE))


def _read_points(arrays: np.lib.npyio.NpzFile) -> Array:
    """`packed` holds one coordinate to a row, as differences between successive multiples of `scale`."""
    if "packed" in arrays:
        points = np.cumsum(arrays["packed"], axis=1, dtype=np.int16).T * arrays["scale"]
    else:
        points = arrays["points"]
    if points.ndim != 2 or points.shape[1] < 3:
        raise InputError(f"points must be (N, 3) or wider, not {points.shape}")
    POINTS.check(len(points))
    points = points[:, :3].astype(np.float32)
    points = points[is_measured(points)]
    if not len(points):
        raise InputError("it holds no point")
    return points


def _owners(points: Array, boxes: Array, ignored_boxes: Array) -> Array:
    """A point in two boxes belongs to the one that it is deeper in."""
    owners = np.full(len(points), BACKGROUND, np.int16)
    least_outside = np.full(len(points), IGNORED_MARGIN)
    for index, box in enumerate([*boxes, *ignored_boxes]):
        near = np.flatnonzero(np.abs(points[:, 0] - box[0]) < np.hypot(box[3], box[4]) / 2 + IGNORED_MARGIN)
        outside = (np.abs(to_box(points[near], box)) - box[3:6] / 2).max(axis=1)
        deeper = outside < least_outside[near]
        least_outside[near[deeper]] = outside[deeper]
        owners[near[deeper]] = np.where((outside[deeper] < OWN_MARGIN) & (index < len(boxes)), index, IGNORED)
    return owners
