"""Memory management for a process that is ours: a node or a command. The library leaves its host's alone."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager

TRIM_THRESHOLD, MMAP_THRESHOLD = -1, -3


def keep_freed_memory() -> None:
    """Otherwise each scan's arrays come fresh from the kernel, a page fault at a time: a fifth of the work, or more."""
    if platform.libc_ver()[0] == "glibc":
        library = ctypes.CDLL(None)
        library.mallopt(MMAP_THRESHOLD, 32 << 20)
        library.mallopt(TRIM_THRESHOLD, 128 << 20)


@contextmanager
def loading() -> Iterator[None]:
    """What is made here is never collected. Each full collection would walk all of PyTorch, for a tenth of a second."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
