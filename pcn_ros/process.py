"""Memory tuning for the nodes and the command line. The library never calls it, since it changes the whole process."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager

# Parameters of glibc's mallopt, from malloc.h.
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3
MEBIBYTE = 1 << 20


def keep_freed_memory() -> None:
    """Make malloc reuse freed memory rather than return it to the kernel.

    Otherwise each scan's arrays cost a page fault for every page, which is a fifth of the run time or more.
    """
    libc_name, _ = platform.libc_ver()
    if libc_name == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, 32 * MEBIBYTE)
        libc.mallopt(M_TRIM_THRESHOLD, 128 * MEBIBYTE)


@contextmanager
def loading() -> Iterator[None]:
    """Exempt the objects that exist at the end of this block from garbage collection.

    Use it round imports and model loading. Otherwise each full collection walks all of PyTorch, for about 0.1 s.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
