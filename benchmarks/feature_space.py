"""Draw distances in a DGCNN labelling model's feature spaces: python benchmarks/feature_space.py MODEL OUT.png"""

import sys

import numpy as np
import torch

from pcn_ros.geometry import sample_surface, z_up_to_y_up
from pcn_ros.nn.recognition import RecognitionModel, to_unit_ball
from pcn_ros.simulate.solids import Material
from pcn_ros.simulate.vehicles import vehicle
from pcn_ros.viewer.sheet import draw_sheet


def main():
    encoder, rng, rows = RecognitionModel.load(sys.argv[1]).encoder, np.random.default_rng(2), []
    spaces = []
    for block in encoder.blocks[1::2]:
        block.register_forward_hook(lambda _, inputs, output: spaces.append(output.flatten(0, 1)))
    size = encoder.config.input_points
    for label, name, material in (("car", "a window", Material.GLASS), ("truck", "a wheel", Material.RUBBER)):
        solid = vehicle(label, rng).solid
        points, faces = sample_surface(z_up_to_y_up(solid.vertices)[solid.faces], 32 * size, rng)
        points = torch.from_numpy(to_unit_ball(points[:, :3]))
        spaces.clear()
        encoder.encode(points.view(-1, size, 3))
        # The point of that material that is nearest to the viewer's side.
        chosen = np.where(solid.material[faces] == material, points[:, 2] + 0.1 * points[:, 0], -np.inf).argmax()
        gaps = [(space - space[chosen]).norm(dim=1) for space in (points, *spaces)]
        rows.append((name, [np.column_stack([points, 1.3 - 1.3 * each / each.median()]) for each in gaps]))
    draw_sheet(["in space", "after EdgeConv 2", "after EdgeConv 4"], rows).save(sys.argv[2])


if __name__ == "__main__":
    main()
