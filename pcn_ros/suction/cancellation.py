"""Cancelling an analysis from another thread. Long jobs run in chunks, which also bounds their memory."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_cancel_event: ContextVar[threading.Event | None] = ContextVar("cancel_event", default=None)


class Cancelled(Exception):
    """The analysis was cancelled before it finished."""


@contextmanager
def cancellable(stop: threading.Event) -> Iterator[None]:
    """Inside this context, an analysis raises `Cancelled` soon after `stop` is set."""
    token = _cancel_event.set(stop)
    try:
        yield
    finally:
        _cancel_event.reset(token)


def raise_if_cancelled() -> None:
    event = _cancel_event.get()
    if event is not None and event.is_set():
        raise Cancelled


def chunks(count: int, size: int) -> Iterator[slice]:
    """Slices of `size` items that cover `count` items. Cancellation is checked before each slice."""
    for start in range(0, count, size):
        raise_if_cancelled()
        yield slice(start, start + size)
