"""The interface that every model family offers."""

from typing import Protocol

import numpy as np

from hpe_ros.focus import Focus
from hpe_ros.frame import Detections


class Detector(Protocol):
    description: str  # the model, the runtime and the precision

    def warm_up(self, width: int, height: int) -> None: ...

    def detect(self, image: np.ndarray, focus: Focus) -> Detections:
        """`image` is upright, uint8 and BGR."""
        ...
