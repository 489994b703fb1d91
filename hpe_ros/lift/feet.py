"""Follows the lowest point of each standard body, measured from the camera along the floor frame's axes."""

import numpy as np

from hpe_ros.common.geometry import dot
from hpe_ros.common.records import Column, Records
from hpe_ros.common.skeleton import ANKLES, CLEARANCES, HIPS, JOINT_COUNT, KNEES, SHOULDERS
from hpe_ros.stages import Lifted

_FOOT_SIGMA = 0.03  # metres, of a lifted foot's height
_DROP_SIGMA = 0.02  # more, as a share of how far it is below the camera
_ROUGHNESS = 0.004  # metres off the plane for each metre of distance
_VERTICAL_SHARE = 0.4  # of an inferred foot's error: it is mostly unknown where along the floor it stands
_NOISE_SECONDS = 0.5  # how long an error in the lifted pose persists; frames closer together count as one
_OUTLIER_SIGMAS = 2.0  # at which a frame counts half
_FIRST_WEIGHT = 0.5
_MOST_WEIGHT = 12.0  # independent sightings; more would be slow to notice a step
# For each of three pairs, which joints belong to it. A body's size is sure only when one of each shows.
_WHOLE_BODY = np.stack([np.eye(JOINT_COUNT, dtype=bool)[pair].any(0) for pair in (SHOULDERS, HIPS, ANKLES)], 1)


class FeetState(Records):
    """Until the whole body has shown, the foot is the lifter's latest guess."""

    foot = Column(float, 3)  # the mean over the track
    foot_weight = Column(float)  # 0 until the whole body has shown
    recent_foot = Column(float, 3)
    guess_variance = Column(float)  # m^2
    legs_hidden = Column(bool)  # in the guess


def follow_feet(
    state: FeetState,
    lifted: Lifted,
    seen: np.ndarray,
    intervals: np.ndarray,
    normal: np.ndarray,
    floor_drops: np.ndarray,
) -> None:
    """Adds a sighting, whose joints are along the floor frame's axes. The floor should be `floor_drops` (N,) below."""
    people, lowest = np.arange(len(seen)), (lifted.joints @ normal - CLEARANCES).argmin(1)
    foot = lifted.joints[people, lowest]
    foot[:, 2] -= CLEARANCES[lowest]
    touching = seen[people, lowest] & (seen @ _WHOLE_BODY).all(1)
    first = state.foot_weight == 0
    independence = np.minimum(intervals / _NOISE_SECONDS, 1)

    # A jump or a stair disagrees with both the person's own past and the floor, and is left out.
    off_own_past = abs((foot - state.foot) @ normal)
    off_the_floor = abs(foot @ normal + floor_drops)
    outlying = np.minimum(off_own_past, off_the_floor) ** 2 / (_OUTLIER_SIGMAS**2 * foot_variances(foot))
    weight = touching * np.where(first, _FIRST_WEIGHT, independence / (1 + outlying**2))
    total = state.foot_weight + weight
    gains = weight / (total + 1e-12)
    if (guessed := total == 0).any():
        gains = np.where(guessed, np.where(state.guess_variance == 0, 1, independence), gains)
        inferred = _VERTICAL_SHARE * lifted.joint_errors[people, lowest] * ~seen[people, lowest]
        variance = foot_variances(foot) + inferred**2 + (lifted.range_sigmas * foot[:, 2]) ** 2
        state.guess_variance += (variance - state.guess_variance) * gains
        state.legs_hidden = ~seen[:, KNEES].any(1)
    state.foot += (foot - state.foot) * gains[:, None]
    state.foot_weight = np.minimum(total, _MOST_WEIGHT)
    state.recent_foot += (foot - state.recent_foot) * (touching * np.where(first, 1, independence))[:, None]


def foot_variances(feet: np.ndarray) -> np.ndarray:
    """(N,) m^2, of the height of one sighting of each foot (N, 3) above the floor's plane."""
    return _FOOT_SIGMA**2 + (_DROP_SIGMA * feet[:, 2]) ** 2 + _ROUGHNESS**2 * dot(feet, feet)


def mean_foot_variances(state: FeetState) -> np.ndarray:
    """Of the mean over the track. Half of the variance is the person's own, and never averages out."""
    measured = foot_variances(state.foot) * (0.5 + 0.5 / (state.foot_weight + 1e-9))
    return np.where(state.foot_weight > 0, measured, state.guess_variance)
