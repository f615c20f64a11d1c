"""Generate a data set for suction: procedural parts, labelled by the seal model, with one label file each."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from pcn_ros.io.files import atomic_write
from pcn_ros.io.labels import LABEL_FILE_SUFFIX, FaceLabels
from pcn_ros.settings import DataSettings
from pcn_ros.simulate.parts import random_part
from pcn_ros.suction.analyse import SuctionAnalyzer
from pcn_ros.training.workers import worker_pool


def generate_parts(settings: DataSettings, folder: Path, advance: Callable[[int], None]) -> None:
    """`advance` is called with 1 after each part."""
    with atomic_write(folder) as scratch, worker_pool(settings.workers) as pool:
        scratch.mkdir()
        for _ in pool.map(partial(_write_part, scratch, settings.seed), range(settings.parts)):
            advance(1)


def _write_part(folder: Path, seed: int, number: int) -> None:
    family, vertices, faces = random_part(np.random.default_rng([seed, number]))
    name = f"{number:06}-{family}"
    analyzer = SuctionAnalyzer(method="seal", max_grasps=1)
    part = analyzer.analyze_mesh(vertices, faces)
    labels = FaceLabels(
        part.vertices,
        part.faces,
        part.good,
        part.good,  # as computed: nobody has edited these labels
        analyzer.description,
        analyzer.settings.cup_diameter,
        name,
        part.sha256,
    )
    labels.save(folder / f"{name}{LABEL_FILE_SUFFIX}")
