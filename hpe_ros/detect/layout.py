"""The size of the pages for an image, and the packing of views onto them."""

import math
from dataclasses import dataclass

from hpe_ros.detect.mosaic import MOST_VIEWS, Page, Rectangle, View

GUTTER = 4
STILL_SIZE = (640, 640)
# For a model that leaves its size open. Each size is compiled apart, since a fixed shape runs a fifth faster.
_FREE_HEIGHT = 256
_FREE_WIDTHS = {"near": (416, 544, 704, 896), "far": (384, 640, 896, 1216)}
_OVERVIEW_PIXELS = {"near": 46_000, "far": 86_000}
_MOST_FREE_PAGES = 2
_MOST_FIXED_PAGES = {"near": 1, "far": 2}
_PIXELS_A_FURTHER_PAGE = 2_700_000
_MOST_STILL_PAGES = 80
_SMALLEST_USEFUL = 92  # a gap with less height holds nobody
_LEAST_FIT = 0.85  # a view that nearly fits is shrunk, which is cheaper than more page


def page_sizes(profile: str, fixed_size: tuple[int, int] | None) -> list[tuple[int, int]]:
    """Every size that a search may ask of its network."""
    return [fixed_size] if fixed_size else [STILL_SIZE, *((width, _FREE_HEIGHT) for width in _FREE_WIDTHS[profile])]


@dataclass(frozen=True)
class Layout:
    widths: tuple[int, ...]  # that a page may have, ascending
    height: int
    most_pages: int
    overview: View | None  # the whole image, at the top left of the first page

    @staticmethod
    def for_stream(width: int, height: int, profile: str, fixed_size: tuple[int, int] | None) -> "Layout":
        # Above 1080p the far scan needs further pages to keep its pace.
        further = min(width * height // _PIXELS_A_FURTHER_PAGE, 3) * (profile == "far")
        if fixed_size:
            overview = _whole(width, height, fixed_size[0], int(0.6 * fixed_size[1]))
            return Layout(fixed_size[:1], fixed_size[1], _MOST_FIXED_PAGES[profile] + further, overview)
        # The overview either leaves a useful gap below it, or none.
        ideal, low = math.sqrt(_OVERVIEW_PIXELS[profile] * height / width), _FREE_HEIGHT - _SMALLEST_USEFUL - GUTTER
        widths = _FREE_WIDTHS[profile]
        overview = _whole(width, height, widths[-2], low if ideal < (low + _FREE_HEIGHT) / 2 else _FREE_HEIGHT)
        return Layout(widths, _FREE_HEIGHT, _MOST_FREE_PAGES + further, overview)

    @staticmethod
    def for_still(size: tuple[int, int], image_size: tuple[int, int] | None) -> "Layout":
        """With an overview as large as a page, where `image_size` is given."""
        return Layout(size[:1], size[1], _MOST_STILL_PAGES, _whole(*image_size, *size) if image_size else None)

    @property
    def overview_zoom(self) -> float:
        return self.overview.target.height / self.overview.source.height if self.overview else 0.0


class Packer:
    """Fills the pages of one frame. Each view splits its gap in two: what is below it, and what is to its right."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._pages: list[Page] = []
        self._gaps: list[tuple[Rectangle, Page]] = []
        if layout.overview:
            while not self._pages or self._pages[0].width < layout.overview.target.right:
                self.grow()
            self._take(0, layout.overview)

    @property
    def pages(self) -> list[Page]:
        return [page for page in self._pages if page.views]

    @property
    def free_area(self) -> int:
        return sum(max(gap.width, 0) * gap.height for gap, _ in self._gaps)

    def largest_gap(self, least_width: int) -> Rectangle | None:
        gaps = [gap for gap, page in self._gaps if gap.width >= least_width and len(page.views) < MOST_VIEWS]
        return max(gaps, key=lambda gap: gap.width * gap.height, default=None)

    def grow(self) -> bool:
        """Widens the last page, or adds one."""
        layout = self._layout
        if self._pages and (page := self._pages[-1]).width < layout.widths[-1]:
            before, page.width = page.width, layout.widths[layout.widths.index(page.width) + 1]
            self._gaps = [
                (gap._replace(right=page.width) if gap.right == before and gap.height == page.height else gap, owner)
                for gap, owner in self._gaps
            ]
        elif len(self._pages) < layout.most_pages:
            self._pages.append(page := Page(layout.widths[0], layout.height, []))
            self._gaps.append((Rectangle(0, 0, page.width, page.height), page))
        else:
            return False
        return True

    def fill(self, gap: Rectangle, source: Rectangle, zoom: float) -> None:
        """Puts a view into this gap, shrunk if need be."""
        index = next(index for index, (other, _) in enumerate(self._gaps) if other is gap)
        zoom = min(zoom, gap.width / source.width, gap.height / source.height)
        self._put(index, source, zoom * source.width, zoom * source.height)

    def place(self, source: Rectangle, zoom: float, turns: int = 0) -> bool:
        """Into the smallest gap that holds it, growing the pages if need be."""
        across, down = (source.height, source.width) if turns % 2 else (source.width, source.height)
        zoom = min(zoom, self._layout.height / down, self._layout.widths[-1] / across)
        while True:
            options = [
                (gap.width * gap.height, index, fit)
                for index, (gap, page) in enumerate(self._gaps)
                if (fit := min(zoom, gap.width / across, gap.height / down)) >= _LEAST_FIT * zoom
                and len(page.views) < MOST_VIEWS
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
        self._take(index, View(source, target, turns))

    def _take(self, index: int, view: View) -> None:
        gap, page = self._gaps.pop(index)
        page.views.append(view)
        self._gaps.append((gap._replace(left=view.target.right + GUTTER), page))
        below = Rectangle(gap.left, view.target.bottom + GUTTER, view.target.right, gap.bottom)
        if below.height >= 0.85 * _SMALLEST_USEFUL:
            self._gaps.append((below, page))


def _whole(width: int, height: int, most_width: int, most_height: int) -> View:
    zoom = min(most_width / width, most_height / height)
    target = Rectangle(0, 0, max(round(width * zoom), 1), max(round(height * zoom), 1))
    return View(Rectangle(0, 0, width, height), target)
