"""Where each track has lately been, so that a late report is matched against its own moment."""

import numpy as np

from hpe_ros.common.records import Column, Records
from hpe_ros.fusion.pace import MAX_REPORT_AGE

_SPACING = 0.2  # seconds
_LENGTH = round(MAX_REPORT_AGE / _SPACING) + 1


class TrailState(Records):
    trail = Column(float, _LENGTH, 3)  # the mid-hip, oldest first


class Trail:
    """Keeps the stamps, which all tracks share."""

    def __init__(self) -> None:
        self._stamps: list[float] = []

    def note(self, state: TrailState, stamp: float, positions: np.ndarray, new: np.ndarray) -> None:
        """Call it once a step, with everyone's positions (T, 3). The `new` rows are taken to have stood there."""
        state.trail[new] = positions[new, None]
        if not self._stamps or stamp - self._stamps[-1] >= _SPACING:
            self._stamps = [*self._stamps, stamp][-_LENGTH:]
            state.trail = np.concatenate([state.trail[:, 1:], positions[:, None]], 1)

    def moved_since(self, state: TrailState, then: float, now: float, positions: np.ndarray) -> np.ndarray:
        """(T, 3) how far each track has come between two stamps. `positions` are those of `now`."""
        stamps = [*self._stamps, now]
        points = np.concatenate([state.trail[:, _LENGTH - len(self._stamps) :], positions[:, None]], 1)
        weights = np.array([np.interp(then, stamps, row) for row in np.eye(len(stamps))])
        return positions - weights @ points
