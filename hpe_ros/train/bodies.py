"""Puts bodies with a detector's joints, a face and varied proportions on bone directions."""

import numpy as np

from hpe_ros.common import skeleton
from hpe_ros.common.geometry import columns, cross, unit
from hpe_ros.train import mocap
from hpe_ros.train.motions import trunk_axes
from hpe_ros.train.randomness import Randomness

# Share of the body's height: an adult's mean, its relative scatter, and a small child's relative change.
_PROPORTIONS = {
    "shin": (0.234, 0.035, -0.08),
    "thigh": (0.240, 0.035, -0.10),
    "spine": (0.298, 0.035, 0.03),
    "neck": (0.108, 0.10, 0.20),
    "upper_arm": (0.168, 0.04, -0.05),
    "forearm": (0.147, 0.04, -0.05),
    "shoulders": (0.200, 0.07, 0.0),
    "hips": (0.135, 0.09, 0.05),
    "head": (0.088, 0.10, 0.40),
}
_CHILD_SHARE = 0.08  # of the bodies have a child's proportions
_FACE_SIGMA = 0.04  # scatter of the face's points, in head sizes
_MAX_HEAD_TURN = 1.3  # radians
_ANKLE_TO_EAR = ("shin", "thigh", "spine", "neck")
_SIDES = np.array([[0.5], [-0.5]], np.float32)


def build_bodies(directions: np.ndarray, random: Randomness) -> np.ndarray:
    """COCO joints (B, T, 17, 3) in metres from the mid-hip, at the standard height, from directions (B, T, 13, 3)."""
    size = _draw_sizes(random)

    def bone(index: int) -> np.ndarray:
        return directions[:, :, index, None]

    joints = np.empty((*directions.shape[:2], skeleton.JOINT_COUNT, 3), np.float32)
    chest = bone(mocap.SPINE) * size["spine"] * (1 + 0.015 * random.drift(0.3, 2, 1, 1))
    shoulders = joints[:, :, skeleton.SHOULDERS] = chest + bone(mocap.SHOULDER_LINE) * _SIDES * size["shoulders"]
    elbows = joints[:, :, skeleton.ELBOWS] = shoulders + directions[:, :, mocap.UPPER_ARMS] * size["upper_arm"]
    joints[:, :, skeleton.WRISTS] = elbows + directions[:, :, mocap.FOREARMS] * size["forearm"]
    hips = joints[:, :, skeleton.HIPS] = bone(mocap.HIP_LINE) * _SIDES * size["hips"]
    knees = joints[:, :, skeleton.KNEES] = hips + directions[:, :, mocap.THIGHS] * size["thigh"]
    joints[:, :, skeleton.ANKLES] = knees + directions[:, :, mocap.SHINS] * size["shin"]

    chest_forward = trunk_axes(directions)[..., 0]
    neck = unit(bone(mocap.NECK) + chest_forward[:, :, None] * (0.12 + 0.12 * random.normal(1, 1)))
    face_shape = skeleton.FACE_SHAPE + _FACE_SIGMA * random.normal(5, 3)
    face = face_shape @ _head_axes(directions, chest_forward, random).swapaxes(-1, -2)
    joints[:, :, skeleton.FACE] = chest + neck * size["neck"] + face * size["head"]
    return joints


def _draw_sizes(random: Randomness) -> dict[str, np.ndarray]:
    """Each bone's length in metres, scaled so that every body has the standard height."""
    youth = random.chance(_CHILD_SHARE, 1, 1) * random.uniform(0.3, 1.2, 1, 1)
    shares = {
        name: mean * (1 + scatter * random.normal(1, 1).clip(-2.5, 2.5) + child * youth)
        for name, (mean, scatter, child) in _PROPORTIONS.items()
    }
    usual = sum(_PROPORTIONS[name][0] for name in _ANKLE_TO_EAR)
    scale = skeleton.STANDARD_HEIGHT * usual / sum(shares[name] for name in _ANKLE_TO_EAR)
    return {name: share * scale for name, share in shares.items()}


def _head_axes(directions: np.ndarray, chest_forward: np.ndarray, random: Randomness) -> np.ndarray:
    """The mocap doesn't say where the head is turned, so it looks around at random."""
    nod = 0.08 + 0.2 * random.drift(0.5, 4, 1)
    up = unit(directions[:, :, mocap.HEAD_UP] + directions[:, :, mocap.SPINE] + 2 * nod * chest_forward)
    ahead = unit(cross(directions[:, :, mocap.SHOULDER_LINE], up))
    turn = (random.drift(0.5, 4, 1) * random.uniform(0.1, 0.6, 1)).clip(-_MAX_HEAD_TURN, _MAX_HEAD_TURN)
    forward = ahead * np.cos(turn) + cross(up, ahead) * np.sin(turn)
    return columns(forward, cross(up, forward), up)
