"""The interface that every model family offers."""

from typing import Protocol

import numpy as np

from hpe_ros.focus import Focus
from hpe_ros.frame import Detections


class Detector(Protocol):
    """Finds people in one camera's images. It may keep state from one image to the next."""

    @property
    def description(self) -> str:
        """The model, the runtime and the precision. It changes when a new GPU engine has been checked."""
        ...

    def warm_up(self, width: int, height: int) -> None:
        """Does the slow, one-off work for images of this size, so that the first frame doesn't wait for it."""
        ...

    def detect(self, image: np.ndarray, focus: Focus) -> Detections:
        """`image` is (height, width, 3) uint8 BGR, and upright. `focus` and the result are in its pixels."""
        ...
