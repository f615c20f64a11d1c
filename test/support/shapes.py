"""Small recipes, meshes and random clouds for the tests of networks and of training."""

import numpy as np
import pytest
import torch
import trimesh
import yaml
from torch.nn import functional
from torch.utils._python_dispatch import TorchDispatchMode

from pcn_ros.simulate.vehicles import vehicle
from pcn_ros.training.evaluation.thesis import TABLES
from pcn_ros.training.recipe import load_recipe

# The shipped road models that use a network of the thesis.
ROAD_MODELS = ["pcn", "ms_pcn", "edgeconv_pcn", "capsule_pcn", "multiview_pcn"]
# The recipe of every network in the comparison tables.
NETWORKS = sorted({row.recipe for table in TABLES.values() for row in table.with_baseline})
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"))]
TINY_RECIPE = {
    "network": {
        "input_points": 64,
        "coarse_points": 16,
        "points": 256,
        "code": 64,
        "fold_width": 16,
        "neighbours": 4,
        "resolution": 16,
        "primary_capsules": 8,
        "latent_capsules": 4,
        "capsule_size": 8,
    },
    "shape": {"steps": 40, "batch": 4, "learning_rate": 0.01},
    "probes": 64,
    "checkpoint_every": 10,
}
# Each turns (B, N, 3) normally distributed points into a cloud. All but the first are hard cases for a distance.
CLOUD_CASES = {
    "sphere": lambda points: points / points.norm(dim=2, keepdim=True),
    "far away": lambda points: points + 20,
    "nearly collapsed": lambda points: 1e-3 * points,
    "collapsed": lambda points: 0 * points,
}


def write_tiny_recipe(folder, **changes):
    """Write a recipe that makes any network tiny, and return its path. A dict in `changes` is merged into its key."""
    recipe = dict(TINY_RECIPE)
    for key, value in changes.items():
        recipe[key] = recipe.get(key, {}) | value if isinstance(value, dict) else value
    path = folder / "tiny.yaml"
    path.write_text(yaml.safe_dump(recipe))
    return path


def tiny_recipe(name, folder, **changes):
    """The recipe of this name, made tiny."""
    return load_recipe(name, str(write_tiny_recipe(folder, **changes)))


def write_meshes(folder, per_category=10):
    """Write cars and cones as `<category>/<category>.<number>.ply`, and return the folder."""
    rng = np.random.default_rng(0)
    for number in range(per_category):
        solid = vehicle("car", rng).solid
        y_up_vertices = solid.vertices[:, [0, 2, 1]]
        meshes = {
            "car": trimesh.Trimesh(y_up_vertices, solid.faces),
            "cone": trimesh.creation.cone(rng.uniform(200, 400), 1000),
        }
        for category, mesh in meshes.items():
            (folder / category).mkdir(parents=True, exist_ok=True)
            mesh.export(folder / category / f"{category}.{number}.ply")
    return folder


def points_in_unit_ball(batch_size, point_count, seed=0):
    torch.manual_seed(seed)
    directions = functional.normalize(torch.randn(batch_size, point_count, 3), dim=2)
    radii = torch.rand(batch_size, point_count, 1) ** 0.3
    return directions * radii


def cloud_and_sphere(case, point_count, sphere_count, device="cpu", seed=0):
    """Two batches of two clouds that require gradients: one of `CLOUD_CASES`, and points on the unit sphere."""
    torch.manual_seed(seed)
    points = CLOUD_CASES[case](torch.randn(2, point_count, 3))
    sphere = CLOUD_CASES["sphere"](torch.randn(2, sphere_count, 3))
    return points.to(device).requires_grad_(), sphere.to(device).requires_grad_()


def parameters_without_gradient(module):
    return [name for name, value in module.named_parameters() if value.grad is None or not value.grad.any()]


class LargestTensor(TorchDispatchMode):
    """A context that records in `size` the most elements that any PyTorch operator returned."""

    size = 0

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        result = function(*arguments, **(options or {}))
        if isinstance(result, torch.Tensor):
            self.size = max(self.size, result.numel())
        return result
