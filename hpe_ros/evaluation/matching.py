"""Tracking metrics: CLEAR MOT (Bernardin and Stiefelhagen, 2008) and IDF1 (Ristani et al., 2016).

In each frame, the Hungarian algorithm pairs labels with results. Two things differ from CLEAR MOT. A pair from earlier
frames gets a bonus, where CLEAR MOT keeps it at any cost. And a person who has long been unlabelled may come back under
a new id, which is not counted as a switch.
"""

from collections import Counter
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from hpe_ros.common import boxes
from hpe_ros.common.geometry import length
from hpe_ros.common.skeleton import LIMB_JOINTS
from hpe_ros.evaluation.records import Record
from hpe_ros.evaluation.scores import Scores

_MIN_SIMILARITY = 0.5  # the IoU at which a result matches a label, as in MOTChallenge
_CONTINUITY_BONUS = 1.0  # in IoU, for a label's last result id; less would count switches whenever people overlap
_FORGET_AFTER_FRAMES = 30  # unlabelled for longer, a person may come back under a new id
_IGNORED_SHARE = 0.5  # a result with more of its box in an ignored region is not a false positive
_ZERO_SIMILARITY_ERROR = 0.4  # median joint error, as a share of the person's size; half of it still matches
_MIN_JOINTS = 4  # fewer can't show who a result is


class Matcher:
    """Accumulates the matches of one clip. Call `add_frame` for each frame in order, and then `score`."""

    def __init__(self) -> None:
        self.pairs: list[tuple[Record, Record]] = []  # the true positives: a label and a result
        self._frame_count = 0
        self._label_count = 0
        self._false_positives = 0
        self._id_switches = 0
        self._overlap_frames: Counter[tuple[Any, Any]] = Counter()  # by label id and result id
        self._last_result_id: dict[Any, Any] = {}  # by label id
        self._last_labelled_frame: dict[Any, int] = {}  # by label id

    def add_frame(self, entries: list[Record], people: list[Record]) -> None:
        """Matches one frame's entries of truth.json with the people of its result line."""
        labels = [entry for entry in entries if not entry.get("ignore")]
        ignored = [entry for entry in entries if entry.get("ignore")]
        self._forget_returning(labels)

        gains = np.zeros((len(labels), len(people)))
        for row, label in enumerate(labels):
            for column, person in enumerate(people):
                similarity = _similarity(label, person)
                if similarity >= _MIN_SIMILARITY:
                    self._overlap_frames[label["id"], person["id"]] += 1
                    gains[row, column] = similarity
                    if self._last_result_id.get(label["id"]) == person["id"]:
                        gains[row, column] += _CONTINUITY_BONUS

        unmatched = dict(enumerate(people))
        for row, column in zip(*linear_sum_assignment(gains, maximize=True), strict=True):
            if gains[row, column]:
                self._add_match(labels[row], unmatched.pop(column))
        self._false_positives += _count_outside(list(unmatched.values()), ignored)
        self._frame_count += 1
        self._label_count += len(labels)

    def score(self, scores: Scores, complete: bool) -> None:
        """Adds recall, id switches and false positives; also IDF1 and MOTA if everyone in view is labelled."""
        true_positives = len(self.pairs)
        label_count = self._label_count or np.nan
        scores.add(
            recall_pct=100 * true_positives / label_count,
            id_switches=self._id_switches,
            unmatched_per_frame=self._false_positives / self._frame_count,
        )
        if complete and self._overlap_frames:
            result_count = true_positives + self._false_positives
            scores.add(
                idf1_pct=100 * 2 * self._id_true_positives() / (label_count + result_count),
                mota_pct=100 * (true_positives - self._false_positives - self._id_switches) / label_count,
            )

    def _forget_returning(self, labels: list[Record]) -> None:
        for label in labels:
            absence = self._frame_count - self._last_labelled_frame.get(label["id"], self._frame_count)
            if absence > _FORGET_AFTER_FRAMES:
                self._last_result_id.pop(label["id"], None)
            self._last_labelled_frame[label["id"]] = self._frame_count

    def _add_match(self, label: Record, person: Record) -> None:
        if self._last_result_id.get(label["id"], person["id"]) != person["id"]:
            self._id_switches += 1
        self._last_result_id[label["id"]] = person["id"]
        self.pairs.append((label, person))

    def _id_true_positives(self) -> float:
        """IDTP: the matches that remain when each label keeps one result id for the whole clip."""
        label_ids, result_ids = zip(*self._overlap_frames, strict=True)
        rows = {label_id: row for row, label_id in enumerate(set(label_ids))}
        columns = {result_id: column for column, result_id in enumerate(set(result_ids))}
        frames = np.zeros((len(rows), len(columns)))
        for (label_id, result_id), count in self._overlap_frames.items():
            frames[rows[label_id], columns[result_id]] = count
        return frames[linear_sum_assignment(frames, maximize=True)].sum()


def _corners(records: list[Record]) -> np.ndarray:
    """(N, 4) left, top, right and bottom, from the records' x, y, width and height."""
    corners = np.array([record["box"] for record in records], float).reshape(len(records), 4)
    corners[:, 2:] += corners[:, :2]
    return corners


def _count_outside(people: list[Record], regions: list[Record]) -> int:
    corners = _corners(people)
    covered = boxes.shared_areas(corners, _corners(regions)).max(1, initial=0)
    return int((covered <= _IGNORED_SHARE * boxes.areas(corners)).sum())


def _similarity(label: Record, person: Record) -> float:
    """The boxes' IoU. For a label without a box, how close the limb joints are for the person's size."""
    if "box" in label:
        return boxes.overlaps(_corners([label]), _corners([person])).item()
    true = np.array(label["limbs2d"], float)
    found = np.array(person["keypoints"], float)[LIMB_JOINTS]
    labelled = np.isfinite(true).all(1)
    errors = length(found[:, :2] - true)[labelled & (found[:, 2] > 0)]
    if len(errors) < _MIN_JOINTS:
        return 0.0
    size = np.ptp(true[labelled], axis=0).max()
    return 1 - np.median(errors) / (_ZERO_SIMILARITY_ERROR * size)
