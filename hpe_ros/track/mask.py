"""The parts of the image in which nobody is to be reported, such as a mirror, a screen or the robot's own body."""

from pathlib import Path

import numpy as np

from hpe_ros.camera import Camera
from hpe_ros.common import images
from hpe_ros.errors import HpeError

_INSIDE_SHARE = 0.9  # of someone's joints; whoever stands before the mirror mostly reaches past its frame
_SHAPE_TOLERANCE = 0.02  # by which the aspect ratios may differ, as a ratio
_WHITE, _BLACK = 192, 64  # grey levels
_MOST_GREY = 0.1  # of the mask, for soft edges and JPEG's ringing


class Mask:
    """From a picture that is white where people are to be ignored, and black elsewhere."""

    def __init__(self, path: str) -> None:
        self._path = path
        try:
            grey = images.decode_colour(Path(path).expanduser().read_bytes()).mean(2)
        except (OSError, HpeError) as error:
            raise HpeError(f"Can't read the ignore_mask {path}: {error}") from error
        if ((grey > _BLACK) & (grey < _WHITE)).mean() > _MOST_GREY:
            raise HpeError(f"The ignore_mask {path} must be white where people are ignored, and black elsewhere.")
        self._ignored = grey >= _WHITE
        if self._ignored.all():
            raise HpeError(f"The ignore_mask {path} is white all over, so nobody would ever be reported.")

    def hides(self, keypoints: np.ndarray, seen: np.ndarray, camera: Camera) -> np.ndarray:
        """(N,) for people's keypoints (N, 17, 3), of which those that are `seen` (N, 17) count."""
        height, width = self._ignored.shape
        if abs(width * camera.height / (height * camera.width) - 1) > _SHAPE_TOLERANCE:
            raise HpeError(
                f"The ignore_mask {self._path} is {width} x {height} pixels, and the image "
                f"{camera.width} x {camera.height}. They must have the same shape."
            )
        cells = (keypoints[..., :2] * (width / camera.width)).clip(0, (width - 1, height - 1)).astype(int)
        inside = self._ignored[cells[..., 1], cells[..., 0]] & seen
        return np.asarray(inside.sum(1) >= _INSIDE_SHARE * seen.sum(1))
