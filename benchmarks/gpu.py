"""Completion and the suction network on a CUDA GPU, from arrays on the host to arrays on the host.

python benchmarks/gpu.py CROPS      KITTI's labelled objects, as in ../shared/data/kitti/objects.npz
"""

import sys
from pathlib import Path

import numpy as np
import torch
import trimesh
from timing import milliseconds

from pcn_ros import Completer
from pcn_ros.geometry import Clusters
from pcn_ros.io.kitti_cars import read_cars
from pcn_ros.nn.road.views import view
from pcn_ros.nn.suction.model import SuctionModel
from pcn_ros.suction.lattice import lattice
from pcn_ros.suction.network import predict
from pcn_ros.suction.patches import Patchwork
from pcn_ros.suction.surface import Surface

FACES, DEVICES = 100_000, ("cuda", "cpu")


def completion() -> None:
    cars, rng = [car.points for car in read_cars(Path(sys.argv[1]))], np.random.default_rng(0)
    completers = {device: Completer(device=device) for device in DEVICES}
    for count in (1, 64, 256):
        frames = [[cars[i] for i in rng.integers(len(cars), size=count)] for _ in range(30)]
        times = ", ".join(f"{name} {milliseconds(each.complete, frames):.2f} ms" for name, each in completers.items())
        views = [view(Clusters.join(frame), 128) for frame in frames]
        alone = milliseconds(completers["cuda"]._run, views)
        size = np.mean([sum(map(len, frame)) for frame in frames])
        print(f"{count} cars of {size:,.0f} points in all: {times}; the GPU's part with its transfers {alone:.2f} ms")
    on_gpu, on_cpu = (each.complete(cars) for each in completers.values())
    same = [(a, b) for a, b in zip(on_gpu, on_cpu, strict=True) if a.label == b.label]
    middle, high = np.percentile([np.abs(a.box - b.box)[:6].max() for a, b in same], [50, 99])
    print(f"{len(same)} of {len(cars)} labels agree; boxes by {1e3 * middle:.1f} mm (median), {1e3 * high:.1f} (p99)")


def suction() -> None:
    plate = trimesh.creation.box((560, 560, 10))
    surface = Surface.of(plate.vertices, plate.faces, 5)
    samples, model = lattice(surface)[:FACES], SuctionModel.load("dgcnn_center")
    assert len(samples) == FACES
    cutting = milliseconds(lambda spots: Patchwork.of(surface, spots, model.config), [samples] * 3)
    patchwork = Patchwork.of(surface, samples, model.config)
    print(f"{FACES:,} faces: choosing {len(patchwork.members)} patches, on the host, {cutting:.0f} ms")
    for device in map(torch.device, DEVICES):
        took = milliseconds(lambda work, device=device: predict(model.to(device), work, device), [patchwork] * 5)
        print(f"  framing them, the network and the vote: {device} {took:.0f} ms")


if __name__ == "__main__":
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, {torch.get_num_threads()} CPU threads")
    completion()
    suction()
