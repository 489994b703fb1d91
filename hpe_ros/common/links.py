"""The links and the 20 moving joints of REP-155's body. At rest, every link has x forward and z up."""

from typing import NamedTuple

import numpy as np

LINK_NAMES = (
    "body", "waist", "torso", "head",
    "l_shoulder", "r_shoulder", "l_hip", "r_hip",
    "l_elbow", "r_elbow", "l_knee", "r_knee",
    "l_wrist", "r_wrist", "l_ankle", "r_ankle",
)  # fmt: skip
BODY, WAIST, TORSO, HEAD = range(4)
UPPER_LIMBS, LOWER_LIMBS, LIMB_ENDS = slice(4, 8), slice(8, 12), slice(12, 16)

HINGE_LIMIT = 2.5  # radians, of an elbow or a knee
WAIST_LIMITS = (-0.2, 1.0)
SHOULDER_YAW_LIMITS = (-2.1, 2.6)
_FREE = (-np.pi, np.pi)  # the limits of a ball joint are cones, which three ranges can't express


class Hinge(NamedTuple):
    name: str
    parent: str
    child: str
    axis: tuple[int, int, int]
    limits: tuple[float, float]


def _limb_hinges(side: str, sign: int) -> list[Hinge]:
    def name(part: str) -> str:
        return f"{side}_{part}"

    return [
        Hinge(name("y_shoulder"), "torso", name("y_shoulder"), (0, 0, -sign), SHOULDER_YAW_LIMITS),
        Hinge(name("p_shoulder"), name("y_shoulder"), name("p_shoulder"), (sign, 0, 0), _FREE),
        Hinge(name("r_shoulder"), name("p_shoulder"), name("shoulder"), (0, 0, sign), _FREE),
        Hinge(name("elbow"), name("shoulder"), name("elbow"), (0, -1, 0), (0, HINGE_LIMIT)),
        Hinge(name("y_hip"), "body", name("y_hip"), (0, 0, -1), _FREE),
        Hinge(name("p_hip"), name("y_hip"), name("p_hip"), (sign, 0, 0), (-np.pi / 2, np.pi / 2)),
        Hinge(name("r_hip"), name("p_hip"), name("hip"), (0, -1, 0), _FREE),
        Hinge(name("knee"), name("hip"), name("knee"), (0, -1, 0), (-HINGE_LIMIT, 0)),
    ]


HINGES = (
    Hinge("waist", "body", "waist", (0, 1, 0), WAIST_LIMITS),
    Hinge("r_head", "torso", "r_head", (1, 0, 0), _FREE),
    Hinge("y_head", "r_head", "y_head", (0, 0, 1), (-np.pi / 2, np.pi / 2)),
    Hinge("p_head", "y_head", "p_head", (0, -1, 0), _FREE),
    *_limb_hinges("l", 1),
    *_limb_hinges("r", -1),
)
ANGLE_NAMES = tuple(hinge.name for hinge in HINGES)
# The links that no moving joint carries, and their parents.
FIXED_PARENTS = {
    "torso": "waist", "head": "p_head",
    "l_wrist": "l_elbow", "r_wrist": "r_elbow", "l_ankle": "l_knee", "r_ankle": "r_knee",
}  # fmt: skip


def both_sides(joint: str) -> slice:
    """The left and the right one of a limb's joint, such as "elbow", among ANGLE_NAMES."""
    left, right = ANGLE_NAMES.index(f"l_{joint}"), ANGLE_NAMES.index(f"r_{joint}")
    return slice(left, right + 1, right - left)
