"""Folds hidden legs that the lifter has guessed through the floor, as it does for someone seated behind a desk."""

import numpy as np

from hpe_ros.common import skeleton as sk
from hpe_ros.common.geometry import cross, length, level_part, unit

_SLACK = 0.06  # metres that an ankle may be too low; less would seat someone who is only shorter than assumed


def fold_legs(joints: np.ndarray, seen: np.ndarray, floor_depths: np.ndarray, up: np.ndarray) -> np.ndarray:
    """Standard `joints` (N, 17, 3) around the mid-hip, with no hidden leg further than `floor_depths` (N,) below it.

    The thigh swings forward first, as far as level, and then the shin. A joint that is seen lower than the floor is
    evidence of a lower level, and the legs may reach that.
    """
    lowest_points = joints @ up - sk.CLEARANCES
    floors = np.minimum(-floor_depths, np.where(seen, lowest_points, 0).min(1))[:, None]
    too_low = ~seen[:, sk.ANKLES] & (lowest_points[:, sk.ANKLES] < floors - _SLACK)
    if not too_low.any():
        return joints
    hips, knees, ankles = joints[:, sk.HIPS], joints[:, sk.KNEES], joints[:, sk.ANKLES]
    forward = unit(cross(hips[:, 0] - hips[:, 1], up))[:, None]
    shortfall = np.maximum(floors - _SLACK - lowest_points[:, sk.ANKLES], 0) * too_low

    thighs = knees - hips
    thigh_rise = np.minimum(shortfall, np.maximum(-thighs @ up, 0)) * ~seen[:, sk.KNEES]
    thighs = _raised(thighs, thigh_rise, forward, up)
    shins = _raised(ankles - knees, shortfall - thigh_rise, forward, up)
    folded = joints.copy()
    folded[:, sk.KNEES] = hips + thighs
    folded[:, sk.ANKLES] = hips + thighs + shins
    return folded


def _raised(bones: np.ndarray, rise: np.ndarray, forward: np.ndarray, up: np.ndarray) -> np.ndarray:
    """Bones (N, 2, 3) of the same length, whose ends are `rise` higher, and further forward for it."""
    lengths = length(bones)
    heights = np.minimum(bones @ up + rise, lengths)
    direction = unit(level_part(bones, up) + 4 * rise[..., None] * forward)
    return heights[..., None] * up + np.sqrt(np.maximum(lengths**2 - heights**2, 0))[..., None] * direction
