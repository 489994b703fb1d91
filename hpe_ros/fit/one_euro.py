"""The one-euro filter (Casiez et al., 2012): heavy smoothing for a still joint, and almost none for a fast one."""

import numpy as np

from hpe_ros.common.filters import low_pass_gain
from hpe_ros.common.geometry import length
from hpe_ros.common.records import Column, Records
from hpe_ros.common.skeleton import JOINT_COUNT

_STILL_CUTOFF_HZ = 0.7  # lower steadies a still joint, and makes a slow one lag
_CUTOFF_HZ_PER_SPEED = 9.0  # at 1 m/s; higher cuts a fast joint's lag, and lets more noise through
_SPEED_POWER = 1.5  # above the paper's 1, so that the speed which noise gives opens the filter less
_SPEED_CUTOFF_HZ = 2.5


class OneEuroState(Records):
    raw_joints = Column(float, JOINT_COUNT, 3)
    smooth_joints = Column(float, JOINT_COUNT, 3)
    joint_velocities = Column(float, JOINT_COUNT, 3)


def smooth(state: OneEuroState, joints: np.ndarray, intervals: np.ndarray, is_new: np.ndarray) -> np.ndarray:
    """Filters `joints` (N, 17, 3) in metres, which come `intervals` (N,) seconds after the last."""
    elapsed, known = intervals[:, None, None], ~is_new[:, None, None]
    smoothed, velocities = state.smooth_joints, state.joint_velocities
    # The rate is taken from the raw poses: the filter's own lag must not pass for speed.
    velocities += ((joints - state.raw_joints) / elapsed * known - velocities) * _gain(elapsed, _SPEED_CUTOFF_HZ)
    cutoff = _STILL_CUTOFF_HZ + _CUTOFF_HZ_PER_SPEED * length(velocities)[..., None] ** _SPEED_POWER
    smoothed += (joints - smoothed) * np.where(known, _gain(elapsed, cutoff), 1)
    state.raw_joints = joints
    return smoothed


def _gain(elapsed: np.ndarray, cutoff_hz: np.ndarray | float) -> np.ndarray:
    return low_pass_gain(elapsed, 1 / (2 * np.pi * cutoff_hz))
