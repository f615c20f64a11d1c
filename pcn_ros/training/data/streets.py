"""Generate the street data set: scan simulated streets, segment the scans, and label each cluster."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from pcn_ros.classes import CLASSES, DECLINED
from pcn_ros.geometry import Array, group_by
from pcn_ros.io.files import atomic_write
from pcn_ros.lidar.segmentation.segmenter import Segmenter
from pcn_ros.settings import DataSettings
from pcn_ros.simulate.lidar import Lidar
from pcn_ros.simulate.scene import SimulatedScan
from pcn_ros.simulate.shapes import RoadUserShape
from pcn_ros.simulate.street import EGO_PATH_HALF_LENGTH, Street, procedural_shapes
from pcn_ros.training.data.dataset import NO_SURFACE, SURFACE_POINTS, LabelledClusters, write_index
from pcn_ros.training.data.mesh_folder import read_road_users
from pcn_ros.training.workers import worker_pool

STREETS_PER_SHARD = 50
SCANS_PER_STREET = 2
SHAPES_PER_STREET = 3  # new procedural road users
IDEAL_SENSOR_SHARE = 0.15  # of the streets
HEIGHT_LIMIT_SHARE = 0.3  # of the scans: these lose their high points
PERFECT_SEGMENTATION_SHARE = 0.5  # of the scans

MIN_CLUSTER_POINTS = 10
MAX_CLUSTER_POINTS = 2048  # a larger cluster is subsampled
MAX_CLUSTER_SPAN = 25.0  # metres
# A cluster is labelled as an object only if it passes both of these.
MIN_PURITY = 0.65  # the share of the cluster's points that lie on the object
MIN_COVERAGE = 0.3  # the share of the object's segmented points that are in the cluster

NO_OBJECT = -1
NO_CLUSTER = -1


class SimulatedCluster(NamedTuple):
    points: Array  # (N, 3)
    class_id: int
    box: Array  # (7,)
    surface_id: int


def generate_streets(
    settings: DataSettings, folder: Path, report: Callable[[str], None], advance: Callable[[int], None]
) -> int:
    """Write the data set and return its number of clusters.

    `report` receives warnings. `advance` is called with the number of streets in each finished shard.
    """
    meshes = read_road_users(Path(settings.meshes), report) if settings.meshes else {}
    # At least two shards, so that validation has streets and procedural shapes of its own.
    shard_count = max(math.ceil(settings.streets / STREETS_PER_SHARD), 2)
    street_counts = [len(streets) for streets in np.array_split(range(settings.streets), shard_count)]
    total_clusters = 0
    with atomic_write(folder) as scratch:
        scratch.mkdir()
        write_shard = partial(_write_shard, scratch, settings.seed, list(meshes.values()))
        with worker_pool(settings.workers) as pool:
            cluster_counts = pool.map(write_shard, range(shard_count), street_counts)
            for street_count, cluster_count in zip(street_counts, cluster_counts, strict=True):
                total_clusters += cluster_count
                advance(street_count)
        write_index(scratch, shard_count, {"streets": settings.streets, "seed": settings.seed, "meshes": list(meshes)})
    return total_clusters


def _write_shard(folder: Path, seed: int, meshes: list[RoadUserShape], shard: int, street_count: int) -> int:
    """Simulate one shard's streets, save it, and return its number of clusters."""
    rng = np.random.default_rng([seed, shard])
    shapes = procedural_shapes(SHAPES_PER_STREET * street_count, rng)
    for _ in range(min(street_count, 2 * len(meshes))):
        mesh = meshes[rng.integers(len(meshes))]
        shapes.append(_resize_randomly(mesh, rng))

    clusters: list[SimulatedCluster] = []
    for _ in range(street_count):
        for scan in _scan_street(shapes, rng):
            clusters.extend(_label_clusters(scan, shapes, rng))

    shard_data = LabelledClusters(
        points=np.concatenate([cluster.points for cluster in clusters], dtype=np.float32),
        counts=np.array([len(cluster.points) for cluster in clusters]),
        class_ids=np.array([cluster.class_id for cluster in clusters]),
        boxes=np.array([cluster.box for cluster in clusters], np.float32),
        surface_ids=np.array([cluster.surface_id for cluster in clusters]),
        surfaces=np.array([shape.outer_surface(SURFACE_POINTS, rng) for shape in shapes], np.float16),
    )
    shard_data.save(folder, shard)
    return len(clusters)


def _resize_randomly(shape: RoadUserShape, rng: Generator) -> RoadUserShape:
    """Vary a mesh's size and proportions, because a few meshes must stand for many vehicles."""
    overall_scale = rng.uniform(0.86, 1.02)
    axis_scales = rng.uniform((0.95, 0.92, 1), (1.04, 1.02, 1.16))
    scale = overall_scale * axis_scales
    return RoadUserShape(shape.label, shape.solid.moved(scale=scale), shape.size * scale)


def _scan_street(shapes: list[RoadUserShape], rng: Generator) -> Iterator[SimulatedScan]:
    """Build one street, and scan it with random sensors from random places."""
    is_ideal = rng.random() < IDEAL_SENSOR_SHARE
    scene = Street(shapes, rng, is_ideal).scene
    for _ in range(SCANS_PER_STREET):
        lidar = Lidar.random(rng, is_ideal)
        position = np.array([rng.uniform(-EGO_PATH_HALF_LENGTH, EGO_PATH_HALF_LENGTH), 0])
        yield scene.scan(lidar, position, rng, tilt=0.008)


def _label_clusters(scan: SimulatedScan, shapes: list[RoadUserShape], rng: Generator) -> Iterator[SimulatedCluster]:
    for point_indices, object_index in _segment(scan, rng):
        if len(point_indices) > MAX_CLUSTER_POINTS:
            point_indices = rng.permutation(point_indices)[:MAX_CLUSTER_POINTS]
        points = scan.points[point_indices]
        if object_index == NO_OBJECT:
            yield SimulatedCluster(points, DECLINED, np.ones(7), NO_SURFACE)
        else:
            shape_index = scan.shapes[object_index]
            class_id = CLASSES.index(shapes[shape_index].label)
            yield SimulatedCluster(points, class_id, scan.boxes[object_index], shape_index)


def _segment(scan: SimulatedScan, rng: Generator) -> Iterator[tuple[Array, int]]:
    """Yield each cluster's point indices, and the index of its object or NO_OBJECT.

    Clutter always comes from the segmenter. In some scans the objects come from the ground truth instead.
    """
    segmenter = Segmenter(ground_clearance=rng.uniform(0.14, 0.32), cell_size=rng.uniform(0.16, 0.26))
    cluster_ids = segmenter.label(scan.points)
    if rng.random() < HEIGHT_LIMIT_SHARE:
        cluster_ids[scan.height > rng.uniform(2.8, 4.5)] = NO_CLUSTER
    use_true_objects = rng.random() < PERFECT_SEGMENTATION_SHARE

    on_segmented_object = (cluster_ids >= 0) & (scan.instance_ids >= 0)
    points_per_object = np.bincount(scan.instance_ids[on_segmented_object], minlength=len(scan.boxes))
    for _, point_indices in _group_points(cluster_ids):
        if np.ptp(scan.points[point_indices], axis=0).max() > MAX_CLUSTER_SPAN:
            continue
        object_index = _match_object(scan.instance_ids[point_indices], points_per_object)
        if object_index == NO_OBJECT or not use_true_objects:
            yield point_indices, object_index

    if use_true_objects:
        is_above_ground = scan.height > rng.uniform(0.1, 0.33)
        for object_index, point_indices in _group_points(np.where(is_above_ground, scan.instance_ids, NO_OBJECT)):
            yield point_indices, object_index


def _match_object(point_objects: Array, points_per_object: Array) -> int:
    """The object that a cluster shows, or NO_OBJECT. `point_objects` is (N,), and negative for ground and clutter."""
    votes = np.bincount(np.maximum(point_objects, NO_OBJECT) + 1)
    object_index = int(votes.argmax()) - 1
    if object_index == NO_OBJECT:
        return NO_OBJECT
    is_pure = votes.max() >= MIN_PURITY * len(point_objects)
    covers_object = votes.max() >= MIN_COVERAGE * points_per_object[object_index]
    return object_index if is_pure and covers_object else NO_OBJECT


def _group_points(ids: Array) -> Iterator[tuple[int, Array]]:
    """Yield each non-negative ID that has enough points, with those points' indices."""
    labelled = np.flatnonzero(ids >= 0)
    distinct_ids, order, counts = group_by(ids[labelled])
    groups = np.split(labelled[order], np.cumsum(counts))
    for group_id, point_indices in zip(distinct_ids, groups, strict=False):
        if len(point_indices) >= MIN_CLUSTER_POINTS:
            yield int(group_id), point_indices
