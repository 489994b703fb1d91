"""What a 2D detector makes of a body: hidden joints, correlated noise, outliers and left-right swaps."""

import numpy as np

from hpe_ros.common import skeleton
from hpe_ros.common.geometry import cross, dot, length, unit
from hpe_ros.common.skeleton import EARS, FACE, HIPS, JOINT_COUNT, LIMB_JOINTS, SHOULDERS, midpoint
from hpe_ros.train.randomness import Randomness

_PAIRS = [1] + [2] * 8
_JOINT_NOISE = np.repeat(np.array([0.4, 0.4, 0.5, 0.8, 1.1, 1.3, 1.1, 1.0, 1.1], np.float32), _PAIRS)
# Head, shoulders, each arm, hips and each leg: the joints of one part err together.
_PART = np.array([0, 0, 0, 0, 0, 1, 1, 2, 3, 2, 3, 4, 4, 5, 6, 5, 6])
_IS_ARM = np.isin(_PART, (2, 3))
_IS_LEG = np.isin(_PART, (5, 6))
_SIDE = np.array([0] + [1, -1] * 8, np.float32)


def observe(joints: np.ndarray, random: Randomness) -> tuple[np.ndarray, np.ndarray]:
    """Unit rays and confidences (0 where hidden) for joints (B, T, 17, 3) in an upright optical frame."""
    level = random.log_uniform(0.005, 0.05, 1)
    joints = _as_detector_defines(joints, random, level)
    hips = midpoint(joints, HIPS)[:, :, None]
    flat = joints[..., :2] / np.maximum(joints[..., 2:], 0.1) * hips[..., 2:]  # metres, at the hips' depth
    behind, covered = _behind_own_body(joints, flat), _covered(flat, random)
    doubt = np.maximum(behind, covered)

    error = _noise(random) * (level * _JOINT_NOISE * (1 + 1.2 * behind + 2.0 * covered))[..., None]
    wild = random.drift(0.03, 0.3, JOINT_COUNT) + doubt + 12 * level > 3.0
    error += (wild * _JOINT_NOISE)[..., None] * 0.12 * random.drift(0.1, 1, JOINT_COUNT, 2)

    # Some detectors report a hidden joint with confidence, and others drop it.
    confidence = random.uniform(0.7, 1.05, 1) - doubt * random.uniform(0, 0.8, 1)
    confidence += random.uniform(0, 0.15, 1) * random.drift(0.05, 1, JOINT_COUNT)
    confidence -= random.uniform(0, 2, 1) * length(error)
    confidence[:, :, FACE] *= _face_visibility(joints, random)
    dropped = random.drift(0.03, 0.5, JOINT_COUNT) > random.uniform(1.3, 5, 1)
    hidden = dropped | _cut_off(joints, flat, random) | (covered & random.chance(0.5, 1))
    hidden |= (confidence < skeleton.SEEN_CONFIDENCE) | (joints[..., 2] < 0.25)
    hidden[:, :, FACE] |= random.chance(0.04, 1)
    confidence = np.where(random.chance(0.08, 1), np.float32(1), np.minimum(confidence, 1)) * ~hidden

    rays = unit(np.concatenate([flat + error, np.broadcast_to(hips[..., 2:], joints[..., 2:].shape)], -1))
    swapped = _swapped(random, level)
    rays = np.where(swapped[..., None], rays[:, :, skeleton.MIRRORED], rays)
    return rays, np.where(swapped, confidence[:, :, skeleton.MIRRORED], confidence)


def _as_detector_defines(joints: np.ndarray, random: Randomness, level: np.ndarray) -> np.ndarray:
    """Each detector has its own idea of where a joint is. Weak ones also draw limbs toward the usual pose."""
    joints = joints.copy()
    down = unit(midpoint(joints, HIPS) - midpoint(joints, SHOULDERS))[:, :, None]
    timidity = random.uniform(0, 3, 1, 1) * level[..., None]
    for first in (skeleton.LEFT_SHOULDER, skeleton.LEFT_HIP):
        root, middle, end = (joints[:, :, joint : joint + 2] for joint in (first, first + 2, first + 4))
        lower = unit(end - middle)
        end += lower * (0.025 * random.normal(1, 1) - 0.3 * level[..., None])
        middle += lower * 0.02 * random.normal(1, 1)
        for joint in (middle, end):
            joint += timidity * (root + down * length(joint - root)[..., None] - joint)
    for pair, along, across in ((SHOULDERS, 0.015, 0.07), (HIPS, 0.025, 0.15)):
        half = joints[:, :, pair] - midpoint(joints, pair)[:, :, None]
        joints[:, :, pair] += down * along * random.normal(1, 1) + half * across * (random.normal(1, 1) - 0.5)
    return joints


def _noise(random: Randomness) -> np.ndarray:
    return (
        random.uniform(0.1, 0.6, 1, 1) * random.white(JOINT_COUNT, 2)
        + 0.55 * random.drift(0.05, 1.5, JOINT_COUNT, 2)
        + 0.55 * random.drift(0.05, 3, _PART.max() + 1, 2)[:, :, _PART]
        + 0.3 * random.normal(JOINT_COUNT, 2)
    )


def _behind_own_body(joints: np.ndarray, flat: np.ndarray) -> np.ndarray:
    """0 to 1: behind the trunk, or on the far side of a body in profile."""
    hips, chest = midpoint(flat, HIPS)[:, :, None], midpoint(flat, SHOULDERS)[:, :, None]
    spine = chest - hips
    along = (dot(flat - hips, spine) / (dot(spine, spine) + 1e-6)).clip(-0.3, 1)
    over_trunk = length(flat - hips - along[..., None] * spine) < 0.17
    depth = joints[..., 2] - 0.5 * (midpoint(joints, HIPS) + midpoint(joints, SHOULDERS))[..., 2:]
    left = unit(joints[:, :, skeleton.LEFT_SHOULDER] - joints[:, :, skeleton.RIGHT_SHOULDER])
    far_side = ((left[..., 2:] * _SIDE - 0.7) * 2).clip(0, 1)
    behind = np.maximum(over_trunk * (depth * 6).clip(0, 1) * _IS_ARM, far_side)
    behind[:, :, FACE] = 0
    return behind


def _covered(flat: np.ndarray, random: Randomness) -> np.ndarray:
    """Behind an object or a person passing in front."""
    centre = 0.45 * random.drift(0.5, 4, 1, 2)
    radii = random.uniform(0.12, 0.35, 1, 2)
    radii[..., 1] *= random.uniform(1, 4, 1)
    return (length((flat - midpoint(flat, HIPS)[:, :, None] - centre) / radii) < 1) & random.chance(0.25, 1)


def _cut_off(joints: np.ndarray, flat: np.ndarray, random: Randomness) -> np.ndarray:
    """Beyond an edge of the image or under a table; the nearer the person, the likelier."""
    closeness = np.where(joints[:, :1, skeleton.LEFT_HIP, 2:] < 1.6, 3.0, 1.0)
    hidden = np.zeros(flat.shape[:-1], bool)
    for axis, sign, probability in ((1, 1, 0.17), (1, -1, 0.08), (0, 1, 0.03), (0, -1, 0.03)):
        reach = sign * flat[..., axis]
        low, high = reach.min(2, keepdims=True), reach.max(2, keepdims=True)
        edge = low + (high - low) * (random.uniform(0.2, 1, 1) + 0.1 * random.drift(0.5, 4, 1))
        hidden |= (reach > edge) & (random.uniform(0, 1, 1) < probability * closeness)
    return hidden


def _face_visibility(joints: np.ndarray, random: Randomness) -> np.ndarray:
    ears = midpoint(joints, EARS)
    left = unit(joints[:, :, skeleton.LEFT_EAR] - joints[:, :, skeleton.RIGHT_EAR])
    forward = unit(cross(cross(left, joints[:, :, skeleton.NOSE] - ears), left))
    toward = -unit(ears)
    facing = dot(forward, toward)[..., None] * np.array([1, 0.8, 0.8, 0, 0], np.float32)
    facing += dot(left, toward)[..., None] * np.array([0, 0.6, -0.6, 1, -1], np.float32)
    margin = facing + 0.3 + 0.15 * random.normal(1) + 0.15 * random.drift(0.05, 1, 5)
    return np.maximum((0.5 + margin * random.uniform(1, 5, 1)).clip(0, 1), random.chance(0.15, 1))


def _swapped(random: Randomness, level: np.ndarray) -> np.ndarray:
    legs, arms, body = np.moveaxis(random.drift(0.03, 0.3, 3, 1) + 12 * level[..., None], 2, 0)
    swapped = ((legs > 2.3) & _IS_LEG) | ((arms > 2.9) & _IS_ARM)
    swapped[:, :, LIMB_JOINTS] ^= body > 2.8
    return swapped
