"""Where someone who has been out of sight may be by now."""

import numpy as np

from hpe_ros.common import boxes
from hpe_ros.common import skeleton as sk
from hpe_ros.common.geometry import length
from hpe_ros.frame import Frame

# The odds that a body is a certain known person and no stranger, before its appearance is weighed.
_STAYED_ODDS = 3.0  # where they were
_NEARBY_ODDS = 20.0  # and more there a moment later, which spreads out as they walk
_RETURN_ODDS = 0.15  # anywhere that they could have got to,
_AWAITED_ODDS = 0.7  # or this, if it was the camera that left
_PLACE_SIGMA = 0.6  # metres
_RANGE_SIGMA = 0.2  # as a ratio
_WALKING_SPEED, _TOP_SPEED = 0.8, 1.6  # m/s, as sigmas
_TRUNK_METRES = 0.52
_VIEW_MARGIN = 0.06  # of the image's width


def rough_places(corners: np.ndarray, keypoints: np.ndarray, frame: Frame) -> np.ndarray:
    """(N, 3) from each person's size in the image, for a stage that comes before they are located."""
    joints = keypoints[..., :2]
    trunks = length(sk.midpoint(joints, sk.SHOULDERS) - sk.midpoint(joints, sk.HIPS))
    sizes = boxes.sizes(corners).max(1)
    pixels_a_metre = np.maximum(np.minimum(trunks, sizes) / _TRUNK_METRES, sizes / sk.STANDARD_HEIGHT) + 1e-3
    rays = frame.camera.rays(boxes.centres(corners))
    return frame.viewpoint.apply(rays * (frame.camera.fx / pixels_a_metre)[:, None])


def are_watched(places: np.ndarray, frame: Frame) -> np.ndarray:
    """Which places (N, 3) the camera looks at."""
    pixels = frame.camera.project(frame.viewpoint.inverse().apply(places))
    return frame.camera.contains(pixels, -_VIEW_MARGIN * frame.camera.width)


def odds_by_place(offsets: np.ndarray, known: np.ndarray, seconds: np.ndarray, is_awaited: np.ndarray) -> np.ndarray:
    """(N, K) that the body at each offset from the camera (N, 3) is whoever was at `known` (K, 3), `seconds` ago."""
    ranges, known_ranges = length(offsets)[:, None], length(known)
    across_sq = 2 * np.maximum(ranges * known_ranges - offsets @ known.T, 0)
    along_sq, range_variance = (ranges - known_ranges) ** 2, _RANGE_SIGMA**2 * ranges * known_ranges
    speeds = np.array([0, _WALKING_SPEED, _TOP_SPEED])[:, None, None]
    variances = _PLACE_SIGMA**2 + (speeds * seconds) ** 2
    stayed, nearby, in_reach = np.exp(-0.5 * (across_sq / variances + along_sq / (variances + range_variance)))
    nearby *= _PLACE_SIGMA**2 / variances[1]
    anywhere = np.where(is_awaited, _AWAITED_ODDS, _RETURN_ODDS)
    return np.asarray(_STAYED_ODDS * stayed + _NEARBY_ODDS * nearby + anywhere * in_reach)
