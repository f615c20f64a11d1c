"""Time and memory of each encoder at its default settings, on points of an ellipsoid. It needs Linux."""

import multiprocessing
import re
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch
from timing import milliseconds

from pcn_ros.nn import ENCODERS


def surface(batch, count):
    return torch.nn.functional.normalize(torch.randn(batch, count, 3), dim=2) * torch.tensor([1, 0.6, 0.4])


def megabytes(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def one_pass(name, batch, count, backward, settings):
    """Seconds, and how far the process's peak memory rose."""
    torch.manual_seed(0)
    sum(each.sum() for each in ENCODERS[name](**{**settings, "resolution": 8})(surface(1, 64))).backward()
    encoder, points = ENCODERS[name](**settings), surface(batch, count)
    Path("/proc/self/clear_refs").write_text("5")
    before, start = megabytes("VmRSS"), time.perf_counter()
    with torch.set_grad_enabled(backward):
        code, features = encoder(points)
        if backward:
            (code.sum() + features.sum()).backward()
    return time.perf_counter() - start, megabytes("VmHWM") - before


def alone(*arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(one_pass, *arguments).result()


def main():
    for name, kind in ENCODERS.items():
        encoder = kind()
        with torch.no_grad():
            usual = milliseconds(encoder, [surface(1, 1024) for _ in range(15)])
        seconds, memory = alone(name, 1, 100_000, False, {})
        parameters = sum(each.numel() for each in encoder.parameters()) / 1e6
        print(
            f"{name:10} {parameters:.2f} M parameters; 1,024 points {usual:.1f} ms; "
            f"100,000 {seconds:.1f} s, {memory:.0f} MB"
        )
    for count, backward in ((2048, False), (2048, True), (16384, False), (16384, True)):
        settings = {"resolution": 128, "input_points": count}
        (slow, dense), (fast, sparse) = (alone(name, 1, count, backward, settings) for name in ("voxel_cnn", "octnet"))
        print(
            f"128^3, {count} points, {'forward and backward' if backward else 'forward'}: voxel_cnn {slow:.2f} s, "
            f"{dense:.0f} MB; octnet {fast:.2f} s, {sparse:.0f} MB, which is {sparse / dense:.0%}"
        )


if __name__ == "__main__":
    main()
