"""Measure what referee/pipeline.py leaves out: identity switches, longer tracks, free space and other sensors.

python benchmarks/tracking.py ../shared/referee
"""

import hashlib
import json
import sys
from collections import defaultdict
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from scipy.spatial import cKDTree

from pcn_ros import Pipeline, Segmenter
from pcn_ros.cloud import points_of
from pcn_ros.geometry import norm, unit_vectors
from pcn_ros.io.clouds import read_cloud
from pcn_ros.io.kitti import find_scans
from pcn_ros.io.recording import DEFAULT_PERIOD_NS
from pcn_ros.simulate.lidar import HDL64_ELEVATIONS, Lidar
from pcn_ros.simulate.street import EGO_PATH_HALF_LENGTH, Street, procedural_shapes

sys.path.insert(0, sys.argv[1])
referee = import_module("completion")
KITTI = referee.DEFAULT.parent
KITTI_CLASSES = ("Car", "Van", "Truck", "Pedestrian", "Cyclist")
# The IoU and the heading flips are measured on these classes only.
VEHICLES = ("car", "van")
# A labelled object with fewer points is not scored: on the drives, and in the single scans of other sensors.
MIN_POINTS = 30
MIN_POINTS_OTHER_SENSORS = 10
# An output box matches a labelled one if their centres are this near (m), and their IoU is over this.
MATCH_RADIUS = 6
MIN_MATCH_IOU = 0.1
# A heading has flipped if the cosine of its change is under this: about 45 degrees.
MIN_HEADING_COSINE = 0.7
# The velocity of an object's first few matches is not scored.
SETTLING_MATCHES = 3


class GroundTruth(NamedTuple):
    key: tuple  # the same for one physical object in every scan
    label: str
    box: np.ndarray  # (7,)
    velocity: np.ndarray | None = None  # (3,), relative to the sensor


class LabelledScan(NamedTuple):
    clusters: np.ndarray  # a cloud with a cluster_id field
    stamp: int
    frame: str
    truths: list[GroundTruth]


class Match(NamedTuple):
    """What the pipeline gave for one labelled object in one scan."""

    track_id: int
    class_id: int
    yaw: float


class DriveLog(NamedTuple):
    vehicle_ious: dict[tuple, list[float]]  # by the key of the ground truth; 0 where nothing matched
    matches: dict[tuple, list[Match]]
    velocity_errors: list[float]


def labelled_objects():
    """For each (drive, frame number) in order, its labelled objects as pairs of (N, 3) points and ground truth."""
    table = dict(np.load(referee.DEFAULT))
    index_of_box = {tuple(box): index for index, box in enumerate(table["box"].astype(float))}
    objects = defaultdict(list)
    for key, points, box, _ in referee.load(referee.DEFAULT, KITTI_CLASSES):
        drive, track = key
        if track < 0:
            continue
        index = index_of_box[tuple(box)]
        truth = GroundTruth(key, table["label"][index].lower(), box)
        objects[drive, int(table["frame"][index])].append((points, truth))
    return dict(sorted(objects.items()))


def scored_truths(frame_objects):
    return [truth for points, truth in frame_objects if len(points) >= MIN_POINTS]


def raw_kitti_scans(objects):
    """Whole scans, segmented by the product. A file's checksum says which drive and frame it is."""
    origins = dict(line.split() for line in (KITTI / "scans.sha256").read_text().splitlines())
    scans = []
    for path in find_scans(KITTI / "raw"):
        checksum = hashlib.sha256(path.read_bytes()).hexdigest()
        drive, number = origins[checksum].split("/")
        clusters = Segmenter().step(read_cloud(path))
        scans.append(
            LabelledScan(clusters, int(number) * DEFAULT_PERIOD_NS, drive, scored_truths(objects[drive, int(number)]))
        )
    return scans


def cropped_kitti_scans(objects):
    """Scans that hold only the labelled objects, each as one cluster."""
    scans = []
    for (drive, number), frame_objects in objects.items():
        crops = [points for points, _ in frame_objects]
        cluster_ids = np.repeat(np.arange(len(crops)), [len(points) for points in crops])
        clusters = np.rec.fromarrays([*np.vstack(crops).T, cluster_ids], names="x,y,z,cluster_id")
        scans.append(LabelledScan(clusters, number * DEFAULT_PERIOD_NS, drive, scored_truths(frame_objects)))
    return scans


def simulated_scans():
    """Five drives down static streets, at 10 Hz."""
    rng = np.random.default_rng(2027)
    shapes = procedural_shapes(120, rng)
    scans = []
    for drive, speed in enumerate((8, 10, 14, 20, 28)):
        scene = Street(shapes, rng).scene
        velocity = np.array([-speed, 0, 0])
        for number, x in enumerate(np.arange(-EGO_PATH_HALF_LENGTH, EGO_PATH_HALF_LENGTH, speed / 10)):
            scan = scene.scan(Lidar(HDL64_ELEVATIONS), np.array([x, 0]), rng, tilt=0.002)
            is_object_point = (scan.instance_ids >= 0) & (scan.height > 0.2)
            point_counts = np.bincount(scan.instance_ids[is_object_point], minlength=len(scan.boxes))
            truths = [
                GroundTruth((drive, index), shapes[scan.shapes[index]].label, scan.boxes[index], velocity)
                for index in np.flatnonzero(point_counts >= MIN_POINTS)
            ]
            scans.append(LabelledScan(Segmenter().step(scan.points), number * DEFAULT_PERIOD_NS, str(drive), truths))
    return scans


def best_match(result, box):
    """The highest IoU of an output box with a true one, and that box's index; (0, None) if none is near."""
    near = np.flatnonzero(norm(result.boxes[:, :3] - box[:3]) < MATCH_RADIUS)
    return max(((referee.iou(result.boxes[index], box), index) for index in near), default=(0.0, None))


def run_drive(scans, track):
    pipeline = Pipeline(track=track, points=256)
    log = DriveLog(defaultdict(list), defaultdict(list), [])
    for scan in scans:
        result = pipeline.step(scan.clusters, scan.stamp, scan.frame)
        for truth in scan.truths:
            iou, index = best_match(result, truth.box)
            if truth.label in VEHICLES:
                log.vehicle_ious[truth.key].append(iou)
            if iou <= MIN_MATCH_IOU:
                continue
            matches = log.matches[truth.key]
            matches.append(Match(result.track_ids[index], result.class_ids[index], result.boxes[index, 6]))
            if truth.velocity is not None and len(matches) > SETTLING_MATCHES:
                log.velocity_errors.append(norm(result.velocities[index] - truth.velocity))
    return log


def summarise(log, track):
    """One line of figures. A step is two successive matches of one object."""
    mean_iou = np.mean([np.mean(ious) for ious in log.vehicle_ious.values()])
    steps = [step for matches in log.matches.values() for step in pairwise(matches)]
    vehicle_steps = [step for key in log.vehicle_ious for step in pairwise(log.matches[key])]
    class_changes = sum(before.class_id != after.class_id for before, after in steps)
    heading_flips = sum(np.cos(after.yaw - before.yaw) < MIN_HEADING_COSINE for before, after in vehicle_steps)
    line = f"  track {track!s:5}: IoU {mean_iou:.3f} ({len(log.vehicle_ious)} vehicles)"
    line += f"; in {len(steps)} steps, {class_changes} class changes, {heading_flips} heading flips"
    if not track:
        return line

    id_switches = sum(before.track_id != after.track_id for before, after in steps)
    ids_by_object = [{match.track_id for match in matches} for matches in log.matches.values()]
    reused_ids = sum(map(len, ids_by_object)) - len(set().union(*ids_by_object))
    line += f", {id_switches} ID switches, {reused_ids} IDs on a second object"
    if log.velocity_errors:
        line += f"; velocity off by {np.median(log.velocity_errors):.2f} m/s (median)"
    return line


def report_tracking(title, scans):
    print(title)
    for track in (False, True):
        print(summarise(run_drive(scans, track), track))


def share_in_free_space(path, with_ground=True):
    """A generated point counts if the scan's nearest beams, up to four within 0.4 degrees, all go 30 cm further."""
    cloud = read_cloud(path)
    clusters, ground = Segmenter().split(cloud)
    output = Pipeline().step(clusters, ground=ground if with_ground else None).scan.rows
    generated = points_of(output[output["generated"] == 1])
    measured = points_of(cloud)

    beam_directions = cKDTree(unit_vectors(measured))
    _, nearest_beams = beam_directions.query(unit_vectors(generated), 4, distance_upper_bound=np.radians(0.4))
    # The tree marks a missing neighbour with the index after the last.
    beam_ranges = np.append(norm(measured), np.inf)
    shortest_ranges = beam_ranges[nearest_beams].min(axis=1)
    return ((shortest_ranges > norm(generated) + 0.3) & (shortest_ranges < np.inf)).mean()


def report_free_space():
    paths = find_scans(KITTI / "raw")[::6] + find_scans(KITTI / "object")
    with patch("pcn_ros.lidar.pipeline.clear_free_space"):
        unmoved = np.mean([share_in_free_space(path) for path in paths])
    cleared = np.mean([share_in_free_space(path) for path in paths])
    no_ground = np.mean([share_in_free_space(path, with_ground=False) for path in paths])
    print(f"Generated points in free space: {cleared:.1%}; {no_ground:.1%} without the ground, {unmoved:.1%} unmoved")


def report_other_sensor(path: Path):
    result = Pipeline().step(Segmenter().step(read_cloud(path)))
    ious_by_label = defaultdict(list)
    for annotation in json.loads((path.parent / "boxes.json").read_text()):
        if annotation["points"] >= MIN_POINTS_OTHER_SENSORS:
            iou, _ = best_match(result, np.array(annotation["box"]))
            ious_by_label[annotation["label"].lower()].append(iou)
    for label, ious in ious_by_label.items():
        completed = np.count_nonzero(ious)
        print(f"{path.parent.name}, {label}: IoU {np.mean(ious):.2f}; {completed} of {len(ious)} completed")


def main():
    objects = labelled_objects()
    report_tracking("KITTI's raw drive", raw_kitti_scans(objects))
    report_tracking("KITTI's labelled objects alone, over two longer drives", cropped_kitti_scans(objects))
    report_tracking("Simulated streets at 8 to 28 m/s", simulated_scans())
    report_free_space()
    for name in ("nuscenes/scan.pcd.bin", "sustech/000950.pcd"):
        report_other_sensor(KITTI.parent / "clouds" / name)


if __name__ == "__main__":
    main()
