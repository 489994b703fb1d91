"""Takes the depth of an outstretched arm from its foreshortening (Taylor, 2000).

The network gives the mean of the poses that fit an image. For an arm that may reach toward the camera or away from it,
that is a bent arm across the view, which points at nothing. So where shoulder, elbow and wrist are in line in the
image, the arm is made straight, and as deep as this person's arm length demands. Of the two arms that fit, the one
nearer to the network's and to where the person faces is taken.

Lengths are metres on a standard body.
"""

import numpy as np

from hpe_ros.common import skeleton as sk
from hpe_ros.common.filters import LONGEST_INTERVAL, low_pass_gain, shrunk
from hpe_ros.common.geometry import cross, dot, length, level_part, unit
from hpe_ros.common.records import Column, Records

_ARMS = slice(sk.LEFT_SHOULDER, sk.LEFT_HIP)
_USUAL_LENGTH = 0.54  # from the shoulder to the wrist
_USUAL_LENGTH_SECONDS = 0.1  # of sightings that it counts for
_LONGEST_MEMORY_SECONDS = 3.0
_ELBOW_SHARE = 0.535  # of the way along the arm
_HANGING_SLOPE = -0.93  # the sine of the elevation below which the network's arm hangs, and shows its length

# Pairs of values between which an arm goes from not being straightened to being so in full.
_SLOPES = (_HANGING_SLOPE, -0.89)
_RAISED_SLOPES = (0.55, 0.35)  # a raised arm points at nothing, and its two readings differ in height
_REACHES = (0.38, 0.42)  # of the network's arm
_ELBOW_MISSES = (0.07, 0.045)  # from its place on a straight arm, across the view

_LENGTH_SIGMA = 0.012  # an arm that seems shorter by less lies across the view
_USUAL_OUTWARD = 0.4  # a tangent: people point a little outward of where they face
_NETWORK_WEIGHT = 0.5  # of its arm against that usual aim, in choosing between toward and away
_SECONDS = 0.3  # of smoothing
_OUTWARD = np.array([[1], [-1]])


class ArmState(Records):
    arm_excess = Column(float)  # over the usual length
    arm_seconds = Column(float)  # for which that has been measured
    # For each arm, while it is straight:
    spans = Column(float, 2)  # across the view
    away = Column(float, 2)  # above 0, it reaches away from the camera
    was_straight = Column(bool, 2)


def straighten_arms(
    state: ArmState, joints: np.ndarray, rays: np.ndarray, seen: np.ndarray, up: np.ndarray, intervals: np.ndarray
) -> None:
    """Moves elbows and wrists in `joints` (N, 17, 3), in place. These and the unit `rays` start at the camera."""
    shown = seen[:, _ARMS].reshape(-1, 3, 2).all(1)
    arms = joints[:, sk.WRISTS] - joints[:, sk.SHOULDERS]
    reaches = length(arms)
    slopes = arms @ up / (reaches + 1e-9)
    on_rays = rays[:, _ARMS] * length(joints[:, _ARMS])[..., None]
    _learn_length(state, on_rays, shown & (slopes < _HANGING_SLOPE), intervals)

    weights = shown * _ramp(slopes, _SLOPES) * _ramp(slopes, _RAISED_SLOPES) * _ramp(reaches, _REACHES)
    if weights.any():
        shoulders, wrist_rays = on_rays[:, :2], rays[:, sk.WRISTS]
        elbows = shoulders + _ELBOW_SHARE * (on_rays[:, 4:] - shoulders)
        weights *= _ramp(length(cross(elbows, rays[:, sk.ELBOWS])), _ELBOW_MISSES)
    if weights.any():
        across = wrist_rays * dot(shoulders, wrist_rays)[..., None] - shoulders
        aims = _usual_aims(joints, up) + slopes[..., None] * up
        away = dot(aims + _NETWORK_WEIGHT * unit(arms), wrist_rays)
        gains = np.where(state.was_straight, low_pass_gain(intervals, _SECONDS)[:, None], 1)
        state.spans += (length(across) - state.spans) * gains
        state.away += (away - state.away) * gains
        depths = np.sign(state.away) * _depths(state.spans, _USUAL_LENGTH + state.arm_excess[:, None])
        straight = across + wrist_rays * depths[..., None]
        for pair, share in ((sk.ELBOWS, _ELBOW_SHARE), (sk.WRISTS, 1)):
            joints[:, pair] += weights[..., None] * (joints[:, sk.SHOULDERS] + share * straight - joints[:, pair])
    state.was_straight = weights > 0


def _learn_length(state: ArmState, arms: np.ndarray, hanging: np.ndarray, intervals: np.ndarray) -> None:
    """From the longer hanging arm, which is the less foreshortened. `arms` (N, 6, 3) are shoulders to wrists."""
    bones = length(arms[:, 2:] - arms[:, :4])
    longer = ((bones[:, :2] + bones[:, 2:]) * hanging).max(1)
    seconds = np.minimum(intervals, LONGEST_INTERVAL) * (longer > 0)
    state.arm_seconds = np.minimum(state.arm_seconds + seconds, _LONGEST_MEMORY_SECONDS)
    gains = seconds / (state.arm_seconds + _USUAL_LENGTH_SECONDS)
    state.arm_excess += (longer - _USUAL_LENGTH - state.arm_excess) * gains


def _usual_aims(joints: np.ndarray, up: np.ndarray) -> np.ndarray:
    """(N, 2, 3) level, for each arm: between where the chest and the head face."""
    left = unit(joints[:, sk.LEFT_SHOULDER] - joints[:, sk.RIGHT_SHOULDER])
    gaze = unit(joints[:, sk.NOSE] - sk.midpoint(joints, sk.EARS))
    ahead = unit(level_part(cross(left, up) + gaze, up))
    return unit(ahead[:, None] + _USUAL_OUTWARD * _OUTWARD * cross(up, ahead)[:, None])


def _depths(spans: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """By Pythagoras. A small shortfall is shrunk, since the root would make much depth out of a little noise."""
    shortfalls = shrunk(np.maximum(lengths - spans, 0), _LENGTH_SIGMA)
    return np.sqrt(shortfalls * (lengths + spans))


def _ramp(values: np.ndarray, ends: tuple[float, float]) -> np.ndarray:
    return ((values - ends[0]) / (ends[1] - ends[0])).clip(0, 1)
