"""Draw distances in a DGCNN labelling model's feature spaces: python benchmarks/feature_space.py MODEL OUT.png"""

import sys

import numpy as np
import torch

from pcn_ros.geometry import sample_surface, z_up_to_y_up
from pcn_ros.nn.recognition import RecognitionModel, to_unit_ball
from pcn_ros.simulate.solids import Material
from pcn_ros.simulate.vehicles import vehicle
from pcn_ros.viewer.sheet import draw_sheet


def features_of(encoder, points):
    """After the first and the last EdgeConv. Each is a mean over patches drawn at random, which quiets their noise."""
    found = []
    hooks = [
        encoder.blocks[i].register_forward_hook(lambda *seen: found.append(seen[2].flatten(0, 1))) for i in (0, -1)
    ]
    orders = [torch.randperm(len(points)) for _ in range(12)]
    for order in orders:
        encoder.encode(points[order].view(-1, encoder.config.input_points, 3))
    for hook in hooks:
        hook.remove()
    return [sum(each[order.argsort()] for each, order in zip(found[i::2], orders, strict=True)) for i in range(2)]


def main():
    torch.manual_seed(0)
    encoder, rng, rows = RecognitionModel.load(sys.argv[1]).encoder, np.random.default_rng(2), []
    for label, name, material in (("van", "a window", Material.GLASS), ("truck", "a wheel", Material.RUBBER)):
        solid = vehicle(label, rng).solid
        points, faces = sample_surface(z_up_to_y_up(solid.vertices)[solid.faces], 96 * encoder.config.input_points, rng)
        points = torch.from_numpy(to_unit_ball(points[:, :3]))
        # A low point of that material, on the viewer's side.
        appeal = points @ torch.tensor([0.05, -0.5 * (material == Material.RUBBER), 1])
        chosen = np.where(solid.material[faces] == material, appeal, -np.inf).argmax()
        ranks = [
            (each - each[chosen]).norm(dim=1).argsort().argsort() for each in (points, *features_of(encoder, points))
        ]
        rows.append((name, [np.column_stack([points, 1 - 5 * each / len(each)]) for each in ranks]))
    draw_sheet(["in space", "after EdgeConv 1", "after EdgeConv 4"], rows).save(sys.argv[2])


if __name__ == "__main__":
    main()
