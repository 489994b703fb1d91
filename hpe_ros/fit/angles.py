"""REP-155's 20 joint angles, as Euler angles about the axes of `links.HINGES`."""

import numpy as np

from hpe_ros.common.links import ANGLE_NAMES, SHOULDER_YAW_LIMITS, both_sides

_WAIST, _HEAD_ROLL, _HEAD_YAW, _HEAD_PITCH = map(ANGLE_NAMES.index, ("waist", "r_head", "y_head", "p_head"))
_SHOULDER_YAW, _SHOULDER_PITCH, _SHOULDER_ROLL = map(both_sides, ("y_shoulder", "p_shoulder", "r_shoulder"))
_HIP_YAW, _HIP_PITCH, _HIP_ROLL = map(both_sides, ("y_hip", "p_hip", "r_hip"))
_ELBOW, _KNEE = map(both_sides, ("elbow", "knee"))
_ARMS, _LEGS = slice(0, 2), slice(2, 4)


def joint_angles(waist: np.ndarray, head: np.ndarray, limbs: np.ndarray, bends: np.ndarray) -> np.ndarray:
    """(N, 20) radians.

    `head` (N, 3, 3) and `limbs` (N, 4, 3, 3) are rotations from their parents, right limbs mirrored to the left.
    `waist` (N,) and `bends` (N, 4), of the elbows and knees, are angles already.
    """
    angles = np.empty((len(waist), len(ANGLE_NAMES)))
    angles[:, _WAIST] = waist
    angles[:, _HEAD_ROLL] = np.arctan2(head[:, 2, 1], head[:, 1, 1])
    angles[:, _HEAD_YAW] = np.arcsin(-head[:, 0, 1].clip(-1, 1))
    angles[:, _HEAD_PITCH] = np.arctan2(-head[:, 0, 2], head[:, 0, 0])

    arms = limbs[:, _ARMS]
    yaw = np.arctan2(-arms[..., 0, 2], -arms[..., 1, 2])
    pitch = np.arccos(arms[..., 2, 2].clip(-1, 1))
    # Half a turn of yaw with the pitch negated is the same rotation.
    flipped = (yaw < SHOULDER_YAW_LIMITS[0]) | (yaw > SHOULDER_YAW_LIMITS[1])
    yaw -= np.copysign(np.pi, yaw) * flipped
    # For a hanging arm, yaw and roll turn about one axis, and only their difference is well defined.
    roll = yaw + np.arctan2(arms[..., 1, 0] - arms[..., 0, 1], arms[..., 0, 0] + arms[..., 1, 1])
    angles[:, _SHOULDER_YAW] = yaw
    angles[:, _SHOULDER_PITCH] = np.where(flipped, -pitch, pitch)
    angles[:, _SHOULDER_ROLL] = (roll + np.pi) % (2 * np.pi) - np.pi
    angles[:, _ELBOW] = bends[:, _ARMS]

    legs = limbs[:, _LEGS]
    angles[:, _HIP_YAW] = np.arctan2(legs[..., 0, 1], legs[..., 1, 1]) * (1, -1)  # REP-155 doesn't mirror this axis
    angles[:, _HIP_PITCH] = np.arcsin(legs[..., 2, 1].clip(-1, 1))
    angles[:, _HIP_ROLL] = np.arctan2(legs[..., 2, 0], legs[..., 2, 2])
    angles[:, _KNEE] = -bends[:, _LEGS]
    return angles
