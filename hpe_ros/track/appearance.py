"""A cheap cue to identity: the mean log-opponent colours of someone's chest, belly, thighs and shins."""

from typing import NamedTuple

import numpy as np

from hpe_ros.common import boxes
from hpe_ros.common import skeleton as sk
from hpe_ros.common.filters import LONGEST_INTERVAL
from hpe_ros.common.geometry import length
from hpe_ros.common.records import Column, Records

PARTS = 4
_SAMPLES = 12  # pixels on each part
_DARK_OFFSET = 24.0  # grey levels added before the logarithm, so that noise in the dark counts for little
_MEMORY_SECONDS = 2.0  # longer bridges an occlusion better, and follows a change of light more slowly
_CROWDED_WEIGHT = 0.02  # of a sighting that lies wholly within someone else's box


def _part_points() -> np.ndarray:
    """(PARTS * _SAMPLES, 17): each sample as weights over the joints."""
    joint = np.eye(sk.JOINT_COUNT)
    across = (0.2, 0.4, 0.6, 0.8)
    chest = sk.trunk_points(across, down=(0.1, 0.25, 0.4))
    belly = sk.trunk_points(across, down=(0.55, 0.7, 0.85))
    along = np.linspace(0.2, 0.8, _SAMPLES // 2)[:, None, None]
    thighs = (1 - along) * joint[sk.HIPS] + along * joint[sk.KNEES]
    shins = (1 - along) * joint[sk.KNEES] + along * joint[sk.ANKLES]
    return np.concatenate([part.reshape(_SAMPLES, -1) for part in (chest, belly, thighs, shins)])


_POINTS = _part_points()
_PART_JOINTS = _POINTS.reshape(PARTS, _SAMPLES, -1).mean(1).T
# Logarithms turn a change of light into a change of brightness alone, which then counts for less than hue.
_LOG = np.log(np.arange(256) + _DARK_OFFSET)
_OPPONENTS = np.array([[1, 1, 1], [0, -5, 5], [5, -2.5, -2.5]]).T / 3  # BGR to brightness, red-green, blue-yellow


class AppearanceState(Records):
    colours = Column(float, PARTS, 3)
    colour_seconds = Column(float, PARTS)  # of sightings that each rests on


class Appearance(NamedTuple):
    colours: np.ndarray  # (N, PARTS, 3)
    shown: np.ndarray  # (N, PARTS) 1 for a part whose joints all show


def log_opponent(pixels: np.ndarray) -> np.ndarray:
    """Brightness, red-green and blue-yellow, of 8-bit BGR pixels (..., 3)."""
    return _LOG[pixels] @ _OPPONENTS


def describe(image: np.ndarray | None, keypoints: np.ndarray, seen: np.ndarray) -> Appearance:
    """Samples a BGR image at keypoints (N, 17, 2 or more). With no image, no part shows."""
    if image is None:
        return Appearance(np.zeros((len(seen), PARTS, 3)), np.zeros((len(seen), PARTS)))
    pixels = (_POINTS @ keypoints[..., :2]).astype(int)
    samples = image[pixels[..., 1].clip(0, image.shape[0] - 1), pixels[..., 0].clip(0, image.shape[1] - 1)]
    colours = log_opponent(samples).reshape(len(seen), PARTS, _SAMPLES, 3).mean(2)
    return Appearance(colours, (seen @ _PART_JOINTS > 0.99).astype(float))


def clearness(corners: np.ndarray) -> np.ndarray:
    """(N,) from 0 to 1: how free of other people each box is, and so how sure that its colours are its own."""
    covered = boxes.shared_areas(corners, corners).sum(1) / (boxes.areas(corners) + 1e-9) - 1  # less the box itself
    return (1 - covered).clip(0, 1)


def distances(state: AppearanceState, found: Appearance) -> tuple[np.ndarray, np.ndarray]:
    """(tracks, detections): the mean difference in colour, and the share of the body that it rests on."""
    weights = (state.colour_seconds > 0)[:, None] * found.shown
    total = weights.sum(2)
    differences = length(state.colours[:, None] - found.colours)
    return (differences * weights).sum(2) / (total + 1e-9), total / PARTS


def remember(state: AppearanceState, found: Appearance, corners: np.ndarray, intervals: np.ndarray) -> None:
    """Adds a sighting, with its box and the seconds since the last, to each track's running mean."""
    trust = clearness(corners) ** 2 + _CROWDED_WEIGHT
    seconds = found.shown * (np.minimum(intervals, LONGEST_INTERVAL) * trust)[:, None]
    total = state.colour_seconds + seconds
    state.colours += (found.colours - state.colours) * (seconds / (total + 1e-12))[..., None]
    state.colour_seconds = np.minimum(total, _MEMORY_SECONDS)
