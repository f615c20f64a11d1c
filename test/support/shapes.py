import numpy as np
import pytest
import torch
import trimesh
import yaml
from torch.utils._python_dispatch import TorchDispatchMode

from pcn_ros.simulate.vehicles import vehicle
from pcn_ros.training.evaluation.thesis import TABLES
from pcn_ros.training.recipe import load_recipe

ROAD_MODELS = ["pcn", "ms_pcn", "edgeconv_pcn", "capsule_pcn", "multiview_pcn"]
NETWORKS = sorted({row.recipe for table in TABLES.values() for row in table.with_baseline})
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"))]
TINY = {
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


def tiny_file(folder, **changes):
    merged = {
        key: {**TINY.get(key, {}), **value} if isinstance(value, dict) else value for key, value in changes.items()
    }
    (folder / "tiny.yaml").write_text(yaml.safe_dump({**TINY, **merged}))
    return folder / "tiny.yaml"


def tiny(name, folder, **changes):
    return load_recipe(name, str(tiny_file(folder, **changes)))


def write_meshes(folder, each=10):
    rng = np.random.default_rng(0)
    for i in range(each):
        solid = vehicle("car", rng).solid
        car = trimesh.Trimesh(solid.vertices[:, [0, 2, 1]], solid.faces)
        for category, mesh in {"car": car, "cone": trimesh.creation.cone(rng.uniform(200, 400), 1000)}.items():
            (folder / category).mkdir(parents=True, exist_ok=True)
            mesh.export(folder / category / f"{category}.{i}.ply")
    return folder


class LargestTensor(TorchDispatchMode):
    size = 0

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        result = function(*arguments, **options or {})
        self.size = max(self.size, result.numel() if isinstance(result, torch.Tensor) else 0)
        return result
