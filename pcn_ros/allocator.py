"""Have the C library keep freed memory, in a process that is ours and works on one large array after another."""

import ctypes
import platform

TRIM_THRESHOLD, MMAP_THRESHOLD = -1, -3


def keep_freed_memory() -> None:
    """Otherwise each scan's arrays come fresh from the kernel, a page fault at a time: a fifth of the work, or more."""
    if platform.libc_ver()[0] == "glibc":
        library = ctypes.CDLL(None)
        library.mallopt(MMAP_THRESHOLD, 32 << 20)
        library.mallopt(TRIM_THRESHOLD, 128 << 20)
