"""Thins a stream out to a highest rate."""

import math


class RateLimit:
    """Keeps to a schedule, so that the mean rate is the limit even where the camera's is no multiple of it."""

    def __init__(self) -> None:
        self._last_turn = -math.inf

    def admits(self, now: float, rate: float) -> bool:
        """`now` is in seconds. A rate of 0 admits everything."""
        if not rate:
            return True
        period = 1 / rate
        if now < self._last_turn + period:
            return False
        # A late image keeps its turn in the schedule, but a pause saves up only one.
        self._last_turn = max(self._last_turn + period, now - period)
        return True
