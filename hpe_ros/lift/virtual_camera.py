"""The lifter's input: each person as an upright virtual camera turned toward them would see them."""

import numpy as np

from hpe_ros.common.geometry import columns, cross, dot, unit
from hpe_ros.common.skeleton import JOINT_COUNT

# The features, in order: x and y of each joint, whether each is seen, its confidence, and three about the person.
POINTS = slice(0, 2 * JOINT_COUNT)
SEEN = slice(2 * JOINT_COUNT, 3 * JOINT_COUNT)
CONFIDENCE = slice(3 * JOINT_COUNT, 4 * JOINT_COUNT)
SPREAD, ELEVATION, UP_SIGMA = range(4 * JOINT_COUNT, 4 * JOINT_COUNT + 3)
FEATURE_COUNT = UP_SIGMA + 1

# How far off `up` may be, in radians: from a calibrated mount to a camera of which nothing is known.
KNOWN_UP_SIGMA, UNKNOWN_UP_SIGMA = 0.025, 0.25

_SMALLEST_SPREAD = 1e-4
_WIDEST_COSINE = 0.2  # a joint further off the virtual axis is drawn in
_OFF_VERTICAL = np.array([1e-4, 2e-4, 3e-4], np.float32)  # a person right below the camera still gets a frame


def lifter_features(
    rays: np.ndarray, confidence: np.ndarray, up: np.ndarray, up_sigma: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray]:
    """The features (N, F), and the virtual cameras' axes as columns (N, 3, 3).

    `rays` are unit vectors (N, 17, 3), in the same frame as `up`. Hidden joints have a confidence of 0.
    """
    seen = (confidence > 0).astype(rays.dtype)
    forward = unit((seen[:, None] @ rays)[:, 0])
    right = unit(cross(forward, up + _OFF_VERTICAL))
    axes = columns(right, cross(forward, right), forward)
    local = rays @ axes
    points = local[..., :2] * (seen / np.maximum(local[..., 2], _WIDEST_COSINE))[..., None]
    points = points.reshape(len(rays), 2 * JOINT_COUNT)
    spread = np.maximum(np.sqrt(dot(points, points) / np.maximum(seen.sum(1), 1)), _SMALLEST_SPREAD)

    features = np.empty((len(rays), FEATURE_COUNT), np.float32)
    features[:, POINTS] = points / spread[:, None]
    features[:, SEEN] = seen
    features[:, CONFIDENCE] = confidence
    features[:, SPREAD] = spread
    features[:, ELEVATION] = dot(forward, up)
    features[:, UP_SIGMA] = up_sigma / UNKNOWN_UP_SIGMA
    return features, axes
