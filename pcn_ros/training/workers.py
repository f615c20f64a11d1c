"""Processes for making data."""

import multiprocessing
import signal
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager

from pcn_ros.errors import PcnError


@contextmanager
def workers(count: int) -> Iterator[ProcessPoolExecutor]:
    """Ctrl-C ends them in silence. After any failure, the jobs that wait are dropped."""
    quiet = (signal.SIGINT, signal.SIG_DFL)
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), signal.signal, quiet)
    try:
        yield pool
    except BrokenProcessPool:
        raise PcnError("a worker process died: use fewer --workers if memory is short, or another --seed") from None
    finally:
        pool.shutdown(cancel_futures=True)
