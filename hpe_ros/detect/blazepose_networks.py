"""BlazePose's two networks (Bazarevsky et al., 2020): one finds people in a square, and one gives a person's joints."""

import math
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import expit

from hpe_ros.common import boxes
from hpe_ros.frame import Detections
from hpe_ros.runtime.cpu import CpuModel
from hpe_ros.settings import Settings

_TILE_SIDE, _CROP_SIDE = 224, 256  # pixels: the inputs of the finder and of the landmark network
# The finder's SSD anchors, (2254, 2): the cell centres of three grids, each repeated.
_ANCHORS = np.concatenate(
    [
        (np.mgrid[:cells, :cells][::-1].reshape(2, -1).T.repeat(count, 0) + 0.5) * _TILE_SIDE / cells
        for cells, count in ((28, 2), (14, 2), (7, 6))
    ]
)
_COCO_LANDMARKS = [0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28]
_BODY_LANDMARKS, _NEXT_CROP = slice(0, 33), slice(33, 35)
_CROP_RADII = 2.5  # a crop's side, in distances from the hip to the point above the head
_LANDMARK_COUNT = 39  # each is u, v, depth, and the logits of visibility and presence
# Higher scores give fewer false people, and fewer far ones.
_TILE_SCORE = 0.55  # for the finder's hit to get a crop
_PRESENCE = 0.6  # to keep following someone
_SMALLEST_RADIUS = 8  # image pixels from the hip to the point above the head
_FEWEST_JOINTS = 5  # inside the image
_QUARTER_TURN = np.array([[0, 1], [-1, 0]])  # from a tile that was turned clockwise, back to the image


class Square(NamedTuple):
    """A tile of the image, in its pixels."""

    left: float
    top: float
    side: float
    turns: int = 0  # clockwise quarter turns

    @property
    def centre(self) -> np.ndarray:
        return np.array([self.left, self.top]) + self.side / 2

    @staticmethod
    def around(region: np.ndarray) -> "Square":
        """The square that shows the person in a region best to the finder."""
        side, spine = _CROP_RADII * math.dist(*region), region[1] - region[0]
        turns = round(math.atan2(-spine[0], -spine[1]) / (math.pi / 2)) % 4
        return Square(region[0, 0] - side / 2, region[0, 1] - side / 2, side, turns)


class Networks:
    """A region is two points, (2, 2): the mid-hip, and a point above the head."""

    def __init__(self, finder: Path, landmarks: Path, *, settings: Settings) -> None:
        self._finder = CpuModel(finder, settings.precision, settings.threads)
        # In 16 bits this network's own coordinates round to whole pixels, and joints jitter.
        self._landmarks = CpuModel(landmarks, "full", settings.threads)
        self.description = f"blazepose on OpenVINO ({self._finder.precision} and f32)"

    def warm_up(self) -> None:
        blank = np.zeros((_CROP_SIDE, _CROP_SIDE, 3), np.uint8)
        self.find(blank, Square(0, 0, _CROP_SIDE))
        self.follow(blank, np.array([(128.0, 128.0), (128.0, 30.0)]))

    def find(self, image: np.ndarray, square: Square) -> list[tuple[float, np.ndarray]]:
        """The score and the region of each hit in one square of the image."""
        axes = np.linalg.matrix_power(_QUARTER_TURN, square.turns) * square.side / _TILE_SIDE
        origin = square.centre - axes.sum(1) * _TILE_SIDE / 2
        tile = _sample(image, np.c_[axes, origin], _TILE_SIDE) * 2 - 1
        values, logits = sorted(self._finder.run(tile), key=lambda output: -output.shape[-1])
        scores = expit(logits[0, :, 0])
        hits = np.flatnonzero(scores > _TILE_SCORE)
        regions = (values[0, hits, 4:8].reshape(-1, 2, 2) + _ANCHORS[hits, None]) @ axes.T + origin
        return list(zip(scores[hits].tolist(), regions, strict=True))

    def follow(self, image: np.ndarray, region: np.ndarray) -> tuple[Detections, np.ndarray] | None:
        """The person in a region, and the region for their next crop."""
        down = (region[0] - region[1]) * _CROP_RADII / _CROP_SIDE
        axes = np.array([[down[1], down[0]], [-down[0], down[1]]])
        origin = region[0] - axes.sum(1) * _CROP_SIDE / 2
        outputs = {o.size: o for o in self._landmarks.run(_sample(image, np.c_[axes, origin], _CROP_SIDE))}
        presence = outputs[1].item()
        landmarks = outputs[_LANDMARK_COUNT * 5].reshape(_LANDMARK_COUNT, 5)
        points = landmarks[:, :2] @ axes.T + origin
        if not presence > _PRESENCE or math.dist(*points[_NEXT_CROP]) < _SMALLEST_RADIUS:
            return None
        keypoints = np.c_[points, expit(landmarks[:, 3]) * expit(landmarks[:, 4])]
        box = boxes.around(keypoints[None, _BODY_LANDMARKS]).clip(0, image.shape[1::-1] * 2)
        # Presence alone is high on foliage too, where few joints show.
        in_image = ((points >= 0) & (points < image.shape[1::-1])).all(1)[_COCO_LANDMARKS]
        shown = keypoints[_COCO_LANDMARKS, 2][in_image]
        if len(shown) < _FEWEST_JOINTS:
            return None
        found = Detections(box, np.array([presence * shown.mean()]), keypoints[None, _COCO_LANDMARKS])
        return found, points[_NEXT_CROP]


def _sample(image: np.ndarray, to_image: np.ndarray, side: int) -> np.ndarray:
    """(1, side, side, 3) RGB from 0 to 1."""
    square = cv2.warpAffine(image, to_image, (side, side), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    return cv2.cvtColor(square, cv2.COLOR_BGR2RGB)[None] * np.float32(1 / 255)
