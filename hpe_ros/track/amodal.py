"""The box of someone's whole body, of which a detector gives only the part that the people in front leave showing."""

import numpy as np

from hpe_ros.common import boxes
from hpe_ros.common.filters import low_pass_gain
from hpe_ros.common.records import Column
from hpe_ros.track.table import TrackState

_LEVEL_FEET = 0.03  # of a box's height; of two whose feet are this level, either may be in front
_SIZE_SECONDS = 0.3  # about half a stride
_COVERED_SECONDS = 2.0  # in which a size that nothing confirms gives way to that of the part which shows
_TOUCHING = 0.03  # of a box's size, by which a side may stop short of what hides the rest
_PREDICTION_SHARE = 0.6  # in the place of the box of someone who is buried
BURIED_SIGMA = 0.1  # metres that are added to the error of their place across the view
_SIDE_MIDDLES = np.array([(0, 0.5), (0.5, 0), (1, 0.5), (0.5, 1)])  # left, top, right, bottom
_OUTWARD = np.array([-1, -1, 1, 1])


class AmodalState(TrackState):
    whole_size = Column(float, 2)  # width and height
    whole_box = Column(float, 4)  # at the last sighting
    is_buried = Column(bool)  # covered at both sides then, so that the detection drifts with whoever is in front


def in_front(corners: np.ndarray, turns: int = 0) -> np.ndarray:
    """(N, N): whether the row's person may be in front of the column's, since their feet are no higher in the image."""
    feet, head = corners[:, (3 - turns) % 4], corners[:, (1 - turns) % 4]
    is_in_front = (feet[:, None] - feet) / (feet - head + 1e-9) > -_LEVEL_FEET
    np.fill_diagonal(is_in_front, False)
    return np.asarray(is_in_front)


def covered(points: np.ndarray, corners: np.ndarray, turns: int) -> np.ndarray:
    """Which of each person's points (N, K, 2) lie in the box of someone else, whose feet are lower in the image.

    `turns` are the clockwise quarter turns that set the image upright.
    """
    inside = boxes.contain(corners, points.reshape(-1, 2)).reshape(len(corners), *points.shape[:2])
    return np.asarray((inside & in_front(corners, turns)[..., None]).any(0))


def note_sighting(state: AmodalState, expected: np.ndarray, turns: int) -> None:
    """For all the tracks that were just seen, with their `expected` boxes.

    A box that has shrunk at a covered side gets back what it lost there.
    """
    sizes = boxes.sizes(state.box)
    beyond = state.box[:, None, :2] + sizes[:, None] * (_SIDE_MIDDLES + _TOUCHING * 2 * (_SIDE_MIDDLES - 0.5))
    is_cut = covered(beyond, state.box, turns)
    cuts = is_cut[:, :2].astype(int) + is_cut[:, 2:]
    lost = np.maximum(state.whole_size - sizes, 0) * (cuts > 0)
    elapsed = np.minimum(state.time_since_seen, _SIZE_SECONDS)[:, None]
    gains = low_pass_gain(elapsed, np.where(lost > 0, _COVERED_SECONDS, _SIZE_SECONDS))
    state.whole_size += (sizes - state.whole_size) * np.where(state.sightings[:, None] > 0, gains, 1)
    state.whole_box = state.box + _OUTWARD * is_cut * np.tile(lost / np.maximum(cuts, 1), 2)
    across = turns % 2
    state.is_buried = (cuts[:, across] == 2) & (state.sightings > 0)
    if state.is_buried.any():
        drift = boxes.centres(state.whole_box - expected)[:, across] * state.is_buried
        state.whole_box[:, across::2] -= _PREDICTION_SHARE * drift[:, None]
