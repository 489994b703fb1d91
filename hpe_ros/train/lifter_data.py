"""Endless training sequences for the lifter: mocap bodies, seen by random cameras through a noisy detector."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from hpe_ros.common.geometry import columns, cross
from hpe_ros.common.skeleton import JOINT_COUNT
from hpe_ros.lift.virtual_camera import KNOWN_UP_SIGMA, UNKNOWN_UP_SIGMA, lifter_features
from hpe_ros.train.bodies import build_bodies
from hpe_ros.train.detector_noise import observe
from hpe_ros.train.motions import Motions
from hpe_ros.train.randomness import Randomness

STEPS = 12  # frames in a sequence
_HIP_HEIGHT = 0.9  # metres

# What the lifter must cope with. A wider range serves more cameras, and each a little worse.
_FRAME_RATES = (4.5, 65)  # Hz
_SPARSE_INTERVALS = (0.1, 0.3)  # seconds
_GAP_SHARE = 0.02  # of the frames come after a gap
_MEAN_GAP = 0.4  # seconds
_MAST_SHARE = 0.2
_MAST_HEIGHTS = (2.2, 9)  # metres
_ROBOT_HEIGHTS = (0.3, 2.2)  # metres
_USUAL_DISTANCE_SHARE = 0.75
_USUAL_DISTANCES = (1.8, 10)  # metres along the floor
_ALL_DISTANCES = (0.7, 40)
_MIN_DISTANCE = 0.6
_OVERCONFIDENT_SHARE = 0.12  # of the sequences have an up that is worse than its stated sigma
_OVERCONFIDENCE = 2.2  # by this factor


class Sequences(NamedTuple):
    """Arrays shaped (B, T, ...). The targets are in each frame's virtual camera."""

    features: np.ndarray  # the lifter's input
    elapsed: np.ndarray  # seconds since the frame before
    joints: np.ndarray  # (B, T, 17, 3) metres
    up: np.ndarray  # (B, T, 3) unit vectors
    usable: np.ndarray  # whether enough joints are seen


def draw_sequences(motions: Motions, rng: np.random.Generator, count: int) -> Sequences:
    """`count` new sequences of STEPS frames, each with its own body, motion, camera and detector."""
    elapsed = _frame_intervals(rng, count)
    random = Randomness(rng, np.cumsum(elapsed, 1) - elapsed[:, :1])
    camera_axes, distance = _cameras(random)
    joints = build_bodies(motions.draw(random), random) @ camera_axes
    joints[..., 2] += distance[..., None]
    true_up = camera_axes[:, :, 2]
    rays, confidence = observe(joints, random)
    up, up_sigma = _assumed_up(true_up, random)

    features, axes = lifter_features(
        rays.reshape(-1, JOINT_COUNT, 3),
        confidence.reshape(-1, JOINT_COUNT),
        up.reshape(-1, 3),
        up_sigma.repeat(STEPS),
    )
    axes = axes.reshape(count, STEPS, 3, 3)
    usable = (confidence > 0).sum(-1) >= 2
    return Sequences(
        features.reshape(count, STEPS, -1), elapsed, joints @ axes, (true_up[:, :, None] @ axes)[:, :, 0], usable
    )


def _frame_intervals(rng: np.random.Generator, count: int) -> np.ndarray:
    """5 to 60 Hz. Half the sequences start sparsely, so that a few steps teach the slow memories too."""
    slowest, fastest = _FRAME_RATES
    period = np.exp(rng.uniform(np.log(1 / fastest), np.log(1 / slowest), (count, 1)))
    sparse = np.arange(STEPS) < rng.integers(3, 8, (count, 1)) * (rng.random((count, 1)) < 0.5)
    elapsed = np.where(sparse, rng.uniform(*_SPARSE_INTERVALS, (count, STEPS)), period)
    missed = rng.random((count, STEPS)) < _GAP_SHARE
    return (elapsed + missed * rng.exponential(_MEAN_GAP, (count, STEPS))).astype(np.float32)


def _cameras(random: Randomness) -> tuple[np.ndarray, np.ndarray]:
    """Cameras that look at the hips, from knee height to a mast: their axes and distance."""
    on_mast = random.chance(_MAST_SHARE)
    height = np.where(on_mast, random.log_uniform(*_MAST_HEIGHTS), random.uniform(*_ROBOT_HEIGHTS)) - _HIP_HEIGHT
    usual = random.chance(_USUAL_DISTANCE_SHARE)
    reach = np.where(usual, random.log_uniform(*_USUAL_DISTANCES), random.log_uniform(*_ALL_DISTANCES))
    # Over the sequence, the camera moves nearer or further and circles the person, at about walking speed.
    reach = reach * np.exp(0.25 * random.normal() * random.times / np.maximum(reach / 3, 1))
    reach = np.maximum(reach, _MIN_DISTANCE)
    azimuth = random.uniform(0, 2 * np.pi) + random.normal() * random.times * 0.6 / np.maximum(reach, 2)
    depression = np.arctan2(height, reach)
    level = np.cos(depression)
    forward = np.stack([level * np.cos(azimuth), level * np.sin(azimuth), -np.sin(depression)], -1)
    right = np.stack([np.sin(azimuth), -np.cos(azimuth), np.zeros_like(azimuth)], -1)
    return columns(right, cross(forward, right), forward), np.hypot(height, reach)


def _assumed_up(true_up: np.ndarray, random: Randomness) -> tuple[np.ndarray, np.ndarray]:
    """Gravity as the pipeline believes it, and how sure it is. Cameras are pitched more often than rolled."""
    sigma = random.log_uniform(KNOWN_UP_SIGMA / 2, UNKNOWN_UP_SIGMA * 1.5).clip(KNOWN_UP_SIGMA, UNKNOWN_UP_SIGMA)
    true_sigma = sigma * np.where(random.chance(_OVERCONFIDENT_SHARE), _OVERCONFIDENCE, 1)
    spread = true_sigma * (1, 0, 0.3) + (0, 0, 0.015)  # radians of pitch, yaw and roll
    turn = Rotation.from_rotvec(spread * random.normal(3)[:, 0]).as_matrix()
    return true_up @ turn.swapaxes(1, 2).astype(np.float32), sigma
