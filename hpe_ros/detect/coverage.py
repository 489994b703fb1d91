"""The scan, which finds people who are too small for the overview: earliest deadline first, over a grid of cells.

Each zoom has a grid, and each cell a time by which it must be shown again. A change in the image brings that time
forward. Tiles are cut around the most urgent cell, in the shapes of the gaps that are left in the mosaic.
"""

import math

import cv2
import numpy as np

from hpe_ros.detect.change import PIXELS_TO_NOTICE
from hpe_ros.detect.mosaic import Look, Rectangle
from hpe_ros.detect.packing import Packer
from hpe_ros.focus import Focus, Horizon

CHANGED_SECONDS = 0.7  # within which a cell that changed is shown; it leaves time for the close-up within a second
IDLE_SECONDS = 2.0  # and one that did not, since the network overlooks some people in any one look
_HORIZONS = np.array([0.25, 0.45, CHANGED_SECONDS, IDLE_SECONDS])  # seconds ahead, over which the work is levelled
_USEFUL_SHARE = 0.7  # of a gap, after overlaps and cells that were not due
_ALONG_SECONDS = 0.4  # cells that are due within this of the most urgent one share its tile

_CELL = 24  # mosaic pixels
_ZOOM_STEP = 3.0  # one zoom serves people from the smallest to this many times as tall
_SMALLEST_PERSON = 40  # image pixels, for `far`
_MOST_ZOOM = 1.4  # for such a person. The cost grows with its square, so a coarser model finds only larger people
_WORTHWHILE_ZOOM = 1.15  # over the overview's
_OVERLAP = (12, 16)  # mosaic pixels around a tile's cells: enough to notice someone, since a close-up follows
_STRETCH = 1.1  # a tile takes one more cell where that lowers its zoom by less than this
_NARROWEST = 56  # mosaic pixels; a narrower gap would be mostly overlap

_FLOOR_SECONDS = 0.5  # between working out where people can stand
_FLOOR_SIGMA = math.tan(math.radians(5))  # of the floor's slope; more scans more rows
_CHEST_HEIGHTS = (0.2, 1.6)  # metres above the floor
_PERSON_HEIGHTS = (1.2, 2.0)


def smallest_person(profile: str, image_height: int) -> float:
    """The height, in image pixels, of the smallest person whom the profile looks for."""
    return min(_SMALLEST_PERSON, image_height / 5) if profile == "far" else image_height / 5


def share_due(deadlines: np.ndarray, elapsed: float) -> float:
    """How many of these jobs a frame must do, to keep every deadline (N,) with the work spread evenly."""
    due = (deadlines <= _HORIZONS[:, None] + 1e-4).sum(1)
    return float((due * np.minimum(elapsed / _HORIZONS, 1)).max())


class _Level:
    """The grid of one zoom, which serves people whose heights in image pixels lie in `heights`."""

    def __init__(self, size: tuple[int, int], zoom: float, heights: tuple[float, float]) -> None:
        self.zoom, self.heights = zoom, heights
        counts = np.maximum(np.round(np.multiply(size, zoom / _CELL)), 1).astype(int)
        self.cell = np.divide(size, counts)  # image pixels, across and down
        self.deadlines = np.full(counts[::-1], CHANGED_SECONDS, np.float32)  # seconds from now
        self.rows = slice(None)  # where someone could stand
        self._slip = np.zeros(2)  # image pixels that the camera has turned by, and the grid not yet

    def shift(self, pixels: np.ndarray) -> None:
        """Moves the deadlines with the scene, by whole cells."""
        self._slip += pixels
        cells = np.round(self._slip / self.cell)
        if cells.any():
            self._slip -= cells * self.cell
            self.deadlines = cv2.warpAffine(
                self.deadlines,
                np.column_stack([np.eye(2), cells]),
                self.deadlines.shape[::-1],
                flags=cv2.INTER_NEAREST,
                borderValue=CHANGED_SECONDS,
            )

    def window(self, row: int, column: int, across: int, down: int) -> tuple[slice, slice]:
        """The cells, at most `across` by `down`, that hold this one and the most of those that are about as urgent."""
        top, bottom, _ = self.rows.indices(len(self.deadlines))
        top, left = max(row - down + 1, top), max(column - across + 1, 0)
        nearby = self.deadlines[top : min(row + down, bottom), left : column + across]
        urgency = np.maximum(self.deadlines[row, column] + _ALONG_SECONDS - nearby, 0)
        down, across = min(down, urgency.shape[0]), min(across, urgency.shape[1])
        sums = cv2.integral(urgency)
        totals = sums[down:, across:] - sums[:-down, across:] - sums[down:, :-across] + sums[:-down, :-across]
        y, x = divmod(int(totals.argmax()), totals.shape[1])
        dx, dy, across, down = cv2.boundingRect((urgency[y : y + down, x : x + across] > 0).view(np.uint8))
        return slice(top + y + dy, top + y + dy + down), slice(left + x + dx, left + x + dx + across)


class Coverage:
    """For images of one size. The network notices people from `noticed_height` mosaic pixels."""

    def __init__(self, size: tuple[int, int], smallest: float, noticed_height: float, overview_zoom: float) -> None:
        self._size = size
        self._levels: list[_Level] = []
        self._floor_age = math.inf
        zoom = min(noticed_height / smallest, _MOST_ZOOM * max(_SMALLEST_PERSON / smallest, 1))
        while zoom > _WORTHWHILE_ZOOM * overview_zoom:
            tallest = noticed_height / max(zoom / _ZOOM_STEP, overview_zoom)
            self._levels.append(_Level(size, zoom, (noticed_height / zoom, tallest)))
            zoom /= _ZOOM_STEP

    @property
    def pixels_a_second(self) -> float:
        """That the scan needs when everything keeps changing."""
        cells = sum(level.deadlines[level.rows].size for level in self._levels)
        return cells * _CELL**2 / _USEFUL_SHARE / CHANGED_SECONDS

    def advance(self, elapsed: float, horizon: Horizon | None) -> None:
        self._floor_age += elapsed
        for level in self._levels:
            level.deadlines -= elapsed
            if horizon and self._floor_age > _FLOOR_SECONDS:
                top, bottom = _rows_with_people(horizon, *level.heights)
                level.rows = slice(int(top / level.cell[1]), math.ceil(bottom / level.cell[1]))
        if self._floor_age > _FLOOR_SECONDS:
            self._floor_age = 0.0

    def note_change(self, changed: np.ndarray | None, grey_scale: float, camera_shift: np.ndarray | None) -> None:
        """`changed` is from a `ChangeDetector`, or None for everything. The camera's shift is in image pixels."""
        for level in self._levels:
            if camera_shift is not None:
                level.shift(camera_shift)
            cells: np.ndarray | bool = True
            if changed is not None and level.heights[0] * grey_scale >= PIXELS_TO_NOTICE:
                cells = _any_in_cells(changed, level.deadlines.shape)
            np.minimum(level.deadlines, CHANGED_SECONDS, out=level.deadlines, where=cells)

    def needed_pixels(self, elapsed: float) -> float:
        """The share of this frame's mosaics that keeps every deadline, with the work spread evenly."""
        cells = [level.deadlines[level.rows].reshape(-1) for level in self._levels]
        return share_due(np.concatenate(cells), elapsed) * _CELL**2 / _USEFUL_SHARE if cells else 0.0

    def fill(self, packer: Packer, focus: Focus, grow: bool = False) -> None:
        """Fills the gaps, and with `grow` further mosaics, until nothing is left that this frame hasn't shown."""
        while most_urgent := self._most_urgent():
            gap = packer.largest_gap()
            if gap and gap.width >= (3 * _NARROWEST if grow else _NARROWEST):
                packer.fill(gap, self._take(*most_urgent, gap, focus))
            elif not (grow and packer.grow()):
                return

    def _most_urgent(self) -> tuple[_Level, int, int] | None:
        best, earliest = None, IDLE_SECONDS
        for level in self._levels:
            deadlines = level.deadlines[level.rows]
            if deadlines.size:
                row, column = divmod(int(deadlines.argmin()), deadlines.shape[1])
                if deadlines[row, column] < earliest:
                    best, earliest = (level, row + (level.rows.start or 0), column), deadlines[row, column]
        return best

    def _take(self, level: _Level, row: int, column: int, gap: Rectangle, focus: Focus) -> Look:
        """A tile for this gap that shows this cell. The cells in it count as shown."""
        turns = 0 if focus.leans is None else int(focus.turns_at(level.cell * (column + 0.5, row + 0.5)))
        room = (gap.height, gap.width) if turns % 2 else (gap.width, gap.height)
        across, down = (
            max(int((_STRETCH * side - 2 * overlap) / (cell * level.zoom)), 1)
            for side, overlap, cell in zip(room, _OVERLAP, level.cell.tolist(), strict=True)
        )
        rows, columns = level.window(row, column, across, down)
        level.deadlines[rows, columns] = IDLE_SECONDS
        overlap = np.divide(_OVERLAP, level.zoom)
        start = level.cell * (columns.start, rows.start) - overlap
        end = level.cell * (columns.stop, rows.stop) + overlap
        area = np.concatenate([start, end]).round().clip(0, self._size * 2).astype(int)
        return Look(Rectangle(*area.tolist()), level.zoom, turns)


def _any_in_cells(changed: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Whether any pixel of a mask is set, in each cell of a grid of this shape."""
    rows, columns = (np.arange(count) * side // count for count, side in zip(shape, changed.shape, strict=True))
    return np.maximum.reduceat(np.maximum.reduceat(changed, rows, 0), columns, 1) > 0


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
