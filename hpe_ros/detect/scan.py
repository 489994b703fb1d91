"""The rolling close-up scan, which finds people who are too small for the overview.

A sweep covers the image at one zoom or several. Each frame cuts tiles from what is left of the sweep, in the
shapes of the gaps in its mosaic.
"""

import math
from typing import NamedTuple

import numpy as np

from hpe_ros.detect.mosaic import Rectangle
from hpe_ros.detect.packing import Layout, Packer
from hpe_ros.focus import Focus, Horizon

SWEEP_SECONDS = 0.72  # leaves time for the close-up that follows, within a second
_FOUND_HEIGHT = 56  # mosaic pixels from which a person is reliably noticed
_ZOOM_STEP = 3.0  # one zoom serves people from the smallest to this many times as tall
_OVERLAP = (24, 32)  # mosaic pixels across and down: enough to notice someone, since a close-up follows
_NARROWEST = 56  # mosaic pixels; a narrower gap would be mostly overlap
_STRETCH = 1.15  # a tile takes a small remainder too, at a slightly lower zoom
_SLACK_SECONDS = 0.06  # that the sweep may fall behind or run ahead
_PATIENCE_SECONDS = 0.1
_USEFUL_SHARE = 0.7  # of a gap, after overlaps
_FLOOR_SIGMA = math.tan(math.radians(5))  # of the floor's slope; more scans more rows
_CHEST_HEIGHTS = (0.2, 1.6)  # metres above the floor
_PERSON_HEIGHTS = (1.2, 2.0)


def smallest_person(profile: str, image_height: int) -> float:
    """The height, in image pixels, of the smallest person whom the profile looks for."""
    return min(40, image_height / 5) if profile == "far" else image_height / 5


class _Piece(NamedTuple):
    area: Rectangle
    zoom: float
    due: float


class Scan:
    def __init__(self, layout: Layout, image_size: tuple[int, int], smallest: float) -> None:
        self._overview_zoom = layout.overview_zoom
        self._size = image_size
        self._smallest = smallest
        self._pending: list[_Piece] = []  # what this sweep has yet to show
        self._clock = 0.0
        self._sweep_area = 0.0  # mosaic pixels, like all areas here
        self._owed = 0.0

    def add_share(self, packer: Packer, elapsed: float, focus: Focus) -> None:
        """Shows what `elapsed` seconds call for, and more where the mosaic has room to spare."""
        self._clock += elapsed
        if not self._pending:
            self._start_sweep(focus.horizon)
        self._owed = min(self._owed + self._sweep_area * elapsed / SWEEP_SECONDS, self._sweep_area)
        # The mosaic grows first, so that tiles are few and large.
        slack = self._sweep_area * _SLACK_SECONDS / SWEEP_SECONDS
        while _USEFUL_SHARE * packer.free_area < self._owed - slack and packer.grow():
            pass
        shown = 0.0
        while self._pending and shown < self._sweep_area and (gap := packer.largest_gap(_NARROWEST)):
            shown += self._show_next(packer, gap, focus)
            if not self._pending:
                self._start_sweep(focus.horizon)
        self._owed = max(self._owed - shown, -slack)

    def add_all(self, packer: Packer, focus: Focus) -> None:
        """Shows a whole sweep at once."""
        self._start_sweep(focus.horizon)
        while self._pending:
            if gap := packer.largest_gap(3 * _NARROWEST):
                self._show_next(packer, gap, focus)
            elif not packer.grow():
                break

    def _show_next(self, packer: Packer, gap: Rectangle, focus: Focus) -> float:
        """Returns the area by which the rest of the sweep has shrunk."""
        # Finishing a strip of the gap's own height keeps the sweep from splintering. But a strip that waits for
        # such a gap can't wait long, or its turn would come early in one sweep and late in the next.
        fits = [piece.area.height * piece.zoom / gap.height for piece in self._pending]
        overdue = (index for index, piece in enumerate(self._pending) if piece.due < self._clock)
        alike = (index for index, fit in enumerate(fits) if 0.75 < fit < _STRETCH)
        area, zoom, due = self._pending.pop(next(overdue, next(alike, fits.index(max(fits)))))
        reach = min(gap.width, gap.height) / zoom
        middle = np.array([area.left + min(reach, area.width) / 2, area.top + min(reach, area.height) / 2])
        turns = int(focus.turns_at(middle))
        across, down = (gap.height, gap.width) if turns % 2 else (gap.width, gap.height)
        right = _cut(area.left, area.right, across / zoom)
        bottom = _cut(area.top, area.bottom, down / zoom)
        packer.fill(gap, Rectangle(area.left, area.top, right, bottom), zoom, turns)
        beside = Rectangle(max(right - int(_OVERLAP[0] / zoom), area.left + 1), area.top, area.right, bottom)
        below = area._replace(top=max(bottom - int(_OVERLAP[1] / zoom), area.top + 1))
        rest = []
        if right < area.right:
            rest.append(_Piece(beside, zoom, min(due, self._clock + _PATIENCE_SECONDS)))
        if bottom < area.bottom:
            rest.append(_Piece(below, zoom, due))
        self._pending += rest
        return _net_area(area, zoom) - sum(_net_area(piece.area, zoom) for piece in rest)

    def _start_sweep(self, horizon: Horizon | None) -> None:
        width, height = self._size
        self._pending.clear()
        zoom = _FOUND_HEIGHT / self._smallest
        while zoom > 1.15 * self._overview_zoom:
            tallest = _FOUND_HEIGHT / max(zoom / _ZOOM_STEP, self._overview_zoom)
            top, bottom = _rows_with_people(horizon, _FOUND_HEIGHT / zoom, tallest) if horizon else (0, height)
            if bottom > top:
                self._pending.append(_Piece(Rectangle(0, top, width, bottom), zoom, math.inf))
            zoom /= _ZOOM_STEP
        self._sweep_area = sum(_net_area(area, zoom) for area, zoom, _ in self._pending)


def _cut(start: int, end: int, room: float) -> int:
    return end if end - start < _STRETCH * room else start + max(int(room), 1)


def _net_area(area: Rectangle, zoom: float) -> float:
    """Less the overlap, so that the pieces of a sweep add up to the whole."""
    return max(area.width * zoom - _OVERLAP[0], 1) * max(area.height * zoom - _OVERLAP[1], 1)


def _rows_with_people(horizon: Horizon, shortest: float, tallest: float) -> tuple[int, int]:
    """The image rows where someone of these heights in pixels could be standing, on a floor that may slope."""
    camera = horizon.camera
    rows = np.linspace(0, camera.height, 33)
    rays = camera.rays(np.stack(np.meshgrid(np.linspace(0, camera.width, 5), rows), -1))
    rise = rays @ horizon.up
    # Someone seen from above looks short, and someone far off the axis tall.
    nearest = camera.fy * _PERSON_HEIGHTS[0] / tallest * np.sqrt(np.maximum(1 - rise**2, 0.05))
    furthest = camera.fy * _PERSON_HEIGHTS[1] / shortest / np.maximum(rays[..., 2], 0.3)
    ranges = np.stack([nearest, furthest])
    chest = horizon.height + ranges * rise
    sigma = ranges * _FLOOR_SIGMA
    possible = ((chest - sigma).min(0) < _CHEST_HEIGHTS[1]) & ((chest + sigma).max(0) > _CHEST_HEIGHTS[0])
    found = rows[possible.any(1)]
    if not len(found):
        return 0, 0
    return int(max(found[0] - rows[1], 0)), int(min(found[-1] + rows[1], camera.height))
