"""Generate the street data set: whole labelled scans of simulated streets, mixed with real ones if some are given."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from pcn_ros.classes import CLASSES
from pcn_ros.io.files import atomic_write
from pcn_ros.io.labelled_scans import BACKGROUND, LabelledScan, find_labelled_scans
from pcn_ros.settings import DataSettings
from pcn_ros.simulate.car_park import CarPark
from pcn_ros.simulate.sensors import scan_with_random_sensor
from pcn_ros.simulate.shapes import RoadUserShape
from pcn_ros.simulate.street import EGO_PATH_HALF_LENGTH
from pcn_ros.simulate.town import Town, town_shapes
from pcn_ros.training.data.dataset import shard_path, write_index
from pcn_ros.training.data.mesh_folder import read_road_users
from pcn_ros.training.data.mixing import mix
from pcn_ros.training.data.real_scans import RealScans
from pcn_ros.training.data.scans import ScanShard
from pcn_ros.training.workers import worker_pool

STREETS_PER_SHARD = 20
SCANS_PER_STREET = 2
REAL_SCANS_PER_STREET = 0.5
SHAPES_PER_STREET = 4  # new procedural road users
SURFACE_POINTS = 2048
IDEAL_SENSOR_SHARE = 0.1  # of the streets
CAR_PARK_SHARE = 0.12


def generate_streets(
    settings: DataSettings, folder: Path, report: Callable[[str], None], advance: Callable[[int], None]
) -> int:
    """Write the data set and return its number of scans.

    `report` receives warnings. `advance` is called with the number of streets in each finished shard.
    """
    meshes = read_road_users(Path(settings.meshes), report) if settings.meshes else {}
    drives = find_labelled_scans(Path(settings.scans).expanduser()) if settings.scans else {}
    # At least two shards, so that validation has streets and procedural shapes of its own.
    shard_count = max(math.ceil(settings.streets / STREETS_PER_SHARD), 2)
    street_counts = [len(streets) for streets in np.array_split(range(settings.streets), shard_count)]
    total_scans = 0
    with atomic_write(folder) as scratch:
        scratch.mkdir()
        write_shard = partial(_write_shard, scratch, settings.seed, list(meshes.values()), drives)
        with worker_pool(settings.workers) as pool:
            scan_counts = pool.map(write_shard, range(shard_count), street_counts)
            for street_count, scan_count in zip(street_counts, scan_counts, strict=True):
                total_scans += scan_count
                advance(street_count)
        provenance = {
            "streets": settings.streets,
            "seed": settings.seed,
            "meshes": list(meshes),
            "scans": {drive: len(paths) for drive, paths in drives.items()},
        }
        write_index(scratch, shard_count, provenance)
    return total_scans


def _write_shard(
    folder: Path, seed: int, meshes: list[RoadUserShape], drives: dict[str, list[Path]], shard: int, street_count: int
) -> int:
    """Simulate one shard's streets, save it, and return its number of scans."""
    rng = np.random.default_rng([seed, shard])
    shapes = town_shapes(SHAPES_PER_STREET * street_count, rng)
    for _ in range(min(street_count, 2 * len(meshes))):
        mesh = meshes[rng.integers(len(meshes))]
        shapes.append(_resize_randomly(mesh, rng))

    scans = [scan for _ in range(street_count) for scan in _scan_street(shapes, rng)]
    if drives:
        scans = mix(scans, RealScans(drives, rng), math.ceil(REAL_SCANS_PER_STREET * street_count), rng)
    surfaces = np.array([shape.outer_surface(SURFACE_POINTS, rng) for shape in shapes])
    ScanShard(scans, surfaces).save(shard_path(folder, shard))
    return len(scans)


def _resize_randomly(shape: RoadUserShape, rng: Generator) -> RoadUserShape:
    """Vary a mesh's size and proportions, because a few meshes must stand for many vehicles."""
    overall_scale = rng.uniform(0.86, 1.02)
    axis_scales = rng.uniform((0.95, 0.92, 1), (1.04, 1.02, 1.16))
    scale = overall_scale * axis_scales
    return RoadUserShape(shape.label, shape.solid.moved(scale=scale), shape.size * scale)


def _scan_street(shapes: list[RoadUserShape], rng: Generator) -> Iterator[LabelledScan]:
    """Build one street, and scan it with random sensors from random places."""
    is_ideal = rng.random() < IDEAL_SENSOR_SHARE
    layout = CarPark if rng.random() < CAR_PARK_SHARE else Town
    scene = layout(shapes, rng, is_ideal).scene
    for _ in range(SCANS_PER_STREET):
        position = np.array([rng.uniform(-EGO_PATH_HALF_LENGTH, EGO_PATH_HALF_LENGTH), 0])
        scan = scan_with_random_sensor(scene, position, rng, is_ideal)
        class_ids = np.array([CLASSES.index(shapes[index].label) for index in scan.shapes], np.int64)
        owners = np.maximum(scan.instance_ids, BACKGROUND).astype(np.int16)
        yield LabelledScan(scan.points, owners, scan.boxes, class_ids, scan.shapes.astype(np.int64))
