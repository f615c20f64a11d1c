"""What the nodes report on /diagnostics."""

import time
from collections import deque
from typing import NamedTuple

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

WINDOW = 5.0  # seconds that the rate, the latencies and a warning cover
MAX_LATENCY_SAMPLES = 1000


class Diagnosis(NamedTuple):
    level: bytes  # DiagnosticStatus.OK or WARN
    message: str
    values: dict[str, object]


class LatencySample(NamedTuple):
    answer_time: float  # by time.monotonic
    latency: float  # seconds


def key_values(values: dict[str, object]) -> list[KeyValue]:
    return [KeyValue(key=key, value=str(value)) for key, value in values.items()]


class StreamStatistics:
    """The counts, rate and latency of a node that answers clouds.

    There is no lock: the executor's thread counts what comes in, and the worker thread what goes out.
    """

    def __init__(self) -> None:
        self.received = 0
        self.dropped = 0  # replaced in the queue by a newer scan
        self.malformed = 0  # could not be decoded
        self.answered = 0
        self.failed = 0  # raised an error in the worker
        self.last_receive_time = time.monotonic()
        self._samples: deque[LatencySample] = deque(maxlen=MAX_LATENCY_SAMPLES)
        # Its time and text. They are one value, since either thread may set it.
        self._last_warning = (-WINDOW, "")

    @property
    def silence(self) -> float:
        """The seconds since the last cloud."""
        return time.monotonic() - self.last_receive_time

    def record_answer(self, receive_time: float) -> None:
        now = time.monotonic()
        self.answered += 1
        self._samples.append(LatencySample(now, now - receive_time))

    def record_warning(self, text: str) -> None:
        self._last_warning = (time.monotonic(), text)

    def diagnose(self) -> Diagnosis:
        window_start = time.monotonic() - WINDOW
        values = self._values_since(window_start)
        warning_time, warning = self._last_warning
        if warning_time > window_start:
            return Diagnosis(DiagnosticStatus.WARN, warning, values)
        return Diagnosis(DiagnosticStatus.OK, "ok", values)

    def _values_since(self, window_start: float) -> dict[str, object]:
        # A copy, since the worker thread may append meanwhile.
        samples = [sample for sample in self._samples.copy() if sample.answer_time > window_start]
        answer_times = [sample.answer_time for sample in samples]
        latencies = [sample.latency for sample in samples]
        rate = (len(samples) - 1) / np.ptp(answer_times) if len(samples) > 1 else 0
        p50_ms, p95_ms = 1e3 * np.percentile(latencies, [50, 95]) if samples else (np.nan, np.nan)
        return {
            "rate_hz": f"{rate:.1f}",
            "latency_p50_ms": f"{p50_ms:.1f}",
            "latency_p95_ms": f"{p95_ms:.1f}",
            "received": self.received,
            "answered": self.answered,
            "dropped": self.dropped,
            "refused": self.malformed + self.failed,
        }
