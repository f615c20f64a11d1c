"""Other ways to run the completion networks on this CPU: their time for 24 cars, and how far their boxes move.

python benchmarks/runtimes.py CROPS [SCAN]      KITTI's labelled objects, as in ../shared/data/kitti/objects.npz
"""

import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from onnxruntime.quantization import quantize_dynamic
from timing import median_milliseconds

from pcn_ros import Segmenter
from pcn_ros.cloud import points_of
from pcn_ros.geometry import Clusters
from pcn_ros.io.clouds import read_cloud
from pcn_ros.io.kitti_cars import read_cars
from pcn_ros.nn.road.model import CompletionModel
from pcn_ros.nn.road.views import MAX_SPAN, Views, make_views
from pcn_ros.nn.runtime.export import export
from pcn_ros.nn.runtime.onnx_graphs import fixed_size_points

INPUT_POINTS = 128
OUTPUT_POINTS = 2048
BATCH_SIZE = 24
# Cars with more points than this fill all the input points, so that each runtime does the same work.
MIN_CAR_POINTS = 400

# Runs the whole model on some views, and returns their (B, 7) boxes.
Runner = Callable[[Views], np.ndarray]


def torch_runner(model: CompletionModel, threads: int, bf16: bool = False) -> Runner:
    @torch.inference_mode()
    def run(views: Views) -> np.ndarray:
        torch.set_num_threads(threads)
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
            return model(views, OUTPUT_POINTS).boxes.numpy()

    return run


def onnx_runner(path: Path, threads: int) -> Runner:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, options)

    def run(views: Views) -> np.ndarray:
        feeds = {"points": views.points.view(len(views), -1, 3).numpy(), "context": views.context.numpy()}
        _, _, boxes, _ = session.run(None, feeds)
        return boxes

    return run


def car_batches(path: Path) -> list[Views]:
    cars = [car.points for car in read_cars(path) if len(car.points) > MIN_CAR_POINTS]
    starts = range(0, len(cars) - BATCH_SIZE, BATCH_SIZE)
    return [make_views(Clusters.join(cars[start : start + BATCH_SIZE]), INPUT_POINTS) for start in starts]


def all_boxes(runner: Runner, batches: list[Views]) -> np.ndarray:
    return np.vstack([runner(views) for views in batches])


def report_whole_scan(scan_path: Path, model: CompletionModel, onnx_path: Path) -> None:
    points = points_of(read_cloud(scan_path))
    cluster_ids = Segmenter().label(points)
    clusters = [points[cluster_ids == cluster_id] for cluster_id in range(cluster_ids.max() + 1)]
    candidates = [
        cluster
        for cluster in clusters
        if len(cluster) >= model.config.min_points and np.ptp(cluster, axis=0).max() < MAX_SPAN
    ]
    views = make_views(Clusters.join(candidates), INPUT_POINTS)
    fixed_size_views = replace(views, points=fixed_size_points(views, INPUT_POINTS))
    torch_ms = median_milliseconds(torch_runner(model, threads=1), [views] * 20)
    onnx_ms = median_milliseconds(onnx_runner(onnx_path, threads=1), [fixed_size_views] * 20)
    print(f"A scan's {len(views)} clusters, one thread: PyTorch {torch_ms:.1f} ms, ONNX Runtime {onnx_ms:.1f} ms")


def main() -> None:
    batches = car_batches(Path(sys.argv[1]))
    model = CompletionModel.load("default")
    reference_boxes = all_boxes(torch_runner(model, threads=1), batches)
    with tempfile.TemporaryDirectory() as folder:
        float32_path = Path(folder, "float32.onnx")
        int8_path = Path(folder, "int8.onnx")
        export("default", float32_path, OUTPUT_POINTS)
        quantize_dynamic(float32_path, int8_path)
        runtimes = {
            "PyTorch, float32": partial(torch_runner, model),
            "PyTorch, bf16 autocast": partial(torch_runner, model, bf16=True),
            "ONNX Runtime, float32": partial(onnx_runner, float32_path),
            "ONNX Runtime, int8": partial(onnx_runner, int8_path),
        }
        for name, make_runner in runtimes.items():
            one_thread_ms = median_milliseconds(make_runner(threads=1), batches * 5)
            two_threads_ms = median_milliseconds(make_runner(threads=2), batches * 5)
            boxes = all_boxes(make_runner(threads=1), batches)
            box_differences = np.abs(boxes - reference_boxes)[:, :6].max(axis=1)
            median_mm = 1e3 * np.median(box_differences)
            print(f"| {name} | {one_thread_ms:.1f} | {two_threads_ms:.1f} | {median_mm:.1f} mm |")
        if len(sys.argv) > 2:
            report_whole_scan(Path(sys.argv[2]), model, float32_path)


if __name__ == "__main__":
    main()
