"""Keeps hold of people on the floor, whom detectors often lose."""

import numpy as np

from hpe_ros.common import boxes
from hpe_ros.common.geometry import length
from hpe_ros.common.records import Column
from hpe_ros.common.skeleton import HIPS, SHOULDERS, midpoint
from hpe_ros.frame import SURE_SCORE, Frame
from hpe_ros.track import appearance, motion
from hpe_ros.track.forecast import ForecastState

_MOST_TURNED_PEOPLE = 3  # in one frame; each costs a large close-up or two
_LEANING_ASPECT = 0.5  # a narrower box is a walker's, wherever their half-hidden joints point
_LYING_ASPECT = 1.5
_STEEPEST_SINE = 0.8  # of the angle at which the camera looks down on someone
_MISSED_FRAMES = 1.5  # unseen for more than this many frame times, a person was missed in the last frame
_SEARCH_REACH = 0.5  # to each side, in spans
_BOX_REACH = 0.6  # or in sides of the box
_SAME_HEAP = 0.7  # of the smaller box
_CHANGED_COLOUR = 0.35  # in log-opponent units
_MOST_COVERED = 0.3  # of their box by other people, for their place to be in plain view
_ABSENCE_SECONDS = 8.0  # that the place must look different, for someone to have left it
_BLIND_PACE = 0.02  # at which absence grows when there is no image to tell by
_OUT_OF_REACH = 25.0  # metres from the camera
_CLOCKWISE, _UPSIDE_DOWN, _ANTICLOCKWISE = 1, 2, 3  # quarter turns


class FallenState(ForecastState):
    last_colours = Column(float, appearance.PARTS, 3)
    absence = Column(float)  # seconds for which their place has looked different
    span = Column(float)  # the box's longer side in pixels; while someone is down, the longest that it has been


def note_sighting(state: FallenState, colours: np.ndarray) -> None:
    state.last_colours = colours
    state.absence = 0
    # Of someone who is falling, a network often finds just a scrap. The rest of them is no smaller for that.
    state.span = np.maximum(boxes.sizes(state.box).max(1), state.span * state.is_down)


def outlines(corners: np.ndarray, frame: Frame, up: np.ndarray) -> np.ndarray:
    """(N,) each box's extent across the local up over that along it. 0 from above, where that says nothing."""
    camera, up = frame.camera, up @ frame.viewpoint.rotation
    rays = camera.rays(boxes.centres(corners))
    steps = abs(camera.project(rays + 0.01 * up) - camera.project(rays))
    ratios = boxes.aspect_ratios(corners)
    return np.where(steps[:, 0] > steps[:, 1], 1 / (ratios + 1e-9), ratios) * (abs(rays @ up) < _STEEPEST_SINE)


def turned_looks(state: FallenState, due: np.ndarray, elapsed: float, upright: int) -> tuple[np.ndarray, np.ndarray]:
    """Regions (M, 4) to look at again, and the clockwise quarter turns (M,) that may set the person in each upright.

    The turns come on top of the `upright` ones that the whole image gets.
    """
    aspect_ratios = boxes.aspect_ratios(state.expected_box, sideways=upright % 2 == 1)
    wide = aspect_ratios > _LEANING_ASPECT
    if not (wide | state.fallen).any():
        return np.zeros((0, 4)), np.zeros(0, int)
    spine_turns = _spine_turns(state, upright) * (wide | state.fallen)
    down = state.fallen | (state.is_down & wide) | (aspect_ratios > _LYING_ASPECT)
    regions: list[np.ndarray] = []
    turns: list[int] = []
    for row in np.flatnonzero((down | (spine_turns > 0)) & due)[:_MOST_TURNED_PEOPLE]:
        box, frames_unseen = state.expected_box[row], state.time_since_seen[row] / elapsed
        if frames_unseen < _MISSED_FRAMES and state.score[row] > SURE_SCORE:
            if spine_turns[row]:
                regions.append(box)
                turns.append(spine_turns[row])
            continue
        reach = np.maximum(_BOX_REACH * boxes.sizes(box), _SEARCH_REACH * state.span[row])
        region = np.concatenate([boxes.centres(box) - reach, boxes.centres(box) + reach])
        regions += [region, region]
        if spine_turns[row] == _UPSIDE_DOWN:
            turns += [_UPSIDE_DOWN, _ANTICLOCKWISE if int(frames_unseen) % 2 else _CLOCKWISE]
        else:
            turns += [_CLOCKWISE, _ANTICLOCKWISE]
    return np.reshape(regions, (-1, 4)), np.array(turns, int)


def repeats(corners: np.ndarray, down: np.ndarray) -> np.ndarray:
    """Which boxes are one more reading of someone who is `down`. Networks see a heap in several ways at once."""
    return np.asarray(boxes.overlap_by(corners, down, _SAME_HEAP).any(1))


def watch_place(unseen: FallenState, frame: Frame, elapsed: float, others: np.ndarray) -> None:
    """Gathers evidence that fallen people have left: their place is in plain view, and looks different.

    `others` are the boxes of the people who are seen.
    """
    if frame.image is None:
        unseen.absence += _BLIND_PACE * elapsed
        return
    colours = appearance.describe(frame.image, unseen.expected_pixels, unseen.seen).colours
    changed = np.median(length(colours - unseen.last_colours), 1) > _CHANGED_COLOUR
    covered = boxes.shared_areas(unseen.expected_box, others).sum(1)
    plain_view = unseen.in_view & (covered < _MOST_COVERED * boxes.areas(unseen.expected_box))
    unseen.absence = np.maximum(unseen.absence + min(elapsed, 1) * plain_view * np.where(changed, 1, -1), 0)


def have_left(state: FallenState, camera: np.ndarray) -> np.ndarray:
    """Which fallen people are to be forgotten."""
    distances = length(state.means[:, motion.STANDING, motion.POSITION] - camera)
    left_behind = (distances > _OUT_OF_REACH) & (state.time_since_seen > _ABSENCE_SECONDS)
    return state.fallen & ((state.absence > _ABSENCE_SECONDS) | left_behind)


def _spine_turns(state: FallenState, upright: int) -> np.ndarray:
    """The quarter turns that set each spine upright; 0 where it doesn't show."""
    spines = midpoint(state.keypoints, SHOULDERS) - midpoint(state.keypoints, HIPS)
    turns = np.round(np.arctan2(-spines[:, 0], -spines[:, 1]) / (np.pi / 2)).astype(int)
    shows = state.seen[:, HIPS].any(1) & state.seen[:, SHOULDERS].any(1)
    return (turns - upright) % 4 * shows
