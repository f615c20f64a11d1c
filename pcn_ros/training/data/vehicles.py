"""Generate a data set for labelling: procedural vehicles, with the part that each point lies on."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from pcn_ros.geometry import sample_surface, z_up_to_y_up
from pcn_ros.io.files import atomic_write
from pcn_ros.io.shapenet_part import write_index, write_part_file
from pcn_ros.settings import DataSettings
from pcn_ros.simulate.shapes import VEHICLE_CLASSES
from pcn_ros.simulate.solids import Material
from pcn_ros.simulate.vehicles import vehicle

LABEL_NAMES = ["body", "window", "wheel, seat or underside"]
POINTS_PER_VEHICLE = 2048


def generate_vehicles(settings: DataSettings, folder: Path, advance: Callable[[int], None]) -> None:
    """`advance` is called with 1 after each vehicle."""
    with atomic_write(folder) as scratch:
        scratch.mkdir()
        for number in range(settings.vehicles):
            _write_vehicle(scratch, settings.seed, number)
            advance(1)
        write_index(scratch, LABEL_NAMES, settings.seed)


def _write_vehicle(folder: Path, seed: int, number: int) -> None:
    rng = np.random.default_rng([seed, number])
    category = VEHICLE_CLASSES[number % len(VEHICLE_CLASSES)]
    solid = vehicle(category, rng).solid
    vertices = z_up_to_y_up(solid.vertices)  # as in ShapeNet
    points, face_indices = sample_surface(vertices[solid.faces], POINTS_PER_VEHICLE, rng)
    face_labels = np.select([solid.material == Material.GLASS, solid.material == Material.RUBBER], [1, 2], default=0)
    write_part_file(folder / category / f"{number:06}.txt", points, face_labels[face_indices])
