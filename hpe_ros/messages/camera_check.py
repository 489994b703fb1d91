"""Tells a covered or frozen camera from an empty scene."""

import zlib

import cv2
import numpy as np

from hpe_ros.messages.health import Fault

_FLAT = 6.0  # grey levels between the darkest and brightest patch
_DARK, _DARK_FLAT = 20.0, 12.0
_FROZEN_SECONDS = 1.0
_FROZEN = "The camera has sent the very same picture for over a second. Restart its driver."


class CameraCheck:
    def __init__(self) -> None:
        self._checksum: int | None = None
        self._changed_at = 0.0
        self._changes = 0

    def check(self, image: np.ndarray, stamp: float, simulated: bool) -> bool:
        """Raises on a fault. Returns whether the picture stands still, where that may be meant.

        A simulator draws a still scene without noise, and a photograph played as a camera never changes.
        """
        grid = cv2.resize(image, (128, 96), interpolation=cv2.INTER_NEAREST)
        darkest, brightest = cv2.minMaxLoc(
            cv2.resize(cv2.cvtColor(grid, cv2.COLOR_BGR2GRAY), (32, 24), interpolation=cv2.INTER_AREA)
        )[:2]
        if brightest - darkest < (_DARK_FLAT if brightest < _DARK else 0 if simulated else _FLAT):
            raise Fault("camera", "The image is blank. The camera is covered, dazzled or in the dark.")
        checksum = zlib.crc32(grid.data)
        if checksum != self._checksum or stamp < self._changed_at:
            self._checksum, self._changed_at, self._changes = checksum, stamp, self._changes + 1
        still = stamp - self._changed_at > _FROZEN_SECONDS and not simulated
        if still and self._changes > 5:
            raise Fault("camera", _FROZEN)
        return still

    @staticmethod
    def still_and_empty() -> Fault:
        return Fault("camera", _FROZEN)
