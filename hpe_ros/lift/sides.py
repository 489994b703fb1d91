"""Mends left-right swaps. A detector that can't make out a face may label a whole body as seen from the other side.

A real turn takes the shoulders through a profile, at a limited rate. A swap reverses them between two frames. The
earlier labelling may be the wrong one, so a detector that insists gets its way.
"""

from dataclasses import replace

import numpy as np

from hpe_ros.common import skeleton as sk
from hpe_ros.common.geometry import dot, length
from hpe_ros.common.records import Column, PerTrack, Records
from hpe_ros.stages import Matched

_FASTEST_TURN = 5.0  # rad/s; lower mends more swaps at low frame rates, and delays a fast spin
_TURN_NOISE = 0.6  # radians that the shoulders may seem to turn in no time
_WIDTH_PER_TRUNK, _WIDTH_PER_NECK = 0.65, 1.5  # of the shoulders, seen from the front
_PATIENCE_SECONDS = (0.5, 1.0)  # for which a detector is overruled: on a new track, and after it has long agreed
_CLEAR_FACE = 0.8  # the confidence of the nose and both eyes. Such a face settles the matter sooner,
_CLEAR_FACE_WEIGHT = 4  # by this factor
_NOSE_AND_EYES = slice(0, 3)
_LEFTS, _RIGHTS = [sk.LEFT_SHOULDER, sk.LEFT_HIP], [sk.RIGHT_SHOULDER, sk.RIGHT_HIP]


class _State(Records):
    lines = Column(float, 2, 2)  # pixels from right to left, of the shoulders and the hips; 0 where they are hidden
    patience = Column(float)  # seconds left


class SideKeeper:
    def __init__(self) -> None:
        self._state = PerTrack(_State)

    def mend(self, matched: Matched) -> Matched:
        """The same people, each with left and right as in their last sighting."""
        state = self._state.aligned_with(matched.ids)[: matched.count]
        keypoints, seen = matched.detections.keypoints, matched.seen
        lines = keypoints[:, _LEFTS, :2] - keypoints[:, _RIGHTS, :2]
        lines *= (seen[:, _LEFTS] & seen[:, _RIGHTS])[..., None]
        agreement = dot(lines, state.lines)
        swapped = (agreement[:, 0] < 0) & (agreement[:, 1] <= 0)
        patience = (state.patience + matched.intervals * ~matched.is_new).clip(*_PATIENCE_SECONDS)
        if swapped.any():
            has_face = keypoints[:, _NOSE_AND_EYES, 2].min(1) > _CLEAR_FACE
            left = state.patience - matched.intervals * np.where(has_face, _CLEAR_FACE_WEIGHT, 1)
            swapped &= (left > 0) & _turns_too_fast(state.lines[:, 0], lines[:, 0], matched)
            patience[swapped] = left[swapped]
            lines[swapped] *= -1
            matched = _swap(matched, swapped)
        state.lines, state.patience = lines, patience
        return matched


def _turns_too_fast(before: np.ndarray, now: np.ndarray, matched: Matched) -> np.ndarray:
    """For shoulder lines (N, 2) that are opposed: each had to turn as far as the profile."""
    points, seen = matched.detections.keypoints[..., :2], matched.seen
    chest, face_seen = sk.midpoint(points, sk.SHOULDERS), seen[:, sk.FACE]
    trunk = length(sk.midpoint(points, sk.HIPS) - chest) * seen[:, sk.HIPS].all(1)
    neck = (length(points[:, sk.FACE] - chest[:, None]) * face_seen).sum(1) / np.maximum(face_seen.sum(1), 1)
    full_width = np.maximum(_WIDTH_PER_TRUNK * trunk, _WIDTH_PER_NECK * neck)
    widths = length(np.array([before, now]))
    turns = np.arcsin(np.minimum(widths / np.maximum(full_width, 1), 1))
    beyond_profile = turns.min(0) > _TURN_NOISE / 2
    return (full_width > 0) & beyond_profile & (turns.sum(0) > _TURN_NOISE + _FASTEST_TURN * matched.intervals)


def _swap(matched: Matched, swapped: np.ndarray) -> Matched:
    """Their faces are hidden too, since a face that is drawn on the back of a head would turn the body round."""
    keypoints, seen = matched.detections.keypoints.copy(), matched.seen.copy()
    keypoints[swapped] = keypoints[swapped][:, sk.MIRRORED]
    seen[swapped] = seen[swapped][:, sk.MIRRORED]
    seen[swapped, sk.FACE] = False
    return replace(matched, seen=seen, detections=replace(matched.detections, keypoints=keypoints))
