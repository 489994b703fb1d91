"""Keeps hold of people on the floor, whom detectors often lose."""

import numpy as np

from hpe_ros.behaviour.falls import is_down
from hpe_ros.common import boxes
from hpe_ros.common.geometry import length
from hpe_ros.common.skeleton import HIPS, SHOULDERS, midpoint
from hpe_ros.frame import SURE_SCORE, Frame
from hpe_ros.track import appearance
from hpe_ros.track.forecast import Forecast

STATE = [
    ("last_colours", float, appearance.SHAPE),
    ("absence", float),
    ("span", float),  # the box's longer side in pixels; while someone is down, the longest that it has been
]

_MOST_PEOPLE = 3
_SEARCH_REACH = 0.5  # to each side, in spans
_SAME_HEAP = 0.7  # of the smaller box
_CHANGED_COLOUR = 0.35
_ABSENCE_SECONDS = 8.0  # that the place must look different, for someone to have left it
_BLIND_PACE = 0.02  # at which absence grows when there is no image to tell by
_OUT_OF_REACH = 25.0  # metres from the camera


def note_sighting(tracks: np.ndarray, colours: np.ndarray) -> None:
    tracks["last_colours"], tracks["absence"] = colours, 0
    # Of someone who is falling, a network often finds just a scrap. The rest of them is no smaller for that.
    tracks["span"] = np.maximum(boxes.sizes(tracks["box"]).max(1), tracks["span"] * is_down(tracks))


def turned_looks(
    tracks: np.ndarray, expected: Forecast, due: np.ndarray, elapsed: float, upright: int
) -> tuple[np.ndarray, np.ndarray]:
    """Regions to look at again, and the clockwise quarter turns that may set the person in each upright.

    The turns come on top of the `upright` ones that the whole image gets.
    """
    # A half-hidden walker's joints can point anywhere, but their box stays tall.
    width, height = boxes.sizes(expected.boxes).T[:: 1 - 2 * (upright % 2)]
    wide = width > 0.5 * height
    if not (wide | tracks["fallen"]).any():
        return expected.boxes[:0], np.zeros(0, int)
    spines = midpoint(tracks["keypoints"], SHOULDERS) - midpoint(tracks["keypoints"], HIPS)
    turns = np.round(np.arctan2(-spines[:, 0], -spines[:, 1]) / (np.pi / 2)).astype(int)
    turns = (turns - upright) % 4
    turns *= tracks["seen"][:, HIPS].any(1) & tracks["seen"][:, SHOULDERS].any(1)
    turns *= wide | tracks["fallen"]
    down = tracks["fallen"] | (is_down(tracks) & wide)
    regions, ways = [], []
    for index in np.flatnonzero((down | (turns > 0)) & due)[:_MOST_PEOPLE]:
        box, track = expected.boxes[index], tracks[index]
        if turns[index] and track["gap"] < 1.5 * elapsed and track["score"] > SURE_SCORE:
            regions.append(box)
            ways.append(turns[index])
        elif turns[index] or track["gap"] > 1.5 * elapsed or track["score"] < SURE_SCORE:
            middle, reach = boxes.centres(box), np.maximum(0.6 * boxes.sizes(box), _SEARCH_REACH * track["span"])
            regions += [np.r_[middle - reach, middle + reach]] * 2
            ways += [1, 3] if turns[index] != 2 else [2, 1 + 2 * (int(track["gap"] / elapsed) % 2)]
    return np.reshape(regions, (-1, 4)), np.array(ways, int)


def repeats(corners: np.ndarray, down: np.ndarray) -> np.ndarray:
    """Which boxes are one more reading of someone who is `down`. Networks see a heap in several ways at once."""
    return np.asarray(boxes.overlap_by(corners, down, _SAME_HEAP).any(1))


def watch_place(tracks: np.ndarray, expected: Forecast, frame: Frame, elapsed: float, others: np.ndarray) -> None:
    """Gathers evidence that unseen fallen people have left: their place is in plain view, and looks different."""
    if frame.image is None:
        tracks["absence"] += _BLIND_PACE * elapsed
        return
    colours, _ = appearance.describe(frame.image, expected.pixels, tracks["seen"])
    changed = np.median(length(colours - tracks["last_colours"]), 1) > _CHANGED_COLOUR
    clear = expected.in_view & (boxes.shared_areas(expected.boxes, others).sum(1) < 0.3 * boxes.areas(expected.boxes))
    tracks["absence"] = np.maximum(tracks["absence"] + min(elapsed, 1) * clear * np.where(changed, 1, -1), 0)


def have_left(tracks: np.ndarray, camera: np.ndarray) -> np.ndarray:
    far = (length(tracks["states"][:, 0, :3] - camera) > _OUT_OF_REACH) & (tracks["gap"] > _ABSENCE_SECONDS)
    return tracks["fallen"] & ((tracks["absence"] > _ABSENCE_SECONDS) | far)
