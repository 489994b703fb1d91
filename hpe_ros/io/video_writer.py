"""The video of the image beside the 3D scene."""

from pathlib import Path

import cv2
import numpy as np

from hpe_ros.errors import HpeError
from hpe_ros.io.drawing import draw_overlay
from hpe_ros.io.scene import SceneView
from hpe_ros.people import People

SUFFIXES = (".mp4", ".avi", ".mkv", ".mov")
_HEIGHT, _WIDEST = 540, 1280


class VideoWriter:
    def __init__(self, path: Path, rate: float) -> None:
        self._path, self._rate = path, min(max(rate, 1), 120)
        self._scene = SceneView(_HEIGHT)
        self._writer: cv2.VideoWriter | None = None
        self._image_width = 0

    def add(self, image: np.ndarray, people: People) -> None:
        self.add_drawn(draw_overlay(image, people, self._scale(image)), people)

    def add_drawn(self, overlay: np.ndarray, people: People) -> None:
        """Images of another shape than the first are fitted into its frame."""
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
