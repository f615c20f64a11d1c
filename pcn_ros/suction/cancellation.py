"""Long jobs go in pieces, which bounds their memory and lets another thread stop them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_stop: ContextVar[threading.Event | None] = ContextVar("stop", default=None)


class Interrupted(Exception):
    pass


@contextmanager
def interruptible(stop: threading.Event) -> Iterator[None]:
    """Inside, work raises `Interrupted` soon after `stop` is set."""
    token = _stop.set(stop)
    try:
        yield
    finally:
        _stop.reset(token)


def check_stop() -> None:
    if (stop := _stop.get()) and stop.is_set():
        raise Interrupted


def pieces(count: int, size: int) -> Iterator[slice]:
    for start in range(0, count, size):
        check_stop()
        yield slice(start, start + size)
