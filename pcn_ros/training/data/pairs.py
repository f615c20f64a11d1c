"""Make pairs of partial and complete clouds from a folder of meshes, split by shape."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from pcn_ros.errors import InputError
from pcn_ros.geometry import sample_surface, z_up_to_y_up
from pcn_ros.io.files import reading, writing
from pcn_ros.io.meshes import read_mesh
from pcn_ros.io.pairs import write_index, write_shape
from pcn_ros.rays import RayCaster
from pcn_ros.settings import DataSettings
from pcn_ros.simulate.depth import depth_scan
from pcn_ros.training.data.mesh_folder import find_meshes, research_only
from pcn_ros.training.data.splits import number_of, places_in_category
from pcn_ros.training.workers import workers

COMPLETE_POINTS = 16384
# Shapes are dealt round this list, category by category.
DEAL = ("train", "test", "train", "val", "train", "train", "test", "train", "train", "train")


def generate_pairs(
    settings: DataSettings, folder: Path, report: Callable[[str], None], advance: Callable[[int, int], None]
) -> Counter[str]:
    """Write the data set and return the number of shapes in each split. `advance` hears of done and all meshes."""
    source = Path(settings.pairs).expanduser()
    meshes = find_meshes(source, report)
    if restricted := research_only(source / "index.csv"):
        report(f"index.csv marks {len(restricted)} files research-only: so is a model that learns from them")
    counts: Counter[str] = Counter()
    with writing(folder) as scratch, workers(settings.workers) as pool:
        scanned = []
        faults = pool.map(partial(_scan, scratch / "train", settings), meshes.items())
        for done, (shape, fault) in enumerate(zip(meshes, faults, strict=True), 1):
            advance(done, len(meshes))
            if fault:
                report(f"left out {fault}")
            else:
                scanned.append(shape)
        if not scanned:
            raise InputError(f"{source}: none of its meshes is usable")
        for (category, name), place in places_in_category(scanned, settings.seed).items():
            split = DEAL[place % len(DEAL)]
            counts[split] += 1
            for path in (f"complete/{category}/{name}.pcd", f"partial/{category}/{name}"):
                (scratch / split / path).parent.mkdir(parents=True, exist_ok=True)
                (scratch / "train" / path).rename(scratch / split / path)
        write_index(scratch, {"views": settings.views, "seed": settings.seed, "shapes": dict(counts)})
    return counts


def _scan(folder: Path, settings: DataSettings, job: tuple[tuple[str, str], Path]) -> str:
    """Write one shape's clouds, or say why not."""
    (category, name), path = job
    rng = np.random.default_rng([settings.seed, number_of(f"{category}/{name}")])
    try:
        vertices, faces, _ = read_mesh(path)
        vertices = z_up_to_y_up(vertices) if settings.up_axis == "z" else vertices
        with reading(path, "mesh"):
            low, high = vertices[faces].min(axis=(0, 1)), vertices[faces].max(axis=(0, 1))
            vertices = (vertices - (low + high) / 2) / (np.linalg.norm(high - low) or 1)
            mesh = RayCaster(vertices, faces)
            partials = [depth_scan(mesh, rng) for _ in range(settings.views)]
    except InputError as error:
        return str(error)
    write_shape(folder, category, name, sample_surface(vertices[faces], COMPLETE_POINTS, rng)[0][:, :3], partials)
    return ""
