"""Time and memory of each encoder at its default settings, on points of an ellipsoid. It needs Linux."""

import multiprocessing
import re
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import torch
from timing import median_milliseconds

from pcn_ros.nn import ENCODERS


class PassCost(NamedTuple):
    seconds: float
    megabytes: float  # how far the process's peak memory rose


def ellipsoid_points(count):
    """(1, count, 3)"""
    return torch.nn.functional.normalize(torch.randn(1, count, 3), dim=2) * torch.tensor([1, 0.6, 0.4])


def process_megabytes(field):
    kilobytes = re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]
    return int(kilobytes) / 1000


def backward_pass(code, features):
    (code.sum() + features.sum()).backward()


def warm_up(name, settings):
    """A small pass loads the libraries, so that their memory is not counted."""
    encoder = ENCODERS[name](**{**settings, "resolution": 8})
    backward_pass(*encoder(ellipsoid_points(64)))


def measure_pass(name, point_count, backward, settings):
    torch.manual_seed(0)
    warm_up(name, settings)
    encoder = ENCODERS[name](**settings)
    points = ellipsoid_points(point_count)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    megabytes_before = process_megabytes("VmRSS")
    start = time.perf_counter()
    with torch.set_grad_enabled(backward):
        code, features = encoder(points)
        if backward:
            backward_pass(code, features)
    return PassCost(time.perf_counter() - start, process_megabytes("VmHWM") - megabytes_before)


def measure_in_new_process(name, point_count, backward=False, **settings):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure_pass, name, point_count, backward, settings).result()


def report_encoder(name):
    encoder = ENCODERS[name]()
    with torch.no_grad():
        small_cloud_ms = median_milliseconds(encoder, [ellipsoid_points(1024) for _ in range(15)])
    large_cloud = measure_in_new_process(name, 100_000)
    parameter_count = sum(parameter.numel() for parameter in encoder.parameters())
    print(
        f"{name:10} {parameter_count / 1e6:.2f} M parameters; 1,024 points {small_cloud_ms:.1f} ms; "
        f"100,000 {large_cloud.seconds:.1f} s, {large_cloud.megabytes:.0f} MB"
    )


def report_fine_grid(point_count, backward):
    dense = measure_in_new_process("voxel_cnn", point_count, backward, resolution=128, input_points=point_count)
    octree = measure_in_new_process("octnet", point_count, backward, resolution=128, input_points=point_count)
    passes = "forward and backward" if backward else "forward"
    print(
        f"128^3, {point_count} points, {passes}: voxel_cnn {dense.seconds:.2f} s, {dense.megabytes:.0f} MB; "
        f"octnet {octree.seconds:.2f} s, {octree.megabytes:.0f} MB, which is {octree.megabytes / dense.megabytes:.0%}"
    )


def main():
    for name in ENCODERS:
        report_encoder(name)
    for point_count in (2048, 16384):
        for backward in (False, True):
            report_fine_grid(point_count, backward)


if __name__ == "__main__":
    main()
