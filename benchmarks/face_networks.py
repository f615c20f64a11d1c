"""Suction networks on one short budget: python benchmarks/face_networks.py PARTS [ARCHITECTURE | pretext ...]"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from timing import milliseconds

from pcn_ros.nn.suction.faces import Patches
from pcn_ros.nn.suction.model import SuctionModel
from pcn_ros.training.recipe import SuctionRecipe
from pcn_ros.training.run import train

BUDGET = {"steps": 1200, "batch": 16, "learning_rate": 0.005, "weight_decay": 0.01}


def trained(data, architecture, **more):
    recipe = SuctionRecipe(model={"architecture": architecture}, faces=BUDGET, **more)
    with tempfile.TemporaryDirectory() as folder:
        figures = train(recipe, data, Path(folder) / "run", "auto", False, lambda *_: None)[1]
        return figures["iou"], SuctionModel.load(f"{folder}/run")


def main():
    data, names = Path(sys.argv[1]), sys.argv[2:]
    for name in names or ("dgcnn_center", "meshnet", "pointnet2", "dgcnn", "monet", "pcnn", "pretext"):
        if name == "pretext":
            for steps in (0, 0.4):
                ious = [
                    trained(data, "dgcnn_center", share=0.02, pretext_steps=steps, seed=seed)[0] for seed in range(2)
                ]
                print(
                    f"dgcnn_center on 2% of the labels, {steps:.0%} of the steps on the pretext: IoU {ious}", flush=True
                )
            continue
        iou, model = trained(data, name)
        centres = torch.randn(40, 256, 3) * torch.tensor([2, 2, 0.2])
        patches = Patches(centres, torch.randn(40, 256, 3, 3), *[torch.nn.functional.normalize(centres, dim=2)] * 2)
        print(f"{name:14} IoU {iou}, {np.round(milliseconds(model, [patches] * 7))} ms for 10,240 faces", flush=True)


if __name__ == "__main__":
    main()
