"""KITTI's labelled cars, cut out of their scans: from a raw drive's tracklets, or from an .npz of crops."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from pcn_ros.cloud import points_of
from pcn_ros.errors import InputError
from pcn_ros.geometry import Array, rotate_z, to_box
from pcn_ros.io.clouds import read_cloud
from pcn_ros.io.files import reading
from pcn_ros.io.kitti import find_scans

LABELS = "tracklet_labels.xml"
# Labelled boxes are tight, and their foot holds ground.
MARGIN, GROUND, MIN_POINTS = 0.15, 0.2, 10


class Car(NamedTuple):
    points: Array  # in the sensor's frame
    box: Array
    track: str  # empty for a car seen once
    frame: int

    def in_box(self, points: Array) -> Array:
        return to_box(points, self.box)

    def from_box(self, points: Array) -> Array:
        return rotate_z(points, self.box[6]) + self.box[:3]


def read_cars(path: Path) -> list[Car]:
    cars = []
    for car in _crops(path) if path.suffix.lower() == ".npz" else _tracklets(path):
        local, half = car.in_box(car.points), car.box[3:6] / 2
        inside = (np.abs(local) <= half + MARGIN).all(axis=1) & (local[:, 2] > GROUND - half[2])
        if inside.sum() >= MIN_POINTS and np.isfinite(car.box).all():
            cars.append(car._replace(points=car.points[inside]))
    if not cars:
        raise InputError(f"{path}: no labelled car with {MIN_POINTS} points or more")
    return cars


def _crops(path: Path) -> list[Car]:
    with reading(path, "file of crops (points, offsets, box, label, source, track, frame)"), np.load(path) as file:
        points, offsets, boxes = file["points"], file["offsets"], file["box"].astype(float).reshape(-1, 7)
        sources, tracks, frames = file["source"], file["track"], file["frame"]
        names = [f"{source} {track}" if track >= 0 else "" for source, track in zip(sources, tracks, strict=True)]
        cars = np.flatnonzero(file["label"] == "Car")
        return [Car(points[offsets[i] : offsets[i + 1], :3], boxes[i], names[i], int(frames[i])) for i in cars]


def _tracklets(root: Path) -> Iterator[Car]:
    scans = find_scans(root)
    labels = scans[0].absolute().parent.parent.parent / LABELS
    boxes = defaultdict(list)
    with reading(labels, "list of tracklets"):
        for track, item in enumerate(ElementTree.parse(labels).iterfind("tracklets/item")):
            if item.findtext("objectType", "").strip() != "Car":
                continue
            length, width, height, first = (float(item.findtext(name, "")) for name in ("l", "w", "h", "first_frame"))
            for frame, pose in enumerate(item.iterfind("poses/item"), int(first)):
                x, y, foot, yaw = (float(pose.findtext(name, "")) for name in ("tx", "ty", "tz", "rz"))
                boxes[frame].append((str(track), np.array([x, y, foot + height / 2, length, width, height, yaw])))
    for path in scans:
        if path.stem.isdecimal() and boxes[frame := int(path.stem)]:
            points = points_of(read_cloud(path))
            yield from (Car(points, box, name, frame) for name, box in boxes[frame])
