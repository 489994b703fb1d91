"""REP-155's 20 joint angles, in the order of `links.HINGES`."""

import numpy as np

from hpe_ros.common.links import HINGES, SHOULDER_YAW_LIMITS


def joint_angles(waist: np.ndarray, head: np.ndarray, limbs: np.ndarray, bends: np.ndarray) -> np.ndarray:
    """`head` (N, 3, 3) and `limbs` (N, 4, 3, 3) are rotations from their parents, right limbs mirrored to the left."""
    angles = np.empty((len(waist), len(HINGES)))
    angles[:, 0] = waist
    angles[:, 1] = np.arctan2(head[:, 2, 1], head[:, 1, 1])
    angles[:, 2] = np.arcsin(-head[:, 0, 1].clip(-1, 1))
    angles[:, 3] = np.arctan2(-head[:, 0, 2], head[:, 0, 0])

    arms, legs = limbs[:, :2], limbs[:, 2:]
    yaw = np.arctan2(-arms[..., 0, 2], -arms[..., 1, 2])
    flipped = (yaw < SHOULDER_YAW_LIMITS[0]) | (yaw > SHOULDER_YAW_LIMITS[1])
    yaw -= np.copysign(np.pi, yaw) * flipped
    # For a hanging arm, yaw and roll turn about one axis, and only their difference is well defined.
    roll = yaw + np.arctan2(arms[..., 1, 0] - arms[..., 0, 1], arms[..., 0, 0] + arms[..., 1, 1])
    angles[:, 4::8] = yaw
    angles[:, 5::8] = np.arccos(arms[..., 2, 2].clip(-1, 1)) * (1 - 2 * flipped)
    angles[:, 6::8] = (roll + np.pi) % (2 * np.pi) - np.pi
    angles[:, 7::8] = bends[:, :2]
    angles[:, 8::8] = np.arctan2(legs[..., 0, 1], legs[..., 1, 1]) * (1, -1)  # REP-155 doesn't mirror this axis
    angles[:, 9::8] = np.arcsin(legs[..., 2, 1].clip(-1, 1))
    angles[:, 10::8] = np.arctan2(legs[..., 2, 0], legs[..., 2, 2])
    angles[:, 11::8] = -bends[:, 2:]
    return angles
