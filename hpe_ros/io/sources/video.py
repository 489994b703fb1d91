"""Video files and camera devices."""

import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from hpe_ros.camera import Camera
from hpe_ros.common.limits import check_image_size
from hpe_ros.errors import HpeError
from hpe_ros.frame import Frame
from hpe_ros.io.sources.source import Source, camera_for

_DEFAULT_RATE = 30.0  # Hz, where a file or a driver gives none that is plausible
_MAX_RATE = 1000.0


def open_video(path: Path, calibration: Camera | None) -> Source:
    """A video's frames, with its own stamps. One that was cut short raises after its last frame."""
    # An absolute path can't be mistaken for a URL.
    capture = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
    if not capture.isOpened():
        raise HpeError(f"{path} can't be opened as a video. It is of another kind, or was cut short before its index.")
    check_image_size(int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)))
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    rate = _rate(capture)
    count = max(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0)

    def frames() -> Iterator[Frame]:
        read = 0
        stamp = -1 / rate
        try:
            for image in _images(capture):
                shown = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                stamp = shown if shown > stamp else stamp + 1 / rate  # a raw stream has no times
                yield Frame(stamp, camera_for(calibration, *image.shape[1::-1]), image)
                read += 1
        finally:
            capture.release()
        if not read:
            raise HpeError(f"{path} holds no frame that can be decoded.")
        # The count is only an estimate for some containers, so the duration must fall short too.
        if read < count - 2 and stamp + 3 / rate < 0.98 * count / rate:
            raise HpeError(f"{path} was cut short: it ends after {read} of {count} frames.")

    return Source(frames(), count or None, rate, [path])


def open_device(device: str, calibration: Camera | None) -> Source:
    """A V4L2 camera, by number or path. Stamps count from when it is first read."""
    capture = cv2.VideoCapture(int(device) if device.isdecimal() else device, cv2.CAP_V4L2)
    if not capture.isOpened():
        raise HpeError(f"The camera {device} can't be opened. Is it plugged in, free, and yours to read (group video)?")
    capture.set(cv2.CAP_PROP_BUFFERSIZE, 1)
    if calibration:
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, calibration.width)
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, calibration.height)

    def frames() -> Iterator[Frame]:
        started = time.monotonic()
        try:
            for image in _images(capture):
                yield Frame(time.monotonic() - started, camera_for(calibration, *image.shape[1::-1]), image)
        finally:
            capture.release()
        raise HpeError(f"The camera {device} stopped sending images.")

    return Source(frames(), None, _rate(capture), live=True, check_camera=True)


def _images(capture: cv2.VideoCapture) -> Iterator[np.ndarray]:
    while True:
        success, image = capture.read()
        if not success:
            return
        yield image


def _rate(capture: cv2.VideoCapture) -> float:
    rate = capture.get(cv2.CAP_PROP_FPS)
    return rate if 0 < rate <= _MAX_RATE else _DEFAULT_RATE
