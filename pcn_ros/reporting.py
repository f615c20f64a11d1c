"""Warnings that would otherwise be repeated for every scan."""

import re
from collections import deque
from collections.abc import Callable

MAX_REMEMBERED_CAUSES = 100


class OncePerCause:
    """Passes each text on the first time. Texts that differ only in their numbers count as the same cause."""

    def __init__(self, report: Callable[[str], object]) -> None:
        self._report = report
        self._causes: deque[str] = deque(maxlen=MAX_REMEMBERED_CAUSES)

    def __call__(self, text: str) -> None:
        cause = re.sub(r"\d+", "", text)
        if cause not in self._causes:
            self._causes.append(cause)
            self._report(text)

    def forget(self) -> None:
        self._causes.clear()
