"""The camera's own motion, from the images: sparse optical flow on the background, fitted by RANSAC.

Where neither the flow nor phase correlation can explain how one image became the next, the scene has been cut.
"""

import cv2
import numpy as np

from hpe_ros.camera import Camera
from hpe_ros.common import boxes, images
from hpe_ros.focus import CameraMotion
from hpe_ros.frame import Frame

_GRID = (np.argwhere(np.ones((8, 6))) + 0.5).copy() / (8, 6)  # as shares of the width and the height
_WINDOW = (8, 8)
_LEVELS = 3  # of the pyramid; each doubles the speed that can be followed
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.02)
_MOST_RESIDUAL = 18.0  # grey levels, the mean over a window; beyond it the point has been covered or has changed
_FEWEST_POINTS = 6  # that agree on one motion,
_LEAST_AGREEMENT = 0.3  # and their share of those that were followed
_TOLERANCE = 0.5  # pixels of the small image,
_TOLERANCE_SHARE = 0.08  # and more for each that the scene has moved, since a turn moves the edges further
_STILL_PIXELS = 0.1  # less than this is noise
_THUMBNAIL = (64, 48)
_LEAST_CONTRAST = 6.0  # grey levels, as a sigma; a blank image says nothing of which scene it is,
_NOISE_BLUR = (5, 5)  # and nor does one of noise
_SAME_SCENE = 0.5  # the correlation of two thumbnails; higher takes more fast turns for cuts
_LEAST_OVERLAP = 0.4  # of two images, for a shift between them to count
_LEAST_BACKGROUND = 0.4  # of the image; with less, a change is the people's own


class Egomotion:
    """For one stream."""

    def __init__(self) -> None:
        self._before: np.ndarray | None = None
        self._pose: np.ndarray | None = None

    def update(self, frame: Frame, people: np.ndarray) -> CameraMotion | None:
        """`people` are the boxes (N, 4) of those in the last image. Gives None for a frame with no image."""
        before, self._before = self._before, None
        has_odometry = self._has_odometry(frame)
        if frame.image is None:
            return None
        grey = images.small_grey(frame.image)
        size = max(grey.shape[1] // 2, 1), max(grey.shape[0] // 2, 1)
        self._before = small = cv2.resize(grey, size)
        if before is None or before.shape != small.shape:
            return CameraMotion(grey)

        scale = np.divide(size, frame.image.shape[1::-1])
        points = (_GRID * size).astype(np.float32)
        points = points[~boxes.contain(people * np.tile(scale, 2), points).any(0)]
        fit = _fit(before, small, points, np.zeros(2))
        if fit is None:
            shift, is_same_scene = _align(before, small)
            if not is_same_scene:
                return CameraMotion(grey, is_cut=not has_odometry and len(points) > _LEAST_BACKGROUND * len(_GRID))
            fit = _fit(before, small, points, shift)
        if fit is None:
            return CameraMotion(grey)
        transform, starts, ends = fit
        is_still = abs((ends - starts).mean(0)).max() < _STILL_PIXELS
        turn = None if has_odometry or is_still else _turn(frame.camera, starts / scale, ends / scale)
        return CameraMotion(grey, transform * (1, 1, grey.shape[1] / size[0]), turn)

    def _has_odometry(self, frame: Frame) -> bool:
        """A pose that stays exactly the same may be a mount on something that moves."""
        before, self._pose = self._pose, np.append(frame.viewpoint.rotation, frame.viewpoint.translation)
        return before is not None and not np.array_equal(before, self._pose)


def _fit(
    before: np.ndarray, now: np.ndarray, starts: np.ndarray, guess: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """A similarity transform (2, 3), and the starts and ends (M, 2) of the points that agree with it."""
    if len(starts) < _FEWEST_POINTS:
        return None
    ends, status, residuals = cv2.calcOpticalFlowPyrLK(
        before, now, starts, starts + guess.astype(np.float32),
        winSize=_WINDOW, maxLevel=_LEVELS, criteria=_STOP, flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )  # fmt: skip
    good = (status[:, 0] == 1) & (residuals[:, 0] < _MOST_RESIDUAL)
    starts, ends = starts[good], ends[good]
    if len(starts) < _FEWEST_POINTS:
        return None
    tolerance = _TOLERANCE + _TOLERANCE_SHARE * min(float(abs((ends - starts).mean(0)).max()), _WINDOW[0] * 2)
    transform, inliers = cv2.estimateAffinePartial2D(starts, ends, ransacReprojThreshold=tolerance, maxIters=50)
    agree = inliers[:, 0] > 0
    if transform is None or agree.sum() < max(_FEWEST_POINTS, _LEAST_AGREEMENT * len(starts)):
        return None
    return transform, starts[agree], ends[agree]


def _align(before: np.ndarray, now: np.ndarray) -> tuple[np.ndarray, bool]:
    """The shift (2,) that best takes one image to the other, and whether they may show the same scene."""
    a, b = (cv2.resize(image, _THUMBNAIL, interpolation=cv2.INTER_AREA).astype(np.float32) for image in (before, now))
    if min(cv2.blur(image, _NOISE_BLUR).std() for image in (a, b)) < _LEAST_CONTRAST:
        return np.zeros(2), True
    window = cv2.createHanningWindow(_THUMBNAIL, cv2.CV_32F)
    shift = np.array(cv2.phaseCorrelate(a - a.mean(), b - b.mean(), window)[0])
    unmoved, moved = _correlation(a, b, 0, 0), _correlation(a, b, *shift.round().astype(int))
    return shift * now.shape[::-1] / _THUMBNAIL * (moved > unmoved), max(unmoved, moved) > _SAME_SCENE


def _correlation(a: np.ndarray, b: np.ndarray, x: int, y: int) -> float:
    """Of the parts that overlap once `a` has moved by x and y. A change of exposure leaves it alone."""
    height, width = a.shape
    if max(1 - abs(x) / width, 0) * max(1 - abs(y) / height, 0) < _LEAST_OVERLAP:
        return 0.0
    a = a[max(-y, 0) : height - max(y, 0), max(-x, 0) : width - max(x, 0)]
    b = b[max(y, 0) : height - max(-y, 0), max(x, 0) : width - max(-x, 0)]
    return float(((a - a.mean()) * (b - b.mean())).mean() / (a.std() * b.std() + 1e-6))


def _turn(camera: Camera, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The rotation (3, 3) that takes the rays through `starts` to those through `ends` (Kabsch, 1976)."""
    before, now = camera.rays(np.stack([starts, ends]))
    u, _, vt = np.linalg.svd(now.T @ before)
    u[:, 2] *= np.linalg.det(u @ vt)  # never a reflection
    return np.asarray(u @ vt)
