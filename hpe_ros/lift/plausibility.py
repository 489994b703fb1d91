"""Whether a person could stand where a detection puts them. A figure in a picture or a mirror often could not."""

import numpy as np

from hpe_ros.common.geometry import Pose, length
from hpe_ros.common.skeleton import CLEARANCES

_SCALES = np.array([0.45, 0.6, 0.75, 0.9, 1.0, 1.1, 1.2])[:, None]  # from a toddler to the tallest adult
_OFF_FLOOR_SIGMA = 0.35  # metres: steps, platforms and leaps
_SLOPE_SIGMA = 0.05  # more for each metre of distance: hills, and a mount that is a few degrees off
_FREE_LOG_ODDS = 1.0  # a misfit this small counts for nothing
_WORST_LOG_ODDS = -10.0
_DEPTH_LOG_ODDS = -8.0
_TRUSTED_METRES = (3.0, 6.0)  # a wrong mount must not hide anyone near, so the floor's say grows between these


def floor_evidence(joints: np.ndarray, camera: Pose, floor: Pose) -> np.ndarray:
    """(N,) log-likelihood ratios, 0 or less, for standard bodies (N, 17, 3) that are measured from the camera."""
    up = floor.rotation[:, 2]
    feet = (joints @ up - CLEARANCES).min(1)
    distances = length(joints.mean(1))
    heights = (camera.translation - floor.translation) @ up + _SCALES * feet
    z_scores = (abs(heights) / (_OFF_FLOOR_SIGMA + _SLOPE_SIGMA * _SCALES * distances)).min(0)
    evidence = (_FREE_LOG_ODDS - 0.5 * z_scores**2).clip(_WORST_LOG_ODDS, 0)
    return np.asarray(evidence * np.interp(distances, _TRUSTED_METRES, (0, 1)))


def with_depth(evidence: np.ndarray, found: np.ndarray, is_impossible: np.ndarray) -> np.ndarray:
    """Depth has the last word: someone of a real size may well be up a ladder."""
    return np.asarray(evidence * ~found + _DEPTH_LOG_ODDS * is_impossible)
