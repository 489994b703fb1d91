"""The video of the image beside the 3D scene."""

from pathlib import Path

import cv2
import numpy as np

from hpe_ros.errors import HpeError
from hpe_ros.io.drawing import draw_overlay
from hpe_ros.io.scene import ScenePainter
from hpe_ros.people import People

SUFFIXES = (".mp4", ".avi", ".mkv", ".mov")
_HEIGHT = 540  # pixels
_WIDEST = 1280  # pixels, of the image's half
_RATES = (1, 120)  # Hz


class VideoWriter:
    """Writes MPEG-4. The file is created with the first frame, whose shape sets the video's."""

    def __init__(self, path: Path, rate: float) -> None:
        self._path = path
        self._rate = float(np.clip(rate, *_RATES))
        self._scene = ScenePainter(_HEIGHT)
        self._writer: cv2.VideoWriter | None = None
        self._image_width = 0

    def add(self, image: np.ndarray, people: People) -> None:
        """Adds a frame from the camera's BGR image."""
        self.add_drawn(draw_overlay(image, people, self._scale(image)), people)

    def add_drawn(self, overlay: np.ndarray, people: People) -> None:
        """Adds a frame from an image with skeletons on it. One of another shape than the first is fitted in."""
        scale = self._scale(overlay)
        if self._writer is None:
            self._image_width = 2 * round(overlay.shape[1] * scale / 2 + 0.5)
            size = (self._image_width + _HEIGHT, _HEIGHT)
            self._writer = cv2.VideoWriter(
                str(self._path.absolute()), cv2.VideoWriter.fourcc(*"mp4v"), self._rate, size
            )
            if not self._writer.isOpened():
                raise HpeError(f"Can't write the video {self._path}.")
        height, width = overlay.shape[:2]
        centred = np.array(
            [[scale, 0, (self._image_width - scale * width) / 2], [0, scale, (_HEIGHT - scale * height) / 2]]
        )
        left = cv2.warpAffine(overlay, centred, (self._image_width, _HEIGHT))
        self._writer.write(np.hstack([left, self._scene.draw(people)]))

    def close(self) -> None:
        if self._writer:
            self._writer.release()

    def _scale(self, image: np.ndarray) -> float:
        return min(_HEIGHT / image.shape[0], (self._image_width or _WIDEST) / image.shape[1])
