"""Which parts of an image are new, by frame differencing with the camera's own motion taken out."""

import cv2
import numpy as np

from hpe_ros.common import boxes

_THRESHOLD = 10  # grey levels; lower notices someone who is more like their background, and more noise
_STILL_PIXELS = 0.3  # of the grey image; a camera that has moved less needs no warp
_MARGIN = 0.1  # around a known person's box, as a share of its longer side, for their limbs and their last place
_HALF = 0.5  # the scale of the result to the grey image; averaging takes the sensor's noise out
PIXELS_TO_NOTICE = 8  # of the grey image: someone less tall may change nothing that is measured


class ChangeDetector:
    def __init__(self) -> None:
        self._before: np.ndarray | None = None

    def update(self, grey: np.ndarray, camera_motion: np.ndarray | None, known: np.ndarray) -> np.ndarray:
        """A uint8 image that is 255 where something changed outside the `known` boxes, which are in `grey`'s pixels."""
        size = max(int(grey.shape[1] * _HALF), 1), max(int(grey.shape[0] * _HALF), 1)
        before, self._before = self._before, cv2.resize(grey, size, interpolation=cv2.INTER_LINEAR)
        if before is None:
            return np.full_like(self._before, 255)
        changed = _differs(before, self._before)
        if camera_motion is not None and _has_moved(camera_motion, grey.shape):
            to_now = camera_motion * (1, 1, _HALF)
            changed = _differs(cv2.warpAffine(before, to_now, size), self._before)  # what comes into view is black
        margins = _MARGIN * boxes.sizes(known).max(1, keepdims=True) * (-1, -1, 1, 1)
        for left, top, right, bottom in np.maximum((known + margins) * _HALF, 0).astype(int).tolist():
            changed[top : bottom + 1, left : right + 1] = 0
        return changed


def _differs(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return cv2.threshold(cv2.absdiff(a, b), _THRESHOLD, 255, cv2.THRESH_BINARY)[1]


def _has_moved(motion: np.ndarray, shape: tuple[int, ...]) -> bool:
    corners = np.array([(0, 0, 1), (shape[1], shape[0], 1)])
    return bool(abs(corners @ motion.T - corners[:, :2]).max() > _STILL_PIXELS)
