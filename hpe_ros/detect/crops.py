"""Close-ups of people whose place is known, at the size that the network likes."""

import numpy as np

from hpe_ros.common import boxes
from hpe_ros.detect.merging import Sightings
from hpe_ros.detect.mosaic import Look, Rectangle

# Mosaic pixels for a close-up's longer side, from the smallest.
STREAM_SIZES = (92, 160, 256)  # the first two together fill a column
STILL_SIZES = (158, 318)
UNSURE_SIGMAS = (0.12, 0.04)  # of a weak sighting's box, across and down, as shares of its longer side

_MARGINS = np.array([0.11, 0.08])  # across and down, as shares of the person's longer side
_MOST_SIGMAS = (0.4, 0.1)  # likewise; more would shrink the person
_USEFUL_ZOOM = 2.0  # enlarging further shows the network no more
_MERGE_LOSS = 0.82  # the zoom that neighbours keep when they share a close-up
_SMALLEST_SIDE = 4  # image pixels
_WIDEST = 1.4  # one person's close-up, in heights
_STANDING_SHAPE = 3.0  # height over width
_CUT_GROWTH = 0.3  # of the height, at least, past each side that a tile has cut


def close_ups(
    corners: np.ndarray,
    sigmas: np.ndarray,
    turns: np.ndarray,
    image_size: tuple[int, int],
    sizes: tuple[int, ...],
    smallest: np.ndarray | float = 0.0,
    largest: np.ndarray | float = np.inf,
) -> list[Look | None]:
    """A look at each box (N, 4), or None where it is outside the image.

    `sigmas` (N, 2) are of each box's place, in pixels, and `turns` (N,) set each person upright. Each gets one of
    `sizes`, the nearest within their own `smallest` and `largest` (N,).
    """
    longer = boxes.sizes(corners).max(1, keepdims=True)
    margins = longer * _MARGINS + np.minimum(sigmas, longer * _MOST_SIGMAS)
    areas = np.concatenate([corners[:, :2] - margins, corners[:, 2:] + margins + 1], 1)
    areas = areas.clip(0, image_size * 2).astype(int)
    extents = boxes.sizes(areas)
    across, down = np.where(turns[:, None] % 2, extents[:, ::-1], extents).T
    sides = np.maximum(np.maximum(down, across / _WIDEST), 1)
    wanted = np.maximum(np.minimum(_USEFUL_ZOOM * sides, largest), smallest)
    zooms = np.take(sizes, abs(wanted[:, None] - sizes).argmin(1)) / sides
    rows = zip(areas.tolist(), zooms.tolist(), turns.tolist(), (extents.min(1) >= _SMALLEST_SIDE).tolist(), strict=True)
    return [Look(Rectangle(*area), zoom, turn) if usable else None for area, zoom, turn, usable in rows]


def turned_close_ups(corners: np.ndarray, turns: np.ndarray, image_size: tuple[int, int]) -> list[Look]:
    """Of boxes (N, 4) where someone may be lying, each after its quarter turns (N,)."""
    if not len(corners):
        return []
    looks = filter(None, close_ups(corners, np.zeros((len(corners), 2)), turns, image_size, STREAM_SIZES))
    largest = STREAM_SIZES[-1]
    return [
        look._replace(zoom=min(largest / max(look.area.width, look.area.height), 2 * _USEFUL_ZOOM)) for look in looks
    ]


def add(looks: list[Look], look: Look, tallest: int) -> int:
    """Appends a close-up, or widens a neighbour's to hold it. Returns its index. None grows past `tallest`."""
    for index, other in enumerate(looks):
        if shared := joined(other, look, tallest):
            looks[index] = shared
            return index
    looks.append(look)
    return len(looks) - 1


def joined(look: Look, other: Look, tallest: int) -> Look | None:
    """One close-up in place of two that overlap, where that takes less of the mosaic."""
    a, b = look.area, other.area
    if look.turns or other.turns or b.left > a.right or b.right < a.left or b.top > a.bottom or b.bottom < a.top:
        return None
    both = Rectangle(min(a.left, b.left), min(a.top, b.top), max(a.right, b.right), max(a.bottom, b.bottom))
    best_zoom = max(look.zoom, other.zoom)
    height = min(max(look.size[1], other.size[1]), tallest)
    shared = Look(both, min(height / both.height, best_zoom))
    if shared.zoom < _MERGE_LOSS * best_zoom or shared.pixels > look.pixels + other.pixels:
        return None
    return shared if shared.size[0] <= _WIDEST * tallest else None


def completed(sightings: Sightings) -> np.ndarray:
    """Boxes (N, 4) grown past the sides where a tile cut them, to a standing person's proportions at least."""
    corners = sightings.detections.boxes
    width, height = boxes.sizes(corners).T
    sideways = _CUT_GROWTH * height
    upward = np.maximum(_STANDING_SHAPE * width - height, sideways)
    return corners + sightings.cut * np.stack([-sideways, -upward, sideways, upward], 1)
