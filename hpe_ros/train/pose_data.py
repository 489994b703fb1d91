"""Augmented crops and their target maps, from labels in COCO's form."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from hpe_ros.common import boxes, images
from hpe_ros.common.skeleton import JOINT_COUNT, MIRRORED
from hpe_ros.detect.mosaic import PADDING_GREY
from hpe_ros.io.coco_labels import CocoLabels
from hpe_ros.io.sources.pictures import read_image
from hpe_ros.train.pose_maps import Labels, draw_targets

_CROPS_A_PICTURE = 2  # decoding costs more than cropping
_ON_A_PERSON = 0.8
_LEAST_SHOWN = 0.5  # of a box, for the person to count as in the crop


@dataclass(frozen=True)
class Picture:
    id: int
    file: Path
    labels: Labels


def pictures_of(labels: CocoLabels) -> list[Picture]:
    by_image = defaultdict(list)
    for person in labels.people:
        by_image[person["image_id"]].append(person)
    pictures = []
    for image, file in labels.files.items():
        people = by_image[image]
        corners = np.array([person["bbox"] for person in people]).reshape(-1, 2, 2).cumsum(1).reshape(-1, 4)
        keypoints = np.array([person["keypoints"] for person in people]).reshape(-1, JOINT_COUNT, 3)
        known = np.array([person["num_keypoints"] > 0 and not person["iscrowd"] for person in people], bool)
        pictures.append(Picture(image, file, Labels(corners[known], keypoints[known], corners[~known])))
    return pictures


class Batches:
    """Batch number `step` is always the same, so a resumed run goes on as if it had never stopped."""

    def __init__(
        self, pictures: list[Picture], size: tuple[int, int], crop: int, batch: int, seed: int, augment: float
    ) -> None:
        self._pictures, self._size, self._crop = pictures, size, crop
        self._batch, self._seed, self._augment = batch, seed, augment

    def __getitem__(self, step: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Crops (B, crop, crop, 3), target maps and weights."""
        rng = np.random.default_rng([self._seed, step])
        samples: list[tuple[np.ndarray, ...]] = []
        while len(samples) < self._batch:
            picture = self._pictures[rng.integers(len(self._pictures))]
            image = read_image(picture.file, images.decode_colour)
            for _ in range(_CROPS_A_PICTURE):
                crop, labels = self._crop_of(image, picture.labels, rng)
                samples.append((self._recoloured(crop, rng), *draw_targets(labels, self._crop, self._crop)))
        crops, targets, weights = map(np.stack, zip(*samples[: self._batch], strict=True))
        return crops, targets, weights

    def _crop_of(self, image: np.ndarray, labels: Labels, rng: np.random.Generator) -> tuple[np.ndarray, Labels]:
        side, extent = self._crop, np.array(image.shape[1::-1])
        zoom = (self._size / extent).min() * np.exp(self._augment * rng.uniform(-0.3, 0.3))
        middle = rng.uniform(0, extent)
        if len(labels.boxes) and rng.random() < _ON_A_PERSON:
            middle = (
                boxes.centres(labels.boxes[rng.integers(len(labels.boxes))]) + rng.uniform(-0.4, 0.4, 2) * side / zoom
            )
        mirrored = rng.random() < 0.5 * min(self._augment, 1)
        turn = cv2.getRotationMatrix2D((0, 0), self._augment * rng.normal(0, 4), zoom)[:, :2] * (1 - 2 * mirrored, 1)
        shift = side / 2 - turn @ middle
        crop = cv2.warpAffine(image, np.c_[turn, shift], (side, side), borderValue=(PADDING_GREY,) * 3)

        def moved(corners: np.ndarray) -> np.ndarray:
            centres, half = boxes.centres(corners) @ turn.T + shift, boxes.sizes(corners) * zoom / 2
            return np.concatenate([centres - half, centres + half], 1)

        keypoints, whole = labels.keypoints[:, MIRRORED if mirrored else slice(None)].copy(), moved(labels.boxes)
        keypoints[..., :2] = keypoints[..., :2] @ turn.T + shift
        keypoints[..., 2] *= ((keypoints[..., :2] >= 0) & (keypoints[..., :2] < side)).all(2)
        shown = whole.clip(0, side)
        inside = boxes.areas(shown) > _LEAST_SHOWN * boxes.areas(whole)
        ignored = np.concatenate([moved(labels.ignored).clip(0, side), shown[~inside]])
        return crop, Labels(shown[inside], keypoints[inside], ignored[boxes.areas(ignored) > 0])

    def _recoloured(self, crop: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Mixing the channels keeps the network from learning who wears what."""
        strength = self._augment
        mix = np.eye(3) * np.exp(strength * rng.normal(0, 0.2)) + strength * rng.normal(0, 0.12, (3, 3)) @ (
            np.eye(3) - 1 / 3
        )
        if rng.random() < 0.2 * strength:
            mix = mix[rng.permutation(3)]
        return cv2.transform(crop, np.c_[mix, strength * (rng.normal(0, 12) + rng.normal(0, 4, 3))])
