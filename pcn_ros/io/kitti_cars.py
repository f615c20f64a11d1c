"""KITTI's labelled cars, cropped from their scans: from a raw drive's tracklets, or from an .npz file of crops."""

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
from pcn_ros.io.kitti_poses import drive_folder

TRACKLETS_FILE = "tracklet_labels.xml"
BOX_MARGIN = 0.15  # metres added to each side, because the labelled boxes are tight
GROUND_CLEARANCE = 0.2  # metres removed from the bottom of a box, where its points are ground
MIN_POINTS = 10


class LabelledCar(NamedTuple):
    """One labelled car in one scan."""

    points: Array  # (N, 3) in the sensor's frame
    box: Array  # (7,) centre, size and yaw
    track: str  # the same in every scan of this car; empty if it was labelled only once
    frame: int  # the scan's number

    def to_box_frame(self, points: Array) -> Array:
        """Transform (N, 3) points from the sensor's frame to the box's."""
        return to_box(points, self.box)

    def to_sensor_frame(self, points: Array) -> Array:
        """Transform (N, 3) points from the box's frame to the sensor's."""
        return rotate_z(points, self.box[6]) + self.box[:3]


def read_cars(path: Path) -> list[LabelledCar]:
    """Every car that has enough points in its box, with only those points."""
    uncropped_cars = _read_crops_file(path) if path.suffix.lower() == ".npz" else _read_drive(path)
    cars = []
    for car in uncropped_cars:
        local_points = car.to_box_frame(car.points)
        half_size = car.box[3:6] / 2
        is_in_box = (np.abs(local_points) <= half_size + BOX_MARGIN).all(axis=1)
        is_above_ground = local_points[:, 2] > GROUND_CLEARANCE - half_size[2]
        is_car = is_in_box & is_above_ground
        if is_car.sum() >= MIN_POINTS and np.isfinite(car.box).all():
            cars.append(car._replace(points=car.points[is_car]))
    if not cars:
        raise InputError(f"{path}: no labelled car with {MIN_POINTS} points or more")
    return cars


def _read_crops_file(path: Path) -> list[LabelledCar]:
    with reading(path, "file of crops (points, offsets, box, label, source, track, frame)"), np.load(path) as file:
        points = file["points"]
        offsets = file["offsets"]
        boxes = file["box"].astype(float).reshape(-1, 7)
        sources = file["source"]
        track_ids = file["track"]
        frames = file["frame"]
        tracks = [
            f"{source} {track_id}" if track_id >= 0 else "" for source, track_id in zip(sources, track_ids, strict=True)
        ]
        cars = []
        for index in np.flatnonzero(file["label"] == "Car"):
            start, stop = offsets[index], offsets[index + 1]
            cars.append(LabelledCar(points[start:stop, :3], boxes[index], tracks[index], int(frames[index])))
        return cars


def _read_drive(root: Path) -> Iterator[LabelledCar]:
    """Each labelled car of a raw drive, with all the points of its scan."""
    scan_paths = find_scans(root)
    boxes_by_frame = read_tracklets(drive_folder(scan_paths[0]) / TRACKLETS_FILE)
    for path in scan_paths:
        if not path.stem.isdecimal():
            continue
        frame = int(path.stem)
        if frame in boxes_by_frame:
            points = points_of(read_cloud(path))
            for track, box in boxes_by_frame[frame].items():
                yield LabelledCar(points, box, track, frame)


def read_tracklets(path: Path) -> dict[int, dict[str, Array]]:
    """The cars' (7,) boxes, by frame and then by track."""
    boxes_by_frame: dict[int, dict[str, Array]] = defaultdict(dict)
    with reading(path, "list of tracklets"):
        for track_id, tracklet in enumerate(ElementTree.parse(path).iterfind("tracklets/item")):
            if tracklet.findtext("objectType", "").strip() != "Car":
                continue
            length, width, height = (_number(tracklet, tag) for tag in ("l", "w", "h"))
            first_frame = int(_number(tracklet, "first_frame"))
            for frame, pose in enumerate(tracklet.iterfind("poses/item"), first_frame):
                x, y, bottom = (_number(pose, tag) for tag in ("tx", "ty", "tz"))
                box = np.array([x, y, bottom + height / 2, length, width, height, _number(pose, "rz")])
                boxes_by_frame[frame][str(track_id)] = box
    return boxes_by_frame


def _number(element: ElementTree.Element, tag: str) -> float:
    return float(element.findtext(tag, ""))
