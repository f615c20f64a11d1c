"""Compare suction networks, each trained on the same short budget.

python benchmarks/face_networks.py PARTS [ARCHITECTURE | pretext ...]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from timing import median_milliseconds

from pcn_ros.nn.suction.faces import Patches
from pcn_ros.nn.suction.model import SuctionModel
from pcn_ros.training.recipe import SuctionRecipe
from pcn_ros.training.run import train

BUDGET = {"steps": 1200, "batch": 16, "learning_rate": 0.005, "weight_decay": 0.01}
DEFAULT_EXPERIMENTS = ("dgcnn_center", "meshnet", "pointnet2", "dgcnn", "monet", "pcnn", "pretext")
PATCH_COUNT = 40
PATCH_SIZE = 256


def train_network(data: Path, architecture: str, **recipe_fields: object) -> tuple[float, SuctionModel]:
    """The IoU that training reports, and the trained model."""
    recipe = SuctionRecipe(model={"architecture": architecture}, faces=BUDGET, **recipe_fields)
    with tempfile.TemporaryDirectory() as folder:
        run_folder = Path(folder) / "run"
        metrics = train(recipe, data, run_folder, "auto", False, lambda *_: None)[1]
        return metrics["iou"], SuctionModel.load(str(run_folder))


def random_patches() -> Patches:
    centres = torch.randn(PATCH_COUNT, PATCH_SIZE, 3) * torch.tensor([2, 2, 0.2])
    corners = torch.randn(PATCH_COUNT, PATCH_SIZE, 3, 3)
    normals = torch.nn.functional.normalize(centres, dim=2)
    return Patches(centres, corners, normals, normals)


def report_architecture(data: Path, architecture: str) -> None:
    iou, model = train_network(data, architecture)
    duration = np.round(median_milliseconds(model, [random_patches()] * 7))
    print(f"{architecture:14} IoU {iou}, {duration} ms for {PATCH_COUNT * PATCH_SIZE:,} faces", flush=True)


def report_pretext(data: Path) -> None:
    """Whether label-free pretraining helps when labels are few."""
    for pretext_share in (0, 0.4):
        ious = []
        for seed in range(2):
            iou, _ = train_network(data, "dgcnn_center", share=0.02, pretext_steps=pretext_share, seed=seed)
            ious.append(iou)
        setup = f"dgcnn_center on 2% of the labels, {pretext_share:.0%} of the steps on the pretext"
        print(f"{setup}: IoU {ious}", flush=True)


def main() -> None:
    data = Path(sys.argv[1])
    for experiment in sys.argv[2:] or DEFAULT_EXPERIMENTS:
        if experiment == "pretext":
            report_pretext(data)
        else:
            report_architecture(data, experiment)


if __name__ == "__main__":
    main()
