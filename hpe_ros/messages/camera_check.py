"""Tells a covered or frozen camera from an empty scene."""

import cv2
import numpy as np

from hpe_ros.common import boxes
from hpe_ros.common.geometry import Pose, length
from hpe_ros.frame import Frame
from hpe_ros.messages.health import Fault
from hpe_ros.people import People

_COLUMNS, _ROWS = 64, 48  # of cells
_SAMPLES = 4  # pixels along a cell's side; more averages out more noise, and takes longer
# A cell has detail when it differs from its neighbours' mean by all of these. Smooth shading never does.
_LEAST_STEP = 1.5  # grey levels; JPEG leaves steps of about one
_LEAST_CONTRAST = 0.02  # of the brightness there, so that fog counts and dim light doesn't
_NOISE_RATIO = 4.0  # times the mean step in the quietest tiles, which is taken for noise,
_MOST_NOISE = 8.0  # up to this many grey levels, since a scene may have detail all over
_QUIET_SHARE = 0.2
_TILE = 8  # cells a side
_TILE_DETAIL = 0.045  # the share of its cells from which a tile or a person has detail
_LEAST_DETAIL = 0.25  # of the tiles; higher catches a wider gap in a cover, and refuses more bare rooms
_DARK = 20  # grey levels
_PEEPHOLE = 0.02  # of the image; someone smaller, in the dark, may be seen through a gap in a cover
_BLINK_SECONDS = 0.5  # for which someone in front of a plain wall may be missed

_FROZEN_SECONDS = 1.0
_KEYFRAME_SECONDS = 12.0  # within which a video codec renews a still picture; x264's default is 250 frames
_ALL_OVER, _IN_PART = 0.9, 0.5  # shares of the tiles with detail that have changed
_LIVELY_FRAMES = 5  # in a row that changed all over; a keyframe and its refinements are fewer
_MOVING_SPEED, _MOVING_TURN_RATE = 0.05, 0.1  # m/s and rad/s, above any drift of a robot that stands

_LAPLACIAN = np.array([[0, -1, 0], [-1, 4, -1], [0, -1, 0]], np.float32) / 4
_BLANK = "The image has almost no detail. The camera is covered, fogged, dazzled, in the dark or up against something."


class CameraCheck:
    """Judges each of one camera's images, together with the people who were found in it."""

    def __init__(self) -> None:
        self._freeze = _FreezeCheck()
        self._person_seen_at = -np.inf

    def check(self, frame: Frame, people: People, simulated: bool = False) -> str:
        """Raises a Fault if the result can't be trusted. Returns a warning where that can't be told, or else "".

        A simulator draws bare worlds and still scenes without noise, so there only darkness is a fault.
        """
        assert frame.image is not None
        grey = _sample(frame.image)
        detail = _detail(grey)
        warning = "" if simulated else self._freeze.check(grey, detail, frame, len(people) > 0)
        if _tiles_with(detail).mean() >= _LEAST_DETAIL:
            return warning
        is_dark = bool(np.median(grey) < _DARK)
        if _shows_someone(detail, people, frame, is_dark):
            self._person_seen_at = frame.stamp
        # A plain wall looks like paper over the lens, unless someone stands in front of it.
        if len(people) and detail.any() and 0 <= frame.stamp - self._person_seen_at < _BLINK_SECONDS:
            return warning
        if simulated and not is_dark:
            return _BLANK
        raise Fault("camera", _BLANK)


class _FreezeCheck:
    """A sensor's noise changes every part of every image, while a video codec repeats whatever stands still.

    So a repeated picture is a fault only from a camera that has never repeated a part, or on a robot that moves.
    """

    def __init__(self) -> None:
        self._before: tuple[np.ndarray, float, Pose | None] | None = None
        self._still_for = 0.0  # seconds
        self._moved_for = 0.0  # seconds of those
        self._lively_frames = 0
        self._repeats_parts = False
        self._has_changed = False

    def check(self, grey: np.ndarray, detail: np.ndarray, frame: Frame, shows_people: bool) -> str:
        before, self._before = self._before, (grey, frame.stamp, frame.pose)
        if before is None or before[0].shape != grey.shape:
            return ""
        last_grey, last_stamp, last_pose = before
        changes = cv2.absdiff(grey, last_grey)
        if changes.any():
            self._note_change(changes, detail)
            return ""
        elapsed = max(frame.stamp - last_stamp, 0)
        self._still_for += elapsed
        if last_pose and frame.pose and _has_moved(last_pose, frame.pose, elapsed):
            self._moved_for += min(elapsed, _FROZEN_SECONDS / 3)  # one jump of the fixed frame is no motion
        stopped_dead = self._lively_frames >= _LIVELY_FRAMES and not self._repeats_parts
        should_differ = self._moved_for > _FROZEN_SECONDS
        is_photograph = shows_people and not self._has_changed  # published on purpose, to try the node
        if (stopped_dead and self._still_for > _FROZEN_SECONDS) or (should_differ and not is_photograph):
            raise Fault("camera", "The camera has sent the very same picture for over a second. Restart its driver.")
        if should_differ or self._still_for > _KEYFRAME_SECONDS:
            return "The camera sends one unchanging picture. Is it frozen?"
        return ""

    def _note_change(self, changes: np.ndarray, detail: np.ndarray) -> None:
        judged = _tiles_with(detail)  # burnt-out and black parts never change
        share = (_by_tile(changes) > 0)[judged].mean() if judged.any() else 1.0
        self._repeats_parts |= bool(share < _IN_PART)
        in_a_row = self._lively_frames if not self._still_for else 0
        self._lively_frames = in_a_row + 1 if share > _ALL_OVER else 0
        self._still_for = self._moved_for = 0.0
        self._has_changed = True


def _sample(image: np.ndarray) -> np.ndarray:
    """Grey pixels, a whole number of them to a cell."""
    samples = min(max(min(image.shape[1] // _COLUMNS, image.shape[0] // _ROWS), 1), _SAMPLES)
    picked = cv2.resize(image, (samples * _COLUMNS, samples * _ROWS), interpolation=cv2.INTER_NEAREST)
    return cv2.cvtColor(picked, cv2.COLOR_BGR2GRAY)


def _detail(grey: np.ndarray) -> np.ndarray:
    """Which cells (rows, columns) hold more than shading and noise."""
    cells = cv2.resize(grey.astype(np.float32), (_COLUMNS, _ROWS), interpolation=cv2.INTER_AREA)
    steps = abs(cv2.filter2D(cells, -1, _LAPLACIAN))
    steps[[0, -1]] = steps[:, [0, -1]] = 0  # at the border, a slope would count
    tiles = np.sort(_by_tile(steps), None)
    noise = min(_NOISE_RATIO * tiles[int(_QUIET_SHARE * len(tiles))], _MOST_NOISE)
    return steps > np.maximum(max(_LEAST_STEP, noise), _LEAST_CONTRAST * cells)


def _tiles_with(detail: np.ndarray) -> np.ndarray:
    return _by_tile(detail) >= _TILE_DETAIL


def _shows_someone(detail: np.ndarray, people: People, frame: Frame, is_dark: bool) -> bool:
    """Whether someone is seen in a part of the image that has detail."""
    corners = people.boxes[people.unseen_for == 0] / np.tile((frame.camera.width, frame.camera.height), 2)
    if is_dark:
        corners = corners[boxes.areas(corners) > _PEEPHOLE]
    cells = (corners.clip(0, 1) * np.tile((_COLUMNS, _ROWS), 2)).astype(int)
    places = (detail[top : bottom + 1, left : right + 1] for left, top, right, bottom in cells)
    return any(place.size and place.mean() >= _TILE_DETAIL for place in places)


def _by_tile(values: np.ndarray) -> np.ndarray:
    return cv2.resize(values.astype(np.float32), (_COLUMNS // _TILE, _ROWS // _TILE), interpolation=cv2.INTER_AREA)


def _has_moved(before: Pose, now: Pose, elapsed: float) -> bool:
    turn = np.linalg.norm(now.rotation - before.rotation) / np.sqrt(2)  # radians, while small
    shift = length(now.translation - before.translation)
    return bool(shift > _MOVING_SPEED * elapsed or turn > _MOVING_TURN_RATE * elapsed)
