"""How many network pixels a frame may have, and the mosaics that they come in."""

import math
from dataclasses import dataclass

from hpe_ros.detect.mosaic import Look
from hpe_ros.detect.packing import GUTTER, whole_image

LARGEST_SIZE = (640, 640)  # of a mosaic, for a model that leaves its size open
_HEIGHT = 256
_WIDTHS = (160, 288, 480)  # and the largest. Each is compiled apart, since a fixed shape runs a fifth faster
_USUAL_NOTICED_HEIGHT = 56  # mosaic pixels, for which the overview's size is given
_OVERVIEW_PIXELS = 86_000
_LOW_OVERVIEW = _HEIGHT - 92 - GUTTER  # leaves room for the smallest close-ups below it
_FIXED_OVERVIEW = 0.6  # of a fixed mosaic's height
# For the overview and the close-ups; the scan's come on top. More looks at a crowd more often, and is slower.
_PIXELS_A_SECOND = {"near": 3_600_000, "far": 4_500_000}
_SHORTEST_INTERVAL = 1 / 30  # seconds; a faster camera gets no less for a frame
_MOST_PIXELS = 650_000  # in a frame, however low the rate
_PIXELS_PER_LARGE_IMAGE = 0.12  # more for each of its pixels above 1080p
_FAST_PIXELS = 1_300_000  # in a frame, on a GPU


@dataclass(frozen=True)
class Shapes:
    """What a network takes."""

    largest: tuple[int, int]  # width and height
    is_fixed: bool  # whether it takes no other size
    noticed_height: float  # mosaic pixels from which it reliably notices a person

    @property
    def stream_sizes(self) -> list[tuple[int, int]]:
        """From the smallest."""
        if self.is_fixed:
            return [self.largest]
        widths = [width for width in _WIDTHS if width < self.largest[0]] + [self.largest[0]]
        return [(width, min(_HEIGHT, self.largest[1])) for width in widths]

    def overview(self, image_size: tuple[int, int]) -> Look:
        width, height = self.stream_sizes[-1]
        if self.is_fixed:
            return whole_image(image_size, width, int(_FIXED_OVERVIEW * height))
        pixels = _OVERVIEW_PIXELS * (self.noticed_height / _USUAL_NOTICED_HEIGHT) ** 2
        ideal_height = math.sqrt(pixels * image_size[1] / image_size[0])
        # It either leaves a useful gap below it, or none.
        is_low = ideal_height < (_LOW_OVERVIEW + _HEIGHT) / 2
        return whole_image(image_size, width, min(_LOW_OVERVIEW, height) if is_low else height)

    def mosaics_for(self, pixels: float, least_width: float) -> list[tuple[int, int]]:
        """The sizes that come nearest to `pixels` in all. The first is at least `least_width` wide."""
        sizes = self.stream_sizes
        widest, height = sizes[-1]
        full, rest = divmod(pixels / height, widest)
        if not full:
            sizes = [size for size in sizes if size[0] >= least_width] or sizes[-1:]
        elif rest < sizes[0][0] / 2:
            return [sizes[-1]] * int(full)
        return [sizes[-1]] * int(full) + [min(sizes, key=lambda size: abs(size[0] - rest))]


def frame_budget(profile: str, image_size: tuple[int, int], scan_rate: float, elapsed: float, is_fast: bool) -> float:
    """In mosaic pixels. `scan_rate` is what the scan needs in a second, at the most."""
    if is_fast:
        return _FAST_PIXELS
    most = _MOST_PIXELS + _PIXELS_PER_LARGE_IMAGE * max(image_size[0] * image_size[1] - 1920 * 1080, 0)
    return min((_PIXELS_A_SECOND[profile] + scan_rate) * max(elapsed, _SHORTEST_INTERVAL), most)
