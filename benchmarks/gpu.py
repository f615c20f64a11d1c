"""Completion and the suction network on a CUDA GPU, from arrays on the host to arrays on the host.

python benchmarks/gpu.py CROPS      KITTI's labelled objects, as in ../shared/data/kitti/objects.npz
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import torch
import trimesh
from timing import median_milliseconds

from pcn_ros import Completer
from pcn_ros.geometry import Clusters
from pcn_ros.io.kitti_cars import read_cars
from pcn_ros.nn.road.views import make_views
from pcn_ros.nn.suction.model import SuctionModel
from pcn_ros.suction.lattice import lattice
from pcn_ros.suction.network import predict
from pcn_ros.suction.patches import Patchwork
from pcn_ros.suction.surface import Surface

FACE_COUNT = 100_000
SCAN_COUNT = 30


def report_completion_speed(gpu_completer: Completer, cpu_completer: Completer, cars: list[np.ndarray]) -> None:
    rng = np.random.default_rng(0)
    for car_count in (1, 64, 256):
        scans = [[cars[index] for index in rng.integers(len(cars), size=car_count)] for _ in range(SCAN_COUNT)]
        gpu_ms = median_milliseconds(gpu_completer.complete, scans)
        cpu_ms = median_milliseconds(cpu_completer.complete, scans)
        views = [make_views(Clusters.join(scan), 128) for scan in scans]
        networks_ms = median_milliseconds(
            partial(gpu_completer._run_networks, threshold=gpu_completer.threshold), views
        )
        point_count = np.mean([sum(len(car) for car in scan) for scan in scans])
        print(
            f"{car_count} cars of {point_count:,.0f} points in all: cuda {gpu_ms:.2f} ms, cpu {cpu_ms:.2f} ms; "
            f"the GPU's part with its transfers {networks_ms:.2f} ms"
        )


def report_agreement(gpu_completer: Completer, cpu_completer: Completer, cars: list[np.ndarray]) -> None:
    results = zip(gpu_completer.complete(cars), cpu_completer.complete(cars), strict=True)
    box_differences = [
        np.abs(on_gpu.box - on_cpu.box)[:6].max() for on_gpu, on_cpu in results if on_gpu.label == on_cpu.label
    ]
    median_mm, p99_mm = 1e3 * np.percentile(box_differences, [50, 99])
    print(
        f"{len(box_differences)} of {len(cars)} labels agree; boxes by {median_mm:.1f} mm (median), {p99_mm:.1f} (p99)"
    )


def report_suction_speed() -> None:
    plate = trimesh.creation.box((560, 560, 10))
    surface = Surface.of(plate.vertices, plate.faces, 5)
    samples = lattice(surface)[:FACE_COUNT]
    assert len(samples) == FACE_COUNT
    model = SuctionModel.load("dgcnn_center")

    def choose_patches(samples):
        return Patchwork.of(surface, samples, model.config)

    def label_faces(device, patchwork):
        return predict(model.to(device), patchwork, device)

    choosing_ms = median_milliseconds(choose_patches, [samples] * 3)
    patchwork = choose_patches(samples)
    print(f"{FACE_COUNT:,} faces: choosing {len(patchwork.members)} patches, on the host, {choosing_ms:.0f} ms")
    for device in (torch.device("cuda"), torch.device("cpu")):
        labelling_ms = median_milliseconds(partial(label_faces, device), [patchwork] * 5)
        print(f"  framing them, the network and the vote: {device} {labelling_ms:.0f} ms")


def main() -> None:
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, {torch.get_num_threads()} CPU threads")
    cars = [car.points for car in read_cars(Path(sys.argv[1]))]
    gpu_completer = Completer(device="cuda")
    cpu_completer = Completer(device="cpu")
    report_completion_speed(gpu_completer, cpu_completer, cars)
    report_agreement(gpu_completer, cpu_completer, cars)
    report_suction_speed()


if __name__ == "__main__":
    main()
