"""What a 2D detector makes of a body: hidden joints, correlated noise, outliers and left-right swaps.

This is domain randomisation: each sequence draws its own detector. Lengths are metres at the person's distance, and the
ranges given to `drift` are seconds. A rare error occurs while a unit normal drift is above its threshold, so it lasts
for some frames. More noise makes the lifter more robust, and less exact on clean keypoints.
"""

import numpy as np

from hpe_ros.common import skeleton
from hpe_ros.common.geometry import cross, dot, length, unit
from hpe_ros.common.skeleton import EARS, FACE, HIPS, JOINT_COUNT, LIMB_JOINTS, SHOULDERS, midpoint
from hpe_ros.train.randomness import Randomness

_NOISE_LEVELS = (0.005, 0.05)  # metres, from the best detector to the worst
_BEHIND_BODY_NOISE = 1.2  # added to a joint's noise, in noise levels
_COVERED_NOISE = 2.0
_OUTLIER_SIGMA = 0.12  # metres
_TRUNK_RADIUS = 0.17  # metres
_MIN_DEPTH = 0.25  # metres; a nearer joint is hidden

# Thresholds of rare errors, in sigmas. A noisy detector reaches them sooner, by so many sigmas per metre of its level.
_OUTLIER_THRESHOLD = 3.0
_LEG_SWAP_THRESHOLD = 2.3
_ARM_SWAP_THRESHOLD = 2.9
_BODY_SWAP_THRESHOLD = 2.8
_SIGMAS_PER_LEVEL = 12

# Shares of the sequences.
_OCCLUDER_SHARE = 0.25
_DROPS_COVERED_SHARE = 0.5
_NO_FACE_SHARE = 0.04
_ALWAYS_FACE_SHARE = 0.15  # the detector reports a face from behind too
_NO_CONFIDENCE_SHARE = 0.08  # every reported joint has a confidence of 1
# Each edge that can cut a body off: the image axis, the side along it, and its share.
_EDGES = ((1, 1, 0.17), (1, -1, 0.08), (0, 1, 0.03), (0, -1, 0.03))

# Relative noise of the nose, and then of each pair of joints in COCO's order.
_PAIRS = [1] + [2] * 8
_JOINT_NOISE = np.repeat(np.array([0.4, 0.4, 0.5, 0.8, 1.1, 1.3, 1.1, 1.0, 1.1], np.float32), _PAIRS)
# Head, shoulders, each arm, hips and each leg: the joints of one part err together.
_PART = np.array([0, 0, 0, 0, 0, 1, 1, 2, 3, 2, 3, 4, 4, 5, 6, 5, 6])
_IS_ARM = np.isin(_PART, (2, 3))
_IS_LEG = np.isin(_PART, (5, 6))
_SIDE = np.array([0] + [1, -1] * 8, np.float32)


def observe(joints: np.ndarray, random: Randomness) -> tuple[np.ndarray, np.ndarray]:
    """Unit rays and confidences (0 where hidden) for joints (B, T, 17, 3) in an upright optical frame."""
    level = random.log_uniform(*_NOISE_LEVELS, 1)
    joints = _as_detector_defines(joints, random, level)
    hips = midpoint(joints, HIPS)[:, :, None]
    flat = joints[..., :2] / np.maximum(joints[..., 2:], 0.1) * hips[..., 2:]  # metres, at the hips' depth
    behind = _behind_own_body(joints, flat)
    covered = _covered(flat, random)
    occlusion = np.maximum(behind, covered)

    sigma = level * _JOINT_NOISE * (1 + _BEHIND_BODY_NOISE * behind + _COVERED_NOISE * covered)
    error = _noise(random) * sigma[..., None]
    outlier = random.drift(0.03, 0.3, JOINT_COUNT) + occlusion + _SIGMAS_PER_LEVEL * level > _OUTLIER_THRESHOLD
    error += (outlier * _JOINT_NOISE)[..., None] * _OUTLIER_SIGMA * random.drift(0.1, 1, JOINT_COUNT, 2)

    # Some detectors report a hidden joint with confidence, and others drop it.
    confidence = random.uniform(0.7, 1.05, 1) - occlusion * random.uniform(0, 0.8, 1)
    confidence += random.uniform(0, 0.15, 1) * random.drift(0.05, 1, JOINT_COUNT)
    confidence -= random.uniform(0, 2, 1) * length(error)
    confidence[:, :, FACE] *= _face_visibility(joints, random)
    dropped = random.drift(0.03, 0.5, JOINT_COUNT) > random.uniform(1.3, 5, 1)
    hidden = dropped | _cut_off(joints, flat, random) | (covered & random.chance(_DROPS_COVERED_SHARE, 1))
    hidden |= (confidence < skeleton.SEEN_CONFIDENCE) | (joints[..., 2] < _MIN_DEPTH)
    hidden[:, :, FACE] |= random.chance(_NO_FACE_SHARE, 1)
    confidence = np.where(random.chance(_NO_CONFIDENCE_SHARE, 1), np.float32(1), np.minimum(confidence, 1)) * ~hidden

    rays = unit(np.concatenate([flat + error, np.broadcast_to(hips[..., 2:], joints[..., 2:].shape)], -1))
    swapped = _swapped(random, level)
    rays = np.where(swapped[..., None], rays[:, :, skeleton.MIRRORED], rays)
    return rays, np.where(swapped, confidence[:, :, skeleton.MIRRORED], confidence)


def _as_detector_defines(joints: np.ndarray, random: Randomness, level: np.ndarray) -> np.ndarray:
    """Each detector has its own idea of where a joint is. Weak ones also draw limbs toward the usual pose."""
    joints = joints.copy()
    down = unit(midpoint(joints, HIPS) - midpoint(joints, SHOULDERS))[:, :, None]
    pull_down = random.uniform(0, 3, 1, 1) * level[..., None]
    for first in (skeleton.LEFT_SHOULDER, skeleton.LEFT_HIP):
        root, middle, end = (joints[:, :, joint : joint + 2] for joint in (first, first + 2, first + 4))
        lower = unit(end - middle)
        end += lower * (0.025 * random.normal(1, 1) - 0.3 * level[..., None])
        middle += lower * 0.02 * random.normal(1, 1)
        for joint in (middle, end):
            joint += pull_down * (root + down * length(joint - root)[..., None] - joint)
    for pair, along, across in ((SHOULDERS, 0.015, 0.07), (HIPS, 0.025, 0.15)):
        half = joints[:, :, pair] - midpoint(joints, pair)[:, :, None]
        joints[:, :, pair] += down * along * random.normal(1, 1) + half * across * (random.normal(1, 1) - 0.5)
    return joints


def _noise(random: Randomness) -> np.ndarray:
    """About unit variance, from jitter, each joint's drift, each body part's drift, and a constant bias."""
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
    over_trunk = length(flat - hips - along[..., None] * spine) < _TRUNK_RADIUS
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
    in_ellipse = length((flat - midpoint(flat, HIPS)[:, :, None] - centre) / radii) < 1
    return in_ellipse & random.chance(_OCCLUDER_SHARE, 1)


def _cut_off(joints: np.ndarray, flat: np.ndarray, random: Randomness) -> np.ndarray:
    """Beyond an edge of the image or under a table; the nearer the person, the likelier."""
    closeness = np.where(joints[:, :1, skeleton.LEFT_HIP, 2:] < 1.6, 3.0, 1.0)
    hidden = np.zeros(flat.shape[:-1], bool)
    for axis, sign, probability in _EDGES:
        reach = sign * flat[..., axis]
        low, high = reach.min(2, keepdims=True), reach.max(2, keepdims=True)
        edge = low + (high - low) * (random.uniform(0.2, 1, 1) + 0.1 * random.drift(0.5, 4, 1))
        hidden |= (reach > edge) & (random.uniform(0, 1, 1) < probability * closeness)
    return hidden


def _face_visibility(joints: np.ndarray, random: Randomness) -> np.ndarray:
    """0 to 1 for the nose, eyes and ears, by how far each is turned toward the camera."""
    ears = midpoint(joints, EARS)
    left = unit(joints[:, :, skeleton.LEFT_EAR] - joints[:, :, skeleton.RIGHT_EAR])
    forward = unit(cross(cross(left, joints[:, :, skeleton.NOSE] - ears), left))
    toward = -unit(ears)
    facing = dot(forward, toward)[..., None] * np.array([1, 0.8, 0.8, 0, 0], np.float32)
    facing += dot(left, toward)[..., None] * np.array([0, 0.6, -0.6, 1, -1], np.float32)
    margin = facing + 0.3 + 0.15 * random.normal(1) + 0.15 * random.drift(0.05, 1, 5)
    visibility = (0.5 + margin * random.uniform(1, 5, 1)).clip(0, 1)
    return np.maximum(visibility, random.chance(_ALWAYS_FACE_SHARE, 1))


def _swapped(random: Randomness, level: np.ndarray) -> np.ndarray:
    """Which joints are reported on the wrong side: the legs, the arms or the whole body."""
    legs, arms, body = np.moveaxis(random.drift(0.03, 0.3, 3, 1) + _SIGMAS_PER_LEVEL * level[..., None], 2, 0)
    swapped = ((legs > _LEG_SWAP_THRESHOLD) & _IS_LEG) | ((arms > _ARM_SWAP_THRESHOLD) & _IS_ARM)
    swapped[:, :, LIMB_JOINTS] ^= body > _BODY_SWAP_THRESHOLD
    return swapped
