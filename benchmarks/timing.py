"""What the speed benchmarks share: time, peak memory, and the least time that this machine could take."""

import ctypes
import re
import subprocess
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from pcn_ros.nn.ops.linear import FastLinear

# A command reports its own peak: a child's count would start from this process's size.
REPORTING = (
    "import atexit; atexit.register(lambda: print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]));"
)


def milliseconds(call: Callable, inputs: list) -> float:
    """The median time of a call on each input, after one to warm up."""
    call(inputs[0])
    times = []
    for each in inputs:
        start = time.perf_counter()
        call(each)
        times.append(time.perf_counter() - start)
    return 1e3 * float(np.median(times))


def status_megabytes(kind: str, process: object = "self") -> float:
    return int(re.findall(rf"{kind}:\s+(\d+)", Path(f"/proc/{process}/status").read_text())[0]) / 1024


def added_megabytes(call: Callable, argument: object) -> float:
    """How far one call raises this process's size."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = status_megabytes("VmRSS")
    call(argument)
    return status_megabytes("VmHWM") - before


def run_python(code: str, *arguments: object) -> tuple[float, float, str]:
    """The milliseconds, peak megabytes and output of a fresh interpreter."""
    start = time.perf_counter()
    output = subprocess.check_output([sys.executable, "-c", REPORTING + code, *map(str, arguments)], text=True)
    output, _, peak = output.rstrip().rpartition("\n")
    return 1e3 * (time.perf_counter() - start), int(peak) / 1024, output


def run_command(*arguments: object) -> tuple[float, float, str]:
    return run_python("from pcn_ros.cli import main; main()", *arguments)


@cache
def machine() -> tuple[float, float]:
    """Float32 multiply-adds, and bytes read or written, in a millisecond: the best that is measured here."""
    layer, rows, block = FastLinear(1024, 1024), torch.randn(2048, 1024), np.ones(1 << 28, np.uint8)
    with torch.inference_mode():
        product = min(milliseconds(layer, [rows] * 9) for _ in range(3))
    target = block.copy()
    copy = milliseconds(lambda source: np.copyto(target, source), [block] * 5)
    return 2048 * 1024**2 / product, 2 * block.nbytes / copy


def multiply_adds(call: Callable, argument: object) -> float:
    """Of PyTorch's matrix products, also those that `FastLinear` gives to oneDNN."""
    tiles = {torch.ops.mkldnn._linear_pointwise: lambda rows, weight, *_, **__: 2 * rows[0] * weight[0] * weight[1]}
    with FlopCounterMode(display=False, custom_mapping=tiles) as counter:
        call(argument)
    return counter.get_total_flops() / 2


def floor(products: float = 0, moved_bytes: float = 0) -> float:
    rate, bandwidth = machine()
    return max(products / rate, moved_bytes / bandwidth)


def heading(title: str) -> None:
    rate, bandwidth = machine()
    print(f"\n{title}: {rate / 1e6:.0f} GMAC/s on {torch.get_num_threads()} threads, {bandwidth / 1e6:.0f} GB/s\n")
    print("| work | ms | floor, ms | MB | beside |\n| --- | --- | --- | --- | --- |")


def row(work: str, took: float, least: float | None = None, megabytes: float | None = None, beside: str = "") -> None:
    took_text, least_text = (f"{each:,.0f}" if each >= 100 else f"{each:.3g}" for each in (took, least or 0))
    size = "" if megabytes is None else f"{megabytes:,.0f}"
    print(f"| {work} | {took_text} | {least_text if least else ''} | {size} | {beside} |", flush=True)
