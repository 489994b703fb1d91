"""Puts a camera's stamps in order."""

from hpe_ros.messages.health import WARN, Fault

_JUMP = 10**9  # nanoseconds; a longer step back is a new time at once
_LATE_IN_A_ROW = 3  # rising stamps that make a shorter step back a new time too


class StampOrder:
    """A straggler is dropped. When time itself has gone back, as in a bag that loops, the new time is followed."""

    def __init__(self) -> None:
        self._newest = -1
        self._late: list[int] = []

    def admit(self, stamp: int) -> None:
        """Takes the next stamp, in nanoseconds. Raises a Fault for an image that should be dropped."""
        if self._newest - _JUMP < stamp <= self._newest:
            self._late = [*self._late, stamp] if self._late and stamp > self._late[-1] else [stamp]
            if len(self._late) < _LATE_IN_A_ROW or stamp == self._newest:
                how = "the same stamp as" if stamp == self._newest else "an older stamp than"
                raise Fault("order", f"An image with {how} the one before was dropped. Check the driver's clock.", WARN)
        self._newest = stamp
        self._late = []
