"""Joints from several cameras' rays, by iteratively reweighted least squares (IRLS) with the lifted pose as the prior.

Arrays are dense over people (N), joints (17) and cameras (V); a weight of 0 marks a ray that doesn't exist.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hpe_ros.common.geometry import dot

MEAN_ERROR_PER_SIGMA = 1.6  # the mean length of a 3D error with that sigma along each axis
_ROUNDS = 2
_OUTLIER_SIGMAS = 3.0  # at which a ray counts half
_FIRST_OUTLIER_SIGMAS = 9.0  # before the body is placed, only a gross miss says anything
_EYE = np.eye(3)


@dataclass(frozen=True)
class Rays:
    origins: np.ndarray  # (N, 17, V, 3)
    directions: np.ndarray  # (N, 17, V, 3) unit vectors
    weights: np.ndarray  # (N, 17, V) one over the variance across the ray, in metres


@dataclass(frozen=True)
class Prior:
    pose: np.ndarray  # (N, 17, 3) around the mid-hip, at the standard height
    sigmas: np.ndarray  # (N, 17) of the pose, along each axis
    body: np.ndarray  # (N, 4) the mid-hip and the scale
    information: np.ndarray  # (N, 4, 4) about the body


class Triangulated(NamedTuple):
    joints: np.ndarray  # (N, 17, 3)
    errors: np.ndarray  # (N, 17) expected, in metres
    scales: np.ndarray  # (N,)
    covariances: np.ndarray  # (N, 4, 4) of the mid-hip and the scale


def from_prior(prior: Prior) -> Triangulated:
    """The answer with no rays."""
    hips, scales = prior.body[:, :3], prior.body[:, 3]
    joints = prior.pose * scales[:, None, None] + hips[:, None]
    return Triangulated(joints, MEAN_ERROR_PER_SIGMA * prior.sigmas, scales.copy(), np.linalg.inv(prior.information))


def triangulate(rays: Rays, prior: Prior) -> Triangulated:
    """Each round places and scales the whole pose, and then frees each joint. Keep the people near the origin."""
    count = len(prior.pose)
    # Joints move with the mid-hip one for one, and with the scale by their place in the pose.
    jacobians = np.concatenate([np.broadcast_to(_EYE, (*prior.pose.shape, 3)), prior.pose[..., None]], -1)
    transposed = jacobians.reshape(count, -1, 4).swapaxes(1, 2)
    pose_weights = prior.sigmas[..., None] ** -2
    anchors = rays.origins - rays.directions * dot(rays.origins, rays.directions)[..., None]  # nearest to the origin
    # Against the rigid pose, a ray is off by the pose's error as well as by its own.
    rigid_weights = rays.weights / (1 + rays.weights * prior.sigmas[..., None] ** 2)

    def cauchy_weights(joints: np.ndarray, weights: np.ndarray, sigmas: float) -> np.ndarray:
        offsets = joints[:, :, None] - anchors
        residuals_sq = np.maximum(dot(offsets, offsets) - dot(offsets, rays.directions) ** 2, 0)
        return 1 / (1 + residuals_sq * weights / sigmas**2)

    joints = (jacobians @ prior.body[:, None, :, None])[..., 0]
    trust = cauchy_weights(joints, rigid_weights, _FIRST_OUTLIER_SIGMAS)
    for _ in range(_ROUNDS):
        matrices, vectors = _normal_equations(rays.directions, anchors, rigid_weights * trust)
        information = prior.information + transposed @ (matrices @ jacobians).reshape(count, -1, 4)
        information_vector = prior.information @ prior.body[..., None] + transposed @ vectors.reshape(count, -1, 1)
        body = np.linalg.solve(information, information_vector)
        placed = (jacobians @ body[:, None])[..., 0]
        # A ray that the placed pose contradicts is probably a swapped or misplaced joint.
        plausible = cauchy_weights(placed, rigid_weights, _OUTLIER_SIGMAS)
        matrices, vectors = _normal_equations(rays.directions, anchors, rays.weights * np.sqrt(plausible * trust))
        matrices += pose_weights[..., None] * _EYE
        joints = np.linalg.solve(matrices, (vectors + pose_weights * placed)[..., None])[..., 0]
        trust = cauchy_weights(joints, rays.weights, _OUTLIER_SIGMAS) ** 2  # Geman-McClure
    errors = MEAN_ERROR_PER_SIGMA * np.sqrt(3 / np.trace(matrices, axis1=-2, axis2=-1))
    return Triangulated(joints, errors, body[:, 3, 0], np.linalg.inv(information))


def _normal_equations(
    directions: np.ndarray, anchors: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For the point nearest to each joint's rays: matrices (N, 17, 3, 3) and vectors (N, 17, 3)."""
    weighted = directions * weights[..., None]
    matrices = weights.sum(2)[..., None, None] * _EYE - weighted.swapaxes(-1, -2) @ directions
    return matrices, (weights[..., None, :] @ anchors)[..., 0, :]
