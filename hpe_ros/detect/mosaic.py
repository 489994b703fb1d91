"""A page is one input of the network, filled with views: parts of the image, each at its own zoom."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from hpe_ros.detect.upright import turned_image

PADDING_GREY = 114  # the grey that both RTMO and YOLO were trained to ignore
CANDIDATE_SIZE = 56  # a network's row: left, top, right, bottom, score, then 17 x (u, v, confidence)
MOST_VIEWS = 48


class Rectangle(NamedTuple):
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


class View(NamedTuple):
    source: Rectangle  # in the image
    target: Rectangle  # on the page
    turns: int = 0  # clockwise quarter turns from the source to the target

    def page_to_image(self) -> tuple[float, ...]:
        """The two rows of an affine map."""
        source, target = self.source, self.target
        cos, sin = ((1, 0), (0, 1), (-1, 0), (0, -1))[self.turns % 4]
        across, down = (target.height, target.width) if sin else (target.width, target.height)
        x_scale, y_scale = source.width / across, source.height / down
        a, b, c, d = x_scale * cos, x_scale * sin, -y_scale * sin, y_scale * cos
        x, y = (target.left + target.right) / 2, (target.top + target.bottom) / 2
        u, v = (source.left + source.right) / 2, (source.top + source.bottom) / 2
        return a, b, u - a * x - b * y, c, d, v - c * x - d * y


@dataclass
class Page:
    width: int
    height: int
    views: list[View]

    def paint(self, image: np.ndarray) -> np.ndarray:
        """(1, height, width, 3) uint8"""
        canvas = np.full((1, self.height, self.width, 3), PADDING_GREY, np.uint8)
        for source, target, turns in self.views:
            part = turned_image(image[source.slices], turns)
            cv2.resize(part, (target.width, target.height), dst=canvas[0][target.slices])
        return canvas


class PageNetwork(Protocol):
    """A one-stage model on some runtime."""

    description: str
    fixed_size: tuple[int, int] | None  # width and height, unless pages of any size will do

    def read(self, image: np.ndarray, pages: list[Page]) -> list[np.ndarray]:
        """For each page, the candidates (N, 56) in its pixels."""
        ...
