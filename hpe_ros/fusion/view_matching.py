"""Decides which of each camera's people is which fused track."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from hpe_ros.common.geometry import dot, length
from hpe_ros.common.skeleton import LIMB_JOINTS

_NEW_PERSON_COST = 13.0
_SAME_AS_BEFORE = 3.0  # the camera's own id was on this track last time
_SAME_PERSON_COST = 7.0  # below which two tracks that share no camera are one person
_SLACK = 0.07**2 * np.eye(3)  # calibration, and where each view puts the hips
_USUAL_POSE_GAP = 0.14  # metres between two views' lifted joints


class Candidates:
    """The fused tracks as one step knows them so far. Each camera's matches sharpen them for the next camera."""

    def __init__(
        self, positions: np.ndarray, covariances: np.ndarray, poses: np.ndarray, gaps: np.ndarray, cameras: int
    ) -> None:
        self._positions, self._covariances, self._poses, self._gaps = positions, covariances, poses, gaps
        self.members = np.full((len(positions), cameras), -1)  # for each camera, the index of its sighting

    def match(
        self, camera: int, positions: np.ndarray, covariances: np.ndarray, poses: np.ndarray, before: np.ndarray
    ) -> None:
        """`before` (tracks, sightings) marks the pairs of the last step. Unmatched sightings become new candidates."""
        costs = self._costs(positions, covariances, poses)
        costs[: len(before)] -= _SAME_AS_BEFORE * before
        gains = np.maximum(_NEW_PERSON_COST - costs, 0)
        rows, columns = linear_sum_assignment(gains, maximize=True)
        paired = gains[rows, columns] > 0
        rows, columns = rows[paired], columns[paired]
        self.members[rows, camera] = columns
        gain = self._covariances[rows] @ np.linalg.inv(self._covariances[rows] + covariances[columns] + _SLACK)
        self._positions[rows] += (gain @ (positions[columns] - self._positions[rows])[..., None])[..., 0]
        self._covariances[rows] -= gain @ self._covariances[rows]

        new = np.delete(np.arange(len(positions)), columns)
        if len(new):
            members = np.full((len(new), self.members.shape[1]), -1)
            members[:, camera] = new
            self.members, self._gaps = (
                np.concatenate([self.members, members]),
                np.concatenate([self._gaps, np.zeros(len(new))]),
            )
            self._positions = np.concatenate([self._positions, positions[new]])
            self._covariances = np.concatenate([self._covariances, covariances[new]])
            self._poses = np.concatenate([self._poses, poses[new]])

    def merge_doubles(self, seniority: np.ndarray) -> np.ndarray:
        """Gives a double's sightings to the senior track, whose `seniority` is lower. Returns the doubles."""
        shown = self.members >= 0
        order = np.argsort(np.concatenate([seniority, np.full(len(shown) - len(seniority), np.inf)]), kind="stable")
        order = order[shown[order].any(1)]
        apart = ~(shown[order] @ shown[order].T) & (length(self._positions[order, None] - self._positions[order]) < 1.5)
        doubles = np.zeros(len(shown), bool)
        if apart.any():
            costs = self._costs(self._positions[order], self._covariances[order], self._poses[order])[order]
            for senior, junior in order[np.argwhere(np.triu(apart & (costs < _SAME_PERSON_COST)))]:
                if not (
                    doubles[senior]
                    or doubles[junior]
                    or (np.minimum(self.members[senior], self.members[junior]) >= 0).any()
                ):
                    self.members[senior] = np.maximum(self.members[senior], self.members[junior])
                    self.members[junior], doubles[junior] = -1, True
        return doubles

    def _costs(self, positions: np.ndarray, covariances: np.ndarray, poses: np.ndarray) -> np.ndarray:
        """Roughly negative log odds. Only pairs that are near enough to matter are worked out."""
        apart = self._positions[:, None] - positions
        spreads = np.trace(self._covariances, axis1=1, axis2=2)[:, None] + np.trace(covariances, axis1=1, axis2=2)
        rows, columns = np.nonzero(dot(apart, apart) < 16 * spreads + 0.25)
        both, apart = self._covariances[rows] + covariances[columns] + _SLACK, apart[rows, columns]
        surprise = dot(apart, np.linalg.solve(both, apart[..., None])[..., 0])
        vagueness = 0.5 * np.log(np.linalg.det(both) / np.linalg.det(_SLACK))
        pose_gap = length(self._poses[rows, LIMB_JOINTS] - poses[columns, LIMB_JOINTS]).mean(1)
        costs = np.full((len(self._positions), len(positions)), 10 * _NEW_PERSON_COST)
        costs[rows, columns] = (
            5 * np.log1p(surprise / 8) + surprise / 10 + vagueness
            + 2 * np.log1p((pose_gap / _USUAL_POSE_GAP) ** 2 / (1 + 20 * self._gaps[rows]))
        )  # fmt: skip
        return costs
