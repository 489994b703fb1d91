"""Which regions want a look at what turn. Networks know upright people, and miss many who appear otherwise.

People appear otherwise for two reasons. Under a steep or wide lens, up points another way at each place of the image.
And someone who lies is a quarter turn from up. A *glance* is a small sideways overview, and a *hint* is a weak sighting
with the outline of someone lying. A hint gets close-ups at each turn.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hpe_ros.common import boxes
from hpe_ros.detect.merging import Sightings
from hpe_ros.detect.mosaic import Look, Rectangle
from hpe_ros.focus import Focus
from hpe_ros.frame import SURE_SCORE

_SIDEWAYS = (1, 3)  # clockwise quarter turns
_ASKEW = 0.67  # quarter turns between a tile and the local up, from which the tile looks sideways
_LYING_SHAPE = 1.1  # across over along the local up
_SAME_PLACE = 0.5  # of the smaller box
_SCRAP = 0.25  # of a box's area; a smaller one may be only the head of someone lying
_SAME_OUTLINE = 0.6  # IoU
_VOUCHING_SCORE = 0.2
_BED_HEIGHT = 1.0  # metres: the highest that someone lies
_SLOPE_SINE = 0.09  # by which the floor may rise

_PIXEL_SHARE = 0.08  # of a stream's mosaics; more finds someone lying sooner at low frame rates
_MOST_SAVED_PIXELS = 150_000
_GLANCE_SECONDS = 0.3  # the least between two glances
_LOOK_SIDE = 256  # mosaic pixels for a look's longer side
_MOST_ZOOM = 2.0
_LARGE_SHARE = 0.3  # of the image's longer side
_HINT_MARGIN = 0.1  # of the box's longer side
_HINT_SECONDS = 1.0  # for which a hint waits for its turn
_CHECKED_SECONDS = 1.2  # for which a hint is not followed up again
_CHECKED_IOU = 0.7  # lower spends less on a place, and may miss the better framing of a tighter box
_MOST_HINTS = 3
_URGENT_SCORE = 0.45  # a hint that good is followed up at once, on credit
_CUT_GROWTH = 0.25  # of a box, past each side that a tile has cut
_PART_SCORE = 0.5  # of a hint's score, from which an overlapping sighting is more of the same person


class Hint(NamedTuple):
    box: np.ndarray  # (4,) in the image
    score: float


def upright_overviews(focus: Focus, size: tuple[int, int], zoom: float) -> list[Look]:
    """An overview of each part of the image in which up points another way than to the top."""
    return [Look(area, zoom, turns) for turns, area in _parts(focus, size).items() if turns]


def glances(focus: Focus, size: tuple[int, int], side: int = _LOOK_SIDE) -> list[Look]:
    """Overviews, `side` pixels long, that between them show anyone who lies nearly upright."""
    parts = _parts(focus, size)
    whole = Rectangle(0, 0, *size)
    if len(parts) > 1:
        return [Look(whole, side / max(size), turns) for turns in (1, 2, 3)]
    area = whole._replace(top=_highest_lying_row(focus))
    if area.height < 0.05 * size[1]:
        return []
    return [Look(area, side / max(area.width, area.height), turns) for turns in _SIDEWAYS]


def close_ups(hint: Hint, focus: Focus, size: tuple[int, int]) -> list[Look]:
    """To either side. A large hint also upright, since the close-up of a candidate would be too small for it."""
    box = hint.box
    margin = _HINT_MARGIN * boxes.sizes(box).max() + 1
    area = Rectangle(*(box + margin * np.array([-1, -1, 1, 1])).clip(0, size * 2).astype(int).tolist())
    zoom = min(_LOOK_SIDE / max(area.width, area.height), _MOST_ZOOM)
    upright = int(focus.turns_at(boxes.centres(box)))
    is_large = boxes.sizes(box).max() > _LARGE_SHARE * max(size)
    return [Look(area, zoom, (upright + turns) % 4) for turns in ((*_SIDEWAYS, 0) if is_large else _SIDEWAYS)]


def sift(sightings: Sightings, focus: Focus) -> tuple[Sightings, list[Hint]]:
    """The sightings that count, and the hints, best first.

    A sideways tile makes people of rugs and shelves, and misdraws those who stand. So unless the tracker asked for it,
    it counts only where it is sure of someone who lies, and whom no upright tile shows better.
    """
    found = sightings.detections
    centres = boxes.centres(found.boxes)
    width, height = boxes.sizes(found.boxes).T
    lying = np.where(focus.turns_at(centres) % 2, height > _LYING_SHAPE * width, width > _LYING_SHAPE * height)
    if not (lying.any() or sightings.turns.any()):
        return sightings, []
    askew = abs((sightings.turns - focus.lean_at(centres) + 2) % 4 - 2) > _ASKEW
    asked_for = boxes.overlap_by(found.boxes, focus.turned_boxes, _SAME_PLACE)
    asked_for &= sightings.turns[:, None] == focus.turns
    sideways = askew & (sightings.turns != 0) & ~asked_for.any(1)

    areas = boxes.areas(found.boxes)
    upright_and_whole = ~sideways & ~sightings.is_cut
    same_place = boxes.overlap_by(found.boxes, found.boxes, _SAME_PLACE) & (areas > _SCRAP * areas[:, None])
    outdone = (same_place & upright_and_whole & (found.scores > found.scores[:, None])).any(1)
    # Networks stretch someone lying to the ends of a narrow tile. An upright tile can vouch for the outline.
    same_outline = boxes.overlaps(found.boxes, found.boxes) > _SAME_OUTLINE
    vouched = sideways & (same_outline & upright_and_whole & (found.scores > _VOUCHING_SCORE)).any(1)
    sightings = replace(sightings, cut=sightings.cut & ~vouched[:, None])
    is_sure = (found.scores >= focus.min_score) & (vouched | (found.scores > SURE_SCORE))
    counts = ~sideways | (lying & is_sure & ~outdone)

    reported = counts & ~sightings.is_cut & (found.scores >= focus.min_score)
    known = np.concatenate([found.boxes[reported], focus.boxes])
    explained = (boxes.shared_areas(found.boxes, known) > _SAME_PLACE * areas[:, None]).any(1)
    explained |= (boxes.overlaps(found.boxes, known) > 0.3).any(1)
    return sightings[counts], _hints(sightings[lying & ~explained & (areas > 0)])


class SidewaysLooks:
    """Spreads glances and close-ups over a stream, within a share of the network's pixels (a token bucket)."""

    def __init__(self, size: tuple[int, int]) -> None:
        self._size = size
        self._clock = 0.0
        self._saved_pixels = float(_MOST_SAVED_PIXELS)
        self._glance_count = 0
        self._next_glance = 0.0
        self._glanced_last = True
        self._hint: Hint | None = None
        self._hint_expires = 0.0
        self._checked: list[tuple[np.ndarray, float]] = []  # boxes, and until when

    def due(self, focus: Focus, elapsed: float) -> list[Look]:
        """This frame's looks. Glances and close-ups take turns, so that neither starves the other."""
        self._clock += elapsed
        self._checked = [(box, until) for box, until in self._checked if until > self._clock]
        if self._hint_expires < self._clock:
            self._hint = None
        urgent = self._hint is not None and self._hint.score > _URGENT_SCORE
        if self._saved_pixels < (-_MOST_SAVED_PIXELS if urgent else 0):
            return []
        looks = []
        glance_is_due = self._clock >= self._next_glance
        if self._hint and (urgent or self._glanced_last or not glance_is_due):
            looks = close_ups(self._hint, focus, self._size)
            self._checked.append((self._hint.box, self._clock + _CHECKED_SECONDS))
            self._hint = None
            self._glanced_last = False
        elif glance_is_due:
            if options := glances(focus, self._size):
                looks = [options[self._glance_count % len(options)]]
            self._glance_count += 1
            self._next_glance = self._clock + _GLANCE_SECONDS
            self._glanced_last = True
        self._saved_pixels -= sum(look.pixels for look in looks)
        return looks

    def note(self, hints: list[Hint], mosaic_pixels: int) -> None:
        """Takes a frame's hints, best first, and the size of all its mosaics."""
        self._saved_pixels = min(self._saved_pixels + _PIXEL_SHARE * mosaic_pixels, _MOST_SAVED_PIXELS)
        checked = np.reshape([box for box, _ in self._checked], (-1, 4))
        for hint in hints:
            is_fresh = not (boxes.overlaps(hint.box[None], checked) > _CHECKED_IOU).any()
            if is_fresh and (self._hint is None or hint.score > self._hint.score):
                self._hint = hint
                self._hint_expires = self._clock + _HINT_SECONDS


def _hints(sightings: Sightings) -> list[Hint]:
    """The best few places. Tiles cut someone who lies into pieces, so a place takes in what it overlaps."""
    scores, corners = sightings.detections.scores, sightings.detections.boxes
    grown = corners + sightings.cut * np.tile(boxes.sizes(corners), 2) * _CUT_GROWTH * (-1, -1, 1, 1)
    together = boxes.overlap_by(corners, corners, _SAME_PLACE)
    hints: list[Hint] = []
    left = np.ones(len(scores), bool)
    while left.any() and len(hints) < _MOST_HINTS:
        best = np.where(left, scores, -1).argmax()
        parts = grown[together[best] & (scores >= _PART_SCORE * scores[best])]
        hints.append(Hint(np.concatenate([parts[:, :2].min(0), parts[:, 2:].max(0)]), scores[best]))
        left &= ~together[best]
    return hints


def _parts(focus: Focus, size: tuple[int, int]) -> dict[int, Rectangle]:
    """For each turn that sets some of the image upright, the rectangle around those places."""
    if focus.leans is None:
        return {0: Rectangle(0, 0, *size)}
    cell = np.divide(size, focus.leans.shape[::-1])
    grid = np.round(focus.leans).astype(int) % 4
    parts = {}
    for turns in np.unique(grid).tolist():
        cells = np.argwhere(grid == turns)[:, ::-1]
        corners = np.concatenate([(cells.min(0) - 1) * cell, (cells.max(0) + 2) * cell]).clip(0, size * 2)
        parts[turns] = Rectangle(*corners.astype(int).tolist())
    return parts


def _highest_lying_row(focus: Focus) -> int:
    """From above a bed, everyone who lies is below the horizon."""
    horizon = focus.horizon
    if horizon is None or horizon.height < _BED_HEIGHT:
        return 0
    camera = horizon.camera
    rows = np.linspace(0, camera.height, 17)
    rays = camera.rays(np.stack(np.meshgrid(np.linspace(0, camera.width, 5), rows), -1))
    below = rows[(rays @ horizon.up < _SLOPE_SINE).any(1)]
    return int(max(below[0] - rows[1], 0)) if len(below) else camera.height
