"""Decides which of each camera's people is which fused track: the Hungarian method, one camera after another.

Costs are roughly negative log odds, from the Mahalanobis distance between positions and from the likeness of poses.
"""

import numpy as np

from hpe_ros.common.filters import hungarian, student_t_cost
from hpe_ros.common.geometry import dot, length
from hpe_ros.common.skeleton import LIMB_JOINTS
from hpe_ros.fusion.camera_report import Sightings, add_doubt, travel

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
_NO_MATCH = 10 * _NEW_PERSON_COST


class Candidates:
    """The fused tracks as one step knows them so far. Each camera's matches sharpen them for the next camera."""

    def __init__(
        self, positions: np.ndarray, covariances: np.ndarray, poses: np.ndarray, unseen_for: np.ndarray, cameras: int
    ) -> None:
        self.positions = positions
        self._covariances = covariances
        self._poses = poses
        self._unseen_for = unseen_for
        self.members = np.full((len(positions), cameras), -1)  # for each camera, the row of its sighting

    def match(
        self,
        camera: int,
        sightings: Sightings,
        wanted: np.ndarray,
        age: float,
        before: np.ndarray,
        taken: np.ndarray,
        moved: np.ndarray | None,
    ) -> None:
        """Matches the `wanted` rows of a report that is `age` seconds old. Those left over become new candidates.

        `before` (tracks, wanted) marks the pairs of the last step, and `taken` (tracks,) those that may not be matched.
        A late report is compared with where the tracks were at its time: they have `moved` (tracks, 3) since.
        """
        found = sightings[wanted]
        present = found.positions + travel(found.velocities, age * ~found.fallen)
        positions, places = present, self.positions
        if moved is not None:
            positions, places = found.positions, places.copy()
            places[: len(moved)] -= moved
        covariances = found.covariances
        costs = self._costs(places, positions, covariances, found.poses, 0 if moved is None else age)
        costs[: len(before)] -= _SAME_AS_BEFORE * before
        costs[: len(taken)][taken] = _NO_MATCH
        rows, columns = hungarian(costs, _NEW_PERSON_COST)
        self.members[rows, camera] = wanted[columns]
        kalman_gain = self._covariances[rows] @ np.linalg.inv(self._covariances[rows] + covariances[columns] + _SLACK)
        self.positions[rows] += (kalman_gain @ (positions[columns] - places[rows])[..., None])[..., 0]
        self._covariances[rows] -= kalman_gain @ self._covariances[rows]

        if len(columns) < len(found):
            new = np.delete(np.arange(len(found)), columns)
            add_doubt(found, age)
            members = np.full((len(new), self.members.shape[1]), -1)
            members[:, camera] = wanted[new]
            self.members = np.concatenate([self.members, members])
            self._unseen_for = np.concatenate([self._unseen_for, np.zeros(len(new))])
            self.positions = np.concatenate([self.positions, present[new]])
            self._covariances = np.concatenate([self._covariances, found.covariances[new]])
            self._poses = np.concatenate([self._poses, found.poses[new]])

    def merge_doubles(self, ids: np.ndarray) -> np.ndarray:
        """Gives a double's sightings to the track with the lower of `ids`. Returns which candidates are doubles."""
        shown = self.members >= 0
        seniority = np.concatenate([ids, np.full(len(shown) - len(ids), np.inf)])
        order = np.argsort(seniority, kind="stable")
        order = order[shown[order].any(1)]
        share_a_camera = shown[order] @ shown[order].T
        near = length(self.positions[order, None] - self.positions[order]) < _SAME_PERSON_METRES
        possible = near & ~share_a_camera
        doubles = np.zeros(len(shown), bool)
        if not possible.any():
            return doubles
        costs = self._costs(self.positions, self.positions[order], self._covariances[order], self._poses[order])[order]
        for senior, junior in order[np.argwhere(np.triu(possible & (costs < _SAME_PERSON_COST)))]:
            now_share_a_camera = (np.minimum(self.members[senior], self.members[junior]) >= 0).any()
            if not (doubles[senior] or doubles[junior] or now_share_a_camera):
                self.members[senior] = np.maximum(self.members[senior], self.members[junior])
                self.members[junior] = -1
                doubles[junior] = True
        return doubles

    def _costs(
        self, places: np.ndarray, positions: np.ndarray, covariances: np.ndarray, poses: np.ndarray, age: float = 0.0
    ) -> np.ndarray:
        """(candidates, sightings), with the candidates at `places`."""
        offsets = places[:, None] - positions
        spreads = np.trace(self._covariances, axis1=1, axis2=2)[:, None] + np.trace(covariances, axis1=1, axis2=2)
        rows, columns = np.nonzero(dot(offsets, offsets) < _GATE_SIGMAS**2 * spreads + _GATE_METRES**2)
        innovation = offsets[rows, columns]
        innovation_covariance = self._covariances[rows] + covariances[columns] + _SLACK
        mahalanobis_sq = dot(innovation, np.linalg.solve(innovation_covariance, innovation[..., None])[..., 0])
        log_determinant = np.log(np.linalg.det(innovation_covariance) / np.linalg.det(_SLACK))
        place = student_t_cost(mahalanobis_sq, _PLACE_DOF, 2) + _FAR_OFF_COST * mahalanobis_sq + 0.5 * log_determinant

        pose_distance = length(self._poses[rows, LIMB_JOINTS] - poses[columns, LIMB_JOINTS]).mean(1)
        pose_variance = _POSE_SIGMA**2 * (1 + _POSE_VARIANCE_GROWTH * (self._unseen_for[rows] + age))
        costs = np.full(offsets.shape[:2], _NO_MATCH)
        costs[rows, columns] = place + _POSE_COST * np.log1p(pose_distance**2 / pose_variance)
        return costs
