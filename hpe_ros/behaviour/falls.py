"""A fall is a fast descent that ends on the floor. Sitting or lying down ends there too, but slowly."""

import numpy as np

from hpe_ros.behaviour.rules import Rules
from hpe_ros.common import boxes
from hpe_ros.common.geometry import dot, unit
from hpe_ros.common.skeleton import ANKLES, HIPS, SHOULDERS, midpoint
from hpe_ros.people import Scene

STATE = [
    ("chest", float, 3),  # lightly smoothed
    ("outrun", float),  # how far the chest is below where a controlled descent would have brought it
    ("drop", float),  # how far it is below where it lately was
    ("plunge", float),  # the most that it has outrun that descent, while that is recent
    ("plunge_age", float),
    ("could_fall", bool),
    ("fall_confidence", float),
    ("fallen", bool),
]

_SINKING = 0.1  # a plunge from which losing sight of someone may mean that they fell
_CONTROLLED_SPEED = 0.35  # m/s, for a body of the standard height
_WALKING_SPEED = 1.0
_CHAIR_CHEST = 0.72  # metres: a descent that starts lower, from sitting on the floor, is no fall
_PAUSE_SECONDS = 1.0  # someone who rests this long on the way down is in control
_LEVEL_SECONDS, _CONFIDENCE_SECONDS = 0.06, 0.2
_DROP_SECONDS = (3.0, 30.0)  # to forget a drop: usually, and during or after a fall
_DEEPEST_DROP = 1.2  # metres, from standing to the floor: getting up undoes no more, after a fall from a height
_VANISHED_SECONDS, _VANISHED_DROP, _CRUMPLED_CHEST = 0.6, 0.75, 1.1
_ON, _OFF = 0.6, 0.25
_RULES = Rules(
    {"plunge": (0.12, 0.2), "drop": (0.3, 0.45)},
    {"uprightness": (0.7, 0.5), "chest_height": (0.6, 0.45)},  # lying
    # Lying along the line of sight lifts as sitting, but the outline is low and wide.
    {"breadth": (1.15, 1.45), "sure_chest_height": (0.6, 0.5)},
    {"breadth": (0.95, 1.25), "drop": (0.75, 0.9)},  # or the chest has come down nearly its whole height
    {"uprightness": (0.6, 0.8), "chest_height": (0.75, 0.95), "drop": (0.55, 0.4), "breadth": (1.1, 0.9)},  # up again
)


def update_falls(tracks: np.ndarray, measures: dict[str, np.ndarray], positions: np.ndarray, scene: Scene) -> None:
    _follow_descent(tracks, _sinking(tracks, positions, scene), measures["chest_height"])
    if is_down(tracks).any() or tracks["fall_confidence"].any():
        _judge(tracks, measures, scene)


def judge_vanished(unseen: np.ndarray, in_view: np.ndarray, up: np.ndarray) -> None:
    """Someone who crumples most of the way to the floor and is not seen again has fallen. A jumper stays tall.

    Someone who ducked out of view is not judged, since nothing could show later that they have left.
    """
    vanished = (unseen["outrun"] > 2 * _SINKING) & (unseen["drop"] > _VANISHED_DROP) & ~unseen["fallen"]
    if vanished.any():
        heights = unseen["pose"] @ up
        crumpled = heights[:, SHOULDERS].mean(1) - heights.min(1) < _CRUMPLED_CHEST
        vanished &= crumpled & in_view & (unseen["gap"] > _VANISHED_SECONDS)
        unseen["fallen"][vanished], unseen["fall_confidence"][vanished] = True, _ON


def is_down(tracks: np.ndarray) -> np.ndarray:
    """Fallen, or perhaps falling."""
    return tracks["fallen"] | (tracks["plunge"] > _SINKING)


def _sinking(tracks: np.ndarray, positions: np.ndarray, scene: Scene) -> np.ndarray:
    """How far each chest has sunk since the last sighting."""
    gap, scale, known = tracks["gap"], tracks["scale"], tracks["sightings"] > 0
    chest = positions + midpoint(tracks["pose"], SHOULDERS) * scale[:, None]
    moved = (chest - tracks["chest"]) * np.where(known, 1 - np.exp(-gap / _LEVEL_SECONDS), 1)[:, None]
    tracks["chest"] += moved
    # Only steps are measured along up, so that a new estimate of up moves nobody.
    # A crumpling body looks smaller, and so further off. Range that changes faster than anyone walks is left out.
    ray = unit(chest - scene.camera.translation)
    away = dot(moved, ray)
    too_fast = away - away.clip(-_WALKING_SPEED * gap, _WALKING_SPEED * gap)
    return known * (too_fast * (ray @ scene.up) - moved @ scene.up) / scale


def _follow_descent(tracks: np.ndarray, sunk: np.ndarray, chest_heights: np.ndarray) -> None:
    gap = tracks["gap"]
    # Someone who was lost while dropping went on dropping. Anyone else may have taken their time.
    taken = np.where(tracks["outrun"] > _SINKING / 2, np.minimum(gap, 0.3), gap)
    tracks["outrun"] = np.maximum(tracks["outrun"] + sunk - _CONTROLLED_SPEED * taken, 0) * tracks["could_fall"]
    tracks["could_fall"] = (chest_heights > _CHAIR_CHEST) | (tracks["outrun"] > 0)
    tracks["plunge_age"] = (tracks["plunge_age"] + np.minimum(gap, 0.2)) * (tracks["outrun"] < _SINKING)
    tracks["plunge"] = np.maximum(tracks["outrun"], tracks["plunge"] * (tracks["plunge_age"] < _PAUSE_SECONDS))
    memory = np.where(is_down(tracks), _DROP_SECONDS[1], _DROP_SECONDS[0])
    tracks["drop"] = (tracks["drop"] + sunk).clip(0, _DEEPEST_DROP) * np.exp(-np.minimum(gap, 1) / memory)


def _judge(tracks: np.ndarray, measures: dict[str, np.ndarray], scene: Scene) -> None:
    sideways = abs(scene.up @ scene.camera.rotation[:, 0]) > 0.7
    width, height = boxes.sizes(tracks["box"]).T[:: -1 if sideways else 1]
    own = {
        "breadth": width / (height + 1e-9) * tracks["seen"][:, HIPS].any(1),
        "sure_chest_height": measures["chest_height"] * tracks["seen"][:, ANKLES].all(1),
        "plunge": tracks["plunge"],
        "drop": tracks["drop"],
    }
    sudden, *lying, risen = _RULES.evidence(measures | own)[:, 0]
    evidence = np.where(tracks["fallen"], 1 - risen, np.minimum(sudden, np.max(lying, 0)))
    gain = 1 - np.exp(-np.minimum(tracks["gap"], 0.2) / np.where(tracks["fallen"], 2.0, 1.0) / _CONFIDENCE_SECONDS)
    confidence = tracks["fall_confidence"] + (evidence - tracks["fall_confidence"]) * gain
    tracks["fall_confidence"] = confidence * (confidence > 0.01)
    tracks["fallen"] = confidence > np.where(tracks["fallen"], _OFF, _ON)
