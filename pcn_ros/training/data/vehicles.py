"""Make a data set for labelling: procedural vehicles, with the part that each point lies on."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from pcn_ros.geometry import sample_surface, z_up_to_y_up
from pcn_ros.io.files import writing
from pcn_ros.io.part_sets import write_index, write_part_file
from pcn_ros.settings import DataSettings
from pcn_ros.simulate.shapes import VEHICLES
from pcn_ros.simulate.solids import Material
from pcn_ros.simulate.vehicles import vehicle

NAMES, POINTS = ["body", "window", "wheel, seat or underside"], 2048


def generate_vehicles(settings: DataSettings, folder: Path, advance: Callable[[int], None]) -> None:
    with writing(folder) as scratch:
        scratch.mkdir()
        for number in range(settings.vehicles):
            rng, category = np.random.default_rng([settings.seed, number]), VEHICLES[number % len(VEHICLES)]
            solid = vehicle(category, rng).solid
            # ShapeNet has y up.
            points, faces = sample_surface(z_up_to_y_up(solid.vertices)[solid.faces], POINTS, rng)
            labels = np.select([solid.material == Material.GLASS, solid.material == Material.RUBBER], [1, 2])
            write_part_file(scratch / category / f"{number:06}.txt", points, labels[faces])
            advance(1)
        write_index(scratch, NAMES, settings.seed)
