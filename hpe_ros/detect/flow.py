"""Carries joints between the network's looks, by sparse optical flow (pyramidal Lucas-Kanade)."""

from dataclasses import dataclass

import cv2
import numpy as np

from hpe_ros.common import boxes
from hpe_ros.common import skeleton as sk
from hpe_ros.common.geometry import length
from hpe_ros.frame import Detections

_WINDOW = (11, 11)
_LEVELS = 3  # of the pyramid; each doubles the speed that can be followed
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)
_MOST_RESIDUAL = 18.0  # grey levels, the mean over a window; beyond it the point has been covered or has changed
_TRUNK = np.r_[sk.SHOULDERS, sk.HIPS]
_IS_TRUNK = np.isin(np.arange(sk.JOINT_COUNT), _TRUNK)
_IS_FOLLOWED = np.arange(sk.JOINT_COUNT) >= sk.LEFT_SHOULDER  # and the nose, which the eyes and ears move with
_IS_FOLLOWED[sk.NOSE] = True
_LIMB_PIXELS = 70  # of the grey image; a smaller person's limbs are thinner than the window, and move with the trunk
_FASTEST_LIMB = 5.0  # the person's size a second, relative to the trunk; a faster point has slipped
_FEWEST_POINTS = 2
# Doubt is 1 when another look is due: when joints have moved this far against the trunk, as a share of the person's
# size. Lower follows a fast arm more closely, and takes looks from everything else.
_ARM_TRAVEL, _LEG_TRAVEL = 0.1, 0.3
_TRAVEL_LIMITS = np.where(np.arange(sk.JOINT_COUNT) >= sk.LEFT_KNEE, _LEG_TRAVEL, _ARM_TRAVEL)
_LOST_POINTS_DOUBT = 2.0  # for a frame in which all of a person's points are lost


@dataclass(frozen=True)
class Flowed:
    people: Detections
    followed: np.ndarray  # (N,) False for someone whom the flow has lost
    doubts: np.ndarray  # (N,) what this frame adds; at 1 in all, a look is due


def follow(before: np.ndarray, grey: np.ndarray, people: Detections, scale: float, elapsed: float) -> Flowed:
    """Moves `people` from one grey image to the next. Those images are `scale` times the size of the people's."""
    joints = people.keypoints[..., :2] * scale
    sizes = boxes.sizes(people.boxes).max(1) * scale + 1e-9
    extent = np.array(grey.shape[::-1])
    shown = (people.keypoints[..., 2] > sk.SEEN_CONFIDENCE) & ((joints >= 0) & (joints < extent)).all(2)
    has_trunk = (shown & _IS_TRUNK).sum(1) >= _FEWEST_POINTS
    trunk_only = (sizes < _LIMB_PIXELS) & has_trunk
    tried = shown & np.where(trunk_only[:, None], _IS_TRUNK, _IS_FOLLOWED)

    starts = joints[tried].astype(np.float32)
    if not len(starts):
        return Flowed(people, np.zeros(len(people), bool), np.ones(len(people)))
    ends, status, residuals = cv2.calcOpticalFlowPyrLK(
        before, grey, starts, None, winSize=_WINDOW, maxLevel=_LEVELS, criteria=_STOP
    )
    good = (status[:, 0] == 1) & (residuals[:, 0] < _MOST_RESIDUAL)

    shifts, found = np.zeros_like(joints), np.zeros_like(tried)
    shifts[tried], found[tried] = ends - starts, good
    trunk_found = found & _IS_TRUNK
    voters = np.where(trunk_found.sum(1, keepdims=True) >= _FEWEST_POINTS, trunk_found, found)
    body = _medians(shifts, voters)[:, None]
    travel = length(shifts - body) / sizes[:, None]
    found &= travel < _FASTEST_LIMB * elapsed
    shifts = np.where(found[..., None], shifts, body)
    shifts[:, sk.FACE] = shifts[:, sk.NOSE, None]

    lost_share = 1 - found.sum(1) / np.maximum(tried.sum(1), 1)
    doubts = (travel * found / _TRAVEL_LIMITS).max(1, initial=0) + _LOST_POINTS_DOUBT * lost_share
    return Flowed(_moved(people, shifts / scale, shown), found.sum(1) >= _FEWEST_POINTS, doubts)


def _medians(values: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """(N, 2) of each person's counted values (N, 17, 2); 0 where there are none."""
    ordered = np.sort(np.where(counted[..., None], values, np.inf), 1)
    people, counts = np.arange(len(values)), counted.sum(1)
    middle = ordered[people, np.maximum(counts - 1, 0) // 2] + ordered[people, counts // 2]
    return np.where(counts[:, None] > 0, middle / 2, 0)


def _moved(people: Detections, shifts: np.ndarray, shown: np.ndarray) -> Detections:
    """Each side of a box moves as the outermost joint on that side does."""
    keypoints = people.keypoints.copy()
    keypoints[..., :2] += shifts
    counted = (shown | ~shown.any(1, keepdims=True))[..., None]

    def extents(points: np.ndarray) -> np.ndarray:
        return np.concatenate([np.where(counted, points, np.inf).min(1), np.where(counted, points, -np.inf).max(1)], 1)

    corners = people.boxes + extents(keypoints[..., :2]) - extents(people.keypoints[..., :2])
    return Detections(corners, people.scores, keypoints)
