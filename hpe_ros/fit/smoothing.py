"""A one-euro filter on the pose: heavy smoothing for a still joint, and almost none for a fast one."""

import numpy as np

from hpe_ros.common.geometry import length
from hpe_ros.common.skeleton import JOINT_COUNT

STATE = [(name, float, (JOINT_COUNT, 3)) for name in ("raw_pose", "smooth_pose", "joint_velocities")]

_STILL_CUTOFF_HZ = 0.7
_CUTOFF_HZ_PER_SPEED = 9.0  # for each m/s
_SPEED_CUTOFF_HZ = 2.5


def smooth(tracks: np.ndarray, pose: np.ndarray) -> np.ndarray:
    gap = tracks["gap"][:, None, None]
    known = (tracks["sightings"] > 0)[:, None, None]
    smoothed, velocities = tracks["smooth_pose"], tracks["joint_velocities"]
    # The rate is taken from the raw poses: the filter's own lag must not pass for speed.
    velocities += ((pose - tracks["raw_pose"]) / gap * known - velocities) * _gain(_SPEED_CUTOFF_HZ, gap)
    cutoff = _STILL_CUTOFF_HZ + _CUTOFF_HZ_PER_SPEED * length(velocities)[..., None] ** 1.5
    smoothed += (pose - smoothed) * np.where(known, _gain(cutoff, gap), 1)
    tracks["raw_pose"] = pose
    return smoothed


def _gain(cutoff_hz: np.ndarray | float, gap: np.ndarray) -> np.ndarray:
    return 1 - np.exp(-2 * np.pi * cutoff_hz * gap)
