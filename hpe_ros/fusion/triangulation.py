"""Joints from several cameras' rays, with the lifted pose as the prior.

Arrays are dense over people (N), joints (17) and cameras (V); a weight of 0 marks a ray that doesn't exist.
"""

from dataclasses import dataclass

import numpy as np

from hpe_ros.common.geometry import dot, length

_EYE = np.eye(3)
_ROUNDS = 2
_OUTLIER_SIGMAS = 3.0


@dataclass(frozen=True)
class Rays:
    origins: np.ndarray  # (N, 17, V, 3)
    directions: np.ndarray  # (N, 17, V, 3)
    weights: np.ndarray  # (N, 17, V) one over the variance across the ray, in metres


@dataclass(frozen=True)
class Prior:
    pose: np.ndarray  # (N, 17, 3) around the mid-hip, at the standard height
    sigmas: np.ndarray  # (N, 17) of the pose, along each axis
    body: np.ndarray  # (N, 4) the mid-hip and the scale
    information: np.ndarray  # (N, 4, 4) about the body


def triangulate(rays: Rays, prior: Prior) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The joints, their expected errors, the scales, and the covariance of the mid-hip and the scale."""
    # Joints move with the mid-hip one for one, and with the scale by their place in the pose.
    jacobians = np.concatenate([np.broadcast_to(_EYE, (*prior.pose.shape, 3)), prior.pose[..., None]], -1)
    stacked = jacobians.reshape(len(jacobians), -1, 4).swapaxes(1, 2)
    pose_weights = prior.sigmas[..., None] ** -2
    feet = rays.origins - rays.directions * dot(rays.origins, rays.directions)[..., None]  # nearest to the origin
    loose = rays.weights / (1 + rays.weights * prior.sigmas[..., None] ** 2)

    joints = (jacobians @ prior.body[:, None, :, None])[..., 0]
    trust = 1 / (1 + _misses(rays, feet, joints) * loose / (3 * _OUTLIER_SIGMAS) ** 2)
    for _ in range(_ROUNDS):
        matrices, vectors = _normal_equations(rays, feet, loose * trust)
        information = prior.information + stacked @ (matrices @ jacobians).reshape(len(jacobians), -1, 4)
        pull = prior.information @ prior.body[..., None] + stacked @ vectors.reshape(len(jacobians), -1, 1)
        body = np.linalg.solve(information, pull)
        expected = (jacobians @ body[:, None])[..., 0]
        # A ray that the placed pose contradicts is probably a swapped or misplaced joint.
        plausible = 1 / (1 + _misses(rays, feet, expected) * loose / _OUTLIER_SIGMAS**2)
        matrices, vectors = _normal_equations(rays, feet, rays.weights * np.sqrt(plausible * trust))
        matrices += pose_weights[..., None] * _EYE
        joints = np.linalg.solve(matrices, (vectors + pose_weights * expected)[..., None])[..., 0]
        trust = 1 / (1 + _misses(rays, feet, joints) * rays.weights / _OUTLIER_SIGMAS**2) ** 2
    errors = 1.6 * np.sqrt(3 / np.trace(matrices, axis1=-2, axis2=-1))
    return joints, errors, body[:, 3, 0], np.linalg.inv(information)


def _misses(rays: Rays, feet: np.ndarray, joints: np.ndarray) -> np.ndarray:
    """Squared distances from each joint to its rays."""
    apart = joints[:, :, None] - feet
    return np.maximum(length(apart) ** 2 - dot(apart, rays.directions) ** 2, 0)


def _normal_equations(rays: Rays, feet: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    weighted = rays.directions * weights[..., None]
    matrices = weights.sum(2)[..., None, None] * _EYE - weighted.swapaxes(-1, -2) @ rays.directions
    return matrices, (weights[..., None, :] @ feet)[..., 0, :]
