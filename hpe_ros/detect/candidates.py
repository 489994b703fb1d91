"""Sightings that are too weak or too cut off to report. Each gets a close-up in the next frame that has room."""

import numpy as np

from hpe_ros.common import boxes
from hpe_ros.detect import crops
from hpe_ros.detect.merging import Sightings

_KNOWN_IOU = 0.4  # with a known person's box; from here on, a sighting is no candidate
_CUT_WITHIN = 0.6  # the share of a cut sighting in a known person's box that makes it a part of them
_SAME_PLACE_IOU = 0.5
_MOST_WAITING = 6
_WAITING_SECONDS = 0.25  # after which a candidate has probably moved on
_CHECKED_SECONDS = 0.6  # a place that a close-up found empty is left alone this long


class Candidates:
    def __init__(self) -> None:
        self.boxes = np.zeros((0, 4))  # best first
        self.scores = np.zeros(0)
        self._ages = np.zeros(0)
        self._checked = np.zeros((0, 4))
        self._checked_ages = np.zeros(0)

    def update(
        self, shown: np.ndarray, sightings: Sightings, known: np.ndarray, min_score: float, elapsed: float
    ) -> None:
        """After a frame that has `shown` (N,) some of `boxes`. `known` are the boxes of tracked people."""
        if len(self._checked) or shown.any():
            checked = np.concatenate([self._checked, self.boxes[shown]])
            ages = np.concatenate([self._checked_ages, np.zeros(shown.sum())]) + elapsed
            self._checked, self._checked_ages = checked[ages < _CHECKED_SECONDS], ages[ages < _CHECKED_SECONDS]
        waiting = ~shown & (self._ages + elapsed < _WAITING_SECONDS)
        corners, scores, ages = self.boxes[waiting], self.scores[waiting], self._ages[waiting] + elapsed

        new = self._unexplained(sightings, known, min_score)
        if len(new.sizes):
            new_corners, new_scores = crops.completed(new), new.detections.scores
            unchecked = boxes.overlaps(new_corners, self._checked).max(1, initial=0) < _SAME_PLACE_IOU
            # Someone sure but cut off gets another look, since their last close-up may have been too tight.
            wanted = unchecked | (new_scores >= min_score)
            apart = boxes.overlaps(corners, new_corners).max(1) < _SAME_PLACE_IOU
            corners = np.concatenate([corners[apart], new_corners[wanted]])
            scores = np.concatenate([scores[apart], new_scores[wanted]])
            ages = np.concatenate([ages[apart], np.zeros(wanted.sum())])
        best = np.argsort(-scores)[:_MOST_WAITING]
        self.boxes, self.scores, self._ages = corners[best], scores[best], ages[best]

    @staticmethod
    def _unexplained(sightings: Sightings, known: np.ndarray, min_score: float) -> Sightings:
        sightings = sightings[sightings.is_cut | (sightings.detections.scores < min_score)]
        corners = sightings.detections.boxes
        if not (len(corners) and len(known)):
            return sightings
        is_known = boxes.overlaps(corners, known).max(1) > _KNOWN_IOU
        is_a_part = sightings.is_cut & (boxes.shared_areas(corners, known).max(1) > _CUT_WITHIN * boxes.areas(corners))
        return sightings[~(is_known | is_a_part)]
