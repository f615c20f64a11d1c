"""What the speed benchmarks share."""

import time
from collections.abc import Callable

import numpy as np


def milliseconds(call: Callable, inputs: list) -> float:
    """The median time of a call on each input, after one to warm up."""
    call(inputs[0])
    times = []
    for each in inputs:
        start = time.perf_counter()
        call(each)
        times.append(time.perf_counter() - start)
    return 1e3 * float(np.median(times))
