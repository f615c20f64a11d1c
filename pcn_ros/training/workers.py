"""Processes for making data."""

import multiprocessing
import signal
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager


@contextmanager
def workers(count: int) -> Iterator[ProcessPoolExecutor]:
    """Ctrl-C ends them in silence. After any failure, the jobs that wait are dropped."""
    quiet = (signal.SIGINT, signal.SIG_DFL)
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), signal.signal, quiet)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
