"""The image beside the 3D scene, as a video or as one picture."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from hpe_ros.io.drawing import draw_overlay
from hpe_ros.io.scene import ScenePainter
from hpe_ros.people import People

_HEIGHT = 540  # pixels
_WIDEST = 1280  # pixels, of the image's half
_PICTURE_HEIGHTS = (_HEIGHT, 1080)  # pixels: a single picture keeps its own height within these
_RATES = (1, 120)  # Hz
_BT_601 = 6  # FFmpeg's number for the matrix that it converts with; a browser would guess without the tag
_ENCODER_OPTIONS = {"preset": "ultrafast", "tune": "zerolatency", "crf": "23"}
# An MP4 is written in fragments and gets its ordinary index at the end, so one that is never closed still plays.
_MP4_OPTIONS = {"movflags": "hybrid_fragmented", "frag_duration": "1000000"}


class VideoWriter:
    """Writes H.264 in 4:2:0, which browsers play. The file is created with the first frame, whose shape sets the
    video's. A failure is an OSError."""

    def __init__(self, path: Path, rate: float) -> None:
        self._path = path
        self._rate = Fraction(float(np.clip(rate, *_RATES))).limit_denominator(1001)
        self._scene = ScenePainter(_HEIGHT, float(self._rate))
        self._container: Any = None
        self._stream: Any = None
        self._image_width = 0

    def add(self, image: np.ndarray, people: People) -> None:
        """Adds a frame from the camera's BGR image."""
        self.add_drawn(draw_overlay(image, people, self._scale(image)), people)

    def add_drawn(self, overlay: np.ndarray, people: People) -> None:
        """Adds a frame from an image with skeletons on it. One of another shape than the first is fitted in."""
        scale = self._scale(overlay)
        self._image_width = self._image_width or 2 * round(overlay.shape[1] * scale / 2 + 0.5)
        picture = np.hstack([_centred(overlay, scale, self._image_width, _HEIGHT), self._scene.draw(people)])
        with _as_os_error():
            if self._stream is None:
                self._open()
            self._container.mux(self._stream.encode(av.VideoFrame.from_ndarray(picture, format="bgr24")))

    def close(self) -> None:
        container, self._container = self._container, None
        if container is not None:
            with _as_os_error(), container:
                container.mux(self._stream.encode())

    def _open(self) -> None:
        options = {"flush_packets": "1"} | (_MP4_OPTIONS if self._path.suffix.lower() in (".mp4", ".mov") else {})
        # An absolute path can't be mistaken for a URL.
        self._container = av.open(str(self._path.absolute()), "w", container_options=options)
        self._stream = self._container.add_stream("libx264", self._rate, _ENCODER_OPTIONS)
        encoder = self._stream.codec_context
        encoder.width, encoder.height = self._image_width + _HEIGHT, _HEIGHT
        encoder.pix_fmt, encoder.colorspace = "yuv420p", _BT_601
        encoder.thread_count = 1  # more would fight the network for the cores

    def _scale(self, image: np.ndarray) -> float:
        return min(_HEIGHT / image.shape[0], (self._image_width or _WIDEST) / image.shape[1])


def draw_picture(image: np.ndarray, people: People) -> np.ndarray:
    """The BGR image with its skeletons, beside the 3D scene."""
    height = int(np.clip(image.shape[0], *_PICTURE_HEIGHTS))
    overlay = draw_overlay(image, people, height * min(1 / image.shape[0], _WIDEST / _HEIGHT / image.shape[1]))
    return np.hstack([_centred(overlay, 1, overlay.shape[1], height), ScenePainter(height).draw(people)])


def _centred(image: np.ndarray, scale: float, width: int, height: int) -> np.ndarray:
    left, top = (width - scale * image.shape[1]) // 2, (height - scale * image.shape[0]) // 2
    return cv2.warpAffine(image, np.array([[scale, 0, left], [0, scale, top]], float), (width, height))


@contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise OSError(error.errno, error.strerror) from error
