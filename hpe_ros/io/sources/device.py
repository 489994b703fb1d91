"""V4L2 cameras."""

import time
from collections.abc import Iterator

import cv2

from hpe_ros.camera import Camera
from hpe_ros.errors import HpeError
from hpe_ros.frame import Frame
from hpe_ros.io.sources.source import Source, camera_for, plausible_rate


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
            while True:
                success, image = capture.read()
                if not success:
                    raise HpeError(f"The camera {device} stopped sending images.")
                yield Frame(time.monotonic() - started, camera_for(calibration, *image.shape[1::-1]), image)
        finally:
            capture.release()

    return Source(frames(), None, plausible_rate(capture.get(cv2.CAP_PROP_FPS)), live=True, check_camera=True)
