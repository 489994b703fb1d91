"""A cheap cue to identity: the colours of someone's chest, belly, thighs and shins."""

import numpy as np

from hpe_ros.common import boxes
from hpe_ros.common import skeleton as sk

_SAMPLES = 12


def _part_points() -> np.ndarray:
    joint = np.eye(sk.JOINT_COUNT)
    along = np.linspace(0.2, 0.8, _SAMPLES // 2)[:, None, None]
    legs = [(1 - along) * joint[top] + along * joint[end] for top, end in ((sk.HIPS, sk.KNEES), (sk.KNEES, sk.ANKLES))]
    across = (0.2, 0.4, 0.6, 0.8)
    trunk = [sk.trunk_points(across, down) for down in ((0.1, 0.25, 0.4), (0.55, 0.7, 0.85))]
    return np.concatenate([part.reshape(_SAMPLES, -1) for part in trunk + legs])


_POINTS = _part_points()
_PARTS = len(_POINTS) // _SAMPLES
_PART_JOINTS = _POINTS.reshape(_PARTS, _SAMPLES, -1).mean(1).T
# Logarithms turn a change of light into a change of brightness alone, which then counts for less than hue.
_LOG = np.log(np.arange(256) + 24.0)
_OPPONENTS = np.array([[1, 1, 1], [0, -5, 5], [5, -2.5, -2.5]]).T / 3
_MEMORY_SECONDS = 2.0

SHAPE = (_PARTS, 3)
STATE = [("colours", float, SHAPE), ("colour_weights", float, _PARTS)]


def describe(image: np.ndarray | None, keypoints: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Colours (N, parts, 3), and whether each part shows."""
    if image is None:
        return np.zeros((len(seen), _PARTS, 3)), np.zeros((len(seen), _PARTS))
    pixels = (_POINTS @ keypoints[..., :2]).astype(int)
    samples = image[pixels[..., 1].clip(0, image.shape[0] - 1), pixels[..., 0].clip(0, image.shape[1] - 1)]
    colours = _LOG[samples].reshape(len(seen), _PARTS, _SAMPLES, 3).mean(2) @ _OPPONENTS
    return colours, (seen @ _PART_JOINTS > 0.99).astype(float)


def clearness(corners: np.ndarray) -> np.ndarray:
    """0 to 1: how free of other people each box is, and so how sure that its colours are its own."""
    return (2 - boxes.shared_areas(corners, corners).sum(1) / (boxes.areas(corners) + 1e-9)).clip(0, 1)


def distances(tracks: np.ndarray, colours: np.ndarray, shown: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean difference between each track and each detection, and the share of the body that it rests on."""
    weights = (tracks["colour_weights"] > 0)[:, None] * shown
    apart = tracks["colours"][:, None] - colours
    total = weights.sum(2)
    return (np.sqrt(np.einsum("...i,...i", apart, apart)) * weights).sum(2) / (total + 1e-9), total / _PARTS


def remember(tracks: np.ndarray, colours: np.ndarray, shown: np.ndarray, clear: np.ndarray) -> None:
    weights = shown * (np.minimum(tracks["gap"], 0.2) * (clear**2 + 0.02))[:, None]
    total = tracks["colour_weights"] + weights
    tracks["colours"] += (colours - tracks["colours"]) * (weights / (total + 1e-12))[..., None]
    tracks["colour_weights"] = np.minimum(total, _MEMORY_SECONDS)
