"""Make a data set: scan simulated streets, cut the scans as segmenters do, and label each cluster."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from pcn_ros.classes import CLASSES, DECLINED
from pcn_ros.geometry import Array, group_by
from pcn_ros.io.files import writing
from pcn_ros.lidar.segmentation.segmenter import Segmenter
from pcn_ros.settings import DataSettings
from pcn_ros.simulate.lidar import Lidar
from pcn_ros.simulate.scene import SimulatedScan
from pcn_ros.simulate.shapes import Shape
from pcn_ros.simulate.street import DRIVE, Street, procedural_shapes
from pcn_ros.training.data.dataset import NO_SURFACE, SURFACE_POINTS, LabelledClusters, write_index
from pcn_ros.training.data.mesh_folder import read_shapes
from pcn_ros.training.workers import workers

STREETS_PER_SHARD, SCANS_PER_STREET, SHAPES_PER_STREET = 50, 2, 3
MIN_POINTS, MAX_POINTS, MAX_SPAN = 10, 2048, 25.0
IDEAL_SHARE = 0.15
# A cluster is an object if this much of it is that object, and it holds this much of what was seen of it.
PURITY, SHARE_OF_OBJECT = 0.65, 0.3


def generate(
    settings: DataSettings, folder: Path, report: Callable[[str], None], advance: Callable[[int], None]
) -> int:
    """Write the data set and return its number of clusters. `advance` hears of each batch of streets done."""
    meshes = read_shapes(Path(settings.meshes), report) if settings.meshes else {}
    # At least two shards, so that validation has streets and procedural shapes of its own.
    shards = max(-(-settings.streets // STREETS_PER_SHARD), 2)
    jobs = [(shard, len(streets)) for shard, streets in enumerate(np.array_split(range(settings.streets), shards))]
    total = 0
    with writing(folder) as scratch:
        scratch.mkdir()
        work = partial(_write_shard, scratch, settings.seed, list(meshes.values()))
        with workers(settings.workers) as pool:
            for streets, clusters in pool.map(work, jobs):
                total += clusters
                advance(streets)
        write_index(scratch, shards, {"streets": settings.streets, "seed": settings.seed, "meshes": list(meshes)})
    return total


def _write_shard(folder: Path, seed: int, meshes: list[Shape], job: tuple[int, int]) -> tuple[int, int]:
    shard, streets = job
    rng = np.random.default_rng([seed, shard])
    shapes = procedural_shapes(SHAPES_PER_STREET * streets, rng)
    shapes += [_resized(meshes[rng.integers(len(meshes))], rng) for _ in range(min(streets, 2 * len(meshes)))]
    class_ids = [CLASSES.index(shape.label) for shape in shapes]
    rows = []
    for _ in range(streets):
        ideal = rng.random() < IDEAL_SHARE
        scene = Street(shapes, rng, ideal).scene
        for _ in range(SCANS_PER_STREET):
            scan = scene.scan(Lidar.random(rng, ideal), np.array([rng.uniform(-DRIVE, DRIVE), 0]), rng, tilt=0.008)
            for members, owner in _cut(scan, rng):
                points = scan.points[members if len(members) <= MAX_POINTS else rng.permutation(members)[:MAX_POINTS]]
                if owner < 0:
                    rows.append((points, DECLINED, np.ones(7), NO_SURFACE))
                else:
                    rows.append((points, class_ids[scan.shapes[owner]], scan.boxes[owner], scan.shapes[owner]))
    clusters, labels, boxes, surface_ids = zip(*rows, strict=True)
    LabelledClusters(
        points=np.concatenate(clusters, dtype=np.float32),
        counts=np.array([len(points) for points in clusters]),
        class_ids=np.array(labels),
        boxes=np.array(boxes, np.float32),
        surface_ids=np.array(surface_ids),
        surfaces=np.array([shape.outer_surface(SURFACE_POINTS, rng) for shape in shapes], np.float16),
    ).save(folder, shard)
    return streets, len(rows)


def _resized(shape: Shape, rng: Generator) -> Shape:
    """A few meshes must stand for many vehicles."""
    scale = rng.uniform(0.86, 1.02) * rng.uniform((0.95, 0.92, 1), (1.04, 1.02, 1.16))
    return Shape(shape.label, shape.solid.moved(scale=scale), shape.size * scale)


def _cut(scan: SimulatedScan, rng: Generator) -> Iterator[tuple[Array, int]]:
    """Yield each cluster's point indices and its object, or -1. Half the scans have their objects cut perfectly."""
    segmenter = Segmenter(ground_clearance=rng.uniform(0.14, 0.32), cell_size=rng.uniform(0.16, 0.26))
    ids = segmenter.label(scan.points)
    if rng.random() < 0.3:
        ids[scan.height > rng.uniform(2.8, 4.5)] = -1
    perfect = rng.random() < 0.5
    seen = np.bincount(scan.owner[(ids >= 0) & (scan.owner >= 0)], minlength=len(scan.boxes))
    for _, members in _groups(ids):
        if np.ptp(scan.points[members], axis=0).max() > MAX_SPAN:
            continue
        votes = np.bincount(np.maximum(scan.owner[members], -1) + 1)
        owner = int(votes.argmax()) - 1
        if owner < 0 or votes.max() < PURITY * len(members) or votes.max() < SHARE_OF_OBJECT * seen[owner]:
            yield members, -1
        elif not perfect:
            yield members, owner
    if perfect:
        for owner, members in _groups(np.where(scan.height > rng.uniform(0.1, 0.33), scan.owner, -1)):
            yield members, owner


def _groups(ids: Array) -> Iterator[tuple[int, Array]]:
    members = np.flatnonzero(ids >= 0)
    distinct, order, counts = group_by(ids[members])
    for value, group in zip(distinct, np.split(members[order], np.cumsum(counts)), strict=False):
        if len(group) >= MIN_POINTS:
            yield int(value), group
