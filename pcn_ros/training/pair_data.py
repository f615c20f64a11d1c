"""Make pairs of partial and complete clouds from a folder of meshes, split by shape."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from pcn_ros.errors import InputError
from pcn_ros.io.files import reading, writing
from pcn_ros.io.meshes import MESH_SUFFIXES, read_mesh
from pcn_ros.io.pairs import write_index, write_shape
from pcn_ros.rays import RayCaster
from pcn_ros.settings import DataSettings
from pcn_ros.simulate.depth import depth_scan, sample_by_area
from pcn_ros.training.mesh_folder import research_only
from pcn_ros.training.workers import workers

COMPLETE_POINTS = 16384
# Shapes are dealt round this list, category by category.
DEAL = ("train", "test", "train", "val", "train", "train", "test", "train", "train", "train")
LOOSE = "shapes"


def generate_pairs(
    settings: DataSettings, folder: Path, report: Callable[[str], None], advance: Callable[[int, int], None]
) -> Counter[str]:
    """Write the data set and return the number of shapes in each split. `advance` hears of done and all meshes."""
    source = Path(settings.pairs).expanduser()
    meshes = _find_meshes(source, report)
    if restricted := research_only(source / "index.csv"):
        report(f"index.csv marks {len(restricted)} files research-only: so is a model that learns from them")
    counts: Counter[str] = Counter()
    with writing(folder) as scratch, workers(settings.workers) as pool:
        scanned = defaultdict(list)
        faults = pool.map(partial(_scan, scratch / "train", settings), meshes.items())
        for done, ((category, name), fault) in enumerate(zip(meshes, faults, strict=True), 1):
            advance(done, len(meshes))
            if fault:
                report(f"left out {fault}")
            else:
                scanned[category].append(name)
        if not scanned:
            raise InputError(f"{source}: none of its meshes is usable")
        for category, names in scanned.items():
            for place, name in enumerate(sorted(names, key=lambda name: _number(f"{settings.seed} {name}"))):
                split = DEAL[place % len(DEAL)]
                counts[split] += 1
                for path in (f"complete/{category}/{name}.pcd", f"partial/{category}/{name}"):
                    (scratch / split / path).parent.mkdir(parents=True, exist_ok=True)
                    (scratch / "train" / path).rename(scratch / split / path)
        write_index(scratch, {"views": settings.views, "seed": settings.seed, "shapes": dict(counts)})
    return counts


def _find_meshes(source: Path, report: Callable[[str], None]) -> dict[tuple[str, str], Path]:
    """By category (the first folder) and name. A copy is left out, or it could be both learnt and tested."""
    if not source.is_dir():
        raise InputError(f"{source}: no such folder")
    meshes: dict[tuple[str, str], Path] = {}
    contents: dict[bytes, Path] = {}
    for path in sorted([*source.glob("*"), *source.glob("*/**/*")]):
        *folders, stem = path.relative_to(source).with_suffix("").parts
        if path.suffix.lower() not in MESH_SUFFIXES or path.is_dir() or any(p[0] == "." for p in [*folders, stem]):
            continue
        key = (folders[0] if folders else LOOSE, "-".join([*folders[1:], stem]))
        try:
            with reading(path, "mesh"):
                content = hashlib.sha256(path.read_bytes()).digest()
        except InputError as error:
            report(f"left out {error}")
            continue
        if first := meshes.get(key) or contents.get(content):
            report(f"left out {path}: the same shape as {first}")
        else:
            meshes[key] = contents[content] = path
    if not meshes:
        raise InputError(f"{source}: no mesh in it ({', '.join(MESH_SUFFIXES)})")
    return meshes


def _number(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode(errors="surrogateescape")).digest()[:8], "big")


def _scan(folder: Path, settings: DataSettings, job: tuple[tuple[str, str], Path]) -> str:
    """Write one shape's clouds, or say why not."""
    (category, name), path = job
    rng = np.random.default_rng([settings.seed, _number(f"{category}/{name}")])
    try:
        vertices, faces, _ = read_mesh(path)
        with reading(path, "mesh"):
            low, high = vertices[faces].min(axis=(0, 1)), vertices[faces].max(axis=(0, 1))
            vertices = (vertices - (low + high) / 2) / (np.linalg.norm(high - low) or 1)
            mesh = RayCaster(vertices, faces)
            partials = [depth_scan(mesh, rng) for _ in range(settings.views)]
    except InputError as error:
        return str(error)
    write_shape(folder, category, name, sample_by_area(vertices[faces], COMPLETE_POINTS, rng), partials)
    return ""
