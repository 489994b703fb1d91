"""The size of the mosaics for an image, and the guillotine packing of tiles into them."""

import math
from dataclasses import dataclass

from hpe_ros.detect.mosaic import MOST_TILES, Mosaic, Rectangle, Tile

GUTTER = 4  # pixels of padding between tiles
STILL_SIZE = (640, 640)
# For a model that leaves its size open. Each size is compiled apart, since a fixed shape runs a fifth faster.
_FREE_HEIGHT = 256
_FREE_WIDTHS = {"near": (416, 544, 704, 896), "far": (384, 640, 896, 1216)}
_OVERVIEW_PIXELS = {"near": 46_000, "far": 86_000}
_MOST_FREE_MOSAICS = 2
_MOST_FIXED_MOSAICS = {"near": 1, "far": 2}
_PIXELS_A_FURTHER_MOSAIC = 2_700_000
_MOST_STILL_MOSAICS = 80
_SMALLEST_USEFUL = 92  # a gap with less height holds nobody
_LEAST_FIT = 0.85  # a tile that nearly fits is shrunk, which is cheaper than more mosaic


def mosaic_sizes(profile: str, fixed_size: tuple[int, int] | None) -> list[tuple[int, int]]:
    """Every size that a search may ask of its network."""
    return [fixed_size] if fixed_size else [STILL_SIZE, *((width, _FREE_HEIGHT) for width in _FREE_WIDTHS[profile])]


@dataclass(frozen=True)
class Layout:
    """The mosaics that one frame may use. Sizes are in pixels."""

    widths: tuple[int, ...]  # that a mosaic may have, ascending
    height: int
    most_mosaics: int
    overview: Tile | None  # the whole image, at the top left of the first mosaic

    @staticmethod
    def for_stream(width: int, height: int, profile: str, fixed_size: tuple[int, int] | None) -> "Layout":
        # Above 1080p the far scan needs further mosaics to keep its pace.
        further = min(width * height // _PIXELS_A_FURTHER_MOSAIC, 3) if profile == "far" else 0
        if fixed_size:
            overview = _whole(width, height, fixed_size[0], int(0.6 * fixed_size[1]))
            return Layout(fixed_size[:1], fixed_size[1], _MOST_FIXED_MOSAICS[profile] + further, overview)
        # The overview either leaves a useful gap below it, or none.
        ideal = math.sqrt(_OVERVIEW_PIXELS[profile] * height / width)
        low = _FREE_HEIGHT - _SMALLEST_USEFUL - GUTTER
        widths = _FREE_WIDTHS[profile]
        overview = _whole(width, height, widths[-2], low if ideal < (low + _FREE_HEIGHT) / 2 else _FREE_HEIGHT)
        return Layout(widths, _FREE_HEIGHT, _MOST_FREE_MOSAICS + further, overview)

    @staticmethod
    def for_still(size: tuple[int, int], image_size: tuple[int, int] | None) -> "Layout":
        """With an overview as large as a mosaic, where `image_size` is given."""
        return Layout(size[:1], size[1], _MOST_STILL_MOSAICS, _whole(*image_size, *size) if image_size else None)

    @property
    def overview_zoom(self) -> float:
        return self.overview.target.height / self.overview.source.height if self.overview else 0.0


class Packer:
    """Fills the mosaics of one frame, by guillotine packing with best area fit.

    Each tile splits its gap in two: what is below it, and what is to its right.
    """

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._mosaics: list[Mosaic] = []
        self._gaps: list[tuple[Rectangle, Mosaic]] = []
        if layout.overview:
            while not self._mosaics or self._mosaics[0].width < layout.overview.target.right:
                self.grow()
            self._take(0, layout.overview)

    @property
    def mosaics(self) -> list[Mosaic]:
        return [mosaic for mosaic in self._mosaics if mosaic.tiles]

    @property
    def free_area(self) -> int:
        return sum(max(gap.width, 0) * gap.height for gap, _ in self._gaps)

    def largest_gap(self, least_width: int) -> Rectangle | None:
        gaps = [gap for gap, mosaic in self._gaps if gap.width >= least_width and len(mosaic.tiles) < MOST_TILES]
        return max(gaps, key=lambda gap: gap.width * gap.height, default=None)

    def grow(self) -> bool:
        """Widens the last mosaic, or adds one."""
        layout = self._layout
        if self._mosaics and self._mosaics[-1].width < layout.widths[-1]:
            mosaic = self._mosaics[-1]
            before = mosaic.width
            mosaic.width = layout.widths[layout.widths.index(before) + 1]
            self._gaps = [
                (
                    gap._replace(right=mosaic.width) if gap.right == before and gap.height == mosaic.height else gap,
                    owner,
                )
                for gap, owner in self._gaps
            ]
        elif len(self._mosaics) < layout.most_mosaics:
            mosaic = Mosaic(layout.widths[0], layout.height, [])
            self._mosaics.append(mosaic)
            self._gaps.append((Rectangle(0, 0, mosaic.width, mosaic.height), mosaic))
        else:
            return False
        return True

    def fill(self, gap: Rectangle, source: Rectangle, zoom: float, turns: int = 0) -> None:
        """Puts a tile into this gap, shrunk if need be."""
        index = next(index for index, (other, _) in enumerate(self._gaps) if other is gap)
        across, down = (source.height, source.width) if turns % 2 else (source.width, source.height)
        zoom = min(zoom, gap.width / across, gap.height / down)
        self._put(index, source, zoom * across, zoom * down, turns)

    def place(self, source: Rectangle, zoom: float, turns: int = 0) -> bool:
        """Into the smallest gap that holds it, growing the mosaics if need be."""
        across, down = (source.height, source.width) if turns % 2 else (source.width, source.height)
        zoom = min(zoom, self._layout.height / down, self._layout.widths[-1] / across)
        while True:
            options = [
                (gap.width * gap.height, index, fit)
                for index, (gap, mosaic) in enumerate(self._gaps)
                if (fit := min(zoom, gap.width / across, gap.height / down)) >= _LEAST_FIT * zoom
                and len(mosaic.tiles) < MOST_TILES
            ]
            if options:
                break
            if not self.grow():
                return False
        _, index, fit = min(options)
        self._put(index, source, fit * across, fit * down, turns)
        return True

    def _put(self, index: int, source: Rectangle, width: float, height: float, turns: int = 0) -> None:
        left, top = self._gaps[index][0][:2]
        target = Rectangle(left, top, left + max(int(width), 1), top + max(int(height), 1))
        self._take(index, Tile(source, target, turns))

    def _take(self, index: int, tile: Tile) -> None:
        gap, mosaic = self._gaps.pop(index)
        mosaic.tiles.append(tile)
        self._gaps.append((gap._replace(left=tile.target.right + GUTTER), mosaic))
        below = Rectangle(gap.left, tile.target.bottom + GUTTER, tile.target.right, gap.bottom)
        if below.height >= _LEAST_FIT * _SMALLEST_USEFUL:
            self._gaps.append((below, mosaic))


def _whole(width: int, height: int, most_width: int, most_height: int) -> Tile:
    zoom = min(most_width / width, most_height / height)
    target = Rectangle(0, 0, max(round(width * zoom), 1), max(round(height * zoom), 1))
    return Tile(Rectangle(0, 0, width, height), target)
