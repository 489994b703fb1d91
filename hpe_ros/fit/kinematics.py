"""Analytic inverse kinematics: fits constant bones to each pose, within swing-twist joint limits."""

import numpy as np

from hpe_ros.common import links
from hpe_ros.common import skeleton as sk
from hpe_ros.common.filters import LONGEST_INTERVAL
from hpe_ros.common.geometry import columns, cross, dot, length, unit
from hpe_ros.common.records import Column, Records
from hpe_ros.fit.angles import joint_angles

_SPINE, _NECK, _SHOULDER_LINE, _HEAD_LEFT, _HEAD_FORWARD, _HIP_LINE = range(6)
_UPPER, _LOWER = slice(6, 10), slice(10, 14)  # each: left arm, right arm, left leg, right leg
_BONE_COUNT = 14
_LIMB_ROOTS = np.r_[sk.SHOULDERS, sk.HIPS]
_LIMB_MIDDLES, _LIMB_ENDS = _LIMB_ROOTS + 2, _LIMB_ROOTS + 4
_THIGHS = slice(8, 10)


class SkeletonState(Records):
    bones = Column(float, _BONE_COUNT)  # their lengths
    bone_weights = Column(float, _BONE_COUNT)
    joints = Column(float, sk.JOINT_COUNT, 3)  # around the mid-hip, at the standard height
    rotations = Column(float, len(links.LINK_NAMES), 3, 3)
    angles = Column(float, len(links.HINGES))


def _bone_matrix() -> np.ndarray:
    """(14, 17): each bone's vector, as weights over the joints."""
    joint = np.eye(sk.JOINT_COUNT)
    ears, chest, hips = (sk.midpoint(joint, pair) for pair in (sk.EARS, sk.SHOULDERS, sk.HIPS))
    face = 0.6 * joint[sk.NOSE] + 0.2 * (joint[sk.LEFT_EYE] + joint[sk.RIGHT_EYE])  # level with the ears
    across_eyes_and_ears = joint[sk.LEFT_EYE] - joint[sk.RIGHT_EYE] + joint[sk.LEFT_EAR] - joint[sk.RIGHT_EAR]
    bones = np.empty((_BONE_COUNT, sk.JOINT_COUNT))
    bones[_SPINE] = chest - hips
    bones[_NECK] = ears - chest
    bones[_SHOULDER_LINE] = joint[sk.LEFT_SHOULDER] - joint[sk.RIGHT_SHOULDER]
    bones[_HEAD_LEFT] = across_eyes_and_ears / (across_eyes_and_ears[sk.FACE] @ sk.FACE_SHAPE[:, 1])  # one head width
    bones[_HEAD_FORWARD] = face - ears
    bones[_HIP_LINE] = joint[sk.LEFT_HIP] - joint[sk.RIGHT_HIP]
    bones[_UPPER] = joint[_LIMB_MIDDLES] - joint[_LIMB_ROOTS]
    bones[_LOWER] = joint[_LIMB_ENDS] - joint[_LIMB_MIDDLES]
    return bones


_BONES = _bone_matrix()
_BONE_ENDS = (abs(_BONES) / abs(_BONES).sum(1, keepdims=True)).T
_TWINS = [*range(6), 7, 6, 9, 8, 11, 10, 13, 12]  # each bone's counterpart on the other side
_BOTH_SIDES = (np.eye(_BONE_COUNT) + np.eye(_BONE_COUNT)[_TWINS]) / 2
_MIRROR = np.array([(1, 1, 1), (1, -1, 1)] * 2)
_MIRROR_ROTATION = _MIRROR[:, :, None] * _MIRROR[:, None, :]
_LIMB_PARENTS = np.array([links.TORSO, links.TORSO, links.BODY, links.BODY])
_BENDS_FORWARD = np.array([[1], [1], [-1], [-1]])

# A left limb swings within a cone around the middle of its range, and twists around the way it bends there.
_SWING_MIDDLES = unit(np.repeat([(0.5, 0.75, -0.43), (0.6, 0.25, -0.76)], 2, 0))
_SWING_LIMITS = np.radians([125, 125, 95, 95])
_USUAL_BENDS = unit(cross(_SWING_MIDDLES, cross(np.repeat([(0.7, -0.4, 0.6), (-1, 0, -0.6)], 2, 0), _SWING_MIDDLES)))
_TWIST_LIMITS = np.radians([115, 115, 80, 80])
_NEARLY_STRAIGHT = 0.04  # such a limb shows no twist, so it is drawn to the usual one
_TRUNK_TWIST_LIMIT, _HEAD_LIMIT = np.radians(75), np.radians(80)
_SEEMINGLY_BACKWARD = 0.2  # a sine; a hinge that seems bent back by less is straight, not twisted half a turn
_HIP_EXTENSION = 0.2  # radians that the thighs can go behind the pelvis
_LEAST_JOINT_ERROR = 0.02  # metres, so that no one frame decides a bone's length
_SIDES = np.array([[0.5], [-0.5]])


def fit(
    state: SkeletonState, pose: np.ndarray, joint_errors: np.ndarray, intervals: np.ndarray, up: np.ndarray
) -> None:
    """Sets each track's bones, joints, link rotations and joint angles from a pose (N, 17, 3) around the mid-hip."""
    vectors = _BONES @ pose
    lengths = length(vectors)
    bones = _learn_bones(state, lengths, joint_errors, intervals)[..., None]
    directions = vectors / (lengths[..., None] + 1e-9)
    rotations, fitted = state.rotations, state.joints
    waist = _fit_trunk(rotations, directions, up)

    chest = directions[:, _SPINE, None] * bones[:, _SPINE, None]
    fitted[:, sk.SHOULDERS] = chest + rotations[:, links.TORSO, None, :, 1] * _SIDES * bones[:, _SHOULDER_LINE, None]
    fitted[:, sk.HIPS] = rotations[:, links.BODY, None, :, 1] * _SIDES * bones[:, _HIP_LINE, None]
    face = sk.FACE_SHAPE @ rotations[:, links.HEAD].swapaxes(1, 2) * bones[:, _HEAD_LEFT, None]
    fitted[:, sk.FACE] = chest + directions[:, _NECK, None] * bones[:, _NECK, None] + face

    # Each bone aims at its joint from where the fit has put its parent, so errors don't add up along a limb.
    parents, roots = rotations[:, _LIMB_PARENTS], fitted[:, _LIMB_ROOTS]
    upper = unit(pose[:, _LIMB_MIDDLES] - roots)
    lower = unit(pose[:, _LIMB_ENDS] - roots - upper * bones[:, _UPPER])
    limbs, bends = _fit_limbs(_local(upper, parents), _local(lower, parents))
    rotations[:, links.UPPER_LIMBS] = uppers = parents @ (limbs * _MIRROR_ROTATION)
    rotations[:, links.LOWER_LIMBS] = rotations[:, links.LIMB_ENDS] = _pitched(uppers, -bends * _BENDS_FORWARD[:, 0])
    fitted[:, _LIMB_MIDDLES] = middles = roots - uppers[..., 2] * bones[:, _UPPER]
    fitted[:, _LIMB_ENDS] = middles - rotations[:, links.LOWER_LIMBS, :, 2] * bones[:, _LOWER]
    head = rotations[:, links.TORSO].swapaxes(1, 2) @ rotations[:, links.HEAD]
    state.angles = joint_angles(waist, head, limbs, bends)


def _learn_bones(
    state: SkeletonState, lengths: np.ndarray, joint_errors: np.ndarray, intervals: np.ndarray
) -> np.ndarray:
    """The mean over the whole track, alike on both sides, trusting well-seen joints most."""
    seconds = np.minimum(intervals, LONGEST_INTERVAL)[:, None]
    weights = seconds / (joint_errors @ _BONE_ENDS + _LEAST_JOINT_ERROR) ** 2
    state.bone_weights += weights @ _BOTH_SIDES
    state.bones += (weights * (lengths - state.bones)) @ _BOTH_SIDES / state.bone_weights
    return state.bones


def _fit_trunk(rotations: np.ndarray, directions: np.ndarray, up: np.ndarray) -> np.ndarray:
    """Sets the body, waist, torso and head. Returns the waist's angle."""
    spine = directions[:, _SPINE]
    forward = unit(cross(directions[:, _HIP_LINE], spine))
    hip_line = cross(spine, forward)
    rotations[:, links.WAIST] = waist = columns(forward, hip_line, spine)
    # Joints don't show the pelvis's own pitch. It stays as upright as the waist and the thighs allow.
    lean = np.arctan2(-forward @ up, spine @ up)
    thighs = directions[:, _THIGHS].sum(1)
    fold = np.arctan2(dot(thighs, forward), -dot(thighs, spine))
    angle = np.minimum(lean, np.maximum(fold, 0) + _HIP_EXTENSION).clip(*links.WAIST_LIMITS)
    rotations[:, links.BODY] = _pitched(waist, -angle)

    left = _within_cone(directions[:, _SHOULDER_LINE], hip_line, _TRUNK_TWIST_LIMIT)
    forward = unit(cross(left, spine))
    rotations[:, links.TORSO] = columns(forward, left, cross(forward, left))

    left = _within_cone(directions[:, _HEAD_LEFT], left, _HEAD_LIMIT)
    crown = unit(cross(_within_cone(directions[:, _HEAD_FORWARD], forward, _HEAD_LIMIT), left))
    rotations[:, links.HEAD] = columns(cross(left, crown), left, crown)
    return angle


def _fit_limbs(upper: np.ndarray, lower: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The upper bones' rotations and the hinges' bends, within their limits, with every limb as a left one."""
    upper = _within_cone(upper, _SWING_MIDDLES, _SWING_LIMITS)
    # The usual way to bend, carried along the shortest arc from the middle of the cone.
    carried = dot(upper, _USUAL_BENDS) / (1 + dot(upper, _SWING_MIDDLES))
    usual = _USUAL_BENDS - carried[..., None] * (upper + _SWING_MIDDLES)
    aside = cross(upper, usual)
    ahead, sideways = dot(lower, usual), dot(lower, aside)
    backward = np.minimum(np.maximum(-ahead, 0), _SEEMINGLY_BACKWARD)
    twist = np.arctan2(sideways, ahead + backward + _NEARLY_STRAIGHT).clip(-_TWIST_LIMITS, _TWIST_LIMITS)
    bend = usual * np.cos(twist)[..., None] + aside * np.sin(twist)[..., None]
    bends = np.minimum(np.arctan2(np.maximum(dot(lower, bend), 0), dot(lower, upper)), links.HINGE_LIMIT)
    forward = bend * _BENDS_FORWARD
    return columns(forward, cross(forward, upper), -upper), bends


def _local(directions: np.ndarray, parents: np.ndarray) -> np.ndarray:
    return (directions[..., None, :] @ parents)[..., 0, :] * _MIRROR


def _pitched(rotations: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Turned about their own y axes."""
    cos, sin = np.cos(angles)[..., None], np.sin(angles)[..., None]
    x, z = rotations[..., 0], rotations[..., 2]
    return columns(x * cos - z * sin, rotations[..., 1], x * sin + z * cos)


def _within_cone(directions: np.ndarray, middles: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """The nearest directions that are within `limits` radians of `middles`."""
    along = dot(directions, middles)
    outside = along < np.cos(limits)
    if not outside.any():
        return directions
    limits = np.asarray(limits)[..., None]
    rim = middles * np.cos(limits) + unit(directions - along[..., None] * middles) * np.sin(limits)
    return np.where(outside[..., None], rim, directions)
