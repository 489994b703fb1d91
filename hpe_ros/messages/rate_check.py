"""Notices when frames are processed too seldom for falls to be found."""

from collections import deque
from statistics import median

from hpe_ros.behaviour.falls import LOWEST_RATE

_INTERVALS = 5  # that are judged together, so that one gap is no low rate
_JITTER = 0.05  # of the rate, so that a camera at just that rate passes


class RateCheck:
    """Goes by the stamps, as the test for falls does, so a recording that is played slowly passes."""

    def __init__(self) -> None:
        self._last: float | None = None
        self._intervals: deque[float] = deque(maxlen=_INTERVALS)

    def check(self, stamp: float) -> str:
        """Takes each processed frame's stamp, in seconds. Returns a warning, or else ""."""
        if self._last is not None and stamp > self._last:
            self._intervals.append(stamp - self._last)
        self._last = stamp
        if len(self._intervals) <= _INTERVALS // 2 or median(self._intervals) * LOWEST_RATE < 1 + _JITTER:
            return ""
        return f"Fewer than {LOWEST_RATE:g} frames a second are processed, so falls may be missed."
