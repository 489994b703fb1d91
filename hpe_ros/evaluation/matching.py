"""Pairs results with labels frame by frame, and counts what tracking metrics need."""

from collections import Counter
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from hpe_ros.common import boxes
from hpe_ros.common.geometry import length
from hpe_ros.common.skeleton import LIMB_JOINTS
from hpe_ros.evaluation.scores import Scores

Record = dict[str, Any]

_ENOUGH = 0.5
_FORGETTING_FRAMES = 30  # unlabelled for longer, a person may come back under a new id


class Matcher:
    def __init__(self) -> None:
        self.pairs: list[tuple[Record, Record]] = []  # a label and a result
        self._frames = self._labels = self._strays = self._switches = 0
        self._agreements: Counter[tuple[Any, Any]] = Counter()
        self._holders: dict[Any, Any] = {}  # the result id that each label last had
        self._labelled_at: dict[Any, int] = {}

    def add_frame(self, entries: list[Record], people: list[Record]) -> None:
        labels = [entry for entry in entries if not entry.get("ignore")]
        likeness = np.zeros((len(labels), len(people)))
        for row, label in enumerate(labels):
            if self._frames - self._labelled_at.get(label["id"], self._frames) > _FORGETTING_FRAMES:
                self._holders.pop(label["id"], None)
            self._labelled_at[label["id"]] = self._frames
            for column, person in enumerate(people):
                if (alike := _likeness(label, person)) >= _ENOUGH:
                    self._agreements[label["id"], person["id"]] += 1
                    likeness[row, column] = alike + (self._holders.get(label["id"]) == person["id"])
        strays = set(range(len(people)))
        for row, column in zip(*linear_sum_assignment(likeness, maximize=True), strict=True):
            if likeness[row, column]:
                label, person = labels[row], people[column]
                self._switches += self._holders.get(label["id"], person["id"]) != person["id"]
                self._holders[label["id"]] = person["id"]
                self.pairs.append((label, person))
                strays.remove(column)
        ignored, stray = (
            _corners([e for e in entries if e.get("ignore")]),
            _corners([people[column] for column in strays]),
        )
        self._strays += int((boxes.shared_areas(stray, ignored).max(1, initial=0) <= 0.5 * boxes.areas(stray)).sum())
        self._frames, self._labels = self._frames + 1, self._labels + len(labels)

    def score(self, scores: Scores, complete: bool) -> None:
        """IDF1 and MOTA need everyone in view to be labelled."""
        matched, labelled = len(self.pairs), self._labels or np.nan
        scores.add(
            recall_pct=100 * matched / labelled,
            id_switches=self._switches,
            unmatched_per_frame=self._strays / self._frames,
        )
        if complete and self._agreements:
            rows, columns = (
                {key: index for index, key in enumerate(set(side))} for side in zip(*self._agreements, strict=True)
            )
            table = np.zeros((len(rows), len(columns)))
            for (label, person), count in self._agreements.items():
                table[rows[label], columns[person]] = count
            scores.add(
                idf1_pct=200
                * table[linear_sum_assignment(table, maximize=True)].sum()
                / (labelled + matched + self._strays),
                mota_pct=100 * (matched - self._strays - self._switches) / labelled,
            )


def _corners(records: list[Record]) -> np.ndarray:
    return np.array([record["box"] for record in records], float).reshape(-1, 2, 2).cumsum(1).reshape(-1, 4)


def _likeness(label: Record, person: Record) -> float:
    """The boxes' overlap, or without a labelled box, how close the limb joints are for the person's size."""
    if "box" in label:
        return boxes.overlaps(_corners([label]), _corners([person])).item()
    true, found = np.array(label["limbs2d"], float), np.array(person["keypoints"], float)[LIMB_JOINTS]
    misses = length(found[:, :2] - true)[found[:, 2] > 0]
    return 1 - np.median(misses) / (0.4 * np.ptp(true, axis=0).max()) if len(misses) >= 4 else 0.0
