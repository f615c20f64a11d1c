"""What a node that answers clouds says of itself on /diagnostics."""

import time
from collections import deque

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus

# Seconds: the figures cover this long, and so long a silence is reported.
WINDOW = 5.0


class Health:
    """One thread counts what comes in, and another what goes out."""

    def __init__(self) -> None:
        self.received = self.answered = self.dropped = self.malformed = self.failed = 0
        self.last_heard = time.monotonic()
        self._answers: deque[tuple[float, float]] = deque(maxlen=1000)
        self._trouble = (-WINDOW, "")

    @property
    def silent(self) -> bool:
        return time.monotonic() - self.last_heard > WINDOW

    def note_answer(self, heard: float) -> None:
        self.answered += 1
        self._answers.append((time.monotonic(), time.monotonic() - heard))

    def note_trouble(self, text: str) -> None:
        self._trouble = (time.monotonic(), text)

    def status(self) -> tuple[bytes, str, dict[str, object]]:
        since = time.monotonic() - WINDOW
        times, delays = np.array([each for each in self._answers.copy() if each[0] > since]).reshape(-1, 2).T
        middle, high = 1e3 * np.percentile(delays, [50, 95]) if len(delays) else (np.nan, np.nan)
        values: dict[str, object] = {
            "rate_hz": f"{(len(times) - 1) / np.ptp(times) if len(times) > 1 else 0:.1f}",
            "latency_p50_ms": f"{middle:.1f}",
            "latency_p95_ms": f"{high:.1f}",
            "received": self.received,
            "answered": self.answered,
            "dropped": self.dropped,
            "refused": self.malformed + self.failed,
        }
        when, trouble = self._trouble
        return (DiagnosticStatus.WARN, trouble, values) if when > since else (DiagnosticStatus.OK, "ok", values)
