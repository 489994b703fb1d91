"""Measures people in an aligned depth image, by kernel voting and one step of mean shift.

Each of some forty points on a body says how much larger the person is than the standard body. Points in a
hole, past an edge or on something in front disagree with the rest, and are outvoted.
"""

from dataclasses import dataclass

import numpy as np

from hpe_ros.camera import Camera
from hpe_ros.common import skeleton as sk
from hpe_ros.common.geometry import length
from hpe_ros.common.images import depth_in_metres
from hpe_ros.frame import Detections

SENSOR_ERROR = 0.01  # one sigma, as a ratio of the range
_SCALE_LIMITS = (0.35, 1.3)  # from a toddler to the tallest adult
_KERNEL_METRES = 0.07  # within which two readings agree; wider lets something just in front pull the person
_KERNEL_GROWTH = 0.015  # more for each metre of range, as the sensor's noise grows
_SCALE_SIGMA = 0.08  # of the prior around the expected scale, as a ratio
# How plausible any other scale is. Someone of known size is more likely wholly covered than suddenly another size.
_UNMEASURED_PLAUSIBILITY, _MEASURED_PLAUSIBILITY = 0.02, 1e-4
_SUPPORT_POWER = 3  # higher trusts the votes more than the prior
_LEAST_SUPPORT = 0.15  # of the visible body
_LEAST_MERIT = 2e-4
_CONTRADICTING_SUPPORT = 0.6
_IMPOSSIBLE_SUPPORT = 0.9
_JOINT_GATE = 0.15  # metres; a reading further from its joint is something else
_JOINT_GAIN = 0.6  # how far a joint moves toward its own reading
_IN_FRONT = 1.12  # the ratio of distances from which one person counts as behind another
_NEAREST_POINT, _NEAREST_SKIN = 0.2, 0.05  # metres


def _body_points() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points as weights over the joints (P, 17), the first 17 being the joints; their radii in metres; their votes."""
    joints = np.eye(sk.JOINT_COUNT)
    joint_radii = np.repeat([0.01, 0.01, 0.04, 0.06, 0.04, 0.03, 0.09, 0.055, 0.04], [1] + [2] * 8)
    parents = np.r_[sk.SHOULDERS, sk.ELBOWS, sk.HIPS, sk.KNEES]
    limbs = (joints[parents] + joints[parents + 2]) / 2  # the middles of upper arms, forearms, thighs and shins
    limb_radii = np.repeat([0.045, 0.035, 0.075, 0.05], 2)
    limb_votes = np.repeat([0.3, 0.2, 1, 0.4], 2)
    trunk = sk.trunk_points(across=(0.25, 0.5, 0.75), down=(0.2, 0.45, 0.7, 0.95))
    radii = np.concatenate([joint_radii, limb_radii, np.full(len(trunk), 0.11)])
    votes = np.concatenate([np.full(sk.JOINT_COUNT, 0.25), limb_votes, np.ones(len(trunk))])
    return np.concatenate([joints, limbs, trunk]), radii, votes


_POINTS, _RADII, _VOTES = _body_points()
_JOINTS = slice(0, sk.JOINT_COUNT)


@dataclass(frozen=True)
class DepthFit:
    found: np.ndarray  # (N,)
    contradicted: np.ndarray  # (N,) the readings agree on a size that this person can't have
    is_impossible: np.ndarray  # (N,) they agree on a size that nobody has, as for a figure in a picture
    scales: np.ndarray  # (N,) the person's size over the standard body's
    joint_stretch: np.ndarray  # (N, 17) how much further along its ray each lifted joint belongs, as a ratio


def fit_depth(
    depth: np.ndarray,
    camera: Camera,
    detections: Detections,
    seen: np.ndarray,
    joints: np.ndarray,
    expected_scales: np.ndarray,
    measured_before: np.ndarray,
) -> DepthFit:
    """`joints` (N, 17, 3) are the standard bodies in the optical frame, and `expected_scales` the belief so far."""
    pixels = _POINTS @ detections.keypoints[..., :2]
    readings = _read(depth, camera, pixels)
    skin = _skin_depths(_POINTS @ joints)
    scales = readings / skin
    usable = (scales > _SCALE_LIMITS[0]) & (scales < _SCALE_LIMITS[1])
    covered = _on_someone_in_front(pixels, readings, detections.boxes, joints[..., 2].mean(1) * expected_scales)
    usable &= ~covered
    scales = np.where(usable, scales, 0)
    visible = _VOTES * (seen @ _POINTS.T > 0.99)
    is_impossible = _is_on_a_near_surface(readings, skin, visible * ~covered, visible.sum(1))
    weights = visible * usable

    # Each point's scale is a proposal, and every point votes on it: (N, proposals, voters).
    residuals = (scales[:, None, :] - scales[:, :, None]) * skin[:, None, :]
    bandwidths = _KERNEL_METRES + _KERNEL_GROWTH * skin[:, None, :]
    votes = weights[:, None, :] * np.exp(-0.5 * (residuals / bandwidths) ** 2)
    support = votes.sum(2) / np.maximum(visible.sum(1, keepdims=True), 1e-9)
    merit = support**_SUPPORT_POWER * _plausibility(scales, expected_scales, measured_before) * (weights > 0)

    people, best = np.arange(len(joints)), merit.argmax(1)
    found = (support[people, best] > _LEAST_SUPPORT) & (merit[people, best] > _LEAST_MERIT)
    backers = votes[people, best] + 1e-12
    scale = np.where(found, (backers * scales).sum(1) / backers.sum(1), expected_scales)

    stretch = scales[:, _JOINTS] / scale[:, None] - 1
    within_gate = np.exp(-((stretch * skin[:, _JOINTS] / _JOINT_GATE) ** 4)) * (weights[:, _JOINTS] > 0)
    return DepthFit(
        found=found,
        contradicted=~found & (support.max(1) > _CONTRADICTING_SUPPORT),
        is_impossible=is_impossible & ~found,
        scales=scale,
        joint_stretch=_JOINT_GAIN * stretch * within_gate * found[:, None],
    )


def _is_on_a_near_surface(readings: np.ndarray, skin: np.ndarray, votes: np.ndarray, total: np.ndarray) -> np.ndarray:
    """(N,): whether nearly all that shows of a body, head and all, is too near for even a toddler."""
    too_near = (readings > 0) & (readings < _SCALE_LIMITS[0] * skin)
    return np.asarray((votes * too_near).sum(1) > _IMPOSSIBLE_SUPPORT * total)


def _read(depth: np.ndarray, camera: Camera, pixels: np.ndarray) -> np.ndarray:
    """Metres at pixels of the colour image, whose resolution may differ."""
    height, width = depth.shape
    columns = ((pixels[..., 0] + 0.5) * (width / camera.width)).astype(int).clip(0, width - 1)
    rows = ((pixels[..., 1] + 0.5) * (height / camera.height)).astype(int).clip(0, height - 1)
    return depth_in_metres(depth[rows, columns])


def _plausibility(scales: np.ndarray, expected: np.ndarray, measured_before: np.ndarray) -> np.ndarray:
    z_scores = (scales / expected[:, None] - 1) / _SCALE_SIGMA
    otherwise = np.where(measured_before, _MEASURED_PLAUSIBILITY, _UNMEASURED_PLAUSIBILITY)
    return np.exp(-0.5 * z_scores**2) + otherwise[:, None]


def _skin_depths(points: np.ndarray) -> np.ndarray:
    """Where each point's ray first meets the body, taken as a ball around every point.

    Someone seen from the side hides most of their trunk and their far limbs behind the near ones.
    """
    ranges = np.maximum(length(points), _NEAREST_POINT)
    rays = points / ranges[..., None]
    along = rays @ points.swapaxes(1, 2)  # (N, rays, balls)
    half_chords_sq = _RADII**2 - (ranges[:, None] ** 2 - along**2)
    met = np.where(half_chords_sq > 0, along - np.sqrt(abs(half_chords_sq)), np.inf).min(2)
    return np.maximum(np.minimum(met, ranges) * rays[..., 2], _NEAREST_SKIN)


def _on_someone_in_front(
    pixels: np.ndarray, readings: np.ndarray, boxes: np.ndarray, distances: np.ndarray
) -> np.ndarray:
    """Points inside a nearer person's box, whose reading is closer to that person's distance."""
    covered = np.zeros(readings.shape, bool)
    behind, ahead = np.nonzero(distances[:, None] > _IN_FRONT * distances)
    inside = ((pixels[behind] > boxes[ahead, None, :2]) & (pixels[behind] < boxes[ahead, None, 2:])).all(2)
    halfway = (distances[behind] + distances[ahead])[:, None] / 2
    np.logical_or.at(covered, behind, inside & (readings[behind] < halfway))
    return covered
