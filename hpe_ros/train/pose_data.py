"""Augmented crops and their target maps, from labels in COCO's form."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from hpe_ros.common import boxes, images
from hpe_ros.common.skeleton import JOINT_COUNT, MIRRORED
from hpe_ros.detect.mosaic import PADDING_GREY
from hpe_ros.io.coco_labels import CocoLabels, ImageId
from hpe_ros.io.sources.pictures import read_image
from hpe_ros.train.pose_maps import Labels, draw_targets

_CROPS_PER_PICTURE = 2  # decoding costs more than cropping
_PERSON_CROP_SHARE = 0.8  # of the crops are near a person; the rest teach the background
_PERSON_SHIFT = 0.4  # how far that person may be from the crop's middle, as a share of its side
_MIN_VISIBLE_SHARE = 0.5  # of a box, for the person to count as in the crop

# Augmentation at a strength of 1. More generalises better, and needs more steps.
_LOG_ZOOM_RANGE = 0.3
_ROTATION_SIGMA = 4  # degrees
_LOG_GAIN_SIGMA = 0.2
_CHANNEL_MIX_SIGMA = 0.12
_CHANNEL_SHUFFLE_SHARE = 0.2
_BRIGHTNESS_SIGMA = 12  # grey levels
_TINT_SIGMA = 4  # grey levels, in each channel


@dataclass(frozen=True)
class Picture:
    """An image file and its labels. `id` is COCO's image id."""

    id: ImageId
    file: Path
    labels: Labels


def pictures_of(labels: CocoLabels) -> list[Picture]:
    """Groups the labels by image. Crowds and people without keypoints become regions to ignore."""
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
        """`size` is the network's input (width, height) and `crop` a crop's side, in pixels."""
        self._pictures = pictures
        self._size = size
        self._crop = crop
        self._batch = batch
        self._seed = seed
        self._augment = augment

    def __getitem__(self, step: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """BGR crops (B, crop, crop, 3), and the target maps and weights that `draw_targets` gives for each."""
        rng = np.random.default_rng([self._seed, step])
        samples: list[tuple[np.ndarray, ...]] = []
        while len(samples) < self._batch:
            picture = self._pictures[rng.integers(len(self._pictures))]
            image = read_image(picture.file, images.decode_colour)
            for _ in range(_CROPS_PER_PICTURE):
                crop, labels = self._crop_of(image, picture.labels, rng)
                samples.append((self._recoloured(crop, rng), *draw_targets(labels, self._crop, self._crop)))
        crops, targets, weights = map(np.stack, zip(*samples[: self._batch], strict=True))
        return crops, targets, weights

    def _crop_of(self, image: np.ndarray, labels: Labels, rng: np.random.Generator) -> tuple[np.ndarray, Labels]:
        side = self._crop
        extent = np.array(image.shape[1::-1])
        zoom = (self._size / extent).min() * np.exp(self._augment * rng.uniform(-_LOG_ZOOM_RANGE, _LOG_ZOOM_RANGE))
        middle = rng.uniform(0, extent)
        if len(labels.boxes) and rng.random() < _PERSON_CROP_SHARE:
            person = labels.boxes[rng.integers(len(labels.boxes))]
            middle = boxes.centres(person) + rng.uniform(-_PERSON_SHIFT, _PERSON_SHIFT, 2) * side / zoom
        mirrored = rng.random() < 0.5 * min(self._augment, 1)
        linear = cv2.getRotationMatrix2D((0, 0), self._augment * rng.normal(0, _ROTATION_SIGMA), zoom)[:, :2].copy()
        keypoints = labels.keypoints.copy()
        if mirrored:
            linear[:, 0] *= -1
            keypoints = keypoints[:, MIRRORED].copy()
        shift = side / 2 - linear @ middle
        crop = cv2.warpAffine(image, np.c_[linear, shift], (side, side), borderValue=(PADDING_GREY,) * 3)

        def moved(corners: np.ndarray) -> np.ndarray:
            centres = boxes.centres(corners) @ linear.T + shift
            half = boxes.sizes(corners) * zoom / 2
            return np.concatenate([centres - half, centres + half], 1)

        keypoints[..., :2] = keypoints[..., :2] @ linear.T + shift
        keypoints[..., 2] *= ((keypoints[..., :2] >= 0) & (keypoints[..., :2] < side)).all(2)
        whole = moved(labels.boxes)
        visible = whole.clip(0, side)
        inside = boxes.areas(visible) > _MIN_VISIBLE_SHARE * boxes.areas(whole)
        ignored = np.concatenate([moved(labels.ignored).clip(0, side), visible[~inside]])
        return crop, Labels(visible[inside], keypoints[inside], ignored[boxes.areas(ignored) > 0])

    def _recoloured(self, crop: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Colour jitter. Mixing the channels keeps the network from learning who wears what."""
        strength = self._augment
        gain = np.exp(strength * rng.normal(0, _LOG_GAIN_SIGMA))
        without_grey = np.eye(3) - 1 / 3  # so that the mix leaves grey pixels grey
        mix = np.eye(3) * gain + strength * rng.normal(0, _CHANNEL_MIX_SIGMA, (3, 3)) @ without_grey
        if rng.random() < _CHANNEL_SHUFFLE_SHARE * strength:
            mix = mix[rng.permutation(3)]
        offset = strength * (rng.normal(0, _BRIGHTNESS_SIGMA) + rng.normal(0, _TINT_SIGMA, 3))
        return cv2.transform(crop, np.c_[mix, offset])
