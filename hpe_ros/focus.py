"""What the tracker tells the detector: where to look next."""

from dataclasses import dataclass

import numpy as np

from hpe_ros.camera import Camera


@dataclass(frozen=True)
class Horizon:
    """How the image lies to the floor."""

    camera: Camera
    up: np.ndarray  # in the optical frame
    height: float  # of the camera, metres


@dataclass(frozen=True)
class Focus:
    """What the tracker knows that helps the search."""

    boxes: np.ndarray  # (N, 4) where known people should be
    sigmas: np.ndarray  # (N, 2) pixels
    unseen_for: np.ndarray  # (N,) seconds
    turned_boxes: np.ndarray  # (M, 4) where someone may be lying
    turns: np.ndarray  # (M,) clockwise quarter turns to look at each with
    elapsed: float | None  # seconds since the last image; None asks for the full search
    min_score: float
    horizon: Horizon | None = None

    @staticmethod
    def single_image(min_score: float) -> "Focus":
        return Focus(
            np.zeros((0, 4)), np.zeros((0, 2)), np.zeros(0), np.zeros((0, 4)), np.zeros(0, int), None, min_score
        )
