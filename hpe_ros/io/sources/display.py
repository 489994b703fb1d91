"""Decoded video frames as a player shows them: with square pixels, and turned as the container says."""

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from hpe_ros.camera import Camera
from hpe_ros.common import images
from hpe_ros.common.limits import MAX_IMAGE_PIXELS, check_image_size
from hpe_ros.errors import HpeError
from hpe_ros.frame import Frame
from hpe_ros.io.sources.source import camera_for

_SQUARE_TOLERANCE = 0.01  # a scaler that rounds to even sizes leaves pixels this far from square


def video_stream(container: av.container.InputContainer, name: str) -> av.VideoStream:
    """The main video stream, after checking that it can be decoded within the limits."""
    stream = container.streams.best("video")
    # FFmpeg would draw a text file as a terminal shows it.
    if not isinstance(stream, av.VideoStream) or container.format.name == "tty":
        raise HpeError(f"{name} holds no video.")
    if stream.codec_context is None:
        raise HpeError(f"{name} is in a codec that PyAV can't decode.")
    if stream.codec_context.width:  # a stream may not tell until its first key frame
        check_image_size(stream.codec_context.width, stream.codec_context.height)
    stream.codec_context.options = {"max_pixels": str(2 * MAX_IMAGE_PIXELS)}  # with room for its padding
    return stream


class Display:
    """Converts the frames of one stream."""

    def __init__(self, stream: av.VideoStream, calibration: Camera | None) -> None:
        self._calibration = calibration
        pixel_aspect = float(stream.sample_aspect_ratio or 1)
        self._stretch = pixel_aspect if abs(pixel_aspect - 1) > _SQUARE_TOLERANCE else 1.0
        self._reformatter = VideoReformatter()  # kept, since setting one up costs more than a frame
        self._matrix: list[int] = []

    def frame(self, decoded: av.VideoFrame, stamp: float) -> Frame:
        stored = decoded.width, decoded.height
        shown = round(decoded.width * self._stretch), decoded.height
        check_image_size(*shown)
        image = self._bgr(decoded, shown[0])

        self._matrix = self._matrix or _display_matrix(decoded)
        x_from_x, y_from_x, x_from_y, y_from_y = self._matrix
        if abs(y_from_x) > abs(x_from_x):
            image, stored, shown = cv2.transpose(image), stored[::-1], shown[::-1]
            x_from_x, y_from_y = x_from_y, y_from_x
        if x_from_x < 0:
            image = cv2.flip(image, 1)
        if y_from_y < 0:
            image = cv2.flip(image, 0)
        return Frame(stamp, self._camera(stored, shown), image)

    def _bgr(self, decoded: av.VideoFrame, width: int) -> np.ndarray:
        is_deep_grey = decoded.format.name.startswith("gray1")  # 10 to 16 bits, as from a thermal camera
        converted = self._reformatter.reformat(
            decoded, width, format="gray16le" if is_deep_grey else "bgr24", interpolation="BICUBIC", threads=1
        )
        return images.as_bgr(np.ascontiguousarray(converted.to_ndarray()))

    def _camera(self, stored: tuple[int, int], shown: tuple[int, int]) -> Camera:
        """A calibration may have been made on the stored pixels, or on the shown ones."""
        calibration = self._calibration
        if calibration and stored != shown and calibration.has_shape(*stored):
            return calibration.scaled(shown[0] / calibration.width, shown[1] / calibration.height)
        return camera_for(calibration, *shown)


def _display_matrix(decoded: av.VideoFrame) -> list[int]:
    """Its upper left 2 x 2, which holds the turn and any mirroring."""
    matrix = decoded.side_data.get("DISPLAYMATRIX")
    return [1, 0, 0, 1] if matrix is None else np.frombuffer(bytes(matrix), np.int32)[[0, 1, 3, 4]].tolist()
