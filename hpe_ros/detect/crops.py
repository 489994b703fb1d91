"""Close-ups of people whose place is known, at the size that the network likes."""

from dataclasses import dataclass

import numpy as np

from hpe_ros.common import boxes
from hpe_ros.detect.mosaic import Rectangle
from hpe_ros.detect.packing import Layout, Packer

STREAM_SIZES = (92, 160, 256)  # mosaic pixels for a crop's longer side. The first two together fill a column.
CANDIDATE_SIZES = STREAM_SIZES[1:2]  # the smallest crop often leaves the network unsure of someone new
STILL_SIZES = (158, 318)
_MARGINS = np.array([0.11, 0.08])  # across and down, as shares of the person's longer side
_USEFUL_ZOOM = 2.0  # enlarging further shows the network no more
_WORTHWHILE_GAIN = 1.2  # in zoom, over the overview
_MERGE_LOSS = 0.82  # the zoom that neighbours keep when they share a crop
_CROWDS = {256: 3, 160: 24}  # how many people may have crops of these sizes
_SMALLEST_SIDE = 4  # image pixels
_MOST_SIGMAS = (0.4, 0.1)  # across and down, as shares of the longer side; more would shrink the person
_WIDEST = 1.4  # one person's crop, in heights


@dataclass
class _Crop:
    area: Rectangle
    zoom: float
    best_zoom: float  # of its smallest member alone
    turns: int


def add_crops(
    packer: Packer,
    layout: Layout,
    image_size: tuple[int, int],
    corners: np.ndarray,
    sigmas: np.ndarray,
    sizes: tuple[int, ...],
    turns: np.ndarray,
) -> None:
    """Packs a close-up of each box in `corners` (N, 4).

    `sigmas` (N, 2) are the standard deviations of each box's place, in pixels. `turns` (N,) set each upright.

    Earlier boxes come first: a crowd gets smaller crops, and those who still don't fit get none.
    """
    crops: list[_Crop] = []
    for rank, area in enumerate(_areas(corners, sigmas, image_size)):
        turn = int(turns[rank])
        across, down = (area.height, area.width) if turn % 2 else (area.width, area.height)
        side = max(down, across / _WIDEST)
        allowed = [size for size in sizes if rank < _CROWDS.get(size, rank + 1)]
        zoom = min(allowed, key=lambda option: abs(option - _USEFUL_ZOOM * side)) / max(side, 1)
        overview_will_do = not turn and zoom < _WORTHWHILE_GAIN * layout.overview_zoom
        if min(area.width, area.height) < _SMALLEST_SIDE or overview_will_do:
            continue
        if turn or not any(_join(crop, area, zoom, sizes[-1]) for crop in crops if not crop.turns):
            crops.append(_Crop(area, zoom, zoom, turn))
    for crop in crops:
        packer.place(crop.area, crop.zoom, crop.turns)


def add_turned_crops(packer: Packer, image_size: tuple[int, int], corners: np.ndarray, turns: np.ndarray) -> None:
    """Packs close-ups of boxes (N, 4) where someone may be lying, each after its quarter turns (N,)."""
    if len(corners):
        for area, turn in zip(_areas(corners, np.zeros((len(corners), 2)), image_size), turns.tolist(), strict=True):
            if min(area.width, area.height) >= _SMALLEST_SIDE:
                packer.place(area, min(STREAM_SIZES[-1] / max(area.width, area.height), 2 * _USEFUL_ZOOM), turn)


def _areas(corners: np.ndarray, sigmas: np.ndarray, image_size: tuple[int, int]) -> list[Rectangle]:
    if not len(corners):
        return []
    size = boxes.sizes(corners).max(1, keepdims=True)
    margins = size * _MARGINS + np.minimum(sigmas, size * _MOST_SIGMAS)
    areas = np.concatenate([corners[:, :2] - margins, corners[:, 2:] + margins + 1], 1).clip(0, image_size * 2)
    return list(map(Rectangle._make, areas.astype(int).tolist()))


def _join(crop: _Crop, area: Rectangle, zoom: float, tallest: int) -> bool:
    """Widens `crop` to hold `area`, where that takes less of the mosaic than two crops."""
    a = crop.area
    if area.left > a.right or area.right < a.left or area.top > a.bottom or area.bottom < a.top:
        return False
    both = Rectangle(min(a.left, area.left), min(a.top, area.top), max(a.right, area.right), max(a.bottom, area.bottom))
    best_zoom = max(crop.best_zoom, zoom)
    shared_zoom = min(max(a.height * crop.zoom, area.height * zoom, 1) / both.height, tallest / both.height, best_zoom)
    apart = a.width * a.height * crop.zoom**2 + area.width * area.height * zoom**2
    if shared_zoom < _MERGE_LOSS * best_zoom or both.width * both.height * shared_zoom**2 > apart:
        return False
    crop.area, crop.zoom, crop.best_zoom = both, shared_zoom, best_zoom
    return True
