"""Generate pairs of partial and complete clouds from a folder of meshes, split by shape."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from pcn_ros.errors import InputError
from pcn_ros.geometry import Array, sample_surface, z_up_to_y_up
from pcn_ros.io.files import atomic_write, reading
from pcn_ros.io.meshes import read_mesh
from pcn_ros.io.pairs import write_index, write_shape
from pcn_ros.rays import RayCaster
from pcn_ros.settings import DataSettings
from pcn_ros.simulate.depth import depth_scan
from pcn_ros.training.data.mesh_folder import find_meshes, research_only_files
from pcn_ros.training.data.splits import ShapeKey, shuffled_ranks, stable_hash
from pcn_ros.training.workers import worker_pool

COMPLETE_POINTS = 16384
# Each category's shapes go to these splits in turn: 70% train, 10% val and 20% test.
SPLIT_CYCLE = ("train", "test", "train", "val", "train", "train", "test", "train", "train", "train")


def generate_pairs(
    settings: DataSettings, folder: Path, report: Callable[[str], None], advance: Callable[[int, int], None]
) -> Counter[str]:
    """Write the data set and return the number of shapes in each split.

    `report` receives warnings. `advance` is called with the number of meshes done and the total.
    """
    source = Path(settings.pairs).expanduser()
    meshes = find_meshes(source, report)
    restricted = research_only_files(source / "index.csv")
    if restricted:
        report(f"index.csv marks {len(restricted)} files research-only, so a model trained on them is research-only")

    with atomic_write(folder) as scratch, worker_pool(settings.workers) as pool:
        # Everything goes to `train` at first, because the split depends on which meshes prove usable.
        errors = pool.map(partial(_write_clouds, scratch / "train", settings), meshes.keys(), meshes.values())
        usable = []
        for done, (key, error) in enumerate(zip(meshes, errors, strict=True), 1):
            advance(done, len(meshes))
            if error:
                report(f"left out {error}")
            else:
                usable.append(key)
        if not usable:
            raise InputError(f"{source}: none of its meshes is usable")
        counts = _move_to_splits(scratch, usable, settings.seed)
        write_index(scratch, {"views": settings.views, "seed": settings.seed, "shapes": dict(counts)})
    return counts


def _write_clouds(folder: Path, settings: DataSettings, key: ShapeKey, path: Path) -> str | None:
    """Write one shape's complete cloud and its scans. If the mesh is unusable, return the reason instead."""
    category, name = key
    rng = np.random.default_rng([settings.seed, stable_hash(f"{category}/{name}")])
    try:
        vertices, faces, _ = read_mesh(path)
        if settings.up_axis == "z":
            vertices = z_up_to_y_up(vertices)
        with reading(path, "mesh"):
            vertices = _to_unit_diagonal(vertices, faces)
            caster = RayCaster(vertices, faces)
            scans = [depth_scan(caster, rng) for _ in range(settings.views)]
    except InputError as error:
        return str(error)
    points_with_normals, _ = sample_surface(vertices[faces], COMPLETE_POINTS, rng)
    write_shape(folder, category, name, points_with_normals[:, :3], scans)
    return None


def _to_unit_diagonal(vertices: Array, faces: Array) -> Array:
    """Centre and scale (V, 3) vertices so that the bounding box of the faces has a diagonal of 1."""
    corners = vertices[faces]
    low, high = corners.min(axis=(0, 1)), corners.max(axis=(0, 1))
    diagonal = np.linalg.norm(high - low)
    return (vertices - (low + high) / 2) / (diagonal or 1)


def _move_to_splits(folder: Path, shapes: list[ShapeKey], seed: int) -> Counter[str]:
    """Move each shape's files from `train` to its split, and return the number of shapes in each."""
    counts: Counter[str] = Counter()
    for (category, name), rank in shuffled_ranks(shapes, seed).items():
        split = SPLIT_CYCLE[rank % len(SPLIT_CYCLE)]
        counts[split] += 1
        for relative_path in (f"complete/{category}/{name}.pcd", f"partial/{category}/{name}"):
            destination = folder / split / relative_path
            destination.parent.mkdir(parents=True, exist_ok=True)
            (folder / "train" / relative_path).rename(destination)
    return counts
