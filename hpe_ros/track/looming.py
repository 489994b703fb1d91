"""Keeps someone who has come too close to the lens to be recognised, until their place is seen to be free.

The place is judged on a grid of pixels. Depth decides where there is any. Elsewhere a pixel is free when it looks as it
did before they came, or when its colour is not one of theirs, by a ratio histogram (Swain and Ballard, 1991).
"""

import cv2
import numpy as np

from hpe_ros.common import boxes
from hpe_ros.common.geometry import length, level_part
from hpe_ros.common.images import depth_in_metres
from hpe_ros.common.records import Column
from hpe_ros.frame import Frame
from hpe_ros.stages import Motion
from hpe_ros.track import appearance
from hpe_ros.track.existence import ExistenceState

_NEAR_METRES = 1.5  # level, from the camera; further off, a detector that finds nobody can be believed
_FILLING_SHARE = 0.3  # of the image, from which a box is near whatever the assumed lens says
_APPROACH_RATIO = 1.25  # by which their distance must have shrunk; a coat on a chair never comes closer
_CONTACT_METRES = 0.4  # where their prediction stops,
_COASTING_SECONDS = 1.5  # or after this long
_OUT_OF_REACH = 3.0  # metres that the robot must back away, to leave a place that it can't see

_GRID = (32, 24)
_BODY_WIDTH = 0.6  # the middle share of a box that is mostly the person
_OCCUPIED_SHARE = 0.3  # of the place; lower holds on longer to someone who has left
_FREE_SECONDS = 0.5
_BLIND_SECONDS = 30.0  # for which they are kept when there is no image to tell by
_BACKGROUND_SECONDS = 0.4  # between looks at the background
_SAME_PIXEL = 12  # grey levels
_DARK_PIXEL = 20  # something against the lens keeps out the light
_BEHIND_METRES = 0.7  # depth from which a reading is beyond the person
_BINS = np.array([8, 9, 9])  # of log-opponent colour
_LOWEST_COLOUR, _BIN_SIZE = np.array([3.2, -1.35, -1.35]), 0.3
_LEAST_SHARE = 0.003  # of their pixels, for a colour to be theirs
_BACKGROUND_ODDS = 2.0  # by which a colour must be commoner in the background, not to be theirs


class LoomingState(ExistenceState):
    furthest = Column(float)  # level metres from the camera, over the track
    free_for = Column(float)  # seconds


class Looming:
    """Sets `held` and `at_rest` for the tracks of one camera."""

    def __init__(self) -> None:
        self._background = np.zeros((*_GRID[::-1], 3), np.uint8)  # the last pixels that were nobody's
        self._known = np.zeros(_GRID[::-1], bool)
        self._next_look = -np.inf
        self._palettes: dict[int, np.ndarray] = {}  # of those who are held, by key

    def update(self, state: LoomingState, count: int, motion: Motion, frame: Frame, elapsed: float) -> np.ndarray:
        """The first `count` tracks are seen. Returns which tracks have left their place."""
        offsets = level_part(motion.positions - frame.viewpoint.translation, motion.scene.up)
        distances = length(offsets)
        shown, unseen = state[:count], state[count:]
        self._note_sightings(shown, distances[:count], frame)
        left = np.zeros(len(state), bool)
        for row in count + np.flatnonzero(unseen.held):
            track = state[row : row + 1]
            closing = offsets[row] @ (motion.velocities[row] - motion.scene.robot_velocity) < 0
            has_arrived = distances[row] < _CONTACT_METRES or not closing
            track.at_rest |= has_arrived or track.time_since_seen[0] > _COASTING_SECONDS
            left[row] = distances[row] > _OUT_OF_REACH or self._has_left(track, shown, distances[row], frame, elapsed)
        state.held &= ~left
        if frame.image is not None and frame.stamp >= self._next_look:
            self._next_look = frame.stamp + _BACKGROUND_SECONDS
            self._palettes = {
                number: self._palettes[number] for number in state.key.tolist() if number in self._palettes
            }
            if not unseen.held.any():  # they may cover any of the image
                nobody = ~_within(np.concatenate([shown.box, unseen.expected_box]), frame)
                self._background[nobody] = _sample(frame.image)[nobody]
                self._known |= nobody
        return left

    def _note_sightings(self, shown: LoomingState, distances: np.ndarray, frame: Frame) -> None:
        shown.furthest = np.maximum(shown.furthest, distances)
        shown.free_for, shown.at_rest = 0, False
        fills_the_image = boxes.areas(shown.box) > _FILLING_SHARE * frame.camera.width * frame.camera.height
        near = (distances < _NEAR_METRES) | fills_the_image
        approached = (shown.furthest > _APPROACH_RATIO * distances) & shown.is_sure
        shown.held = near & (shown.held | approached)
        if frame.image is not None and shown.held.any():
            colours = _colour_bins(_sample(frame.image))
            for number, box in zip(shown.key[shown.held].tolist(), shown.box[shown.held], strict=True):
                self._palettes[number] = _histogram(colours[_within(_body_part_of(box), frame)])

    def _has_left(
        self, track: LoomingState, shown: LoomingState, distance: float, frame: Frame, elapsed: float
    ) -> bool:
        box, palette = track.box[0], self._palettes.get(int(track.key[0]))
        place = _within(_body_part_of(box), frame)
        walked_past = not track.in_view[0] and not place[:, _GRID[0] // 3 : -_GRID[0] // 3].any()
        if walked_past or not place.any():
            return True
        if frame.image is None or palette is None:
            return bool(track.time_since_seen[0] > _BLIND_SECONDS)
        occupied = self._looks_occupied(_sample(frame.image), palette)
        if frame.depth is not None:
            depth = depth_in_metres(_sample(frame.depth))
            occupied = np.where(depth > 0, depth < distance + _BEHIND_METRES, occupied)
        # Whoever is seen there is this person again, or is behind where they were. Either takes their place.
        occupied &= ~_within(shown.box, frame)
        is_free = occupied[place].mean() < _OCCUPIED_SHARE
        track.free_for = track.free_for + elapsed if is_free else 0
        if track.free_for[0] < _FREE_SECONDS:
            return False
        shown.held |= boxes.overlap_by(shown.box, track.box, 0.5)[:, 0]  # it lapses at once if they aren't near
        return True

    def _looks_occupied(self, pixels: np.ndarray, palette: np.ndarray) -> np.ndarray:
        background = _histogram(_colour_bins(self._background[self._known]))
        theirs = (palette > _LEAST_SHARE) & (_BACKGROUND_ODDS * palette > background)
        # What they have always hidden is guessed from its surroundings.
        before = cv2.inpaint(self._background, (~self._known).astype(np.uint8), 1, cv2.INPAINT_NS)
        as_before = (cv2.absdiff(pixels, before).max(2) < _SAME_PIXEL) & self._known.any()
        return (theirs[_colour_bins(pixels)] | (pixels.max(2) < _DARK_PIXEL)) & ~as_before


def _middles(side: int, cells: int) -> np.ndarray:
    return (np.arange(cells) + 0.5) * side / cells


def _sample(image: np.ndarray) -> np.ndarray:
    """The pixels in the middles of the grid's cells."""
    rows = _middles(image.shape[0], _GRID[1]).astype(int)
    columns = _middles(image.shape[1], _GRID[0]).astype(int)
    return image[rows[:, None], columns]


def _within(corners: np.ndarray, frame: Frame) -> np.ndarray:
    """Which of the grid's cells lie in any of the boxes (N, 4)."""
    x, y = _middles(frame.camera.width, _GRID[0]), _middles(frame.camera.height, _GRID[1])
    across = (x > corners[:, 0, None]) & (x < corners[:, 2, None])
    down = (y > corners[:, 1, None]) & (y < corners[:, 3, None])
    return down.T @ across


def _body_part_of(box: np.ndarray) -> np.ndarray:
    inset = (1 - _BODY_WIDTH) / 2 * (box[2] - box[0])
    return (box + (inset, 0, -inset, 0))[None]


def _colour_bins(pixels: np.ndarray) -> np.ndarray:
    bins = ((appearance.log_opponent(pixels) - _LOWEST_COLOUR) / _BIN_SIZE).astype(int).clip(0, _BINS - 1)
    return (bins[..., 0] * _BINS[1] + bins[..., 1]) * _BINS[2] + bins[..., 2]


def _histogram(colours: np.ndarray) -> np.ndarray:
    """Shares of the pixels, spread over brightness, since a camera's exposure follows what fills its image."""
    counts = np.bincount(colours, minlength=_BINS.prod()).reshape(_BINS[0], -1) / max(len(colours), 1)
    return cv2.blur(counts, (1, 3)).ravel()
