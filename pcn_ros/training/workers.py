"""A process pool for generating data, and for running several trainings side by side."""

import multiprocessing
import signal
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager

from pcn_ros.errors import PcnError


@contextmanager
def worker_pool(count: int) -> Iterator[ProcessPoolExecutor]:
    """Ctrl-C ends the workers without a traceback. Any failure cancels all jobs, including the running ones."""
    earlier_children = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(
        max_workers=count,
        mp_context=multiprocessing.get_context("spawn"),
        initializer=signal.signal,
        initargs=(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        yield pool
    except BrokenProcessPool:
        raise PcnError("a worker process died: use fewer --workers if memory is short, or another --seed") from None
    except BaseException:
        for worker in set(multiprocessing.active_children()) - earlier_children:
            worker.kill()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
