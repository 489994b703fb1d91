"""Whether a keypoints file's pixels are the calibration's, and its stamps seconds. The file itself need not say."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from hpe_ros.camera import Camera
from hpe_ros.common import boxes
from hpe_ros.common.skeleton import SEEN_CONFIDENCE
from hpe_ros.errors import HpeError
from hpe_ros.frame import Detections

_COMMON_SIZES = ((640, 480), (1280, 720), (720, 1280), (1920, 1080), (1080, 1920), (3840, 2160), (2160, 3840))
_OVERSHOOT = 0.03  # of the image's side, by which a detector puts a sure joint outside it
_FAR_OVERSHOOT = 1.45  # times both of the image's sides, which no detector reaches
_MOST_OUTSIDE = 0.25  # of the sure joints; with more the image was larger. Fewer may be legs that a detector made up
_FEW_OUTSIDE = 0.005  # of the sure joints, which are not worth a warning
_SMALLER_IMAGE = 0.68  # of the calibration's sides; 720p is two thirds of 1080p
_LONG_STEP = 2.0  # seconds between frames; as milliseconds, this is 500 frames a second
_SAME_PLACE = 0.3  # IoU
_MOSTLY = 0.8


class Survey:
    """Call `add` for each frame, and then `check`."""

    def __init__(self, name: Path, calibration: Camera | None) -> None:
        self.frames = 0
        self._name = name
        self._calibration = calibration
        self._size = np.array([calibration.width, calibration.height] if calibration else [np.inf, np.inf])
        self._extent = np.zeros(2)  # the largest u and v
        self._unsized = False  # whether any frame lacks its image's size
        self._joints = self._joints_outside = 0
        self._before: tuple[float, np.ndarray] | None = None  # a stamp, and boxes
        self._steps = 0  # between frames that both have people
        self._long_steps_in_place = 0
        self._long_step = 0.0

    def add(self, stamp: float | None, sized: bool, found: Detections) -> None:
        """`stamp` is None where it is known to be in seconds. `sized` is whether the frame's image size is known."""
        self.frames += 1
        joints = found.keypoints.reshape(-1, 3)
        self._extent = np.maximum(self._extent, joints[joints[:, 2] > 0, :2].max(0, initial=0))
        if not sized:
            self._unsized = True
            sure = joints[joints[:, 2] >= SEEN_CONFIDENCE, :2]
            self._joints += len(sure)
            self._joints_outside += int((sure > (1 + _OVERSHOOT) * self._size).any(1).sum())
        if stamp is None or not len(found):
            return
        if self._before:
            self._steps += 1
            step = stamp - self._before[0]
            if step >= _LONG_STEP and boxes.overlaps(found.boxes, self._before[1]).max() > _SAME_PLACE:
                self._long_steps_in_place += 1
                self._long_step = step
        self._before = stamp, found.boxes

    def check(self, report: Callable[[str], None]) -> None:
        """Raises for what can hardly be meant, and reports what may be."""
        if not self.frames:
            raise HpeError(f"{self._name} holds no frames.")
        if 0 < self._extent.max() <= 2:
            raise HpeError(f"The keypoints in {self._name} all lie between 0 and 1. Give them in pixels.")
        if self._long_steps_in_place > _MOSTLY * self._steps:
            raise HpeError(
                f"The stamps in {self._name} are {self._long_step:g} apart while people hardly move, so they seem "
                "to be milliseconds or less. Give --stamp-unit ms, us or ns; or --stamp-unit s, if they are seconds."
            )
        if not (self._calibration and self._joints):
            return
        doubt = (
            f"The keypoints in {self._name} reach {self._extent[0]:.0f} x {self._extent[1]:.0f}, and the "
            f"calibration is for {self._size[0]:.0f} x {self._size[1]:.0f}, so they may be of another image size. "
            'Say which with --image-size WIDTHxHEIGHT, or with "image_size": [width, height] in each line.'
        )
        outside = self._joints_outside / self._joints
        if outside > _MOST_OUTSIDE or (self._extent > _FAR_OVERSHOOT * self._size).all():
            raise HpeError(doubt)
        if outside > _FEW_OUTSIDE or (self._extent < _SMALLER_IMAGE * self._size).all():
            report(doubt)

    def assumed_camera(self, report: Callable[[str], None]) -> Camera:
        """For frames with neither a calibration nor an image size: the smallest common size that holds everyone."""
        fitting = (size for size in _COMMON_SIZES if (self._extent < size).all())
        camera = Camera.assumed(*next(fitting, (self._extent.astype(int) + 16).tolist()))
        if self._unsized:
            report(
                f'{self._name} gives no "image_size". Its keypoints suggest {camera.width} x {camera.height}. '
                "--image-size gives the true one."
            )
        return camera
