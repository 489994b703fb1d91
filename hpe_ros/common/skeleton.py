"""The 17 COCO joints, and the body that sizes are given for."""

import numpy as np

JOINT_NAMES = (
    "nose", "left_eye", "right_eye", "left_ear", "right_ear",
    "left_shoulder", "right_shoulder", "left_elbow", "right_elbow", "left_wrist", "right_wrist",
    "left_hip", "right_hip", "left_knee", "right_knee", "left_ankle", "right_ankle",
)  # fmt: skip
JOINT_COUNT = len(JOINT_NAMES)
(
    NOSE, LEFT_EYE, RIGHT_EYE, LEFT_EAR, RIGHT_EAR,
    LEFT_SHOULDER, RIGHT_SHOULDER, LEFT_ELBOW, RIGHT_ELBOW, LEFT_WRIST, RIGHT_WRIST,
    LEFT_HIP, RIGHT_HIP, LEFT_KNEE, RIGHT_KNEE, LEFT_ANKLE, RIGHT_ANKLE,
) = range(JOINT_COUNT)  # fmt: skip

FACE = slice(NOSE, LEFT_SHOULDER)
LIMB_JOINTS = slice(LEFT_SHOULDER, JOINT_COUNT)
EARS, SHOULDERS, ELBOWS, WRISTS, HIPS, KNEES, ANKLES = (
    slice(left, left + 2) for left in range(LEFT_EAR, JOINT_COUNT, 2)
)
MIRRORED = np.array([NOSE] + [joint + 1 if joint % 2 else joint - 1 for joint in range(1, JOINT_COUNT)])

_LEFT_BONES = [
    (NOSE, LEFT_EYE), (LEFT_EYE, LEFT_EAR), (LEFT_EAR, LEFT_SHOULDER),
    (LEFT_SHOULDER, LEFT_ELBOW), (LEFT_ELBOW, LEFT_WRIST), (LEFT_SHOULDER, LEFT_HIP),
    (LEFT_HIP, LEFT_KNEE), (LEFT_KNEE, LEFT_ANKLE),
]  # fmt: skip
_CROSS_BONES = [(LEFT_SHOULDER, RIGHT_SHOULDER), (LEFT_HIP, RIGHT_HIP)]
BONES = np.concatenate([_LEFT_BONES, MIRRORED[np.array(_LEFT_BONES)], _CROSS_BONES])
LEFT, RIGHT, CENTRE = range(3)
BONE_SIDES = np.repeat([LEFT, RIGHT, CENTRE], [len(_LEFT_BONES), len(_LEFT_BONES), len(_CROSS_BONES)])
SIDE_COLOURS_RGB = np.array([(255, 150, 30), (40, 160, 255), (225, 225, 225)])

# An average adult in shoes, in metres. The lifter's poses are for a body of this height.
STANDARD_HEIGHT = 1.72

# Nose, eyes and ears: forward, left and up from between the ears, in head widths.
FACE_SHAPE = np.array([(0.72, 0, -0.08), (0.56, 0.22, 0.14), (0.56, -0.22, 0.14), (0, 0.5, 0), (0, -0.5, 0)])

# How far each joint is above a floor that its part of the body rests on, in metres.
CLEARANCES = np.repeat([0.08, 0.08, 0.08, 0.07, 0.05, 0.04, 0.1, 0.06, 0.085], [1] + [2] * 8)

# A keypoint with less confidence than this counts as hidden.
SEEN_CONFIDENCE = 0.25


def midpoint(joints: np.ndarray, pair: slice) -> np.ndarray:
    """The point between a left and a right joint, for joints shaped (..., 17, D)."""
    return 0.5 * (joints[..., pair.start, :] + joints[..., pair.start + 1, :])


def trunk_points(across: tuple[float, ...], down: tuple[float, ...]) -> np.ndarray:
    """Rows of joint weights for a grid on the trunk: left to right, and shoulders to hips."""
    weights = np.zeros((len(down), len(across), JOINT_COUNT))
    sides = np.array([np.subtract(1, across), across]).T
    weights[..., SHOULDERS] = np.subtract(1, down)[:, None, None] * sides
    weights[..., HIPS] = np.array(down)[:, None, None] * sides
    return weights.reshape(-1, JOINT_COUNT)
