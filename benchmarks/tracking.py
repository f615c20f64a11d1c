"""What referee/pipeline.py leaves out: identity switches, longer tracks, free space and other sensors.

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
from pcn_ros.io.recording import PERIOD
from pcn_ros.simulate.lidar import HDL64_ELEVATIONS, Lidar
from pcn_ros.simulate.street import DRIVE, Street, procedural_shapes

sys.path.insert(0, sys.argv[1])
referee = import_module("completion")
KITTI = referee.DEFAULT.parent
VEHICLES, LEAST_POINTS = ("car", "van"), 30


class Truth(NamedTuple):
    name: object
    label: str
    box: np.ndarray
    velocity: np.ndarray | None = None


def labelled_frames():
    """The labelled objects of each frame of a drive, each with its points."""
    table, frames = dict(np.load(referee.DEFAULT)), defaultdict(list)
    rows = {tuple(box): row for row, box in enumerate(table["box"].astype(float))}
    for name, points, box, _ in referee.load(referee.DEFAULT, ("Car", "Van", "Truck", "Pedestrian", "Cyclist")):
        if name[1] >= 0:
            row = rows[tuple(box)]
            frames[name[0], int(table["frame"][row])].append((points, Truth(name, table["label"][row].lower(), box)))
    return dict(sorted(frames.items()))


def kitti_drives(frames):
    origin = dict(line.split() for line in (KITTI / "scans.sha256").read_text().splitlines())
    raw, cut = [], []
    for path in find_scans(KITTI / "raw"):
        source, frame = origin[hashlib.sha256(path.read_bytes()).hexdigest()].split("/")
        truths = [truth for points, truth in frames[source, int(frame)] if len(points) >= LEAST_POINTS]
        raw.append((Segmenter().step(read_cloud(path)), int(frame) * PERIOD, source, truths))
    for (source, frame), things in frames.items():
        ids = np.repeat(np.arange(len(things)), [len(points) for points, _ in things])
        rows = np.rec.fromarrays([*np.vstack([points for points, _ in things]).T, ids], names="x,y,z,cluster_id")
        cut.append((rows, frame * PERIOD, source, [truth for points, truth in things if len(points) >= LEAST_POINTS]))
    return raw, cut


def simulated_drives():
    rng = np.random.default_rng(2027)
    shapes, steps = procedural_shapes(120, rng), []
    for number, speed in enumerate((8, 10, 14, 20, 28)):
        scene = Street(shapes, rng).scene
        for i, x in enumerate(np.arange(-DRIVE, DRIVE, speed / 10)):
            scan = scene.scan(Lidar(HDL64_ELEVATIONS), np.array([x, 0]), rng, tilt=0.002)
            counts = np.bincount(scan.owner[(scan.owner >= 0) & (scan.height > 0.2)], minlength=len(scan.boxes))
            truths = [
                Truth((number, row), shapes[scan.shapes[row]].label, scan.boxes[row], np.array([-speed, 0, 0]))
                for row in np.flatnonzero(counts >= LEAST_POINTS)
            ]
            steps.append((Segmenter().step(scan.points), i * PERIOD, str(number), truths))
    return steps


def best_match(result, box):
    near = np.flatnonzero(norm(result.boxes[:, :3] - box[:3]) < 6)
    return max(((referee.iou(result.boxes[row], box), row) for row in near), default=(0.0, None))


def judge(title, steps):
    print(title)
    for track in (False, True):
        pipeline, overlaps, seen, errors = Pipeline(track=track, points=256), defaultdict(list), defaultdict(list), []
        for rows, stamp, frame, truths in steps:
            result = pipeline.step(rows, stamp, frame)
            for truth in truths:
                overlap, row = best_match(result, truth.box)
                if truth.label in VEHICLES:
                    overlaps[truth.name].append(overlap)
                if overlap > 0.1:
                    seen[truth.name].append((result.track_ids[row], result.class_ids[row], *result.boxes[row, [3, 6]]))
                    if truth.velocity is not None and len(seen[truth.name]) > 3:
                        errors.append(norm(result.velocities[row] - truth.velocity))
        pairs = np.array([pair for each in seen.values() for pair in pairwise(each)])
        switches, changes = (pairs[:, 0, :2] != pairs[:, 1, :2]).sum(axis=0)
        flips = sum(np.cos(b[3] - a[3]) < 0.7 for name in overlaps for a, b in pairwise(seen[name]))
        ids = [track_id for each in seen.values() for track_id in {row[0] for row in each}]
        line = f"  track {track!s:5}: IoU {np.mean([np.mean(each) for each in overlaps.values()]):.3f}"
        line += f" ({len(overlaps)} vehicles); in {len(pairs)} steps, {changes} class changes, {flips} heading flips"
        line += f", {switches} ID switches, {len(ids) - len(set(ids))} IDs on a second object" * track
        print(line + (f"; velocity off by {np.median(errors):.2f} m/s (median)" if errors and track else ""))


def free_space():
    """A point counts when the raw scan's nearest beams, up to four within 0.4 degrees, all went 30 cm further."""

    def share(path, with_ground=True):
        scan = read_cloud(path)
        clusters, ground = Segmenter().split(scan)
        rows, beams = Pipeline().step(clusters, ground=ground if with_ground else None).scan.rows, points_of(scan)
        made = points_of(rows[rows["generated"] == 1])
        near = cKDTree(unit_vectors(beams)).query(unit_vectors(made), 4, distance_upper_bound=np.radians(0.4))[1]
        reached = np.append(norm(beams), np.inf)[near].min(axis=1)
        return ((reached > norm(made) + 0.3) & (reached < np.inf)).mean()

    paths = find_scans(KITTI / "raw")[::6] + find_scans(KITTI / "object")
    with patch("pcn_ros.lidar.pipeline.clear_free_space"):
        before = np.mean([share(path) for path in paths])
    after, alone = (np.mean([share(path, with_ground) for path in paths]) for with_ground in (True, False))
    print(f"Generated points in free space: {after:.1%}; {alone:.1%} without the ground, {before:.1%} unmoved")


def other_sensor(path: Path):
    result, overlaps = Pipeline().step(Segmenter().step(read_cloud(path))), defaultdict(list)
    for each in json.loads((path.parent / "boxes.json").read_text()):
        if each["points"] >= 10:
            overlaps[each["label"].lower()].append(best_match(result, np.array(each["box"]))[0])
    for label, each in overlaps.items():
        print(
            f"{path.parent.name}, {label}: IoU {np.mean(each):.2f}; {np.count_nonzero(each)} of {len(each)} completed"
        )


if __name__ == "__main__":
    raw, cut = kitti_drives(labelled_frames())
    judge("KITTI's raw drive", raw)
    judge("KITTI's labelled objects alone, over two longer drives", cut)
    judge("Simulated streets at 8 to 28 m/s", simulated_drives())
    free_space()
    for name in ("nuscenes/scan.pcd.bin", "sustech/000950.pcd"):
        other_sensor(KITTI.parent / "clouds" / name)
