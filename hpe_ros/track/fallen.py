"""Keeps hold of people on the floor, whom detectors often lose."""

import cv2
import numpy as np
from scipy.spatial.distance import cdist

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
_MISSED_FRAMES = 1.5  # unseen for more than this many frame times, a person was missed in the last frame
_SEARCH_REACH = 0.5  # to each side, in spans
_BOX_REACH = 0.6  # or in sides of the box
_TUMBLE_DIFFUSION = 0.5**2  # m^2/s; higher follows a fall sooner, with more noise
_SAME_HEAP = 0.7  # of the smaller box
_SETTLING_SECONDS = 1.5  # after the alarm, in which a body comes to rest, and nobody gets up unseen
_DOWN_ASPECT = 1.15  # a narrower box is from the way down
_SPRAWL = 0.7  # in spans, to each side of such a box
_CELLS = 14  # along each side of a place
_GREY = 100.0  # the level that an image's mean is brought to
_SAME_COLOUR = 0.35  # in log-opponent units
_LEAST_BODY_AREA = 0.04  # in square spans: about a third of a body
_GONE_SHARES = (0.06, 0.15)  # the limits on that, as a share of the place; lower takes noise for leaving
_MOST_COVERED = 0.3  # of their box by other people, for their place to be in plain view
_ABSENCE_SECONDS = 8.0  # that the place must look different, for someone to have left it
_BLIND_PACE = 0.02  # at which absence grows when there is no image to tell by
_OUT_OF_REACH = 25.0  # metres from the camera
_CLOCKWISE, _UPSIDE_DOWN, _ANTICLOCKWISE = 1, 2, 3  # quarter turns


class FallenState(ForecastState):
    place_colours = Column(float, _CELLS**2, 3)
    tumbled = Column(bool)  # this frame's sighting defeated the prediction, and is wider than the last
    fallen_for = Column(float)  # seconds
    absence = Column(float)  # seconds for which their place has looked different
    span = Column(float)  # the box's longer side in pixels; while someone is down, the longest that it has been


def note_sighting(state: FallenState) -> None:
    state.absence = 0
    # Of someone who is falling, a network often finds just a scrap. The rest of them is no smaller for that.
    state.span = np.maximum(boxes.sizes(state.box).max(1), state.span * state.is_down)


def loosen(state: FallenState) -> None:
    """Lets the motion filter follow those who tumble. It knows walkers, and would take a fall for outliers."""
    tumbling = state.tumbled | (state.is_down & ~state.fallen)
    if tumbling.any():
        variances = _TUMBLE_DIFFUSION * np.minimum(state.time_since_seen, 1) * tumbling
        state.covariances[..., motion.POSITION, motion.POSITION] += variances[:, None, None, None] * np.eye(3)


def turned_looks(state: FallenState, due: np.ndarray, elapsed: float, upright: int) -> tuple[np.ndarray, np.ndarray]:
    """Regions (M, 4) to look at again, and the clockwise quarter turns (M,) that may set the person in each upright.

    The turns come on top of the `upright` ones that the whole image gets.
    """
    aspect_ratios = boxes.aspect_ratios(state.expected_box, sideways=upright % 2 == 1)
    wide = aspect_ratios > _LEANING_ASPECT
    if not (wide | state.fallen).any():
        return np.zeros((0, 4)), np.zeros(0, int)
    spine_turns = turns_to_upright(state, upright) * (wide | state.fallen)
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


def watch_places(state: FallenState, count: int, frame: Frame, elapsed: float) -> None:
    """Gathers evidence that fallen people have left: their place is in plain view, and colours have gone from it.

    The first `count` tracks are seen. The last sighting may be from mid-fall, so a place's colours are taken until
    the body has come to rest.
    """
    state.fallen_for = (state.fallen_for + min(elapsed, 1)) * state.fallen
    for row in np.flatnonzero(state.fallen).tolist():
        is_seen = row < count
        if frame.image is None:
            state.absence[row] += 0 if is_seen else _BLIND_PACE * elapsed
            continue
        box = state.box[row] if is_seen else state.expected_box[row]
        place = _place(box, state.span[row], frame)
        if boxes.sizes(place).min() < 1 or not (is_seen or state.in_view[row]):
            continue
        colours = _colours(frame.image, place)
        if is_seen or state.fallen_for[row] < _SETTLING_SECONDS or not state.place_colours[row].any():
            state.place_colours[row] = colours
        elif boxes.shared_areas(box[None], state.box[:count]).sum() < _MOST_COVERED * boxes.areas(box):
            enough = np.clip(_LEAST_BODY_AREA * state.span[row] ** 2 / boxes.areas(place), *_GONE_SHARES)
            has_changed = _share_gone(state.place_colours[row], colours) > enough
            state.absence[row] = max(state.absence[row] + min(elapsed, 1) * (1 if has_changed else -1), 0)


def have_left(state: FallenState, camera: np.ndarray) -> np.ndarray:
    """Which fallen people are to be forgotten."""
    distances = length(state.means[:, motion.STANDING, motion.POSITION] - camera)
    left_behind = (distances > _OUT_OF_REACH) & (state.time_since_seen > _ABSENCE_SECONDS)
    return state.fallen & ((state.absence > _ABSENCE_SECONDS) | left_behind)


def turns_to_upright(state: FallenState, upright: int) -> np.ndarray:
    """The quarter turns that set each spine upright, on top of the image's `upright` ones; 0 where it doesn't show."""
    spines = midpoint(state.keypoints, SHOULDERS) - midpoint(state.keypoints, HIPS)
    turns = np.round(np.arctan2(-spines[:, 0], -spines[:, 1]) / (np.pi / 2)).astype(int)
    shows = state.seen[:, HIPS].any(1) & state.seen[:, SHOULDERS].any(1)
    return (turns - upright) % 4 * shows


def _place(box: np.ndarray, span: float, frame: Frame) -> np.ndarray:
    """(4,) whole pixels, where the body lies. Someone last seen on the way down may lie to any side."""
    if boxes.aspect_ratios(box[None], sideways=frame.turns_to_upright % 2 == 1)[0] < _DOWN_ASPECT:
        box = np.concatenate([boxes.centres(box) - _SPRAWL * span, boxes.centres(box) + _SPRAWL * span])
    return box.clip(0, (frame.camera.width, frame.camera.height) * 2).astype(int)


def _colours(image: np.ndarray, place: np.ndarray) -> np.ndarray:
    """(cells, 3) log-opponent colours, balanced by the grey-world rule, so that a change of light changes little."""
    left, top, right, bottom = place
    cells = cv2.resize(image[top:bottom, left:right], (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)
    sample = image[:: max(len(image) // _CELLS, 1), :: max(image.shape[1] // _CELLS, 1)]
    balanced = cells * (_GREY / (sample.mean((0, 1)) + 1))
    return appearance.log_opponent(balanced.clip(0, 255).astype(np.uint8)).reshape(-1, 3)


def _share_gone(before: np.ndarray, now: np.ndarray) -> float:
    """One less the histogram intersection, by kernel densities. Someone who only shifts or rolls over loses none."""
    densities = [np.exp(-cdist(before, cells, "sqeuclidean") / _SAME_COLOUR**2).sum(1) for cells in (before, now)]
    return float(np.maximum(1 - densities[1] / densities[0], 0).mean())
