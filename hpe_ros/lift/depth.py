"""Measures people in an aligned depth image.

Each of some forty points on a body says how much larger the person is than the lifted body. Points in a
hole, past an edge or on something in front disagree with the rest, and are outvoted.
"""

from dataclasses import dataclass

import numpy as np

from hpe_ros.camera import Camera
from hpe_ros.common import skeleton as sk
from hpe_ros.common.geometry import length
from hpe_ros.frame import Detections

SENSOR_ERROR = 0.01  # one sigma, as a ratio of the range
_SCALES = (0.35, 1.3)  # from a toddler to the tallest adult
_LEAST_SUPPORT = 0.15
_JOINT_GATE = 0.15  # metres


def _body_points() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Mixes of joints, the first 17 being the joints; how far under the skin each lies; and its say."""
    joints = np.eye(sk.JOINT_COUNT)
    joint_radii = np.repeat([0.01, 0.01, 0.04, 0.06, 0.04, 0.03, 0.09, 0.055, 0.04], [1] + [2] * 8)
    parents = np.r_[sk.SHOULDERS, sk.ELBOWS, sk.HIPS, sk.KNEES]
    limbs = (joints[parents] + joints[parents + 2]) / 2
    trunk = sk.trunk_points(across=(0.25, 0.5, 0.75), down=(0.2, 0.45, 0.7, 0.95))
    radii = np.r_[joint_radii, np.repeat([0.045, 0.035, 0.075, 0.05], 2), np.full(len(trunk), 0.11)]
    weights = np.r_[np.full(sk.JOINT_COUNT, 0.25), np.repeat([0.3, 0.2, 1, 0.4], 2), np.ones(len(trunk))]
    return np.concatenate([joints, limbs, trunk]), radii, weights


_POINTS, _RADII, _WEIGHTS = _body_points()


@dataclass(frozen=True)
class DepthFit:
    found: np.ndarray  # (N,)
    contradicted: np.ndarray  # (N,) the readings agree on a size that this person can't have
    scales: np.ndarray  # (N,) the person's size over the lifted body's
    joint_stretch: np.ndarray  # (N, 17) how much further along its ray each lifted joint belongs, as a ratio


def metres(samples: np.ndarray) -> np.ndarray:
    """REP-118: integers are millimetres and floats are metres. Anything that is no reading becomes 0."""
    if samples.dtype.kind in "ui":
        return np.where(samples == np.iinfo(np.uint16).max, 0, samples / 1000)
    return np.where(np.isfinite(samples) & (samples > 0), samples, 0).astype(float)


def fit_depth(
    depth: np.ndarray,
    camera: Camera,
    detections: Detections,
    seen: np.ndarray,
    joints: np.ndarray,
    expected: np.ndarray,
    measured_before: np.ndarray,
) -> DepthFit:
    """`joints` are the lifted ones in the optical frame, and `expected` the scales believed so far."""
    pixels = _POINTS @ detections.keypoints[..., :2]
    columns = ((pixels[..., 0] + 0.5) * (depth.shape[1] / camera.width)).astype(int).clip(0, depth.shape[1] - 1)
    rows = ((pixels[..., 1] + 0.5) * (depth.shape[0] / camera.height)).astype(int).clip(0, depth.shape[0] - 1)
    readings = metres(depth[rows, columns])
    skin = _skin_depths(_POINTS @ joints)
    scales = readings / skin
    on_body = _WEIGHTS * (seen @ _POINTS.T > 0.99)
    usable = (scales > _SCALES[0]) & (scales < _SCALES[1])
    usable &= ~_on_someone_in_front(pixels, readings, detections.boxes, joints[..., 2].mean(1) * expected)
    scales, weights = np.where(usable, scales, 0), on_body * usable

    apart = (scales[:, None, :] - scales[:, :, None]) * skin[:, None, :]
    tolerance = 0.07 + 0.015 * skin[:, None, :]
    votes = weights[:, None, :] * np.exp(-0.5 * (apart / tolerance) ** 2)
    support = votes.sum(2) / np.maximum(on_body.sum(1, keepdims=True), 1e-9)
    surprise = (scales / expected[:, None] - 1) / 0.08
    plausibility = np.exp(-0.5 * surprise**2) + np.where(measured_before, 1e-4, 0.02)[:, None]
    merit = support**3 * plausibility * (weights > 0)
    people, best = np.arange(len(joints)), merit.argmax(1)
    # A person whose size is known is more likely wholly covered than suddenly another size.
    found = (support[people, best] > _LEAST_SUPPORT) & (merit[people, best] > 2e-4)
    backers = votes[people, best] + 1e-12
    scale = np.where(found, (backers * scales).sum(1) / backers.sum(1), expected)

    stretch = (scales / scale[:, None] - 1)[:, : sk.JOINT_COUNT]
    trust = np.exp(-((stretch * skin[:, : sk.JOINT_COUNT] / _JOINT_GATE) ** 4)) * (weights[:, : sk.JOINT_COUNT] > 0)
    return DepthFit(found, ~found & (support.max(1) > 0.6), scale, 0.6 * stretch * trust * found[:, None])


def _skin_depths(points: np.ndarray) -> np.ndarray:
    """Where each point's ray first meets the body, taken as a ball around every point.

    Someone seen from the side hides most of their trunk and their far limbs behind the near ones.
    """
    ranges = np.maximum(length(points), 0.2)
    rays = points / ranges[..., None]
    along = rays @ points.swapaxes(1, 2)
    within = _RADII**2 - (ranges[:, None] ** 2 - along**2)
    met = np.where(within > 0, along - np.sqrt(abs(within)), np.inf).min(2)
    return np.maximum(np.minimum(met, ranges) * rays[..., 2], 0.05)


def _on_someone_in_front(
    pixels: np.ndarray, readings: np.ndarray, boxes: np.ndarray, distances: np.ndarray
) -> np.ndarray:
    """Points inside a nearer person's box, whose reading is closer to that person's distance."""
    covered = np.zeros(readings.shape, bool)
    behind, ahead = np.nonzero(distances[:, None] > 1.12 * distances)
    inside = ((pixels[behind] > boxes[ahead, None, :2]) & (pixels[behind] < boxes[ahead, None, 2:])).all(2)
    np.logical_or.at(covered, behind, inside & (readings[behind] < (distances[behind] + distances[ahead])[:, None] / 2))
    return covered
