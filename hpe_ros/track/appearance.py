"""What people look like: the log-opponent colour and the contrast of eight parts of the body, from hair to shoes."""

from typing import NamedTuple

import numpy as np

from hpe_ros.common import skeleton as sk
from hpe_ros.common.filters import LONGEST_INTERVAL
from hpe_ros.common.records import Column, Records
from hpe_ros.track.amodal import covered

PART_NAMES = ("hair", "chest", "belly", "upper arms", "forearms", "thighs", "shins", "shoes")
PARTS = len(PART_NAMES)
CHANNELS = 4  # brightness, red-green, blue-yellow and contrast
_SAMPLES = 16  # pixels on each part
_DARK_OFFSET = 24.0  # grey levels added before the logarithm, so that noise in the dark counts for little
_LEAST_CONTRAST = 0.05  # likewise, for the brightness's sigma within a part
_SHOWN_SHARE = 0.7  # of a part's joints, by their weight
_CLOTHES = [1, 2, 3, 5, 6]
_DARK_LEVELS = [20, 40]  # grey levels between which clothes stop being black
_RECENT_SECONDS = 0.4
_USUAL_SECONDS = 8.0  # longer covers more sides of someone, and follows a change of light more slowly
_KNOWN_SECONDS = 0.01  # of sightings, from which a part counts


def _part_points() -> np.ndarray:
    """(PARTS, _SAMPLES, 17): each sample as weights over the joints."""
    joint, across = np.eye(sk.JOINT_COUNT), (0.2, 0.4, 0.6, 0.8)

    def limbs(upper: slice, lower: slice, start: float, end: float) -> np.ndarray:
        along = np.linspace(start, end, _SAMPLES // 2)[:, None, None]
        return (1 - along) * joint[upper] + along * joint[lower]

    between_ears = np.array([np.subtract(1, across), across]).T @ joint[sk.EARS]
    neck_to_ears = joint[sk.EARS].mean(0) - joint[sk.SHOULDERS].mean(0)
    parts = [
        between_ears + np.linspace(0, 0.45, 4)[:, None, None] * neck_to_ears,
        sk.trunk_points(across, down=(0.08, 0.2, 0.32, 0.44)),
        sk.trunk_points(across, down=(0.54, 0.65, 0.76, 0.87)),
        limbs(sk.SHOULDERS, sk.ELBOWS, 0.15, 0.85),
        limbs(sk.ELBOWS, sk.WRISTS, 0.1, 0.7),
        limbs(sk.HIPS, sk.KNEES, 0.2, 0.85),
        limbs(sk.KNEES, sk.ANKLES, 0.15, 0.8),
        limbs(sk.KNEES, sk.ANKLES, 1.0, 1.15),
    ]
    return np.stack([part.reshape(_SAMPLES, -1) for part in parts])


_POINTS = _part_points()
_CENTRES = _POINTS.mean(1)
_PART_JOINTS = (abs(_CENTRES) / abs(_CENTRES).sum(1, keepdims=True)).T
_MEAN = np.full(_SAMPLES, 1 / _SAMPLES)
# Logarithms turn a change of light into a change of brightness alone, which then counts for less than hue.
_LOG = np.log(np.arange(256) + _DARK_OFFSET)
_OPPONENTS = np.array([[1, 1, 1], [0, -5, 5], [5, -2.5, -2.5]]).T / 3  # BGR to brightness, red-green, blue-yellow


class Appearance(NamedTuple):
    features: np.ndarray  # (N, PARTS, CHANNELS)
    shown: np.ndarray  # (N, PARTS) which of them are known

    def of(self, rows: np.ndarray | slice) -> "Appearance":
        return Appearance(self.features[rows], self.shown[rows])


class UsualAppearance(Records):
    """Of the person whom an id stands for."""

    usual_features = Column(float, PARTS, CHANNELS)
    usual_seconds = Column(float, PARTS)  # of sightings that each rests on

    @property
    def usual(self) -> Appearance:
        return Appearance(self.usual_features, self.usual_seconds > _KNOWN_SECONDS)


class AppearanceState(UsualAppearance):
    """And of the body that a track is on now."""

    recent_features = Column(float, PARTS, CHANNELS)
    recent_seconds = Column(float, PARTS)

    @property
    def recent(self) -> Appearance:
        return Appearance(self.recent_features, self.recent_seconds > _KNOWN_SECONDS)


def log_opponent(pixels: np.ndarray) -> np.ndarray:
    """Brightness, red-green and blue-yellow, of 8-bit BGR pixels (..., 3)."""
    return _LOG.take(pixels) @ _OPPONENTS


def describe(
    image: np.ndarray | None, keypoints: np.ndarray, seen: np.ndarray, corners: np.ndarray, turns: int = 0
) -> Appearance:
    """Samples a BGR image at keypoints (N, 17, 2 or more). With no image, no part shows.

    Nor does one in the box of someone in front. `turns` are the clockwise quarter turns that set the image upright.
    """
    count = len(seen)
    features = np.zeros((count, PARTS, CHANNELS))
    if image is None or not count:
        return Appearance(features, np.zeros((count, PARTS), bool))
    joints, (height, width) = keypoints[..., :2], image.shape[:2]
    pixels = (_POINTS.reshape(-1, sk.JOINT_COUNT) @ joints + 0.5).astype(int)
    samples = image[pixels[..., 1].clip(0, height - 1), pixels[..., 0].clip(0, width - 1)]
    colours = log_opponent(samples.reshape(-1, 3)).reshape(count, PARTS, _SAMPLES, 3)
    features[..., :3] = _MEAN @ colours
    variances = (colours[..., 0] - features[..., :1]) ** 2 @ _MEAN
    features[..., 3] = np.log(np.sqrt(variances) + _LEAST_CONTRAST)

    placed = seen.copy()
    placed[:, sk.EARS] = seen[:, sk.FACE].any(1, keepdims=True) & (keypoints[:, sk.EARS, -1] > 0)  # one is often hidden
    shown = placed @ _PART_JOINTS > _SHOWN_SHARE
    if count > 1:
        shown &= ~covered(_CENTRES @ joints, corners, turns)
    return Appearance(features, shown)


def darkness(found: Appearance) -> np.ndarray:
    """(N,) 1 for someone whose clothes are all black, or in the dark, and 0 for anyone lighter."""
    shown = found.shown[:, _CLOTHES]
    brightness = (found.features[:, _CLOTHES, 0] * shown).sum(1) / np.maximum(shown.sum(1), 1)
    return np.asarray(np.interp(brightness, _LOG[_DARK_LEVELS], (1, 0)))


def remember(state: AppearanceState, found: Appearance, intervals: np.ndarray, trust: np.ndarray) -> None:
    """Adds a sighting to each track's running means. `trust` (N,) is how far it counts toward the usual one."""
    seconds = found.shown * np.minimum(intervals, LONGEST_INTERVAL)[:, None]
    state.recent_seconds *= np.exp(-intervals / _RECENT_SECONDS)[:, None]
    _add(state.recent_features, state.recent_seconds, found.features, seconds)
    _add(state.usual_features, state.usual_seconds, found.features, seconds * trust[:, None])
    state.usual_seconds = np.minimum(state.usual_seconds, _USUAL_SECONDS)


def _add(means: np.ndarray, weights: np.ndarray, values: np.ndarray, added: np.ndarray) -> None:
    weights += added
    means += (values - means) * (added / (weights + 1e-12))[..., None]
