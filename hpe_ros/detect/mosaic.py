"""A mosaic is one input of the network, filled with tiles: parts of the image, each at its own zoom."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from hpe_ros.detect.upright import turned_image

PADDING_GREY = 114  # the grey that both RTMO and YOLO were trained to ignore
MOST_TILES = 48  # in one mosaic; the GPU's table of tiles has a fixed size

# A proposal is one row of a network's output: left, top, right, bottom, score, then 17 x (u, v, confidence).
PROPOSAL_SIZE = 56
BOX = slice(0, 4)
SCORE = 4
KEYPOINTS = slice(5, PROPOSAL_SIZE)

_QUARTER_TURNS = ((1, 0), (0, 1), (-1, 0), (0, -1))  # cosine and sine


class Rectangle(NamedTuple):
    """In pixels. The right and bottom edges lie outside it."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)


class Look(NamedTuple):
    """A part of the image that is to be shown, before it has a place in a mosaic."""

    area: Rectangle
    zoom: float
    turns: int = 0  # clockwise quarter turns

    @property
    def size(self) -> tuple[float, float]:
        """Width and height in the mosaic."""
        width, height = self.area.width * self.zoom, self.area.height * self.zoom
        return (height, width) if self.turns % 2 else (width, height)

    @property
    def pixels(self) -> float:
        return self.area.width * self.area.height * self.zoom**2


class Tile(NamedTuple):
    """A part of the image, resized and perhaps turned, in its place in a mosaic."""

    source: Rectangle  # in the image
    target: Rectangle  # in the mosaic
    turns: int = 0  # clockwise quarter turns from the source to the target

    def mosaic_to_image(self) -> tuple[float, ...]:
        """(a, b, c, d, e, f), where the mosaic's point (x, y) shows the image's (ax + by + c, dx + ey + f)."""
        source, target = self.source, self.target
        cos, sin = _QUARTER_TURNS[self.turns % 4]
        across, down = (target.height, target.width) if self.turns % 2 else (target.width, target.height)
        x_scale = source.width / across
        y_scale = source.height / down
        a, b = x_scale * cos, x_scale * sin
        d, e = -y_scale * sin, y_scale * cos
        # The target's centre maps to the source's.
        x, y = (target.left + target.right) / 2, (target.top + target.bottom) / 2
        u, v = (source.left + source.right) / 2, (source.top + source.bottom) / 2
        return a, b, u - a * x - b * y, d, e, v - d * x - e * y


@dataclass
class Mosaic:
    """Tiles that don't overlap, with grey padding between them."""

    width: int
    height: int
    tiles: list[Tile]

    @staticmethod
    def of_whole_image(width: int, height: int) -> "Mosaic":
        """Shows an image of this size as it is."""
        whole = Rectangle(0, 0, width, height)
        return Mosaic(width, height, [Tile(whole, whole)])

    def paint(self, image: np.ndarray) -> np.ndarray:
        """The network's input, (1, height, width, 3) uint8 BGR."""
        canvas = np.full((1, self.height, self.width, 3), PADDING_GREY, np.uint8)
        for source, target, turns in self.tiles:
            part = turned_image(image[source.slices], turns)
            cv2.resize(part, (target.width, target.height), dst=canvas[0][target.slices])
        return canvas


class MosaicNetwork(Protocol):
    """A one-stage model on some runtime."""

    @property
    def description(self) -> str:
        """The model, the runtime and the precision."""
        ...

    @property
    def fixed_size(self) -> tuple[int, int] | None:
        """Width and height, unless mosaics of any size will do."""
        ...

    @property
    def is_fast(self) -> bool:
        """Whether it can look at everyone on every frame, as a GPU can."""
        ...

    def read(self, image: np.ndarray, mosaics: list[Mosaic]) -> list[np.ndarray]:
        """For each mosaic, the proposals (N, 56) in its pixels."""
        ...
