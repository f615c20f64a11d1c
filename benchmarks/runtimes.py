"""Other ways to run the completion networks on this CPU: their time for 24 cars, and how far their boxes move.

python benchmarks/runtimes.py CROPS [SCAN]      KITTI's labelled objects, as in ../shared/data/kitti/objects.npz
"""

import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from onnxruntime.quantization import quantize_dynamic
from timing import milliseconds

from pcn_ros import Segmenter
from pcn_ros.cloud import points_of
from pcn_ros.geometry import Clusters
from pcn_ros.io.clouds import read_cloud
from pcn_ros.io.kitti_cars import read_cars
from pcn_ros.nn.road.model import CompletionModel
from pcn_ros.nn.road.views import Views, view
from pcn_ros.nn.runtime.export import export, filled_points

POINTS, BATCH = 2048, 24


@torch.inference_mode()
def in_torch(model: CompletionModel, threads: int, bf16: bool, views: Views) -> np.ndarray:
    torch.set_num_threads(threads)
    with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
        return model(views, POINTS)[2].numpy()


def in_onnx(path: Path, threads: int):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, options)
    return lambda views: session.run(
        None, {"points": views.points.view(len(views), -1, 3).numpy(), "context": views.context.numpy()}
    )[2]


def whole_scan(path: Path, model: CompletionModel, exported: Path) -> None:
    points = points_of(read_cloud(path))
    ids = Segmenter().label(points)
    clusters = [points[ids == i] for i in range(ids.max() + 1)]
    views = view(Clusters.join([each for each in clusters if len(each) >= 10 and np.ptp(each, axis=0).max() < 22]), 128)
    filled = replace(views, points=filled_points(views, 128))
    ours, theirs = (
        milliseconds(partial(in_torch, model, 1, False), [views] * 20),
        milliseconds(in_onnx(exported, 1), [filled] * 20),
    )
    print(f"A scan's {len(views)} clusters, one thread: PyTorch {ours:.1f} ms, ONNX Runtime {theirs:.1f} ms")


def main() -> None:
    # Cars that fill all 128 points, so that each runtime does the same work.
    cars = [car.points for car in read_cars(Path(sys.argv[1])) if len(car.points) > 400]
    batches = [view(Clusters.join(cars[i : i + BATCH]), 128) for i in range(0, len(cars) - BATCH, BATCH)]
    model = CompletionModel.load("default")
    wanted = np.vstack([in_torch(model, 1, False, views) for views in batches])
    with tempfile.TemporaryDirectory() as folder:
        plain, small = Path(folder, "plain.onnx"), Path(folder, "int8.onnx")
        export("default", plain, POINTS)
        quantize_dynamic(plain, small)
        ways = {
            "PyTorch, float32": lambda threads: partial(in_torch, model, threads, False),
            "PyTorch, bf16 autocast": lambda threads: partial(in_torch, model, threads, True),
            "ONNX Runtime, float32": partial(in_onnx, plain),
            "ONNX Runtime, int8": partial(in_onnx, small),
        }
        for name, make in ways.items():
            times = [milliseconds(make(threads), batches * 5) for threads in (1, 2)]
            moved = np.abs(np.vstack(list(map(make(1), batches))) - wanted)[:, :6].max(axis=1)
            print(f"| {name} | {times[0]:.1f} | {times[1]:.1f} | {1e3 * np.median(moved):.1f} mm |")
        if len(sys.argv) > 2:
            whole_scan(Path(sys.argv[2]), model, plain)


if __name__ == "__main__":
    main()
