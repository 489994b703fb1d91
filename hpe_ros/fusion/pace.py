"""Tells a slow camera from a dead one, by the pace that it has kept."""

from collections import deque

# Seconds by which a report may be older than the fused list,
IN_STEP = 0.2  # and still count as seeing the present
MAX_CLEARING_AGE = 2.5  # and still show that its side is free
MAX_REPORT_AGE = 6.0  # and still have its people carried forward
MAX_LEAD = 0.3  # or newer

_FIRST_PERIOD = 0.5  # seconds, assumed until a camera has shown its own
_PERIODS = 3  # that are remembered
_MISSED_FRAMES = 2.5  # after which a camera is silent; fewer stop the robot for a hiccup
_LEAST_PATIENCE = 0.5  # seconds


class Pace:
    """The recent times between one camera's reports."""

    def __init__(self) -> None:
        self._periods: deque[float] = deque(maxlen=_PERIODS)
        self._stamp: float | None = None

    def note(self, stamp: float, lag: float = 0.0) -> None:
        """A new report. Its `lag` stands in for the first period, since a busy camera takes that long a frame."""
        if self._stamp is None or stamp < self._stamp:
            self._periods.append(max(lag, _FIRST_PERIOD))
        else:
            self._periods.append(stamp - self._stamp)
        self._stamp = stamp

    @property
    def period(self) -> float:
        """Seconds: the longest of late."""
        return max(self._periods, default=_FIRST_PERIOD)

    @property
    def patience(self) -> float:
        """Seconds without news, after which the camera is silent."""
        return min(max(_MISSED_FRAMES * self.period, _LEAST_PATIENCE), MAX_REPORT_AGE)
