"""Pairs each image with the depth image that is nearest in time."""

from collections import deque
from itertools import pairwise
from statistics import median
from typing import Any

from hpe_ros.errors import HpeError
from hpe_ros.messages.image_messages import stamp_of

# Nanoseconds between an image and its depth. Wider pairs more, and reads what is behind a fast limb.
TOLERANCE = 40_000_000
PATIENCE_SECONDS = 0.1  # that a live image waits for its depth; longer pairs more, and adds latency
_KEPT = 16
_DELAYS_KEPT = 5  # so that one slow message is not late depth
_SAME_STREAM = 10**9  # nanoseconds; depth that is further behind is not about to catch up
_GRACE, _GRACE_PERIODS = 250_000_000, 3  # without a pair, before it is more than depth at a lower rate


class DepthPairing:
    """Old depth is never used with a new image: whoever has moved since would be measured where they no longer are."""

    def __init__(self) -> None:
        self.delay = 0.0  # seconds by which live depth arrives after the image with the same stamp
        self._depths: deque[Any] = deque(maxlen=_KEPT)
        self._delays: deque[float] = deque(maxlen=_DELAYS_KEPT)
        self._period = self._shortest = TOLERANCE  # nanoseconds between depth images: usually, and at least
        self._unpaired_since: int | None = None

    def __len__(self) -> int:
        return len(self._depths)

    def add(self, message: Any) -> None:
        self._depths.append(message)
        if steps := [b - a for a, b in pairwise(map(stamp_of, self._depths)) if b > a]:
            self._period = min(int(median(steps)), _SAME_STREAM)
            self._shortest = min(steps)

    def note_delay(self, seconds: float) -> None:
        """How long after the image with its stamp a live depth image has arrived."""
        self._delays.append(seconds)
        self.delay = median(self._delays)

    def awaits(self, stamp: int) -> bool:
        """Whether depth that suits this image better is due, and comes soon enough to wait for."""
        if not self._depths or self.delay > PATIENCE_SECONDS:
            return False
        behind = stamp - stamp_of(self._depths[-1])
        nearest_due = abs(behind - round(behind / self._shortest) * self._shortest)
        return self._shortest / 2 < behind < _SAME_STREAM and nearest_due <= TOLERANCE

    def nearest(self, stamp: int) -> Any | None:
        """The depth message for an image. Raises, with the cause, once none has fitted for a while."""
        if not self._depths:
            return None
        message = min(self._depths, key=lambda depth: abs(stamp_of(depth) - stamp))
        apart = abs(stamp_of(message) - stamp)
        if apart <= TOLERANCE:
            self._unpaired_since = None
            return message
        if self._unpaired_since is None or stamp < self._unpaired_since:
            self._unpaired_since = stamp
        if apart < _SAME_STREAM and stamp - self._unpaired_since < max(_GRACE, _GRACE_PERIODS * self._period):
            return None
        if apart < _SAME_STREAM and self.delay > PATIENCE_SECONDS:
            raise HpeError(
                f"It arrives {self.delay:.1f} s after the colour image, and people are not held back for more than "
                f"{PATIENCE_SECONDS} s. Lower its resolution, or align it on a faster computer."
            )
        raise HpeError(
            f"The nearest depth image is stamped {apart / 1e9:.2f} s from the colour image, and must be within "
            f"{TOLERANCE / 1e9} s. Is it running, and synchronised in the driver?"
        )
