"""Processes for making data, and for runs side by side."""

import multiprocessing
import signal
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager

from pcn_ros.errors import PcnError


@contextmanager
def workers(count: int) -> Iterator[ProcessPoolExecutor]:
    """Ctrl-C ends them in silence. After any failure, the jobs are dropped, those under way too."""
    quiet = (signal.SIGINT, signal.SIG_DFL)
    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), signal.signal, quiet)
    try:
        yield pool
    except BrokenProcessPool:
        raise PcnError("a worker process died: use fewer --workers if memory is short, or another --seed") from None
    except BaseException:
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
