"""A fall is a fast descent that ends on the floor. Sitting or lying down ends there too, but slowly."""

import numpy as np

from hpe_ros.behaviour.rules import Rules
from hpe_ros.skeleton import SHOULDERS, midpoint

STATE = [
    ("chest_level", float),  # along up, lightly smoothed
    ("chest_peak", float),  # how high it lately was, sinking at the pace of a controlled descent
    ("plunge", float),  # how far it has lately outrun that pace
    ("fall_confidence", float),
    ("fallen", bool),
]

_CONTROLLED_SPEED = 0.7  # m/s, for a body of the standard height
_LEVEL_SECONDS, _PLUNGE_SECONDS, _CONFIDENCE_SECONDS = 0.06, 4.0, 0.25
_ON, _OFF = 0.6, 0.25
_RULES = Rules(
    {"plunge": (0.17, 0.27)},
    {"uprightness": (0.7, 0.5), "chest_height": (0.75, 0.55)},  # down
    {"uprightness": (0.6, 0.8), "chest_height": (0.75, 0.95)},  # back on their feet, or in a chair
)


def update_falls(tracks: np.ndarray, measures: dict[str, np.ndarray], positions: np.ndarray, up: np.ndarray) -> None:
    gap, first = tracks["gap"], tracks["sightings"] == 0
    level = positions @ up + midpoint(tracks["pose"], SHOULDERS) @ up * tracks["scale"]
    tracks["chest_level"] += (level - tracks["chest_level"]) * np.where(first, 1, 1 - np.exp(-gap / _LEVEL_SECONDS))
    level = tracks["chest_level"]
    # Someone who vanished upright and reappears down may have taken any time over it.
    sunk = tracks["chest_peak"] - _CONTROLLED_SPEED * tracks["scale"] * gap
    tracks["chest_peak"] = np.where(first, level, np.maximum(level, sunk))
    outrun = (tracks["chest_peak"] - level) / tracks["scale"]
    tracks["plunge"] = np.maximum(outrun, tracks["plunge"] * np.exp(-gap / _PLUNGE_SECONDS))

    sudden, down, risen = _RULES.evidence(measures | {"plunge": tracks["plunge"]})[:, 0]
    evidence = np.where(tracks["fallen"], 1 - risen, np.minimum(sudden, down))
    gain = 1 - np.exp(-np.minimum(gap, 0.2) / np.where(tracks["fallen"], 2.0, 1.0) / _CONFIDENCE_SECONDS)
    tracks["fall_confidence"] += (evidence - tracks["fall_confidence"]) * gain
    tracks["fallen"] = tracks["fall_confidence"] > np.where(tracks["fallen"], _OFF, _ON)
