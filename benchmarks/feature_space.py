"""Draw distances in a DGCNN labelling model's feature spaces: python benchmarks/feature_space.py MODEL OUT.png"""

import sys

import numpy as np
import torch

from pcn_ros.geometry import sample_surface, z_up_to_y_up
from pcn_ros.nn.recognition import RecognitionModel, to_unit_ball
from pcn_ros.simulate.solids import Material
from pcn_ros.simulate.vehicles import vehicle
from pcn_ros.viewer.sheet import draw_sheet

SUBSETS_PER_CLOUD = 96
SHUFFLES = 12
COLUMN_TITLES = ["in space", "after EdgeConv 1", "after EdgeConv 4"]


def edge_conv_features(encoder, points):
    """The (N, C) features after the first and after the last EdgeConv, for (N, 3) points.

    Each is summed over several random splits of the points into subsets, which reduces the noise.
    """
    blocks = [encoder.blocks[0], encoder.blocks[-1]]
    outputs = {block: [] for block in blocks}

    def record(block, inputs, output):
        outputs[block].append(output.flatten(0, 1))

    hooks = [block.register_forward_hook(record) for block in blocks]
    orders = [torch.randperm(len(points)) for _ in range(SHUFFLES)]
    for order in orders:
        encoder.encode(points[order].view(-1, encoder.config.input_points, 3))
    for hook in hooks:
        hook.remove()
    return [
        sum(features[order.argsort()] for features, order in zip(outputs[block], orders, strict=True))
        for block in blocks
    ]


def reference_index(points, point_materials, material):
    """A point of this material on the viewer's side. On a wheel, a low one."""
    y_weight = -0.5 if material == Material.RUBBER else 0
    scores = points @ torch.tensor([0.05, y_weight, 1])
    return np.where(point_materials == material, scores, -np.inf).argmax()


def shaded_by_distance(points, features, reference):
    """(N, 4) points with a shade, which is positive for the fifth of them nearest the reference in feature space."""
    ranks = (features - features[reference]).norm(dim=1).argsort().argsort()
    return np.column_stack([points, 1 - 5 * ranks / len(ranks)])


def main():
    model_folder, output_path = sys.argv[1:3]
    torch.manual_seed(0)
    rng = np.random.default_rng(2)
    encoder = RecognitionModel.load(model_folder).encoder
    sheet_rows = []
    for label, title, material in (("van", "a window", Material.GLASS), ("truck", "a wheel", Material.RUBBER)):
        solid = vehicle(label, rng).solid
        triangles = z_up_to_y_up(solid.vertices)[solid.faces]
        samples, faces = sample_surface(triangles, SUBSETS_PER_CLOUD * encoder.config.input_points, rng)
        points = torch.from_numpy(to_unit_ball(samples[:, :3]))
        reference = reference_index(points, solid.material[faces], material)
        spaces = [points, *edge_conv_features(encoder, points)]
        sheet_rows.append((title, [shaded_by_distance(points, features, reference) for features in spaces]))
    draw_sheet(COLUMN_TITLES, sheet_rows).save(output_path)


if __name__ == "__main__":
    main()
