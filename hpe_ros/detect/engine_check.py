"""Compares an engine's proposals with the CPU's. Pose networks have been known to lose their accuracy in FP16."""

import cv2
import numpy as np

from hpe_ros.common import boxes
from hpe_ros.detect.mosaic import BOX, KEYPOINTS, SCORE

_CLEAR_SCORE = 0.25  # weaker proposals come and go with rounding, so they aren't compared
_USED_SCORE = 0.01  # below this, a row may be padding that holds anything
_SCORE_TOLERANCE = 0.05
_LEAST_IOU = 0.8  # of the two boxes for one person
_JOINT_TOLERANCE = 0.02  # the median distance, as a share of the person's size
_ENOUGH_PEOPLE = 20  # sightings on real frames; more make the verdict surer, and keep the CPU answering longer
_MOST_DIFFERING = 0.15  # the share of people that may differ, since rounding can tip a near tie in NMS

_COLOURS = {"skin": (130, 160, 215), "dark": (25, 30, 40), "lips": (80, 80, 160), "trousers": (95, 60, 45)}
# Strokes of one figure that is 100 units tall: its points, its width, and which colour it takes.
_STROKES = [
    ([(-5, 52), (-7, 73), (-8, 94)], 8, "trousers"), ([(5, 52), (8, 73), (11, 94)], 8, "trousers"),
    ([(-8, 97), (-11, 98)], 5, "dark"), ([(11, 97), (14, 98)], 5, "dark"),
    ([(0, 12), (0, 19)], 5, "skin"), ([(-3, 24), (-2, 46)], 14, "shirt"), ([(3, 24), (2, 46)], 14, "shirt"),
    ([(-15, 35), (-17, 50)], 4, "skin"), ([(17, 34), (23, 46)], 4, "skin"),
    ([(-10, 21), (-15, 34)], 6, "shirt"), ([(10, 21), (17, 33)], 6, "shirt"),
    ([(0, 5), (0, 6)], 11, "dark"), ([(0, 8), (0, 10)], 9, "skin"),
    ([(-2, 7.5), (-1.6, 7.5)], 0.8, "dark"), ([(2, 7.5), (1.6, 7.5)], 0.8, "dark"),
    ([(-1, 12), (1, 12)], 0.6, "lips"),
]  # fmt: skip
# Each figure's place across the picture, its share of the picture's height, and its shirt.
_FIGURES = [(0.22, 0.8, (50, 50, 180)), (0.58, 0.5, (160, 90, 40)), (0.85, 0.3, (60, 140, 60))]


def drawn_picture(width: int, height: int) -> np.ndarray:
    """(height, width, 3) uint8 BGR: three drawn figures, blurred and noisy like a photograph."""
    sky, ground = (215, 200, 185), (105, 125, 120)
    image = np.linspace(sky, ground, height)[:, None].repeat(width, 1).astype(np.uint8)
    for across, size, shirt in _FIGURES:
        unit = size * height / 100
        head = (across * width, (0.55 - size / 2) * height)
        colours = _COLOURS | {"shirt": shirt}
        for points, thickness, colour in _STROKES:
            pixels = (np.array(points) * unit + head).astype(np.int32)
            cv2.polylines(image, [pixels], False, colours[colour], max(round(thickness * unit), 1), cv2.LINE_AA)
    noise = np.random.default_rng(0).normal(0, 8, (height, width, 1))
    return cv2.GaussianBlur((image + noise).clip(0, 255).astype(np.uint8), (0, 0), 1.2)


def has_people(proposals: np.ndarray) -> bool:
    """Whether proposals (N, 56) hold anyone to compare. Two empty answers prove nothing."""
    return len(_clear(proposals)) > 0


class Comparison:
    """Counts the people on whom an engine and the CPU differ, over any number of mosaics."""

    def __init__(self) -> None:
        self._people = 0
        self._differences: list[str] = []
        self._finite = True

    def add(self, found: np.ndarray, expected: np.ndarray) -> None:
        """The engine's proposals and the CPU's, each (N, 56), for one mosaic."""
        used = found[found[:, SCORE] > _USED_SCORE]
        if not (np.isfinite(found[:, SCORE]).all() and np.isfinite(used).all()):
            self._finite = False
            return
        missed = _unmatched(_clear(expected), used)
        invented = _unmatched(_clear(used), expected)
        self._people += max(len(_clear(expected)), len(_clear(used)))
        # A misplaced person is in both lists, and counts once.
        self._differences += missed if len(missed) >= len(invented) else invented

    @property
    def is_conclusive(self) -> bool:
        return not self._finite or self._people >= _ENOUGH_PEOPLE

    @property
    def difference(self) -> str | None:
        """How the engine differs, in words. None if it agrees so far."""
        if not self._finite:
            return "it gives values that are not finite"
        if len(self._differences) > _MOST_DIFFERING * self._people:
            return f"{len(self._differences)} of {self._people} people differ; {self._differences[0]}"
        return None


def _clear(proposals: np.ndarray) -> np.ndarray:
    return proposals[proposals[:, SCORE] > _CLEAR_SCORE]


def _unmatched(people: np.ndarray, others: np.ndarray) -> list[str]:
    """A reason for each of `people` who has no equal among `others`."""
    reasons = []
    for person in people:
        alike = others[abs(others[:, SCORE] - person[SCORE]) < _SCORE_TOLERANCE]
        ious = boxes.overlaps(person[None, BOX], alike[:, BOX])[0]
        if ious.max(initial=0) < _LEAST_IOU:
            reasons.append(f"only one of them finds a person with a score of {person[SCORE]:.2f}")
            continue
        shifts = (alike[ious.argmax()] - person)[KEYPOINTS].reshape(-1, 3)[:, :2]
        apart = np.median(np.linalg.norm(shifts, axis=1))
        if apart > _JOINT_TOLERANCE * boxes.sizes(person[BOX]).max():
            reasons.append(f"joints are {apart:.1f} pixels apart")
    return reasons
