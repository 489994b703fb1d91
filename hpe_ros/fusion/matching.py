"""Decides which of each camera's people is which fused track: the Hungarian method, one camera after another.

Costs are roughly negative log odds, from the Mahalanobis distance between positions and from the likeness of poses.
"""

import numpy as np

from hpe_ros.common.filters import hungarian, student_t_cost
from hpe_ros.common.geometry import dot, length
from hpe_ros.common.skeleton import LIMB_JOINTS

_NEW_PERSON_COST = 13.0  # higher makes fewer doubles, and joins more neighbours
_SAME_AS_BEFORE = 3.0  # off the cost, where the camera's own id was on this track last time
_SAME_PERSON_COST = 7.0  # below which two tracks that share no camera are one person
_SAME_PERSON_METRES = 1.5  # and at most this far apart
_SLACK = 0.07**2 * np.eye(3)  # m^2: calibration, and where each camera puts the hips
_GATE_SIGMAS, _GATE_METRES = 4.0, 0.5  # pairs further apart aren't worked out
_PLACE_DOF = 8  # of the Student-t on the place, along the floor
_FAR_OFF_COST = 0.1  # for each unit of squared Mahalanobis distance, so that the heavy tail has an end
_POSE_SIGMA = 0.14  # metres between two cameras' lifted joints
_POSE_VARIANCE_GROWTH = 20.0  # per second unseen, in variances
_POSE_COST = 2.0


class Candidates:
    """The fused tracks as one step knows them so far. Each camera's matches sharpen them for the next camera."""

    def __init__(
        self, positions: np.ndarray, covariances: np.ndarray, poses: np.ndarray, unseen_for: np.ndarray, cameras: int
    ) -> None:
        self._positions, self._covariances, self._poses, self._unseen_for = positions, covariances, poses, unseen_for
        self.members = np.full((len(positions), cameras), -1)  # for each camera, the row of its sighting

    def match(
        self, camera: int, positions: np.ndarray, covariances: np.ndarray, poses: np.ndarray, before: np.ndarray
    ) -> None:
        """`before` (tracks, sightings) marks the pairs of the last step. Unmatched sightings become new candidates."""
        costs = self._costs(positions, covariances, poses)
        costs[: len(before)] -= _SAME_AS_BEFORE * before
        rows, columns = hungarian(costs, _NEW_PERSON_COST)
        self.members[rows, camera] = columns
        kalman_gain = self._covariances[rows] @ np.linalg.inv(self._covariances[rows] + covariances[columns] + _SLACK)
        self._positions[rows] += (kalman_gain @ (positions[columns] - self._positions[rows])[..., None])[..., 0]
        self._covariances[rows] -= kalman_gain @ self._covariances[rows]

        new = np.delete(np.arange(len(positions)), columns)
        if len(new):
            members = np.full((len(new), self.members.shape[1]), -1)
            members[:, camera] = new
            self.members = np.concatenate([self.members, members])
            self._unseen_for = np.concatenate([self._unseen_for, np.zeros(len(new))])
            self._positions = np.concatenate([self._positions, positions[new]])
            self._covariances = np.concatenate([self._covariances, covariances[new]])
            self._poses = np.concatenate([self._poses, poses[new]])

    def merge_doubles(self, ids: np.ndarray) -> np.ndarray:
        """Gives a double's sightings to the track with the lower of `ids`. Returns which candidates are doubles."""
        shown = self.members >= 0
        seniority = np.concatenate([ids, np.full(len(shown) - len(ids), np.inf)])
        order = np.argsort(seniority, kind="stable")
        order = order[shown[order].any(1)]
        share_a_camera = shown[order] @ shown[order].T
        near = length(self._positions[order, None] - self._positions[order]) < _SAME_PERSON_METRES
        possible = near & ~share_a_camera
        doubles = np.zeros(len(shown), bool)
        if not possible.any():
            return doubles
        costs = self._costs(self._positions[order], self._covariances[order], self._poses[order])[order]
        for senior, junior in order[np.argwhere(np.triu(possible & (costs < _SAME_PERSON_COST)))]:
            now_share_a_camera = (np.minimum(self.members[senior], self.members[junior]) >= 0).any()
            if not (doubles[senior] or doubles[junior] or now_share_a_camera):
                self.members[senior] = np.maximum(self.members[senior], self.members[junior])
                self.members[junior] = -1
                doubles[junior] = True
        return doubles

    def _costs(self, positions: np.ndarray, covariances: np.ndarray, poses: np.ndarray) -> np.ndarray:
        """(candidates, sightings)"""
        offsets = self._positions[:, None] - positions
        spreads = np.trace(self._covariances, axis1=1, axis2=2)[:, None] + np.trace(covariances, axis1=1, axis2=2)
        rows, columns = np.nonzero(dot(offsets, offsets) < _GATE_SIGMAS**2 * spreads + _GATE_METRES**2)
        innovation = offsets[rows, columns]
        innovation_covariance = self._covariances[rows] + covariances[columns] + _SLACK
        mahalanobis_sq = dot(innovation, np.linalg.solve(innovation_covariance, innovation[..., None])[..., 0])
        log_determinant = np.log(np.linalg.det(innovation_covariance) / np.linalg.det(_SLACK))
        place = student_t_cost(mahalanobis_sq, _PLACE_DOF, 2) + _FAR_OFF_COST * mahalanobis_sq + 0.5 * log_determinant

        pose_distance = length(self._poses[rows, LIMB_JOINTS] - poses[columns, LIMB_JOINTS]).mean(1)
        pose_variance = _POSE_SIGMA**2 * (1 + _POSE_VARIANCE_GROWTH * self._unseen_for[rows])
        costs = np.full(offsets.shape[:2], 10 * _NEW_PERSON_COST)
        costs[rows, columns] = place + _POSE_COST * np.log1p(pose_distance**2 / pose_variance)
        return costs
