"""What the speed benchmarks share: time, peak memory, and the floor, the least time that this machine could take."""

import ctypes
import re
import subprocess
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from pcn_ros.nn.ops.linear import FastLinear

# A child prints its own peak memory as its last line. The kernel's count for a child starts from this process's size.
PRINT_PEAK_AT_EXIT = (
    "import atexit; atexit.register(lambda: print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]));"
)
RESET_PEAK_MEMORY = "5"  # the command for /proc/self/clear_refs


class ProcessRun(NamedTuple):
    median_milliseconds: float
    peak_megabytes: float
    output: str


class PeakRates(NamedTuple):
    multiply_adds_per_ms: float  # in float32
    bytes_per_ms: float  # read or written


def median_milliseconds(call: Callable, inputs: list) -> float:
    """The median time of a call on each input, after one call to warm up."""
    call(inputs[0])
    seconds = []
    for argument in inputs:
        start = time.perf_counter()
        call(argument)
        seconds.append(time.perf_counter() - start)
    return 1e3 * float(np.median(seconds))


def status_megabytes(field: str, pid: int | str = "self") -> float:
    """A memory figure from /proc/<pid>/status, such as VmRSS (now) or VmHWM (the peak)."""
    status = Path(f"/proc/{pid}/status").read_text()
    kilobytes = int(re.findall(rf"{field}:\s+(\d+)", status)[0])
    return kilobytes / 1024


def added_megabytes(call: Callable, argument: object) -> float:
    """How far one call raises this process's size."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text(RESET_PEAK_MEMORY)
    before = status_megabytes("VmRSS")
    call(argument)
    return status_megabytes("VmHWM") - before


def run_python(code: str, *arguments: object) -> ProcessRun:
    """Run code in a fresh interpreter."""
    command = [sys.executable, "-c", PRINT_PEAK_AT_EXIT + code, *map(str, arguments)]
    start = time.perf_counter()
    printed = subprocess.check_output(command, text=True)
    elapsed = time.perf_counter() - start
    output, _, peak_kilobytes = printed.rstrip().rpartition("\n")
    return ProcessRun(1e3 * elapsed, int(peak_kilobytes) / 1024, output)


def run_command(*arguments: object) -> ProcessRun:
    """Run `pcn_ros` with these arguments."""
    return run_python("from pcn_ros.cli import main; main()", *arguments)


@cache
def peak_rates() -> PeakRates:
    """The best rates measured on this machine: of one large matrix product, and of one large copy."""
    batch_size = 2048
    width = 1024
    layer = FastLinear(width, width)
    batch = torch.randn(batch_size, width)
    with torch.inference_mode():
        product_ms = min(median_milliseconds(layer, [batch] * 9) for _ in range(3))

    block = np.ones(1 << 28, np.uint8)
    target = block.copy()
    copy_ms = median_milliseconds(lambda source: np.copyto(target, source), [block] * 5)
    return PeakRates(batch_size * width**2 / product_ms, 2 * block.nbytes / copy_ms)


def multiply_adds(call: Callable, argument: object) -> float:
    """The multiply-adds in a call's PyTorch matrix products, including those that `FastLinear` gives to oneDNN."""

    def onednn_linear_flops(input_shape, weight_shape, *_, **__) -> int:
        return 2 * input_shape[0] * weight_shape[0] * weight_shape[1]

    # PyTorch has no public name for this operator. FastLinear calls the same one.
    extra_formulas = {torch.ops.mkldnn._linear_pointwise: onednn_linear_flops}
    with FlopCounterMode(display=False, custom_mapping=extra_formulas) as counter:
        call(argument)
    return counter.get_total_flops() / 2


def floor_milliseconds(multiply_add_count: float = 0, moved_bytes: float = 0) -> float:
    """The milliseconds that the arithmetic or the memory traffic takes at the peak rates, whichever is longer."""
    rates = peak_rates()
    return max(multiply_add_count / rates.multiply_adds_per_ms, moved_bytes / rates.bytes_per_ms)


def print_heading(title: str) -> None:
    """Print a title and the head of a Markdown table."""
    rates = peak_rates()
    arithmetic = f"{rates.multiply_adds_per_ms / 1e6:.0f} GMAC/s on {torch.get_num_threads()} threads"
    print(f"\n{title}: {arithmetic}, {rates.bytes_per_ms / 1e6:.0f} GB/s\n")
    print("| work | ms | floor, ms | MB | beside |\n| --- | --- | --- | --- | --- |")


def print_row(
    work: str, time_ms: float, floor_ms: float | None = None, megabytes: float | None = None, comparison: str = ""
) -> None:
    """Print one row of that table."""
    floor_text = _format_milliseconds(floor_ms) if floor_ms else ""
    memory_text = "" if megabytes is None else f"{megabytes:,.0f}"
    print(f"| {work} | {_format_milliseconds(time_ms)} | {floor_text} | {memory_text} | {comparison} |", flush=True)


def _format_milliseconds(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
